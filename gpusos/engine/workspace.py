"""Where the work happens: a backend, a memory budget, and the map over tiles."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from gpusos.backends.protocol import Backend, Result
from gpusos.engine import planner

Progress = Callable[[str, int, int], object]


def slices(count: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


@dataclass(frozen=True)
class Workspace:
    backend: Backend
    memory: int
    progress: Progress | None = None
    forced_route: planner.Route | None = None  # lets tests and benchmarks compare routes

    def tile_rows(self, rows: int, row_bytes: int, at_least: int = 1) -> int:
        return planner.tile_rows(self.backend.rates, self.memory, self.backend.workers, rows, row_bytes, at_least)

    def tiles(self, rows: int, width: int) -> list[slice]:
        """Tiles for elementwise work on rows of about `width` values."""
        return slices(rows, self.tile_rows(rows, planner.BYTES_PER_SCORE * max(width, 1)))

    def choose(self, options: dict[planner.Route, planner.Option]) -> planner.Route:
        return planner.choose(options, self.memory, self.forced_route)

    def map(self, work: Callable[[slice], Result], tiles: Sequence[slice], stage: str = "") -> Iterator[Result]:
        """The result for each tile, in order. Progress is reported for a named stage, from the caller's thread."""
        done, total = 0, sum(tile.stop - tile.start for tile in tiles)
        for tile, result in zip(tiles, self.backend.map(work, tiles), strict=True):
            done += tile.stop - tile.start
            if stage and self.progress:
                self.progress(stage, done, total)
            yield result

    def run(self, work: Callable[[slice], object], tiles: Sequence[slice], stage: str = "") -> None:
        for _ in self.map(work, tiles, stage):
            pass
