"""What Numba lacks: explicit vectors, prefetching and a lock. All is plain LLVM, which fits it to the processor.

A vector has `LANES` float32 values, however many registers that takes, so a comparison gives a 64-bit mask. Arrays are
contiguous and one-dimensional. Each function gives its signature and the code that builds it.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, register_model

from gpusos.backends.cpu.jit import intrinsic

LANES = 64
RUN = 8  # postings that are multiplied at once
LINE_BITS = 4
LINE = 1 << LINE_BITS  # sums that share a mark
SQUARE = 16  # the side of the block that `transpose_square` turns

_FLOAT, _I8, _I32, _I64 = ir.FloatType(), ir.IntType(8), ir.IntType(32), ir.IntType(64)
_VECTOR = ir.VectorType(_FLOAT, LANES)


class _Vector(types.Type):
    def __init__(self) -> None:
        super().__init__("gpusos.vector")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


_vector = _Vector()


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _address(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    return builder.gep(context.make_array(array_type)(context, builder, array).data, [index])


def _remaining(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    return builder.sub(context.make_array(array_type)(context, builder, array).nitems, index)


def _load(builder: Any, address: Any, vector_type: Any) -> Any:
    return builder.load(builder.bitcast(address, vector_type.as_pointer()), align=4)


def _store(builder: Any, address: Any, vector: Any) -> None:
    builder.store(vector, builder.bitcast(address, vector.type.as_pointer()), align=4)


def _copy_floats(builder: Any, target: Any, source: Any, count: Any) -> None:
    cgutils.raw_memcpy(builder, target, source, count, 4)


def _shuffle(builder: Any, first: Any, second: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(_I32, len(order))(order))


def _mask(builder: Any, comparison: str, left: Any, right: Any) -> Any:
    return builder.bitcast(builder.fcmp_ordered(comparison, left, right), _I64)


@intrinsic
def splat(_: Any, value: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_VECTOR(ir.Undefined), arguments[0], _I32(0))
        return _shuffle(builder, first, first, [0] * LANES)

    return _vector(types.float32), build


@intrinsic
def load(_: Any, array: Any, start: Any) -> Any:
    """Lanes past the array's end are NaN, which no comparison passes. So no loop needs a tail."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, array, *arguments)
        remaining = _remaining(context, builder, array, *arguments)
        result, padded = cgutils.alloca_once(builder, _VECTOR), cgutils.alloca_once(builder, _VECTOR)
        with builder.if_else(builder.icmp_signed(">=", remaining, _I64(LANES)), likely=True) as (whole, part):
            with whole:
                builder.store(_load(builder, address, _VECTOR), result)
            with part:
                builder.store(_VECTOR([float("nan")] * LANES), padded)
                _copy_floats(builder, padded, address, remaining)
                builder.store(builder.load(padded), result)
        return builder.load(result)

    return _vector(array, types.int64), build


@intrinsic
def load_whole(_: Any, array: Any, start: Any) -> Any:
    """`load`, where all lanes are known to lie inside the array."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _load(builder, _address(context, builder, array, *arguments), _VECTOR)

    return _vector(array, types.int64), build


@intrinsic
def store(_: Any, array: Any, start: Any, vector: Any) -> Any:
    """Lanes past the array's end are dropped."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, array, *arguments[:2])
        remaining = _remaining(context, builder, array, *arguments[:2])
        padded = cgutils.alloca_once(builder, _VECTOR)
        with builder.if_else(builder.icmp_signed(">=", remaining, _I64(LANES)), likely=True) as (whole, part):
            with whole:
                _store(builder, address, arguments[2])
            with part:
                builder.store(arguments[2], padded)
                _copy_floats(builder, address, padded, remaining)

    return types.none(array, types.int64, _vector), build


