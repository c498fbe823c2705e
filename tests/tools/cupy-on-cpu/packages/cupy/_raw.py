"""RawKernel and RawModule: compiles CUDA source with g++, checks each launch and hands it to runtime.cpp."""

import ctypes
import hashlib
import math
import os
import re
import subprocess
import tempfile
import threading
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from ._array import ndarray
from ._device import CompileException, CUDADriverError, MemoryPointer, allocation_of, live

HERE = Path(__file__).parent
DEFAULT_SHARED, MOST_SHARED = 48 << 10, 227 << 10
CHECKED = """-O1 -gdwarf-4 -g1 -fwhole-program -fno-ipa-reference -fno-ipa-reference-addressable -fno-strict-aliasing
    -fwrapv -fno-plt -fno-exceptions -fno-threadsafe-statics -fstack-clash-protection
    -Werror=return-type -Werror=vla -nodefaultlibs
    -fsanitize=kernel-address,alignment,bounds-strict,integer-divide-by-zero,shift-exponent -Wl,-z,defs
    --param=asan-instrumentation-with-call-threshold=0 --param=asan-stack=0 --param=asan-globals=0""".split()
ENTRY = """\n# 1 "<entry>"\n{linkage}
extern "C" [[gnu::externally_visible]] void emu_entry(void** emu_v) {{ emu::call(&{name}, emu_v); }}
extern "C" [[gnu::externally_visible]] void emu_describe(void (*emu_f)(const char*, int)) {{
    emu::describe(&{name}, emu_f);
}}
"""
DTYPES = {"bool": "?", "char": "i1", "signed char": "i1", "unsigned char": "u1", "uchar": "u1", "short int": "i2"}
DTYPES |= {"short": "i2", "short unsigned int": "u2", "ushort": "u2", "int": "i4", "unsigned int": "u4", "uint": "u4"}
DTYPES |= {"long int": "i8", "long long int": "i8", "longlong": "i8", "long unsigned int": "u8", "ulonglong": "u8"}
DTYPES |= {"long long unsigned int": "u8", "__half": "f2", "float": "f4", "double": "f8"}
lock = threading.Lock()


class KernelFault(AssertionError):
    """A bug in a kernel. Not a CUDA error class, so that code which falls back on those cannot swallow it."""


def gcc(source, *arguments):
    done = subprocess.run(["g++", *map(str, arguments)], input=source, capture_output=True, text=True)
    if done.returncode:
        raise CompileException(done.stderr)
    return done.stdout


@cache
def cache_folder():
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "cupy-on-cpu")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return Path(tempfile.mkdtemp(prefix="cupy-on-cpu-"))
    return folder.resolve()


def build(source, language, *flags):
    path = cache_folder() / (hashlib.sha256(repr((source, flags)).encode()).hexdigest()[:32] + ".so")
    if not path.exists():
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            gcc(source, "-shared", "-fPIC", "-o", f"{scratch}/a.so", "-x", language, "-", "-x", "none", *flags)
            Path(scratch, "a.so").replace(path)
    return ctypes.CDLL(str(path))


@cache
def runtime():
    library = build((HERE / "runtime.cpp").read_text(), "c++", "-O2", "-std=c++17", "-Wl,-Bsymbolic")
    ctypes.c_ulong.in_dll(library, "emu_seed").value = int(os.environ.get("CUPY_ON_CPU_SEED", 0))
    return library


