"""The smooth profile: a document's nearest neighbours, averaged with those of its nearest neighbours.

The four numbered steps are those of docs/method.md. Each is elementwise in float32, or a sum in fixed point, so the
bits depend on the graph alone. Rows are ranked lists of one width until the end, where their zeros are dropped.
"""

import math
from typing import NamedTuple

import numpy as np

from gpusos.backends.protocol import Array, Backend, Csr, Top
from gpusos.base.host import slices
from gpusos.engine import sparse
from gpusos.engine.graph import Graph
from gpusos.engine.profiles import Rule
from gpusos.engine.workspace import Workspace

FLOOR_SHARE = np.float32(0.999)  # of the first score that is not kept; less than 1, so that a row of ties survives
OWN_SHARE = 0.2  # of a document's own root profile in the average
SHARP_ENTRIES, SHARP_WEIGHT = 10, 0.35
BYTES_PER_ENTRY = 96  # its place in a selection, and the temporaries of the steps


class Excess(NamedTuple):
    """What some rows' own scores give. All three have the same columns, as far as they go."""

    columns: Array
    roots: Array
    sharp: Array


def smooth_profiles(space: Workspace, rule: Rule, fitted: Graph, stage: str, new: Graph | None = None) -> Csr:
    """The unit profiles of the fitted documents; or of new ones, from their best scores with those."""
    backend, xp, count = space.backend, space.backend.xp, len(fitted.indices)
    averaged, longest = min(rule.k, math.ceil(rule.k / 8) + 1), min(count, rule.k + SHARP_ENTRIES)
    ours = _excess(space, rule, new or fitted, None if new else xp.arange(count))
    rows_in_all = len(ours.columns)
    # New documents average the roots of fitted ones. If those are few, or all would not fit, each tile finds its own.
    theirs = None if new else ours
    if new and rows_in_all * averaged > count and 8 * count * rule.k <= space.tile_memory // 2:
        theirs = _excess(space, rule, fitted, xp.arange(count))

    def profiles(rows: slice) -> Csr:
        columns, roots, sharp = (part[rows] for part in ours)
        nearest, among = columns[:, :averaged], theirs
        if among is None:
            needed = nearest.astype(np.int64).ravel()
            among = _excess(space, rule, Graph(*fitted.top(needed, rule.places)), needed)
            nearest = backend.put(np.arange(nearest.size, dtype=np.int32).reshape(nearest.shape))
        # 3. The average, weighted by excess: the squares of the roots.
        others = Top(nearest, xp.square(_unit(backend, roots[:, :averaged]))), Top(among.columns, among.roots)
        average = backend.best_of_sums(Top(columns, roots), OWN_SHARE, *others, 1 - OWN_SHARE, rule.k, count)
        broad = Top(average.columns, _unit(backend, xp.sqrt(average.scores)))
        # 4. The sharp part. Both are halved, since sums must stay below 1.
        each = np.arange(len(roots), dtype=np.int32)[:, None]
        own_row = Top(backend.put(each), backend.put(np.ones(each.shape, np.float32)))
        sharp = Top(columns[:, : sharp.shape[1]], sharp)
        both = backend.best_of_sums(sharp, SHARP_WEIGHT / 2, own_row, broad, 1 / 2, longest, count)
        return backend.unit_rows(sparse.from_top(backend, both, count))

    tiles = _tiles(space, rows_in_all, rule, 1 if theirs else averaged)
    return sparse.stack(xp, space.map(profiles, tiles, stage and f"{stage}: smoothing"), rows_in_all * longest)


def _excess(space: Workspace, rule: Rule, graph: Graph, own: Array | None) -> Excess:
    backend, xp, count = space.backend, space.backend.xp, len(graph.indices)
    k, sharp, places = rule.k, min(rule.k, SHARP_ENTRIES), min(rule.k + 1, graph.indices.shape[1])
    out = Excess(xp.empty((count, k), np.int32), xp.empty((count, k), np.float32), xp.empty((count, sharp), np.float32))

    def work(rows: slice) -> None:
        columns, scores = rule.ranked(backend, graph.top(rows, rule.places), None if own is None else own[rows], places)
        scores = xp.maximum(scores, np.float32(0))

        def excess(kept: int) -> Array:
            """1. How far the best stand above the next."""
            return scores[:, :kept] - FLOOR_SHARE * scores[:, kept : kept + 1] if kept < places else scores

        # 2. The root profile.
        out.columns[rows], out.roots[rows] = columns[:, :k], _unit(backend, xp.sqrt(excess(k)))
        out.sharp[rows] = _unit(backend, excess(sharp))

    space.run(work, _tiles(space, count, rule))
    return out


def _unit(backend: Backend, rows: Array) -> Array:
    """At unit length, with the same bits on any device."""
    values, starts = backend.xp.ascontiguousarray(rows).ravel(), np.arange(len(rows) + 1) * rows.shape[1]
    return backend.unit_rows(Csr(backend.put(starts), values.view(np.int32), values, 0)).data.reshape(rows.shape)


def _tiles(space: Workspace, rows: int, rule: Rule, lists: int = 1) -> list[slice]:
    """For work on this many `lists` of k entries a row."""
    return slices(rows, space.tile_rows(rows, BYTES_PER_ENTRY * lists * (rule.k + SHARP_ENTRIES)))
