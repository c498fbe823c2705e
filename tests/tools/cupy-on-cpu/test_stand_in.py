"""What the stand-in accepts and what it catches. On a GPU, the same tests show that it agrees with the real CuPy."""

import os
import subprocess
import sys

import cupy as cp
import cupyx.scipy.sparse as cs
import numpy as np
import pytest
import scipy.sparse as sp
from cupy import cublas
from cupy_backends.cuda.libs import cublas as raw_cublas
from cupyx import cusparse
from numpy.testing import assert_allclose, assert_array_equal

STAND_IN = cp.cuda.runtime.getDeviceProperties(0)["name"] == b"CPU stand-in"
stand_in_only = pytest.mark.skipif(not STAND_IN, reason="a deliberate fault, or a limit of the stand-in")
i32, f32 = np.int32, np.float32


def kernel(parameters, body, head=""):
    return cp.RawKernel(f'{head}extern "C" __global__ void f({parameters}) {{ int t = threadIdx.x; {body} }}', "f")


def fill():
    return kernel("int* out, int n", "if (t < n) out[t] = n;")


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape).astype(f32)


def sparse(rows, columns):
    return sp.random(rows, columns, 0.2, "csr", f32, random_state=rows)


def python(code, **environment):
    return subprocess.check_output([sys.executable, "-c", code], env=os.environ | environment, text=True).strip()


# Correct code passes.


def test_grid_and_scalar_arguments():
    out = cp.zeros((3, 2, 4, 8), np.float64)
    body = "out[((blockIdx.y * gridDim.x + blockIdx.x) * blockDim.y + threadIdx.y) * 8 + t] = d + a + b + c + t;"
    kernel("double* out, int a, long long b, float c, double d", body)(
        (2, 3), (8, 4), (out, i32(1), 2**40, f32(0.5), 0.25)
    )
    assert (out.get() == 2**40 + 1.75 + np.arange(8)).all()


def test_shared_memory_and_barriers():
    body = """extern __shared__ int dynamic[]; __shared__ int fixed[256];
        fixed[t] = t; dynamic[t * 64] = 2 * t; int odd = __syncthreads_count(t & 1);
        out[t] = fixed[255 - t] + dynamic[(255 - t) * 64] + odd;"""
    out, f = cp.empty(256, i32), kernel("int* out", body)
    with pytest.raises(cp.cuda.driver.CUDADriverError):  # more than 48 KiB must be asked for
        f((1,), (256,), (out,), shared_mem=64 << 10)
    f.max_dynamic_shared_size_bytes = 64 << 10
    f((1,), (256,), (out,), shared_mem=64 << 10)
    assert_array_equal(out.get(), 3 * np.arange(256)[::-1] + 128)