def argument(value, declared, size):
    """The bytes that CuPy passes for `value`, provided that a parameter of this C type reads them as meant."""
    base = re.sub(r"\b(const|volatile|__restrict__)\b", "", declared).strip()
    if base.endswith("*"):
        if isinstance(value, ndarray):
            wanted = DTYPES.get(re.sub(r"[234]?\s*\*$", "", base), value.dtype)  # void and structs take any dtype
            if value.dtype != wanted:
                raise TypeError(f"got an array of {value.dtype}")
            if not value.flags.c_contiguous:
                raise TypeError("got an array that is not C-contiguous (pass a column-major one as its .T)")
            value = value.data
        value = value.ptr if isinstance(value, MemoryPointer) else 0 if value is None else value
        if type(value) in (int, np.int64, np.uint64) and (value == 0 or allocation_of(int(value))):
            return np.array(value, np.uint64)
    elif isinstance(value, (bool, int, float, np.generic)):
        passed, wanted = np.array(value), np.dtype(DTYPES.get(base, "V"))
        same = passed.dtype == wanted or (
            {passed.dtype.kind, wanted.kind} == {"i", "u"} and passed.astype(wanted) == value
        )
        if passed.itemsize == size and (same or base not in DTYPES):
            return passed
        raise TypeError(f"got {value!r}, which is passed as {passed.dtype}")
    raise TypeError(f"got a {type(value).__module__}.{type(value).__name__}")


class RawModule:
    def __init__(self, code=None, *, options=(), backend="nvrtc", name_expressions=None):
        if not isinstance(code, str) or not isinstance(options, tuple):
            raise TypeError("code must be a str and options a tuple")
        self.code, self.options, self.backend, self.name_expressions = code, options, backend, name_expressions
        self._kernels, self._standard = {}, "-std=c++20" if any("std=c++20" in o for o in options) else "-std=c++17"

    @cached_property
    def _source(self):
        options = [re.sub("^--define-macro=", "-D", re.sub("^--include-path=", "-I", o)) for o in self.options]
        options = [o[:2] + o[2:].strip() for o in options if o[:2] in ("-D", "-U", "-I")]
        text = gcc(
            '#line 1 "kernel.cu"\n' + self.code,
            "-E",
            "-nostdinc",
            self._standard,
            *options,
            "-I",
            HERE / "include",
            "-include",
            HERE / "include/cuda_on_cpu.h",
            "-x",
            "c++",
            "-",
        )
        self._has_variables = re.search(r"__device__(?![^(;=]*\b(?:const|constexpr|operator)\b)[^(;{=]*[;=]", text)
        text = re.sub(
            r"\bextern\b([^;{(]*)__shared__([^;]*?)(\w+)\s*\[\s*\]([^;]*);",
            r"\1\2(*const \3)\4 = emu::Dynamic{};",
            text,
        )
        text = re.sub(
            r"__launch_bounds__\s*(\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\))([^;{]*)([;{])",
            lambda m: m[2] + m[3] + (f"emu::bounds{m[1]};" if m[3] == "{" else ""),
            text,
        )
        return re.sub(r"\b__shared__\b", "thread_local", re.sub(r"\b__device__\b", "", text))

    def compile(self, log_stream=None):
        gcc(self._source, "-fsyntax-only", self._standard, "-x", "c++-cpp-output", "-")

    def get_function(self, name):
        if name not in self._kernels:
            kernel = RawKernel(self.code, name, self.options, self.backend)
            kernel._module = self
            kernel.compile()
            if self._kernels and self._has_variables:
                raise NotImplementedError("the stand-in cannot share __device__ variables between kernels")
            self._kernels[name] = kernel
        return self._kernels[name]


