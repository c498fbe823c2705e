"""cuBLAS on raw pointers: gemmEx with float16, bfloat16 or float32 inputs and a float32 result."""

import ctypes as _ctypes

import numpy as _np
from cupy import _device

CUBLAS_OP_N, CUBLAS_OP_T, CUBLAS_OP_C = 0, 1, 2
CUBLAS_GEMM_DEFAULT, CUBLAS_GEMM_DEFAULT_TENSOR_OP = -1, 99
CUBLAS_DEFAULT_MATH, CUBLAS_TENSOR_OP_MATH = 0, 1
CUBLAS_COMPUTE_32F, CUBLAS_COMPUTE_32F_PEDANTIC, CUBLAS_COMPUTE_32F_FAST_TF32 = 68, 69, 77
CUBLAS_POINTER_MODE_HOST, CUBLAS_POINTER_MODE_DEVICE = 0, 1
_STORAGE = {0: _np.dtype("f4"), 2: _np.dtype("f2"), 14: _np.dtype("u2")}
_modes = {"math": 0, "pointer": 0}


class CUBLASError(RuntimeError): ...


def _require(handle, condition=True, problem=""):
    if handle != _device.HANDLE or not condition:
        raise CUBLASError(f"CUBLAS_STATUS_INVALID_VALUE: {problem if handle == _device.HANDLE else 'not a handle'}")


def setStream(handle, stream):
    _require(handle, isinstance(stream, int), "pass the stream's .ptr")


def getMathMode(handle):
    return _require(handle) or _modes["math"]


def setMathMode(handle, mode):
    _require(handle) or _modes.update(math=mode)


def getPointerMode(handle):
    return _require(handle) or _modes["pointer"]


def setPointerMode(handle, mode):
    _require(handle) or _modes.update(pointer=mode)


def gemmEx(
    handle, transa, transb, m, n, k, alpha, A, Atype, lda, B, Btype, ldb, beta, C, Ctype, ldc, computeType, algo
):
    def matrix(name, pointer, kind, ld, rows, columns, trans):
        (rows, columns), dtype = (columns, rows) if trans else (rows, columns), _STORAGE[kind]
        size = ((columns - 1) * ld + rows) * dtype.itemsize if rows and columns else 0
        _require(handle, max(rows, 1) <= ld < 2**31, f"the leading dimension of {name} is {ld}, for {rows} rows")
        _require(
            handle, not size or _device.allocation_of(pointer, size), f"{name} is not inside one device allocation"
        )
        memory = (_ctypes.c_char * size).from_address(pointer)
        view = _np.ndarray((rows, columns), dtype, memory, strides=(dtype.itemsize, ld * dtype.itemsize))
        view = (view.astype("u4") << 16).view("f4") if kind == 14 else view
        return view.T if trans else view

    def scalar(pointer):
        _require(handle, pointer and bool(_device.allocation_of(pointer, 4)) == _modes["pointer"], "wrong pointer mode")
        return _ctypes.c_float.from_address(pointer).value

    if Atype != Btype or Atype not in _STORAGE or Ctype != 0 or computeType not in (0, 68, 69, 77):
        raise CUBLASError("CUBLAS_STATUS_NOT_SUPPORTED: the stand-in takes two like inputs and computes in float32")
    _require(
        handle, all(0 <= size < 2**31 for size in (m, n, k)) and {transa, transb} <= {0, 1, 2}, "sizes or operations"
    )
    a, b = matrix("A", A, Atype, lda, m, k, transa).astype("f4"), matrix("B", B, Btype, ldb, k, n, transb).astype("f4")
    if computeType == 77 or (_modes["math"] == 3 and computeType != 69):
        a, b = ((x.view("u4") + 0x1000 & 0xFFFFE000).view("f4") for x in (a, b))
    c = matrix("C", C, Ctype, ldc, m, n, 0)
    with _np.errstate(all="ignore"):
        c[...] = scalar(alpha) * (a @ b) + (scalar(beta) * c if scalar(beta) else 0)
