"""The CUDA driver. NVRTC really compiles each kernel; g++ then builds the same source for cupy-on-cpu's fibers."""

import ctypes
import hashlib
import math
import re
import struct
import subprocess
import sys
import threading
import time
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from . import KernelFault, NotEmulated, cards, device
from .cost import note, off_the_clock
from .native import build, divert, gcc

HERE = Path(__file__).resolve().parent
FIBERS = HERE.parents[2] / "cupy-on-cpu/packages/cupy"
INCLUDES = HERE / "include", FIBERS / "include"
CHECKED = """-O1 -gdwarf-4 -g1 -w -fpermissive -fwhole-program -fno-ipa-reference -fno-ipa-reference-addressable
    -fno-strict-aliasing -fwrapv -fno-plt -fno-exceptions -fno-threadsafe-statics -fstack-clash-protection
    -fsanitize=kernel-address,alignment,bounds-strict,integer-divide-by-zero,shift-exponent -nodefaultlibs -Wl,-z,defs
    --param=asan-instrumentation-with-call-threshold=0 --param=asan-stack=0 --param=asan-globals=0""".split()
ENTRY = """\n# 1 "<entry>"
extern "C" [[gnu::externally_visible]] void emu_entry(void** emu_v) {{ emu::call(&{0}, emu_v); }}
extern "C" [[gnu::externally_visible]] int emu_wide(int emu_i) {{ return emu::wide(&{0}, emu_i); }}
"""
INVALID_VALUE, NOT_FOUND, OUT_OF_RESOURCES = (1, "INVALID_VALUE"), (500, "NOT_FOUND"), (701, "LAUNCH_OUT_OF_RESOURCES")
MAX_THREADS, SHARED_SIZE, REGISTERS, MAX_DYNAMIC_SHARED = 0, 1, 4, 8  # a kernel's attributes

driver = None  # CuPy's module
loaded = {}  # modules and kernels, by handle
lock = threading.Lock()


def driver_error(kind, message):
    """CuPy's own error, whose constructor would need the driver."""
    error = driver.CUDADriverError.__new__(driver.CUDADriverError, f"CUDA_ERROR_{kind[1]}: {message}")
    error.status = kind[0]
    return error


@cache
def fibers():
    source = (FIBERS / "runtime.cpp").read_text()
    return build(source, lambda: source, "-O2", "-Wl,-Bsymbolic")


@cache
def headers_digest():
    files = sorted(file for folder in INCLUDES for file in folder.rglob("*") if file.is_file())
    return hashlib.sha256(b"".join(file.read_bytes() for file in [*files, Path(__file__)])).hexdigest()


def translate(module, card):
    """The source of a module as g++ can take it. Static shared memory becomes the library's thread-local data."""
    options = [re.sub("^--define-macro=", "-D", re.sub("^--include-path=", "-I", o)) for o in module.options]
    options = [o[:2] + o[2:].strip() for o in options if o[:2] in ("-D", "-U", "-I")]
    folders = [f"-I{folder}" for folder in (*INCLUDES, Path(sys.modules["cupy"].__file__).parent / "_core/include")]
    text = gcc('#line 1 "kernel.cu"\n' + module.source, "-E", "-nostdinc", "-std=c++17", *folders, *options,
               f"-DEMU_ARCH={card.major}{card.minor}0", "-include", "pretend_gpu.h", "-x", "c++", "-")  # fmt: skip
    dynamic = r"\bextern\b([^;{(]*)__shared__([^;]*?)(\w+)\s*\[\s*\]([^;]*);"
    text = re.sub(dynamic, r"\1\2(*const \3)\4 = emu::Dynamic{};", text)
    return re.sub(r"\b__shared__\b", "thread_local", re.sub(r"\b__device__\b", "", text))


def resources(cubin, name):
    """The registers of a kernel and the threads that its __launch_bounds__ allow, from the ELF file that NVRTC made."""
    start, count, names = struct.unpack_from("<40xQ12xHH", cubin)
    headers = [struct.unpack_from("<I20xQQ", cubin, start + 64 * i) for i in range(count)]

    def text(table, at):
        return cubin[table + at : cubin.index(0, table + at)].decode()

    sections = {text(headers[names][1], label): (at, size) for label, at, size in headers}
    if f".nv.info.{name}" not in sections:
        raise driver_error(NOT_FOUND, f'{name} is neither extern "C" nor in name_expressions')

    def records(section, wanted, layout):
        at, size = sections[section]
        end = at + size
        while at < end:
            form, key, length = struct.unpack_from("<BBH", cubin, at)
            if key == wanted:
                yield struct.unpack_from(layout, cubin, at + 4)
            at += 4 + length * (form == 4)

    def symbol(index):
        return text(sections[".strtab"][0], *struct.unpack_from("<I", cubin, sections[".symtab"][0] + 24 * index))

    registers = next(number for index, number in records(".nv.info", 0x2F, "<II") if symbol(index) == name)
    return registers, math.prod(next(records(f".nv.info.{name}", 0x05, "<III"), [cards.MOST_THREADS]))


