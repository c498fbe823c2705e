"""Compiles kernels on first use and launches them on the current device.

CuPy checks no argument: arrays must be contiguous and of the declared type, and a Python `int` arrives as an `Index`.
"""

from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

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


class Card(NamedTuple):
    """What blocks are sized by. All but the first are those of one multiprocessor."""

    multiprocessors: int
    threads: int
    shared_bytes: int
    shared_per_block: int  # the most that one block can have
    reserved_per_block: int  # what the driver takes from each


@cache
def card(device: int) -> Card:
    names = "MultiProcessorCount", "MaxThreadsPerMultiProcessor", "MaxSharedMemoryPerMultiprocessor"
    attributes = cp.cuda.Device(device).attributes
    per_block = attributes["MaxSharedMemoryPerBlockOptin"], attributes.get("ReservedSharedMemoryPerBlock", 0)
    return Card._make([*(attributes[name] for name in names), *per_block])


def ceil_div(count: int, size: int) -> int:
    return -(-count // size)


def slabs(rows: int, row_bytes: int) -> Iterator[slice]:
    """Runs of rows whose temporary arrays fit the scratch space."""
    step = max(1, SCRATCH_BYTES // max(1, row_bytes))
    if step > WARP:
        step -= step % WARP  # cuBLAS is fastest on aligned blocks
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))


@cache
def _module(program: Program, resident_threads: int) -> Any:
    return cp.RawModule(code=program.source(), options=program.options(resident_threads))


@cache
def _kernel(program: Program, name: str, device: int, dynamic: bool) -> Any:
    kernel = _module(program, card(device).threads).get_function(name)
    if dynamic:  # raised once and for all, so that no launch lowers it under another thread's
        kernel.max_dynamic_shared_size_bytes = card(device).shared_per_block - kernel.shared_size_bytes
    return kernel