@intrinsic
def multiply_add(_: Any, left: Any, right: Any, addend: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _call(builder, f"llvm.fmuladd.v{LANES}f32", _VECTOR, *arguments)

    return _vector(_vector, _vector, _vector), build


@intrinsic
def maximum(_: Any, new: Any, old: Any) -> Any:
    """Keeps `old` where `new` is NaN."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *arguments), *arguments)

    return _vector(_vector, _vector), build


@intrinsic
def above(_: Any, left: Any, right: Any) -> Any:
    return types.int64(_vector, _vector), lambda context, builder, signature, pair: _mask(builder, ">", *pair)


@intrinsic
def at_least(_: Any, left: Any, right: Any) -> Any:
    return types.int64(_vector, _vector), lambda context, builder, signature, pair: _mask(builder, ">=", *pair)


@intrinsic
def first_lane(_: Any, mask: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.true_bit)

    return types.int64(types.int64), build


@intrinsic
def count_lanes(_: Any, mask: Any) -> Any:
    return types.int64(types.int64), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


@intrinsic
def bits_of(_: Any, value: Any) -> Any:
    """The pattern of a float32, as a signed number."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.sext(builder.bitcast(arguments[0], _I32), _I64)

    return types.int64(types.float32), build


@intrinsic
def float_of(_: Any, bits: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(builder.trunc(arguments[0], _I32), _FLOAT)

    return types.float32(types.int64), build


@intrinsic
def rounded(_: Any, value: Any) -> Any:
    """`int(rint(value))` in one instruction."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _call(builder, "llvm.llrint.i64.f32", _I64, *arguments)

    return types.int64(types.float32), build


@intrinsic
def add_rounded_products(_: Any, sums: Any, start: Any, left: Any, right: Any) -> Any:
    """`sums[start : start + LANES] += rint(left * right)`, for integer sums that reach that far."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        integers = ir.VectorType(context.get_value_type(sums.dtype), LANES)
        address = _address(context, builder, sums, *arguments[:2])
        products = _call(builder, f"llvm.rint.v{LANES}f32", _VECTOR, builder.fmul(*arguments[2:]))
        _store(builder, address, builder.add(_load(builder, address, integers), builder.fptosi(products, integers)))

    return types.none(sums, types.int64, _vector, _vector), build


@intrinsic
def scatter_rounded_products(_: Any, sums: Any, columns: Any, values: Any, start: Any, weight: Any, marks: Any) -> Any:
    """`sums[columns[i]] += rint(weight * values[i])` for the `RUN` places from `start` on. Columns are unsigned.

    Unless the bytes `marks` are None, that of each column's line is set.
    """

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        floats, integers = ir.VectorType(_FLOAT, RUN), ir.VectorType(context.get_value_type(sums.dtype), RUN)
        scale = builder.insert_element(floats(ir.Undefined), arguments[4], _I32(0))
        run = _load(builder, _address(context, builder, values, arguments[2], arguments[3]), floats)
        products = builder.fmul(_shuffle(builder, scale, scale, [0] * RUN), run)
        terms = builder.fptosi(_call(builder, f"llvm.rint.v{RUN}f32", floats, products), integers)
        for place in range(RUN):
            at = _address(context, builder, columns, arguments[1], builder.add(arguments[3], _I64(place)))
            column = builder.zext(builder.load(at), _I64)
            address = _address(context, builder, sums, arguments[0], column)
            builder.store(builder.add(builder.load(address), builder.extract_element(terms, _I32(place))), address)
            if marks is not types.none:
                line = builder.lshr(column, _I64(LINE_BITS))
                builder.store(_I8(1), _address(context, builder, marks, arguments[5], line))

    return types.none(sums, columns, values, types.int64, types.float32, marks), build


@intrinsic
def take_marks(_: Any, marks: Any, start: Any) -> Any:
    """The mask of those that are set among `LANES` bytes, which it clears."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address, none = _address(context, builder, marks, *arguments), ir.VectorType(_I8, LANES)([0] * LANES)
        found = _load(builder, address, none.type)
        _store(builder, address, none)
        return builder.bitcast(builder.icmp_unsigned("!=", found, none), _I64)

    return types.int64(marks, types.int64), build


@intrinsic
def line_reaching(_: Any, sums: Any, start: Any, scale: Any, least: Any) -> Any:
    """The mask of the positive sums of a line that, times `scale`, reach `least`: a number, or an array beside them."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        floats, integers = ir.VectorType(_FLOAT, LINE), ir.VectorType(context.get_value_type(sums.dtype), LINE)

        def spread(value: Any) -> Any:
            first = builder.insert_element(floats(ir.Undefined), value, _I32(0))
            return _shuffle(builder, first, first, [0] * LINE)

        line = _load(builder, _address(context, builder, sums, *arguments[:2]), integers)
        scores = builder.fmul(builder.sitofp(line, floats), spread(arguments[2]))
        if isinstance(least, types.Array):
            bars = _load(builder, _address(context, builder, least, arguments[3], arguments[1]), floats)
        else:
            bars = spread(arguments[3])
        is_positive = builder.icmp_signed(">", line, integers([0] * LINE))
        mask = builder.and_(builder.fcmp_ordered(">=", scores, bars), is_positive)
        return builder.zext(builder.bitcast(mask, ir.IntType(LINE)), _I64)

    return types.int64(
        sums, types.int64, types.float32, least if isinstance(least, types.Array) else types.float32
    ), build


@intrinsic
def transpose_square(_: Any, source: Any, start: Any, stride: Any, target: Any, place: Any, pitch: Any) -> Any:
    """Turns the block whose rows begin at `source[start + i * stride]` into that at `target[place + i * pitch]`."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def addresses(array_type: Any, array: Any, first: Any, step: Any) -> list[Any]:
            starts = [builder.add(first, builder.mul(step, _I64(row))) for row in range(SQUARE)]
            return [_address(context, builder, array_type, array, start) for start in starts]

        half = SQUARE // 2
        zips = [[first + lane // 2 + lane % 2 * SQUARE for lane in range(SQUARE)] for first in (0, half)]
        rows = [_load(builder, at, ir.VectorType(_FLOAT, SQUARE)) for at in addresses(source, *arguments[:3])]
        for _ in range(half.bit_length()):  # log2(SQUARE) perfect shuffles make a transposition
            rows = [_shuffle(builder, rows[row], rows[row + half], order) for row in range(half) for order in zips]
        for address, row in zip(addresses(target, *arguments[3:]), rows, strict=True):
            _store(builder, address, row)

    return types.none(source, types.int64, types.int64, target, types.int64, types.int64), build


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Only a hint, so `index` may lie outside the array."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = builder.bitcast(_address(context, builder, array, *arguments), _I8.as_pointer())
        for_reading, in_every_cache, as_data = _I32(0), _I32(3), _I32(1)
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, for_reading, in_every_cache, as_data)

    return types.none(array, types.int64), build


@intrinsic
def try_lock(_: Any, locks: Any, index: Any) -> Any:
    """Whether this thread now holds the int32 lock."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        before = builder.atomic_rmw("xchg", _address(context, builder, locks, *arguments), _I32(1), "acquire")
        return builder.icmp_signed("==", before, _I32(0))

    return types.boolean(locks, types.int64), build


@intrinsic
def unlock(_: Any, locks: Any, index: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store_atomic(_I32(0), _address(context, builder, locks, *arguments), "release", 4)

    return types.none(locks, types.int64), build
