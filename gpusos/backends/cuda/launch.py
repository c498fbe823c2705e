"""Compiles kernels on first use and launches them on the current device.

CuPy checks no argument: arrays must be contiguous and of the declared type, and a Python `int` arrives as an `Index`.
"""

from collections.abc import Iterator
from functools import cache
from typing import Any

import cupy as cp

from gpusos.backends.cuda.sources import Program

WARP = 32
SCRATCH_BYTES = 128 << 20  # of one temporary array; fixed, since the shape of a GEMM decides its last bits


def per_block(program: Program, name: str, blocks: int, *arguments: object, shared_bytes: int = 0) -> None:
    if blocks:
        kernel = _kernel(program, name, cp.cuda.Device().id, shared_bytes > 0)
        kernel((blocks,), (program.threads,), arguments, shared_mem=shared_bytes)


def per_thread(program: Program, name: str, threads: int, *arguments: object) -> None:
    per_block(program, name, ceil_div(threads, program.threads), *arguments)


def per_warp(program: Program, name: str, warps: int, *arguments: object) -> None:
    per_thread(program, name, warps * WARP, *arguments)


@cache
def shared_limit(device: int) -> int:
    """The most shared memory that one block can have."""
    return cp.cuda.Device(device).attributes["MaxSharedMemoryPerBlockOptin"]


def ceil_div(count: int, size: int) -> int:
    return -(-count // size)


def slabs(rows: int, row_bytes: int) -> Iterator[slice]:
    """Runs of rows whose temporary arrays fit the scratch space."""
    step = max(1, SCRATCH_BYTES // max(1, row_bytes))
    if step > WARP:
        step -= step % WARP  # cuBLAS is fastest on aligned blocks
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))


@cache
def _module(program: Program) -> Any:
    return cp.RawModule(code=program.source(), options=program.options)


@cache
def _kernel(program: Program, name: str, device: int, dynamic: bool) -> Any:
    kernel = _module(program).get_function(name)
    if dynamic:  # raised once and for all, so that no launch lowers it under another thread's
        kernel.max_dynamic_shared_size_bytes = shared_limit(device) - kernel.shared_size_bytes
    return kernel
