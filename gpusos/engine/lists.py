"""The right side of a sparse product, with the lists of the rows that have each feature."""

from collections.abc import Callable
from functools import cache
from itertools import count
from threading import Lock

from gpusos.backends.protocol import Array, Csr, Postings, Statistics
from gpusos.engine import sparse
from gpusos.engine.stored import Stored, sparse_tiles
from gpusos.engine.workspace import Workspace

FEW_ROWS = 16
MANY_ENTRIES = 2**21  # below this, all lists are made in a moment
PASSES = 8  # over the entries, which together cost about as much as making all lists


class Lists:
    """Making them is most of the wait for a first answer, so a few rows get just those that they need."""

    def __init__(self, space: Workspace, vectors: Csr, counts: Statistics, wide: bool) -> None:
        self.space, self.vectors, self.counts, self.wide = space, vectors, counts, wide
        self._passes, self._lock, self._all = count(), Lock(), None

    def postings_for(self, left: Stored) -> Callable[[], Postings]:
        """They are made on first use, by one thread."""

        @cache
        def make() -> Postings:
            if self._all is None:
                is_brief = len(left) <= FEW_ROWS and len(self.vectors.data) >= MANY_ENTRIES
                if is_brief and next(self._passes) < PASSES:
                    return self.space.backend.postings(self._only(left.part(slice(None)).indices), self.wide)
                self._all = self.space.backend.postings(self.vectors, self.wide)
            return self._all

        def postings() -> Postings:
            with self._lock:
                return make()

        return postings

    def _only(self, features: Array) -> Csr:
        space, vectors, xp = self.space, self.vectors, self.space.backend.xp
        wanted = xp.zeros(vectors.width, bool)
        wanted[features] = True

        def work(rows: slice) -> Csr:
            part = vectors[rows]
            return sparse.keep_entries(xp, part, wanted.take(part.indices))

        return sparse.stack(xp, space.map(work, sparse_tiles(space, vectors, len(vectors))))
