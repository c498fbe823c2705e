"""The CUDA runtime: devices, memory, copies, streams and events. Device memory is host memory; work is done at once."""

import ctypes
import itertools
import sys
import threading
from functools import cache

import numpy as np

from . import KernelFault, cards
from .cost import note, off_the_clock
from .native import divert, libc

CARDS = cards.visible()
VERSION, ALIGNMENT, GARBAGE = 13000, 512, 0x7FFD  # the last is NaN in every float format, and huge as an integer
OUT_OF_MEMORY, NO_DEVICE, INVALID_DEVICE = 2, 100, 101
UP, DOWN, INFERRED = 1, 2, 4
libc.aligned_alloc.restype, libc.aligned_alloc.argtypes = ctypes.c_void_p, [ctypes.c_size_t] * 2
libc.free.argtypes = [ctypes.c_void_p]

runtime = None  # CuPy's module
reserved = [{} for _ in CARDS]  # for each device, the size at each address that cudaMalloc gave out
usable = [{} for _ in CARDS]  # the same, but of a pool's blocks only the bytes that arrays have asked for
pinned = {}
handles = itertools.count(16)


class Thread(threading.local):
    device = 0
    watched = False  # CuPy's memory hooks are per thread
    just_waited = False  # CuPy follows a download with a synchronisation, and the two count as one


thread = Thread()


@cache
def pool_watcher():
    class PoolWatcher(sys.modules["cupy.cuda.memory_hook"].MemoryHook):
        name = "pretend_gpu"

        # A hook's `device_id` is that of the first card which used a pool, whichever card is meant.
        def alloc_postprocess(self, mem_ptr, **_):
            usable[thread.device].pop(mem_ptr, None)

        @off_the_clock
        def malloc_postprocess(self, size, mem_ptr, **_):
            if mem_ptr:
                usable[thread.device][mem_ptr] = size
                note(allocations=1)

        def free_preprocess(self, mem_ptr, **_):
            for table in usable:
                table.pop(mem_ptr, None)

    return PoolWatcher()


def card(index):
    if not 0 <= index < len(CARDS):
        raise runtime.CUDARuntimeError(INVALID_DEVICE if CARDS else NO_DEVICE)
    return CARDS[index]


def get_device():
    """CuPy calls this before it allocates, so it is where each thread's pool comes to be watched."""
    if not thread.watched and card(0) and "cupy.cuda.memory_hook" in sys.modules:
        thread.watched = True
        pool_watcher().__enter__()
    return thread.device


def set_device(index):
    card(index)
    thread.device = index


def properties(index):
    c = card(index)
    return dict(
        name=c.name.encode(), major=c.major, minor=c.minor, totalGlobalMem=c.memory, warpSize=32,
        multiProcessorCount=c.multiprocessors, maxThreadsPerMultiProcessor=c.threads_per_multiprocessor,
        sharedMemPerBlock=cards.DEFAULT_SHARED, sharedMemPerBlockOptin=c.shared_per_block,
        sharedMemPerMultiprocessor=c.shared_per_multiprocessor, regsPerBlock=cards.REGISTERS,
        maxThreadsPerBlock=cards.MOST_THREADS, maxThreadsDim=cards.MOST_BLOCK, maxGridSize=cards.MOST_GRID,
    )  # fmt: skip


@cache
def attributes(index):
    c = card(index)
    named = dict(
        MultiProcessorCount=c.multiprocessors, MaxThreadsPerMultiProcessor=c.threads_per_multiprocessor,
        MaxSharedMemoryPerBlock=cards.DEFAULT_SHARED, MaxSharedMemoryPerBlockOptin=c.shared_per_block,
        MaxSharedMemoryPerMultiprocessor=c.shared_per_multiprocessor, MaxRegistersPerBlock=cards.REGISTERS,
        MaxThreadsPerBlock=cards.MOST_THREADS, WarpSize=32,
    )  # fmt: skip
    for axis, block, grid in zip("XYZ", cards.MOST_BLOCK, cards.MOST_GRID, strict=False):
        named |= {f"MaxBlockDim{axis}": block, f"MaxGridDim{axis}": grid}
    capability = {75: c.major, 76: c.minor}  # which CuPy has no public names for
    return capability | {getattr(runtime, f"cudaDevAttr{name}"): value for name, value in named.items()}


