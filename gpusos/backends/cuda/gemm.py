"""Dense products through cuBLAS.

Tensor cores multiply half-precision numbers and add in float32. For float32's accuracy, each operand is split into its
nearest half and the half that is left over, and low·high + high·low + high·high is taken as one product of three times
the width. Tensor cores truncate as they add, so the small terms come first and the inner dimension goes in chunks.
"""

from enum import Enum

import cupy as cp
import numpy as np
from cupy_backends.cuda.libs import cublas

from gpusos.backends.cuda.launch import ceil_div, per_thread, slabs
from gpusos.backends.cuda.sources import TILES
from gpusos.backends.protocol import Array

SCALE = 2048  # lifts small values out of the subnormal halves, and keeps 16 below the largest
CHUNK = 2048
LEAST_ROWS, LEAST_WORK = 128, 1 << 30  # below either, converting the operands costs more than it saves
STRONG_CARDS = {70, 80, 90, 100, 103}  # capabilities of the data-centre cards, where three half products beat a single
CUDA_TYPES = {"float32": 0, "float16": 2}
COMPUTE_32F = 68


class Precision(Enum):
    SINGLE = "float32"
    HALF = "halves"
    SPLIT = "high and low halves"


def choose_precision(rows: int, columns: int, width: int, fast: bool, capability: int) -> Precision:
    if min(rows, columns) < LEAST_ROWS or rows * columns * width < LEAST_WORK or capability < 70:
        return Precision.SINGLE
    if fast:
        return Precision.HALF
    return Precision.SPLIT if capability in STRONG_CARDS else Precision.SINGLE


def product(left: Array, right: Array, method: Precision) -> Array:
    shape, width = (len(left), len(right)), left.shape[1]
    if 0 in (*shape, width):
        return cp.zeros(shape, np.float32)
    out = cp.empty(shape, np.float32)
    if method is Precision.SINGLE:
        _gemm(cp.ascontiguousarray(left), cp.ascontiguousarray(right), out, scale=1, add=False)
        return out
    parts, left_low, right_low = (3, 0, 1) if method is Precision.SPLIT else (1, -1, -1)
    chunk = min(width, 3 * CHUNK // parts)  # a plain half product can afford the error of longer chunks
    for first in range(0, width, chunk):
        inner = slice(first, min(first + chunk, width))
        for rows in slabs(len(left), 2 * parts * chunk):
            left_halves = _halves(left[rows], inner, parts, left_low)
            for columns in slabs(len(right), 2 * parts * chunk):
                right_halves = _halves(right[columns], inner, parts, right_low)
                _gemm(left_halves, right_halves, out[rows, columns], scale=SCALE**-2, add=first > 0)
    return out


def _halves(matrix: Array, inner: slice, parts: int, low_part: int) -> Array:
    rows, stride = matrix.shape
    width = inner.stop - inner.start
    padded = 8 * ceil_div(width, 8)  # tensor cores read rows that are aligned to 16 bytes
    halves = cp.empty((rows, parts * padded), np.float16)
    source = cp.ascontiguousarray(matrix), rows, stride, np.int32(inner.start), np.int32(width)
    layout = np.int32(padded), np.float32(SCALE), np.int32(parts), np.int32(low_part)
    per_thread(TILES, "to_halves", rows * padded, *source, *layout, halves)
    return halves


def _gemm(left: Array, right: Array, out: Array, scale: float, add: bool) -> None:
    """Writes or adds `scale * left @ right.T` to `out`. cuBLAS is column-major, so it is asked for the transpose."""
    alpha, beta = np.array(scale, np.float32), np.array(add, np.float32)
    width, kind = left.shape[1], CUDA_TYPES[left.dtype.name]
    out_stride = max(out.shape[1], out.strides[0] // out.itemsize)  # a lone row may have any stride
    cublas.gemmEx(
        cp.cuda.Device().cublas_handle, cublas.CUBLAS_OP_T, cublas.CUBLAS_OP_N, len(right), len(left), width,
        alpha.ctypes.data, right.data.ptr, kind, width, left.data.ptr, kind, width,
        beta.ctypes.data, out.data.ptr, CUDA_TYPES["float32"], out_stride, COMPUTE_32F, cublas.CUBLAS_GEMM_DEFAULT,
    )  # fmt: skip