class RawKernel:
    """Each kernel gets a library of its own, whose thread-local data is then exactly its static shared memory."""

    def __init__(self, code, name, options=(), backend="nvrtc"):
        self.code, self.name, self.options, self.backend = code, name, options, backend
        self._module, self._library = RawModule(code, options=options), None
        self.max_threads_per_block, self.preferred_shared_memory_carveout = 1024, -1

    def compile(self, log_stream=None):
        if self._library:
            return
        module, name, parameters = self._module, self.name, []
        linkage = "" if name in (module.name_expressions or ()) else f'extern "C" decltype({name}) {name};'
        try:
            source = module._source + ENTRY.format(name=name, linkage=linkage)
            library = build(
                source, "c++-cpp-output", module._standard, *CHECKED, runtime()._name, "-lm", "-lc", "-lgcc"
            )
        except CompileException as error:
            module.compile()
            if not re.search(r"<entry>:\d+:\d+: error", str(error)):
                raise
            raise CUDADriverError(
                f'CUDA_ERROR_NOT_FOUND: {name} is neither extern "C" nor in name_expressions'
            ) from error
        note = ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.c_int)
        library.emu_describe(note(lambda text, size: parameters.append((text.decode().split("T = ")[1][:-1], size))))
        self._static = runtime().emu_static_size(library.emu_entry)
        if self._static > DEFAULT_SHARED:
            raise CompileException(f"{name} uses too much shared data ({self._static} bytes, {DEFAULT_SHARED} max)")
        self._library, self._parameters, self._dynamic = library, parameters, DEFAULT_SHARED - self._static

    shared_size_bytes = property(lambda self: self.compile() or self._static)
    max_dynamic_shared_size_bytes = property(lambda self: self.compile() or self._dynamic)

    @max_dynamic_shared_size_bytes.setter
    def max_dynamic_shared_size_bytes(self, size):
        if not 0 <= size <= MOST_SHARED - self.shared_size_bytes:
            raise CUDADriverError(f"CUDA_ERROR_INVALID_VALUE: {size} + {self._static} static bytes of shared memory")
        self._dynamic = size

    def __call__(self, grid, block, args, *, shared_mem=0, stream=None):
        self.compile()
        if not all(isinstance(x, tuple) for x in (grid, block, args)):
            raise TypeError("grid, block and args must be tuples")
        shape, limits = (*grid, 1, 1)[:3] + (*block, 1, 1)[:3], (2**31 - 1, 65535, 65535, 1024, 1024, 64)
        fits = all(0 < len(x) < 4 for x in (grid, block)) and all(
            0 < n <= most for n, most in zip(shape, limits, strict=False)
        )
        if not fits or math.prod(block) > 1024 or not 0 <= shared_mem <= self._dynamic:
            raise CUDADriverError(
                f"CUDA_ERROR_INVALID_VALUE: {grid=}, {block=}, {shared_mem=} (at most {self._dynamic})"
            )
        if len(args) != len(self._parameters):
            raise TypeError(f"{self.name} takes {len(self._parameters)} arguments, got {len(args)}")
        values = []
        for value, (declared, size) in zip(args, self._parameters, strict=False):
            try:
                values.append(argument(value, declared, size))
            except TypeError as error:
                raise TypeError(f"{self.name}: args[{len(values)}] is declared `{declared}` but {error}") from None
        pointers = np.array([v.ctypes.data for v in values], np.uint64)
        likely = [allocation_of(a.data.ptr) for a in args if isinstance(a, ndarray)]
        memory, library = np.array(likely + list(live.copy().values()), np.uint64), runtime()
        with lock:
            if library.emu_launch(
                self._library.emu_entry,
                pointers.ctypes,
                (ctypes.c_uint * 6)(*shape),
                ctypes.c_ulong(shared_mem),
                memory.ctypes,
                len(memory),
            ):
                raise KernelFault(self._fault(library))

    def _fault(self, library):
        message = (ctypes.c_char * 512).in_dll(library, "emu_fault").value.decode()
        block, thread = (tuple((ctypes.c_uint * 3).in_dll(library, name)) for name in ("blockIdx", "threadIdx"))
        command = ["addr2line", "-ise", self._library._name, hex(ctypes.c_ulong.in_dll(library, "emu_fault_at").value)]
        lines = re.findall(r"^(?!cuda_on_cpu)[\w.-]+:\d+", subprocess.check_output(command, text=True), re.MULTILINE)
        return ", ".join([f"{self.name}: {message}", f"block {block}", f"thread {thread}", *lines])
