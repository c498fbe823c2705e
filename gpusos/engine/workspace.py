"""Where the work happens: a backend and a memory budget, from which routes and tile sizes are planned.

The plans come from counts alone, so that they are tested without a device.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from gpusos.backends.protocol import Backend, Rates
from gpusos.base.errors import Message, Parameter
from gpusos.base.host import Progress, Result, TooLargeError, format_size, slices

Route = Literal["stored", "sparse", "dense", "factored"]

BYTES_PER_SCORE = 20  # a float32 in a tile, with the masks and float64 temporaries of a cut
BYTES_PER_ENTRY = 16  # a sparse entry and its posting
WELL_FILLED = 0.05
FEWEST_SHARED_ROWS = 256  # smaller tiles cost more to hand to a thread than they save
FEWEST_LINEAR_ROWS = 2**15  # the sums of fewer stay in the nearest caches
SCATTERED = 12  # how much more a visit costs where rows that are alike do not stand together
SMALLEST_TILES = 2**16  # bytes; an allocation that fails even then is not a tile's


@dataclass(frozen=True)
class Plan:
    """How a fitted model works, as `Similarity.plan` gives it. Print it for a summary.

    Attributes
    ----------
    device, description : str
        Such as "cuda:0", and the name of that card.
    fallback : str or None
        Why `device="auto"` uses no GPU.
    documents, empty : int
        How many documents there are, and how many of them are similar to nothing.
    routes : tuple of str
        How the product of each order is computed.
    memory, tile_rows : int
        The budget for working tiles in bytes, and the rows of a tile.
    kept, thresholds : tuple
        For each step up, the share of the values that its cut keeps, and its threshold if it has one.
    recall : float or None
        Of an approximate or given graph: the share of the true ten nearest that it has, on a sample of rows.

    Examples
    --------
    >>> gpusos.Similarity().fit(["red apple", "green apple", ""]).plan.empty
    1
    """

    device: str
    description: str
    fallback: str | None
    documents: int
    empty: int
    routes: tuple[Route, ...]
    memory: int
    tile_rows: int
    kept: tuple[float, ...]
    thresholds: tuple[float | None, ...]
    recall: float | None

    def __repr__(self) -> str:
        lines = {
            "device": f"{self.device} ({self.description})" + (f"; no GPU: {self.fallback}" if self.fallback else ""),
            "documents": f"{self.documents:,}" + (f", {self.empty:,} of them empty" if self.empty else ""),
            "routes": ", then ".join(self.routes),
            "tiles": f"{self.tile_rows:,} rows, within {format_size(self.memory)}",
            "kept": ", then ".join(f"{share:.2%}" for share in self.kept),
            "recall": "" if self.recall is None else f"{self.recall:.1%} of the ten nearest, on a sample",
        }
        return "\n".join(f"{name:<10} {value}" for name, value in lines.items() if value)


@dataclass(frozen=True)
class Option:
    """A route's time, in nanoseconds per score of the whole matrix, and what it stores."""

    time: float
    bytes: int


def product_options(rates: Rates, rows: int, width: int, entries: int, products: float) -> dict[Route, Option]:
    """The ways to the cosines of `rows` vectors. `products` is Σ df², the work of the sparse route."""
    spmm = rates.banded if entries >= WELL_FILLED * rows * width else rates.spmm
    return {
        "sparse": Option(rates.sparse * products / rows**2, BYTES_PER_ENTRY * entries),
        "dense": Option(rates.gemm * width / 2 + rates.scan, 4 * rows * width),
        "factored": Option(spmm * entries / rows / 2 + rates.scan * (2 + width / rows), 8 * entries),
    }


def is_linear(rates: Rates, rows: int, products: float, ordered: bool) -> bool:
    """Whether a sparse product should visit only the columns that a row touches, and not scan them all."""
    visits = products / rows * (1 if ordered else SCATTERED)
    return rows >= FEWEST_LINEAR_ROWS and rates.visit * visits < rates.scan * rows


def factored_time(rates: Rates, rows: int, entries: int) -> float:
    """Full or Pearson order from sparse vectors: one product with them, and one with a triangle."""
    return 1.5 * rates.spmm * entries / rows + 6 * rates.scan