def memory_info():
    total = card(thread.device).memory
    return total - sum(reserved[thread.device].copy().values()), total


def allocate(size, table):
    padded = size - size % ALIGNMENT + ALIGNMENT
    if not (address := libc.aligned_alloc(ALIGNMENT, padded)):
        raise runtime.CUDARuntimeError(OUT_OF_MEMORY)
    table[address] = size
    np.frombuffer((ctypes.c_char * padded).from_address(address), np.uint16).fill(GARBAGE)
    return address


@off_the_clock
def malloc(size):
    if size > memory_info()[0]:
        raise runtime.CUDARuntimeError(OUT_OF_MEMORY)
    address = allocate(size, reserved[thread.device])
    usable[thread.device][address] = size
    return address


@off_the_clock
def free(address):
    for table in (*reserved, *usable, pinned):
        table.pop(address, None)
    libc.free(address)


def holds(table, address, size=1):
    return table.get(address, 0) >= size or any(a <= address <= a + n - size for a, n in table.copy().items())


def require(address, size, tables=usable):
    if size and not any(holds(table, address, size) for table in tables):
        raise KernelFault(f"out-of-bounds access: {size} bytes at {address:#x} are not within one array of the device")


def pointer_attributes(address):
    for index, table in enumerate(reserved):
        if holds(table, address):
            return runtime.PointerAttributes(index, address, 0, runtime.memoryTypeDevice)
    kind = runtime.memoryTypeHost if holds(pinned, address) else runtime.memoryTypeUnregistered
    return runtime.PointerAttributes(thread.device, 0, address, kind)


@off_the_clock
def copy(to, source, size, kind, stream=None):
    if kind == INFERRED:
        kind = sum(bit for bit, at in ((UP, to), (DOWN, source)) if any(holds(table, at) for table in reserved))
    for bit, address in (UP, to), (DOWN, source):
        if kind & bit:
            require(address, size)
    ctypes.memmove(to, source, size)
    note(**{"syncs": 1, "bytes_down": size} if kind == DOWN else {"copies": 1, "bytes_up": size * (kind == UP)})
    thread.just_waited = kind == DOWN and stream is not None


def copy_between(to, to_device, source, source_device, size, stream=None):
    copy(to, source, size, UP | DOWN)


@off_the_clock
def fill(address, value, size, stream=None):
    require(address, size)
    ctypes.memset(address, value, size)
    queued(copies=1)


def queued(**amounts):
    thread.just_waited = False
    note(**amounts)


@off_the_clock
def synchronize(*_):
    if not thread.just_waited:
        note(syncs=1)
    thread.just_waited = False


def adapt_runtime(module):
    global runtime
    runtime = module
    functions = dict(
        getDevice=get_device, setDevice=set_device, getDeviceCount=lambda: card(0) and len(CARDS),
        getDeviceProperties=properties, deviceGetAttribute=lambda key, index: attributes(index).get(key, 0),
        driverGetVersion=lambda: VERSION, runtimeGetVersion=lambda: VERSION, memGetInfo=memory_info,
        malloc=malloc, free=free, hostAlloc=off_the_clock(lambda size, flags: allocate(size, pinned)), freeHost=free,
        pointerGetAttributes=off_the_clock(pointer_attributes),
        pointerGetMemoryType=off_the_clock(lambda address: pointer_attributes(address).type),
        memcpy=copy, memcpyAsync=copy, memcpyPeer=copy_between, memcpyPeerAsync=copy_between,
        memset=fill, memsetAsync=fill,
        deviceSynchronize=synchronize, streamSynchronize=synchronize, eventSynchronize=synchronize,
    )  # fmt: skip
    for name in "eventCreate eventCreateWithFlags streamCreate streamCreateWithFlags streamCreateWithPriority".split():
        functions[name] = lambda *_: next(handles)
    for name in "deviceCanAccessPeer streamIsCapturing streamQuery eventQuery eventElapsedTime".split():
        functions[name] = lambda *_: 0
    for name in "_ensure_context eventRecord eventDestroy streamWaitEvent streamDestroy".split():
        functions[name] = lambda *_: None
    divert(module, functions)


def check_version(cupy):
    if not cupy.__version__.startswith("14.3."):
        raise SystemExit(f"the pretend GPU is made for the real CuPy 14.3, not {cupy.__version__}")
