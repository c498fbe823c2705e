"""The pieces into which a cut breaks the collection. Documents in different pieces score 0 at every higher order."""

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from gpusos.backends.protocol import Csr
from gpusos.engine import sparse
from gpusos.engine.stored import Stored, sparse_tiles


def components(profiles: Stored) -> int:
    """Of the graph that links each document to those in its profile. Pieces merge a tile at a time."""
    backend, count = profiles.backend, len(profiles)
    is_sparse = isinstance(profiles.matrix, Csr)
    piece = np.arange(count)
    for rows in sparse_tiles(profiles.space, profiles.matrix, len(profiles)) if is_sparse else profiles.tiles():
        part = profiles.part(rows)
        links = sparse.to_host(backend, part if is_sparse else sparse.from_dense(backend, part))
        ours, theirs = np.repeat(piece[rows], np.diff(links.indptr)), piece[links.indices]
        apart = ours != theirs
        graph = sp.coo_array((np.ones(apart.sum(), bool), (ours[apart], theirs[apart])), (count, count))
        count, merged = connected_components(graph, directed=False)
        piece = merged[piece]
        if count == 1:
            break
    return int(count)