class Kernel:
    def __init__(self, module, symbol):
        self.name, self.device = module.names.get(symbol, symbol), module.device
        self.card = device.card(self.device)
        registers, self.bound = resources(module.cubin, symbol)
        key = module.source, module.options, module.cubin, self.name, headers_digest()
        self.library = build(key, lambda: translate(module, self.card) + ENTRY.format(self.name), *CHECKED,
                             fibers()._name, "-lm", "-lc", "-lgcc", language="c++-cpp-output")  # fmt: skip
        self.wide = [i for i in range(512) if self.library.emu_wide(i)]  # the arguments that may begin with an address
        # CuPy's elementwise loops give the same result in one thread, and much sooner.
        self.is_loop = "CUPY_FOR" in module.source and not re.search("threadIdx|blockIdx|_sync|return;", module.source)
        shared = fibers().emu_static_size(self.library.emu_entry)
        warps = cards.REGISTERS // (256 * -(-registers // 8)) // 4 * 4  # as the hardware rounds them
        self.attributes = {MAX_THREADS: min(self.bound, 32 * warps), SHARED_SIZE: shared, REGISTERS: registers,
                           MAX_DYNAMIC_SHARED: cards.DEFAULT_SHARED - shared}  # fmt: skip

    def set_attribute(self, key, value):
        most = self.card.shared_per_block - self.attributes[SHARED_SIZE]
        if key == MAX_DYNAMIC_SHARED and not 0 <= value <= most:
            raise driver_error(INVALID_VALUE, f"{self.name}: {value} bytes of dynamic shared memory (at most {most})")
        self.attributes[key] = value

    def check(self, grid, block, shared):
        threads, most_shared = math.prod(block), self.attributes[MAX_DYNAMIC_SHARED]
        fits = all(0 < n <= most for n, most in zip(grid + block, cards.MOST_GRID + cards.MOST_BLOCK, strict=False))
        if not fits or threads > self.bound or shared > most_shared:
            raise driver_error(INVALID_VALUE, f"{self.name} with {grid=}, {block=} and {shared} bytes of shared memory "
                                              f"(at most {self.bound} threads and {most_shared} bytes)")  # fmt: skip
        if threads > self.attributes[MAX_THREADS]:
            raise driver_error(OUT_OF_RESOURCES, f"{self.name}: {threads} x {self.attributes[REGISTERS]} registers")
        if self.device != device.thread.device:
            raise driver_error(INVALID_VALUE, f"{self.name} belongs to device {self.device}, which is not current")

    def memory(self, arguments):
        """The (address, size) of all that the kernel may touch, the likely first, since they are searched in order."""
        table = np.array(list(device.usable[self.device].copy().items()), np.uint64).reshape(-1, 2)
        given = np.array([ctypes.cast(arguments[i], ctypes.POINTER(ctypes.c_ulong))[0] for i in self.wide], np.uint64)
        return np.vstack([table[(given - table[:, :1] < table[:, 1:]).any(axis=1)], table])

    def run(self, grid, block, shared, address):
        self.check(grid, block, shared)
        arguments = ctypes.cast(address, ctypes.POINTER(ctypes.c_void_p))
        shape, memory = (ctypes.c_uint * 6)(*([1] * 6 if self.is_loop else grid + block)), self.memory(arguments)
        entry, shared = self.library.emu_entry, ctypes.c_ulong(shared)
        with lock:
            if fibers().emu_launch(entry, arguments, shape, shared, memory.ctypes, len(memory)):
                raise KernelFault(self.fault())

    def fault(self):
        message = (ctypes.c_char * 512).in_dll(fibers(), "emu_fault").value.decode()
        block, thread = (tuple((ctypes.c_uint * 3).in_dll(fibers(), name)) for name in ("blockIdx", "threadIdx"))
        command = ["addr2line", "-ise", self.library._name, hex(ctypes.c_ulong.in_dll(fibers(), "emu_fault_at").value)]
        lines = re.findall(r"^(?!cuda_on_cpu)[\w.-]+:\d+", subprocess.check_output(command, text=True), re.MULTILINE)
        return ", ".join([f"{self.name}: {message}", f"block {block}", f"thread {thread}", *lines])


def keep(thing):
    loaded[handle := next(device.handles)] = thing
    return handle


@off_the_clock
def get_function(module, symbol):
    kernels = loaded[module].kernels
    if symbol not in kernels:
        kernels[symbol] = keep(Kernel(loaded[module], symbol))
    return kernels[symbol]


@off_the_clock
def launch(kernel, gx, gy, gz, bx, by, bz, shared, stream, arguments, extra):
    device.queued(launches=1)
    loaded[kernel].run((gx, gy, gz), (bx, by, bz), shared, arguments)


def refuse(what):
    def refused(*_):
        raise NotEmulated(f"the pretend GPU has no {what}")

    return refused


def adapt_driver(module):
    global driver
    driver = module
    functions = dict(
        moduleLoadData=lambda cubin: keep(SimpleNamespace(cubin=cubin, device=device.thread.device, kernels={})),
        moduleUnload=lambda handle: None, moduleGetFunction=get_function, launchKernel=launch,
        funcGetAttribute=lambda key, kernel: loaded[kernel].attributes.get(key, 0),
        funcSetAttribute=lambda kernel, key, value: loaded[kernel].set_attribute(key, value),
        ctxGetCurrent=lambda: 1, ctxGetDevice=device.get_device,
    )  # fmt: skip
    missing = """moduleLoad moduleGetGlobal linkCreate launchCooperativeKernel occupancyMaxPotentialBlockSize
        occupancyMaxActiveBlocksPerMultiprocessor""".split()
    divert(module, functions | {name: refuse(name) for name in missing})


def adapt_compiler(compiler):
    load, compile_ = compiler._compile_with_cache_cuda, compiler._compile_using_nvrtc_no_warning

    def load_with_source(source, options, *args, **kwargs):
        module = load(source, options, *args, **kwargs)
        names = {symbol: name for name, symbol in (module.mapping or {}).items()}
        vars(loaded[module.ptr]).update(source=source, options=options, names=names)
        return module

    @off_the_clock
    def compile_and_count(*args, **kwargs):
        start = time.thread_time()
        result = compile_(*args, **kwargs)
        note(compilations=1, compile_seconds=time.thread_time() - start)
        return result

    compiler._compile_with_cache_cuda, compiler._compile_using_nvrtc_no_warning = load_with_source, compile_and_count
