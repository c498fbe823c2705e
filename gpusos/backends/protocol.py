"""What the engine asks of a device. Only these primitives exist once per device.

Arrays are the device's own (`Backend.xp`) and no primitive changes its inputs. A primitive works on one tile; `map`
spreads tiles over what the device has. Everything may be called from several threads at once.

Sparse products are in fixed point, so that their bits depend on no order of addition and on no device: a shared feature
adds `rint(float32(a * b) * ONE)` to an integer, and the score is `clip(float32(sum) / ONE, -1, 1)`. Rows have at most
unit length. `ONE` is 2^30 with 32-bit sums, and 2^60 with the 64-bit sums that `wide` asks for.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from types import ModuleType
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np

from gpusos.base.host import Item, Result

Array: TypeAlias = Any  # of NumPy or CuPy
Postings: TypeAlias = Any  # a sparse right operand, laid out as its backend likes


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

    @cached_property
    def offsets(self) -> np.ndarray:
        """`indptr` on the host, where rows are counted and cut without waiting for a GPU again."""
        return self.indptr if isinstance(self.indptr, np.ndarray) else self.indptr.get()

    def knowing(self, offsets: np.ndarray) -> "Csr":
        """This matrix, spared the download of its `offsets`."""
        vars(self)["offsets"] = offsets
        return self

    def with_entries(self, indices: Array, data: Array) -> "Csr":
        """Rows of the same lengths."""
        other = copy(self)
        vars(other).update(indices=indices, data=data)
        return other

    def __getitem__(self, rows: slice) -> "Csr":
        start, stop, _ = rows.indices(len(self))
        if (start, stop) == (0, len(self)):
            return self
        first, last = int(self.offsets[start]), int(self.offsets[stop])
        part = Csr(self.indptr[start : stop + 1] - first, self.indices[first:last], self.data[first:last], self.width)
        return part.knowing(self.offsets[start : stop + 1] - first)


class Statistics(NamedTuple):
    """What one pass over a sparse matrix tells."""

    smallest: float  # magnitude of an entry; infinity if there is none
    largest: float  # NaN if an entry is
    signed: bool  # whether an entry is negative
    ascending: bool  # whether each row's columns rise, with none repeated
    frequencies: Array  # int32: in how many rows each column occurs, if they were counted
    products: int  # the sum of their squares, which is the work of the matrix times its transpose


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
    visit: float  # a multiply-add of a linear product, beyond `sparse`
    mirror: float  # offering one score to its column as well, per place selected
    panel: int  # the width of dense operand that suits `sparse_times_dense`
    tile_bytes: int  # larger tiles gain nothing


class Selection(Protocol):
    """The running best k (any k >= 1) of some rows. No entry is offered twice; the order of offers changes nothing."""

    def offer(self, block: Array, first_row: int, first_column: int, clip: bool = False) -> None:
        """Offers a finite float32 block: C-contiguous, or the `.T` of one that is. -0.0 ties with 0.0.

        With `clip`, values count as at most 1 and at least -1, and the block itself may be clipped.
        """

    def offer_to(self, rows: Array, block: Array, first_column: int) -> None:
        """`offer` of a C-contiguous block to these distinct int64 rows."""

    def offer_product(self, left: Csr, right: Postings, first_row: int, mirror: bool, names: Array = None) -> None:
        """Offers the positive scores of `left @ right.T`, which is never stored.

        With `mirror`, `left` is the rows of `right` from `first_row` on, and all other rows are offered the same way
        before `finish`. A backend that `mirrors` may then compute one triangle, and offer each score to both of its
        rows. If the postings have an order, the rows of `left` and of the selection are in that order.

        Such a backend also takes other rows as `left`, with int32 `names`. The selection then has the rows of `right`
        and these after them, and each score is also offered to its row of `right`, as the column with that name.
        """

    def finish(self) -> Top: ...


class Backend(Protocol):
    name: str  # "cpu" or "cuda:0"
    description: str  # "2 threads" or the card's name
    xp: ModuleType
    workers: int  # how many tiles `map` works on at once
    rates: Rates
    mirrors: bool  # whether a sparse product can serve the rows of both its operands

    def active(self) -> AbstractContextManager[object]:
        """All other calls, and all use of `xp`, happen inside this context. It may be nested."""

    def put(self, array: Any) -> Array:
        """A NumPy, CuPy or CUDA torch array as the device's own, not copied if it is there already."""

    def get(self, array: Array) -> Any:
        """A NumPy array, which may share memory with `array`."""

    def free_bytes(self) -> int: ...

    def release(self) -> None:
        """Gives spare memory back to the device, unless the caller is still inside `active`."""

    def map(self, work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Results in order, lazily: at most `workers + 1` items are under way or waiting to be taken."""

    def statistics(self, matrix: Csr, count: bool) -> Statistics:
        """The rows may repeat columns. Without `count`, `frequencies` is empty and `products` is 0."""

    def sort_rows(self, matrix: Csr) -> Csr:
        """A copy in which no row's columns fall."""

    def gather(self, indices: Array, data: Array, starts: np.ndarray, offsets: np.ndarray, width: int) -> Csr:
        """The matrix with these `offsets`, whose row i is the entries from `starts[i]` on. Both are int64."""

    def first_copies(self, matrix: Csr) -> Array:
        """For each row, in int32, the first that has the same columns and bits in the same order."""

    def unit_rows(self, matrix: Csr) -> Csr:
        """`float32(float64(x) / sqrt(s))`, where `s` adds the row's squares in float64, in order; 0 if s is."""

    def postings(self, right: Csr, wide: bool, order: np.ndarray | None = None) -> Postings:
        """With an `order`, products are linear: a row's best scores and pairs cost time only for the columns that it
        touches. It is the rows of `right`, in int32, and best has those that are alike together."""

    def sparse_tile(self, left: Csr, right: Postings) -> Array:
        """`left @ right.T` in fixed point, as a dense tile."""

    def sparse_pairs(self, left: Csr, right: Postings, least: float, most: int, first_row: int = -1) -> Csr | None:
        """The entries of `sparse_tile` that are at least `float32(least)` > 0, with the same bits, columns sorted.

        None if there are more than `most`. Memory is taken for those found, not for the tile. With a `first_row`, a
        backend that `mirrors` takes `left` as the rows of `right` from there on in the postings' order, and gives only
        the lower triangle of that order.
        """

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

    def best_of_sums(self, own: Top, share: float, picks: Top, rows: Top, rest: float, k: int, width: int) -> Top:
        """The best k positive entries of each row of a weighted sum of lists, in 32-bit fixed point.

        Row i adds up `share` times `own[i]`, and for each place of `picks[i]`, `float32(rest * its score)` times the
        one of `rows` that its column names. No value is negative, no sum much above 1, and no list names one of the
        `width` columns twice; a list may end in unfilled places. For k up to 320, the time does not grow
        with `width`.
        """

    def without(self, top: Top, columns: Array) -> tuple[Top, Array]:
        """One place fewer, and the scores that left. Each row loses its one of the int64 `columns`; if that is not
        listed, it loses its last place, and the score is 0."""

    def insert(self, top: Top, columns: Array, scores: Array, k: int) -> Top:
        """The best k of each row's places, all filled, and of one more entry. `columns` is int64."""

    def fill_with_zeros(self, top: Top) -> None:
        """In place, gives unfilled places the lowest columns that a row does not list."""

    def count_positive(self, tile: Array) -> Array:
        """The number of values above 0 in each row of a C-contiguous float32 tile, in int32."""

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


def best_of(backend: Backend, tile: Array, k: int) -> Top:
    """The best k of each row of a tile."""
    selection = backend.selection(len(tile), k)
    selection.offer(tile, 0, 0)
    return selection.finish()
