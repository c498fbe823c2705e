"""Where the work happens: a backend, a memory budget, and the map over tiles."""

from collections.abc import Callable, Iterator, Sequence

from gpusos.backends.protocol import Backend, Result
from gpusos.base.sizes import TooLargeError
from gpusos.engine import planner

Progress = Callable[[str, int, int], object]
SMALLEST_TILES = 2**16  # bytes; an allocation that fails even then is not a tile's


def slices(count: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


class Workspace:
    """`memory` is the budget; None takes half of what is free. `forced_route` lets tests compare routes."""

    def __init__(
        self,
        backend: Backend,
        memory: int | None = None,
        progress: Progress | None = None,
        forced_route: planner.Route | None = None,
    ) -> None:
        with backend.active():
            free = backend.free_bytes()
        self.backend, self.progress, self.forced_route = backend, progress, forced_route
        self.memory = min(memory or free // 2, free)
        self.tile_memory = self.memory  # shrinks when an allocation fails, while the routes stay as they are

    @property
    def tile_bytes(self) -> int:
        """One tile's share of the budget."""
        return planner.share(self.tile_memory, self.backend.workers)

    def tile_rows(self, rows: int, row_bytes: int, at_least: int = 1) -> int:
        return planner.tile_rows(self.backend.rates, self.tile_memory, self.backend.workers, rows, row_bytes, at_least)

    def tiles(self, rows: int, width: int) -> list[slice]:
        """Tiles for elementwise work on rows of about `width` values."""
        return slices(rows, self.tile_rows(rows, planner.BYTES_PER_SCORE * max(width, 1)))

    def choose(self, options: dict[planner.Route, planner.Option]) -> planner.Route:
        return planner.choose(options, self.memory, self.forced_route)

    def map(self, work: Callable[[slice], Result], tiles: Sequence[slice], stage: str = "") -> Iterator[Result]:
        """The result for each tile, in order."""
        return self.reported(self.backend.map(work, tiles), tiles, stage)

    def run(self, work: Callable[[slice], object], tiles: Sequence[slice], stage: str = "") -> None:
        for _ in self.map(work, tiles, stage):
            pass

    def reported(self, results: Iterator[Result], tiles: Sequence[slice], stage: str) -> Iterator[Result]:
        """Reports the progress of a named stage, from the caller's thread."""
        done, total = 0, sum(tile.stop - tile.start for tile in tiles)
        for tile, result in zip(tiles, results, strict=True):
            done += tile.stop - tile.start
            self.report(stage, done, total)
            yield result

    def report(self, stage: str, done: int, total: int) -> None:
        if stage and self.progress:
            self.progress(stage, done, total)

    def retrying(self, work: Callable[[], Result]) -> Result:
        """Does `work`, again with smaller tiles whenever an allocation fails, as when another job takes memory."""
        while True:
            try:
                with self.backend.active():
                    return work()
            except MemoryError as error:
                self.shrink(error)
            finally:
                self.backend.release()

    def regrow(self) -> None:
        """Memory that another job took may be free again."""
        self.tile_memory = self.memory

    def shrink(self, error: MemoryError) -> None:
        if isinstance(error, TooLargeError):
            raise error
        if self.tile_memory <= SMALLEST_TILES:
            self.regrow()
            advice = "free some memory, or use a smaller keep or another device"
            raise TooLargeError(
                f"{self.backend.name} is out of memory, even with the smallest tiles; {advice}"
            ) from error
        in_use = planner.most_tile_memory(self.backend.rates, self.backend.workers)
        self.tile_memory = min(self.tile_memory, in_use) // 4
