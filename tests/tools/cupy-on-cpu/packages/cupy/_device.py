"""cupy.cuda: one pretend device, its memory pool, and streams on which everything happens at once."""

import gc
import os
import sys
import time
import weakref
from contextlib import contextmanager
from contextvars import ContextVar

CAPACITY = int(float(os.environ.get("CUPY_ON_CPU_MEMORY", 4 << 30)))
HANDLE = 0xB1A5
chosen_allocator = ContextVar("chosen_allocator")
ATTRIBUTES = dict(MultiProcessorCount=4, WarpSize=32, MaxThreadsPerBlock=1024, MaxThreadsPerMultiProcessor=2048)
ATTRIBUTES |= dict(MaxSharedMemoryPerBlock=48 << 10, MaxSharedMemoryPerBlockOptin=227 << 10, L2CacheSize=50 << 20)
ATTRIBUTES |= dict(MaxSharedMemoryPerMultiprocessor=228 << 10, ReservedSharedMemoryPerBlock=1024, MaxGridDimX=2**31 - 1)
ATTRIBUTES |= dict(MaxGridDimY=65535, MaxGridDimZ=65535, ComputeCapabilityMajor=9, ComputeCapabilityMinor=0)
live = {}  # id of the NumPy array that owns a device allocation -> (address, size)


class CUDARuntimeError(RuntimeError):
    def __init__(self, status):
        self.status = status
        super().__init__({100: "cudaErrorNoDevice", 101: "cudaErrorInvalidDevice"}.get(status, f"cudaError {status}"))


class CUDADriverError(RuntimeError): ...


class CompileException(Exception): ...


class OutOfMemoryError(MemoryError):
    def __init__(self, size, total, limit=0):
        super().__init__(size, total, limit)

    def __str__(self):
        return "Out of memory allocating {:,} bytes (allocated so far: {:,} bytes).".format(*self.args)


