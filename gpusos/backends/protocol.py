"""What the engine asks of a device. Only these primitives exist once per device.

Arrays are the device's own (`Backend.xp`) and no primitive changes its inputs. A primitive works on one tile; `map`
spreads tiles over what the device has. Everything may be called from several threads at once.

Sparse products are in fixed point, so that their bits depend on no order of addition and on no device: a shared feature
adds `rint(float32(a * b) * ONE)` to an integer, and the score is `clip(float32(sum) / ONE, -1, 1)`. Rows have at most
unit length. `ONE` is 2^30 with 32-bit sums, and 2^60 with the 64-bit sums that `wide` asks for.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from types import ModuleType
from typing import Any, NamedTuple, Protocol, TypeAlias, TypeVar

Array: TypeAlias = Any  # of NumPy or CuPy
Postings: TypeAlias = Any  # a sparse right operand, laid out as its backend likes
Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Csr:
    """Compressed rows, in contiguous arrays. A row's columns are distinct, and need not be sorted."""

    indptr: Array  # int64, from 0
    indices: Array  # int32
    data: Array  # float32
    width: int

    def __len__(self) -> int:
        return len(self.indptr) - 1

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), self.width

    def __getitem__(self, rows: slice) -> "Csr":
        start, stop, _ = rows.indices(len(self))
        if (start, stop) == (0, len(self)):
            return self
        indptr = self.indptr[start : stop + 1]
        first, last = int(indptr[0]), int(indptr[-1])  # waits for a GPU
        return Csr(indptr - first, self.indices[first:last], self.data[first:last], self.width)


class Top(NamedTuple):
    """The best k of each row: best first, ties to the lower column. A place not filled has column -1 and score 0."""

    columns: Array  # int32, (rows, k)
    scores: Array  # float32, (rows, k)


@dataclass(frozen=True)
class Rates:
    """What the planner needs to know of a device. Times are rough nanoseconds, and only their ratios matter."""

    sparse: float  # a multiply-add of a sparse product
    spmm: float  # a multiply-add of `sparse_times_dense`
    banded: float  # the same, where the sparse rows are well filled
    gemm: float  # a multiply-add of `product`
    scan: float  # writing one score to a tile and offering it
    mirror: float  # offering one score to its column as well, per place selected
    panel: int  # the width of dense operand that suits `sparse_times_dense`
    tile_bytes: int  # larger tiles gain nothing


class Selection(Protocol):
    """The running best k (any k >= 1) of some rows. No entry is offered twice; the order of offers changes nothing."""

    def offer(self, block: Array, first_row: int, first_column: int) -> None:
        """Offers a finite float32 block: C-contiguous, or the `.T` of one that is. -0.0 ties with 0.0."""

    def offer_product(self, left: Csr, right: Postings, first_row: int, mirror: bool) -> None:
        """Offers the positive scores of `left @ right.T`, which is never stored.

        With `mirror`, `left` is the rows of `right` from `first_row` on, and all other rows are offered the same way
        before `finish`. A backend may then compute one triangle, and offer each score to both of its rows.
        """

    def finish(self) -> Top: ...


class Backend(Protocol):
    name: str  # "cpu" or "cuda:0"
    description: str  # "2 threads" or the card's name
    xp: ModuleType
    workers: int  # how many tiles `map` works on at once
    rates: Rates

    def active(self) -> AbstractContextManager[object]:
        """All other calls, and all use of `xp`, happen inside this context. It may be nested."""

    def put(self, array: Any) -> Array:
        """A NumPy, CuPy or CUDA torch array as the device's own, not copied if it is there already."""

    def get(self, array: Array) -> Any:
        """A NumPy array, which may share memory with `array`."""

    def free_bytes(self) -> int: ...

    def map(self, work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Results in order, lazily: at most `workers + 1` items are under way or waiting to be taken."""

    def unit_rows(self, matrix: Csr) -> Csr:
        """`float32(float64(x) / sqrt(s))`, where `s` adds the row's squares in float64, in order; 0 if s is."""

    def postings(self, right: Csr, wide: bool) -> Postings: ...

    def sparse_tile(self, left: Csr, right: Postings) -> Array:
        """`left @ right.T` in fixed point, as a dense tile."""

    def sparse_pairs(self, left: Csr, right: Postings, least: float) -> Csr:
        """The entries of `sparse_tile` that are at least `float32(least)` > 0, with the same bits, columns sorted."""

    def sparse_scores(self, left: Csr, right: Csr, rows: Array, columns: Array, wide: bool) -> Array:
        """The entries of `sparse_tile` at int32 `rows` and `columns`, with the same bits. `right`'s columns ascend."""

    def product(self, left: Array, right: Array, fast: bool) -> Array:
        """`left @ right.T` of C-contiguous float32 rows with entries below 16; to 1e-3 if `fast`, else as float32."""

    def sparse_times_dense(self, left: Csr, right: Array) -> Array:
        """`left @ right` in float32, the same bits each time; `right` and the result are C-contiguous."""

    def transpose(self, tile: Array) -> Array:
        """`tile.T` of a C-contiguous float32 tile, C-contiguous."""

    def selection(self, rows: int, k: int) -> Selection:
        """Holds at most `16 * k + 256` bytes a row."""

    def spread(self, top: Top, starts: Array, members: Array, k: int) -> Top:
        """The best k columns, where `top` ranks groups of columns that share a score, and has no place unfilled.

        Group g is the ascending int32 `members[starts[g]:starts[g + 1]]`; `starts` is int64. Groups are numbered in the
        order of their first members, and those of a row have k members or more in all.
        """

    def moments(self, tile: Array) -> tuple[Array, Array]:
        """The sum of each row of a C-contiguous float32 tile, and the sum of its squares, in float64."""

    def kth(self, tile: Array, k: int) -> Array:
        """The k-th largest value of each row."""

    def histogram(self, tile: Array, prefix: int, known: int, bits: int) -> Array:
        """Counts, in int64, positive values whose float32 pattern starts with the `known` bits `prefix`, by their next
        `bits` (at most 12) bits. `known` is at least 1: the sign."""

    def compact(self, tile: Array, least: Array) -> Csr:
        """The values of each row that are at least its float32 `least` and not zero, columns sorted."""
