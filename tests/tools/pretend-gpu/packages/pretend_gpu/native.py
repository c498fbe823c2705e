"""Builds libraries with g++, and diverts CuPy's Cython functions to Python ones."""

import ctypes
import hashlib
import mmap
import os
import subprocess
import tempfile
from functools import cache
from pathlib import Path

from . import NotEmulated

libc = ctypes.CDLL(None, use_errno=True)
capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_size_t, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)

# A ctypes callback cannot raise. These stubs return Cython's error value instead, so exceptions reach the caller.
STUBS = """extern "C" {
void *PyObject_CallFunction(void*, const char*, ...), Py_DecRef(void*);
long PyLong_AsLong(void*);
double PyFloat_AsDouble(void*);
}
template <class T> T number(void* result, T (*convert)(void*), T error) {
    if (!result) return error;
    T value = convert(result);
    return Py_DecRef(result), value;
}
"""
ARGUMENTS = {"PyObject *": ("void*", "O"), "intptr_t": ("long", "l"), "size_t": ("unsigned long", "k"),
             "unsigned int": ("unsigned", "I")}  # fmt: skip
RESULTS = {"int": ("int", "number(%s, PyLong_AsLong, -1L)"), "intptr_t": ("long", "number(%s, PyLong_AsLong, 0L)"),
           "float": ("float", "number(%s, PyFloat_AsDouble, 0.0)")}  # fmt: skip


def gcc(source, *arguments):
    done = subprocess.run(["g++", *map(str, arguments)], input=source, capture_output=True, text=True)
    if done.returncode:
        raise NotEmulated(f"g++ cannot build this for the pretend GPU:\n{done.stderr[:3000]}")
    return done.stdout


@cache
def cache_folder():
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "pretend-gpu")
    folder.mkdir(parents=True, exist_ok=True)
    return folder.resolve()


def build(key, source, *flags, language="c++"):
    """The loaded library. `source()` is only called if the cache has none for this key and these flags."""
    path = cache_folder() / (hashlib.sha256(repr((key, flags)).encode()).hexdigest()[:32] + ".so")
    if not path.exists():
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            output = f"{scratch}/a.so"
            gcc(source(), "-std=c++17", "-shared", "-fPIC", "-o", output, "-x", language, "-", "-x", "none", *flags)
            Path(output).replace(path)
    return ctypes.CDLL(str(path))


def divert(module, functions):
    """Replaces functions of a Cython module, for Python's callers and, by a jump in the machine code, for Cython's."""
    source, addresses = STUBS, {}
    for name in functions:
        capsule = module.__pyx_capi__[name]
        addresses[name] = capsule_pointer(capsule, capsule_name(capsule))
        source += stub(name, capsule_name(capsule).decode())
    library = build(source, lambda: source, "-O1")
    for name, function in functions.items():
        setattr(module, name, function)
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(function))
        ctypes.c_void_p.in_dll(library, f"to_{name}").value = id(function)
        target = ctypes.cast(library[f"from_{name}"], ctypes.c_void_p).value
        overwrite(addresses[name], b"\x48\xb8" + target.to_bytes(8, "little") + b"\xff\xe0")  # mov rax, target; jmp rax


def stub(name, signature):
    """C++ that passes its arguments on to the Python function in `to_<name>`. Optional ones are dropped."""
    result, _, rest = signature.removesuffix(")").partition(" (" if " (" in signature else "(")
    types = [ARGUMENTS.get(t, ("int", "i")) for t in rest.split(", ") if t != "void" and " __pyx_" not in t]
    declared = ", ".join(f"{c_type} a{i}" for i, (c_type, _) in enumerate(types))
    codes, passed = "".join(code for _, code in types), "".join(f", a{i}" for i in range(len(types)))
    c_result, convert = RESULTS.get(result, ("void*", "%s"))
    call = convert % f'PyObject_CallFunction(to_{name}, "({codes})"{passed})'
    return f'extern "C" {{ void* to_{name}; {c_result} from_{name}({declared}) {{ return {call}; }} }}\n'


def overwrite(address, code):
    page = address - address % mmap.PAGESIZE
    anything = mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC
    if libc.mprotect(ctypes.c_void_p(page), ctypes.c_size_t(address + len(code) - page), anything):
        raise OSError(ctypes.get_errno(), "the pretend GPU may not change CuPy's code in memory")
    ctypes.memmove(address, code, len(code))
