"""An order of the rows in which those that resemble each other stand together.

A product in that order touches few lines of its sums, and reads the postings that the row before it has just read.
"""

import numpy as np
import scipy.sparse as sp

from gpusos.backends.protocol import Backend, Csr
from gpusos.base.buffers import offsets_of

LINKS = 4  # of a row, to its first features


def neighbors_together(backend: Backend, ranked: Csr) -> np.ndarray:
    """For rows whose heaviest entries come first: a walk through the heaviest tree that joins rows and features."""
    from scipy.sparse import csgraph  # slow to import, and a small collection does without

    rows, offsets = len(ranked), offsets_of(np.minimum(np.diff(ranked.offsets), LINKS))
    heads = backend.gather(ranked.indices, ranked.data, ranked.offsets[:-1], offsets, ranked.width)
    # The last node is a root, with a long link to every row.
    lengths = np.concatenate([2 - backend.get(heads.data), np.full(rows, 4, np.float32)])
    ends = np.concatenate([rows + backend.get(heads.indices).astype(np.int64), np.arange(rows)])
    starts = np.concatenate([offsets, np.full(ranked.width, offsets[-1]), [len(ends)]])
    root = rows + ranked.width
    tree = csgraph.minimum_spanning_tree(sp.csr_array((lengths, ends, starts), shape=(root + 1, root + 1)))
    walk = csgraph.depth_first_order(_with_few_children(tree, root), root, return_predecessors=False)
    return walk[walk < rows].astype(np.int32)


def _with_few_children(tree: sp.csr_array, root: int) -> sp.csr_array:
    """Each node leads to its first child and its next sibling: SciPy's walk is quadratic in a node's children."""
    from scipy.sparse import csgraph

    nodes, parents = csgraph.breadth_first_order(tree, root, directed=False)
    children, parents = nodes[1:], parents[nodes[1:]]  # siblings are consecutive
    is_first = np.diff(parents, prepend=-1) != 0
    links = np.full((tree.shape[0], 2), root, np.int32)
    links[parents[is_first], 0] = children[is_first]
    links[children[:-1][~is_first[1:]], 1] = children[1:][~is_first[1:]]
    return sp.csr_array((np.ones(links.size), links.ravel(), np.arange(0, links.size + 1, 2)), shape=tree.shape)
