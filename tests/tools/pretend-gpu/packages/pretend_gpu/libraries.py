"""cuBLAS, cuSOLVER, cuSPARSE, CUB and Thrust, by NumPy and SciPy. CuPy's own checks and conversions stay real."""

import ctypes
import sys
from functools import wraps
from types import ModuleType, SimpleNamespace

import numpy as np

from . import NotEmulated, device
from .cost import off_the_clock

REAL = {0: np.dtype("f4"), 1: np.dtype("f8"), 2: np.dtype("f2")}  # by cudaDataType
INDEX = {2: np.dtype("i4"), 3: np.dtype("i8")}  # by cusparseIndexType_t
WORKSPACE = 16  # bytes, whatever the job


def real(code):
    if code not in REAL:
        raise NotEmulated(f"the pretend GPU's libraries do not take cudaDataType {code}")
    return REAL[code]


def view(address, shape, dtype, strides=None, on_host=False):
    """Memory of the current device as a NumPy array."""
    dtype, shape = np.dtype(dtype), tuple(np.atleast_1d(shape).astype(int).tolist())
    if 0 in shape:
        return np.empty(shape, dtype)
    if strides is None:
        size = dtype.itemsize * int(np.prod(shape))
    else:
        size = dtype.itemsize + sum((n - 1) * step for n, step in zip(shape, strides, strict=False))
    if not on_host:
        device.require(address, size, [device.usable[device.thread.device]])
    return np.ndarray(shape, dtype, (ctypes.c_char * size).from_address(address), strides=strides)


def of(array):
    return view(array.data.ptr, array.shape, array.dtype, array.strides)


def columns(address, rows, width, dtype, step, transposed=False):
    """A column-major matrix, which is `rows` by `width` after any transposing."""
    shape = (width, rows) if transposed else (rows, width)
    if step < max(1, shape[0]):
        raise RuntimeError(f"INVALID_VALUE: a leading dimension of {step} for {shape[0]} rows")
    matrix = view(address, shape, dtype, (dtype.itemsize, step * dtype.itemsize))
    return matrix.T if transposed else matrix


def scalar(address, dtype):
    return view(address, 1, dtype, on_host=True)[0]


def update(out, product, alpha, beta, dtype):
    alpha, beta = scalar(alpha, dtype), scalar(beta, dtype)
    out[...] = alpha * product + beta * out if beta else alpha * product


def call(function):
    """Marks a function that would put work on the device."""

    @off_the_clock
    @wraps(function)
    def counted(*args, **kwargs):
        device.queued(library_calls=1)
        with np.errstate(all="ignore"):
            return function(*args, **kwargs)

    return counted


def nothing(*_):
    pass


def workspace(*_):
    return WORKSPACE


class Cublas:
    CUBLAS_OP_N, CUBLAS_OP_T, CUBLAS_OP_C, CUBLAS_FILL_MODE_LOWER, CUBLAS_FILL_MODE_UPPER = 0, 1, 2, 0, 1
    CUBLAS_GEMM_DEFAULT, CUBLAS_GEMM_DEFAULT_TENSOR_OP = -1, 99
    CUBLAS_COMPUTE_32F, CUBLAS_COMPUTE_32F_PEDANTIC, CUBLAS_COMPUTE_32F_FAST_TF32 = 68, 69, 77
    CUBLAS_COMPUTE_64F, CUBLAS_COMPUTE_64F_PEDANTIC = 70, 71

    @call
    def gemmEx(handle, op_a, op_b, m, n, k, alpha, a, a_type, lda, b, b_type, ldb, beta, c, c_type, ldc, compute, algo):
        dtype = REAL[compute in (1, 70, 71)]
        left = columns(a, m, k, real(a_type), lda, op_a).astype(dtype, copy=False)
        right = columns(b, k, n, real(b_type), ldb, op_b).astype(dtype, copy=False)
        update(columns(c, m, n, real(c_type), ldc), (right.T @ left.T).T, alpha, beta, dtype)


class Cusolver:
    CUSOLVER_EIG_MODE_NOVECTOR, CUSOLVER_EIG_MODE_VECTOR = 0, 1
    createParams = destroyParams = nothing

    def xsyevd_bufferSize(*_):
        return WORKSPACE, WORKSPACE

    @call
    def xsyevd(handle, params, job, half, n, a_type, a, lda, w_type, w, compute, work, size, host, host_size, info):
        matrix = columns(a, n, n, real(a_type), lda)
        view(w, n, real(w_type))[:], matrix[...] = np.linalg.eigh(matrix, "LU"[half])
        view(info, 1, "i4")[0] = 0


def scipy_matrix(layout, shape, data, indices, indptr):
    from scipy import sparse

    return getattr(sparse, f"{layout}_array")((data, indices, indptr), shape=shape)