class Pool:
    _used = _total = _limit = 0

    def used_bytes(self):
        return self._used

    def total_bytes(self):
        return self._total

    def free_bytes(self):
        return self._total - self._used

    def get_limit(self):
        return self._limit

    def free_all_blocks(self, stream=None):
        self._total = self._used

    def set_limit(self, size=None, fraction=None):
        self._limit = int(size or (fraction or 0) * CAPACITY)

    def _track(self, owner):
        if chosen_allocator.get(self.malloc) != self.malloc:
            raise NotImplementedError("the stand-in has no allocator but its pool")
        size, limit = -(-owner.nbytes // 512) * 512, min(self._limit or CAPACITY, CAPACITY)
        if size and self._used + size > limit:
            gc.collect()
            if self._used + size > limit:
                raise OutOfMemoryError(size, self._used, self._limit)
        self._used += size
        self._total = max(self._total, self._used)
        live[id(owner)] = owner.ctypes.data, owner.nbytes
        weakref.finalize(owner, self._release, id(owner), size)

    def malloc(self, size):
        raise NotImplementedError("the stand-in has no raw allocations: all its arrays count in this pool")

    def _release(self, key, size):
        del live[key]
        self._used -= size


def allocation_of(address, size=0):
    return next(((start, n) for start, n in live.copy().values() if start <= address <= start + n - size), None)


class MemoryPointer:
    def __init__(self, array):
        self._array, self.ptr, self.device_id = array, array.ctypes.data, 0


class Device:
    compute_capability, cublas_handle = "90", HANDLE
    attributes = property(lambda self: self.use() and dict(ATTRIBUTES))
    mem_info = property(lambda self: self.use() and (CAPACITY - pool.total_bytes(), CAPACITY))

    def __init__(self, device=None):
        self.id = int(device or 0)

    def __int__(self):
        return self.id

    def __eq__(self, other):
        return isinstance(other, Device) and self.id == other.id

    def __repr__(self):
        return f"<CPU stand-in {self.id}>"

    def __enter__(self):
        return self.use()

    def __exit__(self, *error): ...
    def synchronize(self):
        self.use()

    def use(self):
        if self.id not in range(device_count()):
            raise CUDARuntimeError(101)
        return self


class Event:
    done, _when = True, None

    def __init__(self, block=False, disable_timing=False, interprocess=False):
        self._timed = not disable_timing

    def record(self, stream=None):
        self._when = time.perf_counter() if self._timed else None

    def synchronize(self): ...


class Stream:
    done = True

    def __init__(self, null=False, non_blocking=False, ptds=False, priority=None):
        self.ptr = 0 if null else id(self)

    def __enter__(self):
        return streams.append(self) or self

    def __exit__(self, *error):
        streams.pop()

    def use(self):
        return streams.__setitem__(-1, self) or self

    def synchronize(self): ...
    def wait_event(self, event): ...

    def record(self, event=None):
        event = event or Event(disable_timing=True)
        event.record(self)
        return event


def get_elapsed_time(start_event, end_event):
    if None in (start_event._when, end_event._when):
        raise CUDARuntimeError(400)
    return 1000 * (end_event._when - start_event._when)


def device_count():
    if not is_available():
        raise CUDARuntimeError(100)
    return 1


def properties(device):
    Device(device).use()
    return dict(name=b"CPU stand-in", major=9, minor=0, totalGlobalMem=CAPACITY, multiProcessorCount=4, warpSize=32,
                maxThreadsPerBlock=1024, sharedMemPerBlock=48 << 10, sharedMemPerBlockOptin=227 << 10)  # fmt: skip


def module(name, **members):
    sys.modules[name] = type(sys)(name)
    vars(sys.modules[name]).update(members)
    return sys.modules[name]


def is_available():
    return os.environ.get("CUDA_VISIBLE_DEVICES") not in ("", "-1")


def get_current_stream(device_id=-1):
    return streams[-1]


def get_device_id():
    return 0


def get_cublas_handle():
    return HANDLE


@contextmanager
def using_allocator(allocator=None):
    token = chosen_allocator.set(allocator)
    try:
        yield
    finally:
        chosen_allocator.reset(token)


def lazy(name):
    if name != "cublas":
        raise AttributeError(f"the stand-in for cupy.cuda has no {name!r}")
    from cupy_backends.cuda.libs import cublas

    return cublas


Stream.null = Stream(null=True)
pool, streams = Pool(), [Stream.null]
memory = module("cupy.cuda.memory", OutOfMemoryError=OutOfMemoryError, MemoryPointer=MemoryPointer)
device = module("cupy.cuda.device", Device=Device, get_cublas_handle=get_cublas_handle, get_device_id=get_device_id)
driver = module("cupy.cuda.driver", CUDADriverError=CUDADriverError)
compiler = module("cupy.cuda.compiler", CompileException=CompileException)
runtime = module(
    "cupy.cuda.runtime", CUDARuntimeError=CUDARuntimeError, getDeviceCount=device_count, getDevice=get_device_id,
    getDeviceProperties=properties, memGetInfo=lambda: Device().mem_info, setDevice=lambda n: Device(n).synchronize(),
    deviceSynchronize=lambda: None, runtimeGetVersion=lambda: 13000, driverGetVersion=lambda: 13000, is_hip=False,
    CUDA_R_32F=0, CUDA_R_64F=1, CUDA_R_16F=2, CUDA_R_16BF=14,
)  # fmt: skip
cuda = module(
    "cupy.cuda", memory=memory, device=device, driver=driver, compiler=compiler, runtime=runtime, Device=Device,
    Event=Event, Stream=Stream, MemoryPointer=MemoryPointer, is_available=is_available, get_device_id=get_device_id,
    get_current_stream=get_current_stream, get_elapsed_time=get_elapsed_time, get_cublas_handle=get_cublas_handle,
    using_allocator=using_allocator, __getattr__=lazy,
)  # fmt: skip
