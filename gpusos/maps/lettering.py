"""Finds each cluster's name a place in a picture: near the cluster, and over no dot, name or pointer.

The picture is divided into square cells, and every cell is tried as the corner of a name. Lengths are in points.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

_CELLS = 220  # along the longer side
_MARGIN = 2.0  # around a name
_PLACES_TRIED = 400  # the nearest free ones, for which a pointer is traced
_BESIDE = 5.0  # a name this near to its cluster, and farther from the others, needs no pointer
_ALONG = np.linspace(0, 1, 48)[:, None, None]
# What a place costs, as a distance from the cluster would:
_FOR_A_POINTER, _FOR_A_CROSSING, _PER_POINT_OVER_OTHERS, _PER_POINT_OFF_MIDDLE = 6.0, 60.0, 1.5, 0.3
_FOR_A_SHORTER_NAME = 22.0


class Place(NamedTuple):
    choice: int  # among the sizes that the name may have
    middle: np.ndarray
    pointer: np.ndarray | None  # from the name's edge to one of the cluster's dots
    cost: float


class Lettering:
    def __init__(self, area: np.ndarray, points: np.ndarray, radius: float, clusters: np.ndarray) -> None:
        """`area` is the width and height, within which `points` lie."""
        self._points, self._clusters, self._radius = points, clusters, radius
        self._cell = area.max() / _CELLS
        self._shape = (area / self._cell).astype(int).clip(1)
        self._dots = self._from(points) <= radius + 1.42 * self._cell  # a dot and a name may lie anywhere in a cell
        self._names, self._pointers = np.zeros((2, *self._shape), bool)

    def place(self, sizes: list[np.ndarray], body: np.ndarray) -> Place | None:
        """Takes room for a name in one of its sizes, the fullest first, near the points at `body`, from its middle."""
        own, is_own = self._points[body], self._clusters == self._clusters[body[0]]
        distances = self._from(own), self._from(self._points[~is_own & (self._clusters >= 0)])
        found = (self._best(choice, size, own, *distances) for choice, size in enumerate(sizes))
        if (place := min(filter(None, found), key=lambda place: place.cost, default=None)) is None:
            return None
        cells = self._cells_for(sizes[place.choice])
        left, bottom = np.rint(place.middle / self._cell - cells / 2).astype(int)
        self._names[left : left + cells[0], bottom : bottom + cells[1]] = True
        if place.pointer is not None:
            self._pointers[self._cells_of(np.linspace(place.pointer[0], place.pointer[1], 2 * _CELLS))] = True
        return place

    def _best(
        self, choice: int, size: np.ndarray, own: np.ndarray, from_own: np.ndarray, from_others: np.ndarray
    ) -> Place | None:
        cells = self._cells_for(size)
        is_free = ~ndimage.maximum_filter(self._dots | self._names | self._pointers, cells, mode="constant", cval=True)
        if not is_free.any():
            return None
        gaps, other_gaps = (ndimage.minimum_filter(each, cells)[is_free] for each in (from_own, from_others))
        corners = np.argwhere(is_free) - cells // 2
        middles = (corners + cells / 2) * self._cell
        needs_pointer = (gaps > self._radius + _BESIDE) | (other_gaps < gaps + _BESIDE)
        needs_pointer |= (from_others < from_own)[is_free]  # only a corner of the name is near
        costs = gaps + _FOR_A_POINTER * needs_pointer + _PER_POINT_OFF_MIDDLE * np.linalg.norm(middles - own[0], axis=1)

        nearest = np.argsort(costs, kind="stable")
        tried = nearest[np.unique(np.geomspace(1, len(nearest), _PLACES_TRIED).astype(int) - 1)]
        inner = own[: 3 * len(own) // 4 + 1]  # a pointer to the rim could mean the next cluster
        ends = inner[KDTree(inner).query(middles[tried])[1]]
        starts = np.clip(ends, middles[tried] - size / 2 - 1, middles[tried] + size / 2 + 1)
        traced = self._cells_of(starts + _ALONG * (ends - starts))
        over_others = (from_others[traced] <= self._radius).mean(axis=0) * np.linalg.norm(ends - starts, axis=1)
        tolls = _PER_POINT_OVER_OTHERS * over_others + _FOR_A_CROSSING * self._pointers[traced].any(axis=0)
        tolls[self._names[traced].any(axis=0)] = np.inf
        totals = costs[tried] + np.where(needs_pointer[tried], tolls, 0)
        if np.isinf(totals[best := totals.argmin()]):
            return None
        pointer = np.array([starts[best], ends[best]]) if needs_pointer[tried[best]] else None
        return Place(choice, middles[tried[best]], pointer, totals[best] + _FOR_A_SHORTER_NAME * choice)

    def _cells_for(self, size: np.ndarray) -> np.ndarray:
        return np.ceil((size + 2 * _MARGIN) / self._cell).astype(int)

    def _cells_of(self, points: np.ndarray) -> tuple[np.ndarray, ...]:
        return tuple(np.moveaxis((points / self._cell).astype(int).clip(0, self._shape - 1), -1, 0))

    def _from(self, points: np.ndarray) -> np.ndarray:
        """Each cell's distance to the nearest of these points."""
        if not len(points):
            return np.full(self._shape, np.inf)
        is_empty = np.ones(self._shape, bool)
        is_empty[self._cells_of(points)] = False
        return ndimage.distance_transform_edt(is_empty, self._cell)