def compressed(layout):
    def describe(rows, width, nnz, indptr, indices, data, indptr_type, index_type, base, kind):
        return SimpleNamespace(layout=layout, shape=(rows, width), nnz=nnz, addresses=(data, indices, indptr),
                               dtypes=(real(kind), INDEX[index_type], INDEX[indptr_type]))  # fmt: skip

    return describe


def parts(matrix):
    sizes = matrix.nnz, matrix.nnz, matrix.shape[matrix.layout == "csc"] + 1
    return list(map(view, matrix.addresses, sizes, matrix.dtypes))


def described(matrix, transposed=False):
    result = scipy_matrix(matrix.layout, matrix.shape, *parts(matrix))
    return result.T if transposed else result


def sort_together(major, minor, *others):
    order = np.lexsort((minor, major))
    for array in (minor, *others):
        array[:] = array[order]


class Cusparse:
    """Descriptors are Python objects here."""

    CUSPARSE_OPERATION_NON_TRANSPOSE, CUSPARSE_OPERATION_TRANSPOSE, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_64I = 0, 1, 2, 3
    CUSPARSE_INDEX_BASE_ZERO = CUSPARSE_MV_ALG_DEFAULT = CUSPARSE_MM_ALG_DEFAULT = CUSPARSE_SPGEMM_DEFAULT = 0
    CUSPARSE_SPARSETODENSE_ALG_DEFAULT = 0
    CUSPARSE_ACTION_NUMERIC = CUSPARSE_CSR2CSC_ALG1 = CUSPARSE_ORDER_COL = 1
    CuSparseError = type("CuSparseError", (RuntimeError,), {})
    createCsr, createCsc = compressed("csr"), compressed("csc")
    createMatDescr = destroyMatDescr = destroySpMat = destroySpVec = destroyDnVec = destroyDnMat = nothing
    csrGet = spVecGet = dnVecGet = dnMatGet = spGEMM_createDescr = spGEMM_destroyDescr = nothing
    is_cuda_python_build = nothing
    xcsrsort_bufferSizeExt = xcscsort_bufferSizeExt = xcoosort_bufferSizeExt = csr2cscEx2_bufferSize = workspace
    spMV_bufferSize = spMM_bufferSize = sparseToDense_bufferSize = spGEMM_workEstimation = workspace

    def getVersion(*_):
        return 12709  # CUDA 13.0's

    get_build_version = getVersion

    @off_the_clock
    def createSpVec(size, nnz, indices, data, index_type, base, kind):
        return view(indices, nnz, INDEX[index_type]), view(data, nnz, real(kind))

    @off_the_clock
    def createDnVec(size, data, kind):
        return SimpleNamespace(array=view(data, size, real(kind)))

    @off_the_clock
    def createDnMat(rows, width, step, data, kind, order):
        return SimpleNamespace(array=columns(data, rows, width, real(kind), step))

    @call
    def createIdentityPermutation(handle, nnz, order):
        view(order, nnz, "i4")[:] = np.arange(nnz)

    @call
    def gather(handle, dense, sparse):
        sparse[1][:] = dense.array[sparse[0]]

    @call
    def xcsrsort(handle, rows, width, nnz, descriptor, indptr, indices, order, work):
        major = np.repeat(np.arange(rows), np.diff(view(indptr, rows + 1, "i4")))
        sort_together(major, view(indices, nnz, "i4"), view(order, nnz, "i4"))

    def xcscsort(handle, rows, width, *rest):
        Cusparse.xcsrsort(handle, width, rows, *rest)

    @call
    def xcoosortByRow(handle, rows, width, nnz, row, column, order, work):
        row, column, order = (view(address, nnz, "i4") for address in (row, column, order))
        sort_together(row, column, row, order)

    def xcoosortByColumn(handle, rows, width, nnz, row, column, order, work):
        Cusparse.xcoosortByRow(handle, width, rows, nnz, column, row, order, work)

    @call
    def xcoo2csr(handle, row, nnz, rows, indptr, base):
        view(indptr, rows + 1, "i4")[:] = np.searchsorted(view(row, nnz, "i4"), np.arange(rows + 1))

    @call
    def xcsr2coo(handle, indptr, nnz, rows, row, base):
        view(row, nnz, "i4")[:] = np.repeat(np.arange(rows), np.diff(view(indptr, rows + 1, "i4")))

    @call
    def csr2cscEx2(handle, rows, width, nnz, data, indptr, indices, to_data, to_indptr, to_indices, kind, *_):
        result = described(Cusparse.createCsr(rows, width, nnz, indptr, indices, data, 2, 2, 0, kind)).tocsc()
        out = parts(Cusparse.createCsc(rows, width, nnz, to_indptr, to_indices, to_data, 2, 2, 0, kind))
        out[0][:], out[1][:], out[2][:] = result.data, result.indices, result.indptr

    @call
    def sparseToDense(handle, matrix, out, algo, work):
        out.array[...] = described(matrix).toarray()

    @call
    def spMV(handle, op, alpha, matrix, x, beta, out, kind, algo, work):
        update(out.array, described(matrix, op) @ x.array, alpha, beta, real(kind))

    @call
    def spMM(handle, op_a, op_b, alpha, matrix, b, beta, out, kind, algo, work):
        update(out.array, described(matrix, op_a) @ (b.array.T if op_b else b.array), alpha, beta, real(kind))

    def spGEMM_compute(handle, op_a, op_b, alpha, a, b, beta, c, kind, algo, descriptor, size, work):
        if work:
            Cusparse.multiply(a, b, c, scalar(alpha, real(kind)))
        return WORKSPACE

    @call
    def multiply(a, b, c, alpha):
        c.result = (described(a) @ described(b) * alpha).sorted_indices()
        c.nnz = c.result.nnz

    def spMatGetSize(matrix, *addresses):
        for address, value in zip(addresses, (*matrix.shape, matrix.nnz), strict=False):
            ctypes.c_int64.from_address(address).value = value

    def csrSetPointers(matrix, indptr, indices, data):
        matrix.addresses = data, indices, indptr

    @call
    def spGEMM_copy(handle, op_a, op_b, alpha, a, b, beta, c, *_):
        out = parts(c)
        out[0][:], out[1][:], out[2][:] = c.result.data, c.result.indices, c.result.indptr