def test_warp_shuffles_and_ballots():
    body = """int sum = t; out += 8 * t;
        for (int step = 16; step; step /= 2) sum += __shfl_xor_sync(~0u, sum, step);
        out[0] = sum; out[1] = __shfl_sync(~0u, t, 3, 8);
        out[2] = __shfl_up_sync(~0u, t, 2); out[3] = __shfl_down_sync(~0u, t + .5, 2, 16) * 2;
        unsigned mask = __ballot_sync(~0u, t % 4 == 0);
        out[4] = mask; out[5] = t % 4 ? -1 : __popc(__ballot_sync(mask, t < 40));
        out[6] = __any_sync(~0u, t == 63); out[7] = __all_sync(~0u, t != 63);"""
    out, t = cp.empty((64, 8), i32), np.arange(64)
    kernel("int* out", body)((1,), (64,), (out,))
    expected = [496 + t // 32 * 1024, t // 8 * 8 + 3, t - 2 * (t % 32 >= 2), 2 * (t + 2 * (t % 16 < 14)) + 1]
    expected += [np.full(64, 0x11111111), np.where(t % 4, -1, np.where(t < 32, 8, 2)), t >= 32, t < 32]
    assert_array_equal(out.get().T, expected)


def test_atomics():
    body = """int i = blockIdx.x * blockDim.x + t;
        tickets[i] = atomicAdd(ints, 1); atomicMax(ints + 1, i); atomicMin(ints + 2, -i);
        if (atomicCAS(ints + 3, 0, 1) == 0) atomicAdd(ints + 4, 1);
        atomicAdd(real, .5f); atomicOr(bits, 1ull << i % 64);"""
    tickets, ints, real, bits = cp.empty(300, i32), cp.zeros(5, i32), cp.zeros(1, f32), cp.zeros(1, np.uint64)
    kernel("int* tickets, int* ints, float* real, unsigned long long* bits", body)(
        (3,), (100,), (tickets, ints, real, bits)
    )
    assert sorted(tickets.tolist()) == list(range(300))
    assert (ints.tolist(), real.item(), bits.item()) == ([300, 299, -299, 1, 1], 150, 2**64 - 1)


def test_half_and_integer_conversions():
    x = np.array([0.1, -2.5, 3.5, 2049, 2051, 6e-8, 65519, 1e10, -1e10], f32)
    half, back, whole = cp.empty(9, np.float16), cp.empty(9, f32), cp.empty(9, i32)
    body = "half[t] = __float2half(x[t]); back[t] = __half2float(half[t]); whole[t] = __float2int_rn(x[t]);"
    f = kernel("const float* x, __half* half, float* back, int* whole", body, "#include <cuda_fp16.h>\n")
    f((1,), (9,), (cp.asarray(x), half, back, whole))
    with np.errstate(over="ignore"):
        assert_array_equal(half.get(), x.astype(np.float16))
    assert_array_equal(back.get(), half.get())
    assert whole.tolist() == [0, -2, 4, 2049, 2051, 0, 65519, 2**31 - 1, -(2**31)]


def test_templates_and_options():
    code = "template <class T> __global__ void scale(T* x) { x[threadIdx.x] *= FACTOR; }"
    module = cp.RawModule(code=code, options=("-DFACTOR=3",), name_expressions=["scale<float>", "scale<int>"])
    for name, x in ("scale<float>", cp.ones(4, f32)), ("scale<int>", cp.ones(4, i32)):
        module.get_function(name)((1,), (4,), (x,))
        assert x.tolist() == [3] * 4


def gemm_ex(a, b, out, lda):
    """out += 2 * a @ b.T, all row-major."""
    alpha, beta, half, single = (
        np.full(1, 2, f32),
        np.ones(1, f32),
        cp.cuda.runtime.CUDA_R_16F,
        cp.cuda.runtime.CUDA_R_32F,
    )
    raw_cublas.gemmEx(
        cp.cuda.Device().cublas_handle, raw_cublas.CUBLAS_OP_T, raw_cublas.CUBLAS_OP_N, len(b), len(a), a.shape[1],
        alpha.ctypes.data, b.data.ptr, half, b.shape[1], a.data.ptr, half, lda, beta.ctypes.data,
        out.data.ptr, single, len(b), raw_cublas.CUBLAS_COMPUTE_32F, raw_cublas.CUBLAS_GEMM_DEFAULT,
    )  # fmt: skip


def test_gemm_ex():
    a, b, out = normal(5, 24).astype(np.float16), normal(7, 24).astype(np.float16), cp.ones((5, 7), f32)
    gemm_ex(cp.asarray(a), cp.asarray(b), out, 24)
    assert_allclose(out.get(), 1 + 2 * a.astype(f32) @ b.T.astype(f32), atol=1e-4)


@pytest.mark.parametrize("order", "CF")
def test_gemm_and_syrk(order):
    a, b = normal(5, 9), normal(7, 9)
    on_device, out = cp.asarray(a, order=order), cp.ones((5, 5), f32, order)
    product = cublas.gemm("N", "T", on_device, cp.asarray(b), alpha=2)
    assert product.flags.f_contiguous
    assert_allclose(product.get(), 2 * a @ b.T, atol=1e-4)
    assert_allclose(cublas.syrk("T", on_device).get(), np.triu(a.T @ a), atol=1e-4)
    cublas.syrk("N", on_device, out, beta=1, lower=True)
    assert_allclose(out.get(), np.tril(a @ a.T) + 1, atol=1e-4)


def test_csr_times_csr():
    a, b = sparse(20, 30), sparse(25, 30)
    product = cs.csr_matrix(a) @ cs.csr_matrix(b).T
    assert (product.format, product.indices.dtype, type(product.data)) == ("csr", i32, cp.ndarray)
    assert_allclose(product.get().toarray(), (a @ b.T).toarray(), atol=1e-5)


def test_wide_indices_stay_wide():
    host = sparse(20, 30)
    host.indices, host.indptr = host.indices.astype(np.int64), host.indptr.astype(np.int64)
    a = cs.csr_matrix(host)
    assert a.indices.dtype == a.indptr.dtype == a.T.indices.dtype == a.copy().indices.dtype == np.int64


def test_csr_times_dense():
    a, b = sparse(20, 30), normal(30, 4)
    product = cs.csr_matrix(a) @ cp.asarray(b)
    assert product.flags.f_contiguous and not product.flags.c_contiguous
    assert_allclose(product.get(), a @ b, atol=1e-5)
    assert_allclose(cusparse.spmm(cs.csr_matrix(a), product, transa=True).get(), a.T @ (a @ b), atol=1e-4)
    assert cs.csr_matrix(a).multiply(cp.ones((20, 1), f32)).format == "csr"
    with pytest.raises(ValueError, match="F-contiguous"):
        cusparse.spmm(cs.csr_matrix(a), cp.asarray(b))


def test_decompositions_and_their_layout():
    host = normal(12, 5)
    a = cp.asarray(host)
    results = (q, r), (w, v), (u, s, vt) = (
        cp.linalg.qr(a),
        cp.linalg.eigh(a.T @ a),
        cp.linalg.svd(a, full_matrices=False),
    )
    assert all(type(result) is tuple for result in results)
    assert all(x.flags.f_contiguous and x.dtype == f32 for x in (q, v, u, vt))
    assert all(x.flags.c_contiguous for x in cp.linalg.svd(a.T, full_matrices=False))
    assert_allclose((q @ r).get(), host, atol=1e-4)
    assert_allclose((u * s @ vt).get(), host, atol=1e-4)
    assert_allclose((v * w @ v.T).get(), host.T @ host, atol=1e-3)


def test_streams_and_events():
    stream, start, end = cp.cuda.Stream(non_blocking=True), cp.cuda.Event(), cp.cuda.Event()
    with stream:
        assert cp.cuda.get_current_stream().ptr == stream.ptr
        start.record()
        out = cp.empty(8, i32)
        fill()((1,), (32,), (out, i32(8)))
        end.record()
    cp.cuda.get_current_stream().wait_event(end)
    end.synchronize()
    assert out.tolist() == [8] * 8 and end.done and cp.cuda.get_elapsed_time(start, end) >= 0


def test_results_stay_on_the_device():
    a = cp.arange(6, dtype=f32).reshape(2, 3)
    for result in a.sum(), a[0, 1], np.sqrt(a), a.T * 2, cp.argsort(a), cp.random.default_rng(0).random(3):
        assert type(result) is cp.ndarray and result.flags.c_contiguous
    assert cp.issubdtype(a.dtype, cp.floating) is True
    assert a.__cuda_array_interface__["data"][0] == a.data.ptr and a.__dlpack_device__()[0] == 2


# Mistakes that the real CuPy refuses too.


@pytest.mark.parametrize(
    "mistake",
    [
        pytest.param(lambda a, host: np.asarray(a), id="implicit np.asarray"),
        pytest.param(lambda a, host: a + host, id="operator"),
        pytest.param(lambda a, host: cp.sqrt(host), id="ufunc"),
        pytest.param(lambda a, host: cp.concatenate([a, host]), id="function"),
        pytest.param(lambda a, host: cp.concatenate([a, [1]]), id="list"),
        pytest.param(lambda a, host: fill()((1,), (4,), (host, i32(4))), id="kernel"),
        pytest.param(lambda a, host: range(a[0]), id="device scalar as an int"),
    ],
)
def test_mixing_host_and_device(mistake):
    with pytest.raises(TypeError):
        mistake(cp.ones(4, i32), np.ones(4, i32))


def test_names_and_keywords_that_cupy_lacks():
    assert not any(hasattr(cp, name) for name in ("errstate", "insert", "nanquantile", "vecdot"))
    assert not hasattr(raw_cublas, "CUBLAS_TF32_TENSOR_OP_MATH")
    with pytest.raises(TypeError):
        cp.ones(3).max(initial=0)
    with pytest.raises(NotImplementedError):
        cs.csr_matrix(sparse(4, 4)).getnnz(axis=0)
    with pytest.raises(ValueError):
        cs.csr_matrix(sparse(4, 4).astype(i32))


def test_compile_errors():
    with pytest.raises(cp.cuda.compiler.CompileException, match="missing"):
        kernel("int* out", "out[t] = missing;").compile()
    with pytest.raises(cp.cuda.driver.CUDADriverError, match="NOT_FOUND"):
        cp.RawModule(code="__global__ void mangled(int* out) {}").get_function("mangled")


def test_out_of_memory_under_a_limit():
    pool = cp.get_default_memory_pool()
    pool.free_all_blocks()
    pool.set_limit(size=pool.total_bytes() + (96 << 20))
    try:
        first = cp.empty(64 << 20, np.uint8)
        with pytest.raises(cp.cuda.memory.OutOfMemoryError):
            cp.empty(64 << 20, np.uint8)
        del first
        cp.empty(64 << 20, np.uint8)
    finally:
        pool.set_limit(size=0)


# Mistakes that a GPU may run without a word.


@stand_in_only
@pytest.mark.parametrize(
    "arguments, message",
    [
        (lambda: (cp.empty(8, i32), 8), "passed as int64"),
        (lambda: (cp.empty(8, i32), f32(8)), "passed as float32"),
        (lambda: (cp.empty(8, np.int64), i32(8)), "array of int64"),
        (lambda: (cp.empty(16, i32)[::2], i32(8)), "not C-contiguous"),
        (lambda: (cp.empty(8, i32),), "takes 2 arguments"),
    ],
)
def test_wrong_argument(arguments, message):
    with pytest.raises(TypeError, match=message):
        fill()((1,), (8,), arguments())


@stand_in_only
@pytest.mark.parametrize(
    "body, message",
    [
        ("out[t + 1] = 0;", r"out-of-bounds write of 4 bytes, block \(0, 0, 0\), thread \(63, 0, 0\), kernel.cu:1"),
        ("out[t] = out[t - 1];", "out-of-bounds read"),
        ("__shared__ int s[63]; s[t] = t; __syncthreads(); out[t] = s[0];", "out-of-bounds array index"),
        ("extern __shared__ int s[]; s[t] = t;", "out-of-bounds write"),
        ("*(int4*)(out + 1) = make_int4(1, 2, 3, 4);", "misaligned"),
        ("if (t < 32) { out[t] = 1; __syncthreads(); }\nelse __syncthreads();", "different __syncthreads"),
        ("if (t % 2) __syncthreads(); else __syncwarp();", "deadlock"),
        ("out[t] = __shfl_sync(0xffff, t, 0);", "not in the mask"),
        ("out[t] = 64 / t;", "division by zero"),
    ],
)
def test_kernel_fault(body, message):
    out = cp.zeros(64, i32)
    with pytest.raises(AssertionError, match=message):
        kernel("int* out", body)((1,), (64,), (out,), shared_mem=63 * 4)
    fill()((1,), (64,), (out, i32(64)))  # unlike a GPU, the stand-in survives
    assert (out == 64).all()


@stand_in_only
@pytest.mark.parametrize("barrier, partner", [("__syncthreads();", "63 - t"), ("__syncwarp();", "t ^ 1")])
def test_missing_barrier_gives_wrong_results(barrier, partner):
    for text in barrier, "":
        out = cp.empty(64, i32)
        kernel("int* out", f"__shared__ int s[64]; s[t] = 1; {text} out[t] = s[{partner}];")((1,), (64,), (out,))
        assert bool((out == 1).all()) == bool(text)


@stand_in_only
def test_uninitialised_memory_is_conspicuous():
    assert cp.isnan(cp.empty(5, f32)).all() and (cp.empty(5, i32) > 2e9).all()


@stand_in_only
def test_gemm_ex_outside_its_arrays():
    with pytest.raises(raw_cublas.CUBLASError, match="not inside one device allocation"):
        gemm_ex(cp.ones((5, 24), np.float16), cp.ones((7, 24), np.float16), cp.ones((5, 7), f32), 32)


# The stand-in's own settings and limits.


@stand_in_only
def test_environment_variables():
    order = """import cupy as cp
out = cp.zeros(33, "i")
source = 'extern "C" __global__ void f(int* out) { out[threadIdx.x] = atomicAdd(out + 32, 1); }'
cp.RawKernel(source, "f")((1,), (32,), (out,))
print(out)"""
    first, again, other = (python(order, CUPY_ON_CPU_SEED=seed) for seed in "112")
    assert first == again != other
    assert python("import cupy; print(cupy.cuda.Device().mem_info[1])", CUPY_ON_CPU_MEMORY="1e6") == "1000000"
    assert python("import cupy; print(cupy.is_available())", CUDA_VISIBLE_DEVICES="") == "False"


@stand_in_only
def test_unsupported_features_say_so():
    for owner, name in (cp, "ElementwiseKernel"), (cp, "ReductionKernel"), (cp, "fuse"), (cp.random, "RandomState"):
        with pytest.raises(AttributeError, match="exists in CuPy but not in the stand-in"):
            getattr(owner, name)
    for exchange in cp.from_dlpack, np.from_dlpack:
        with pytest.raises(BufferError, match="does not support DLPack"):
            exchange(cp.ones(3))