def gram_time(rates: Rates, rows: int, width: int) -> float:
    """The same from dense vectors: a triangle of twice the width, a change of basis, and one eigendecomposition."""
    return rates.gemm * (width + 8 * width**2 / rows + 20 * width**3 / rows**2) + 2 * rates.scan


def whole_profile_options(rates: Rates, rows: int, factored: float) -> dict[Route, Option]:
    """The ways to the cosines of full or Pearson profiles."""
    return {"dense": Option(rates.gemm * rows / 2 + 4 * rates.scan, 4 * rows**2), "factored": Option(factored, 0)}


def choose(options: dict[Route, Option], memory: int, forced: Route | None = None) -> Route:
    """The fastest route. The dense one is left out if it stores more than both `memory` and every other route."""
    if forced in options:
        return forced
    allowed = max(memory, *(option.bytes for route, option in options.items() if route != "dense"))
    return min((route for route in options if options[route].bytes <= allowed), key=lambda route: options[route].time)


def share(memory: int, workers: int) -> int:
    """One tile's part of the budget. Half is left for what lasts a whole pass: a selection, or stored scores."""
    return memory // 2 // (workers + 1)


def most_tile_memory(rates: Rates, workers: int) -> int:
    """The budget at which tiles reach the size that suits the device."""
    return 2 * (workers + 1) * rates.tile_bytes * BYTES_PER_SCORE // 4


def tile_rows(rates: Rates, memory: int, workers: int, rows: int, row_bytes: int, at_least: int = 1) -> int:
    """What suits the device, or `at_least`; few enough to share among workers; never above budget."""
    suited = rates.tile_bytes * BYTES_PER_SCORE // 4 // row_bytes
    if workers > 1:
        suited = min(suited, max(FEWEST_SHARED_ROWS, rows // (8 * workers)))
    return max(1, min(rows, max(suited, at_least), share(memory, workers) // row_bytes))


def block_side(rates: Rates, memory: int, workers: int, rows: int, width: int) -> int:
    """The side of the square blocks of a dense product. Wide operands repay larger blocks."""
    usual = math.isqrt(rates.tile_bytes // 4)
    suited = max(usual, min(width // 8, 1024))
    suited = min(suited, max(usual // 6, rows // max(8, 4 * workers)))  # a triangle needs several blocks a side
    side = min(suited, math.isqrt(share(memory, workers) // BYTES_PER_SCORE))
    return max(1, side - side % 16 if side > 16 else side)


def selection_fits(memory: int, rows: int, k: int) -> bool:
    """Whether the best k of all rows can be held at once, as selecting from one triangle needs."""
    return rows * (16 * k + 256) <= memory // 2


class Workspace:
    """`memory` is the budget; None takes half of what is free."""

    fallback: str | None = None  # why the backend is not a GPU, if "auto" found none
    threads: int | None = None  # as the user gave them
    forced_route: Route | None = None  # lets tests and benchmarks compare routes

    def __init__(self, backend: Backend, memory: int | None = None, progress: Progress | None = None) -> None:
        with backend.active():
            free = backend.free_bytes()
        self.backend, self.progress = backend, progress
        self.memory = min(memory or free // 2, free)
        self.tile_memory = self.memory  # shrinks when an allocation fails, while the routes stay as they are

    @property
    def tile_bytes(self) -> int:
        """One tile's share of the budget."""
        return share(self.tile_memory, self.backend.workers)

    def tile_rows(self, rows: int, row_bytes: int, at_least: int = 1) -> int:
        return tile_rows(self.backend.rates, self.tile_memory, self.backend.workers, rows, row_bytes, at_least)

    def block_side(self, rows: int, width: int) -> int:
        return block_side(self.backend.rates, self.tile_memory, self.backend.workers, rows, width)

    def tiles(self, rows: int, width: int) -> list[slice]:
        """Tiles for elementwise work on rows of about `width` values."""
        return slices(rows, self.tile_rows(rows, BYTES_PER_SCORE * max(width, 1)))

    def choose(self, options: dict[Route, Option]) -> Route:
        return choose(options, self.memory, self.forced_route)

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
            advice = Message("free some memory, or use a smaller ", Parameter("keep"), " or another device")
            raise TooLargeError(
                f"{self.backend.name} is out of memory, even with the smallest tiles; ", advice
            ) from error
        in_use = most_tile_memory(self.backend.rates, self.backend.workers)
        self.tile_memory = min(self.tile_memory, in_use) // 4