class Library(ModuleType):
    def create(self):
        return next(device.handles)

    def destroy(self, handle):
        pass

    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(name)
        raise NotEmulated(f"the pretend GPU has no {self.__name__.rpartition('.')[2]}.{name}")


def adapt_libraries(package):
    for name, contents in dict(cublas=Cublas, cusolver=Cusolver, cusparse=Cusparse, curand=object).items():
        library = sys.modules[f"{package.__name__}.{name}"] = Library(f"{package.__name__}.{name}")
        vars(library).update({key: value for key, value in vars(contents).items() if not key.startswith("_")})
        setattr(package, name, library)


def adapt_cupyx(cupyx):
    """`eigh` imports this module, which is linked to the real cuSOLVER, but needs it only for batches."""
    cupyx.cusolver = sys.modules["cupyx.cusolver"] = Library("cupyx.cusolver")


@call
def reduce(x, op, axes, kept_axes, out=None, keepdims=False, segment=0):
    name = {0: "sum", 1: "min", 2: "max", 3: "argmin", 4: "argmax", 7: "prod"}[op]
    settings = {} if name.startswith("arg") else {"axis": axes} | ({"dtype": x.dtype} if op in (0, 7) else {})
    result = np.asarray(getattr(of(x), name)(keepdims=keepdims, **settings))
    if out is None:
        out = sys.modules["cupy"].empty(result.shape, result.dtype, "C" if x.flags.c_contiguous else "F")
    elif out.shape != result.shape:
        raise ValueError("output parameter for reduction operation has the wrong shape")
    of(out)[...] = result
    return out


@call
def scan(x, op):
    values = of(x)
    {5: np.cumsum, 6: np.cumprod}[op](values, dtype=x.dtype, out=values)
    return x


@call
def histogram(x, out, bins):
    values = of(sys.modules["cupy"].ascontiguousarray(x)).ravel()
    edges = np.arange(bins) if np.isscalar(bins) else of(bins)
    of(out)[:] = np.histogram(values[values < edges[-1]], edges)[0]  # CUB's last bin is open, like the others
    return out


def adapt_cub(cub):
    cub.device_reduce = cub.device_segmented_reduce = reduce
    cub.device_scan, cub.device_histogram = scan, histogram


def order_of(values, descending):
    if descending:  # NaN stays last
        values = -values if values.dtype.kind == "f" else ~values
    return values.argsort(kind="stable")


@call
def sort(dtype, data, keys, shape, descending=False):
    values = view(data, shape, dtype)
    values[...] = np.take_along_axis(values, order_of(values, descending), axis=-1)


@call
def argsort(dtype, order, data, keys, shape, descending=False):
    view(order, shape, "i8")[...] = order_of(view(data, shape, dtype), descending)


@call
def lexsort(dtype, order, keys, rows, width):
    view(order, width, "i8")[:] = np.lexsort(view(keys, (rows, width), dtype))


def adapt_thrust(thrust):
    thrust.sort, thrust.argsort, thrust.lexsort = sort, argsort, lexsort
