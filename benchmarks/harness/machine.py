"""The hardware and versions that a time was measured on."""

import platform
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

import psutil
from threadpoolctl import threadpool_info

import gpusos
from gpusos.backends import devices

PACKAGES = ("numpy", "scipy", "numba", "pyarrow", "scikit-learn")
PEERS = {"cpu": ("sparse_dot_topn", "faiss-cpu"), "cuda": ("torch",)}


def describe(device: str, threads: int) -> str:
    memory = psutil.virtual_memory().total / 2**30
    hardware = f"{processor()}, {threads} threads, {memory:.0f} GiB, {platform.system()} {platform.machine()}"
    versions = ", ".join([f"gpusos {gpusos.__version__}", *map(_version, PACKAGES + PEERS[device])])
    gpu = f"{_gpu()}. " if device == "cuda" else ""
    return f"{gpu}{hardware}. Python {platform.python_version()}, {versions}. BLAS: {_blas()}."


def brief(threads: int) -> str:
    return f"gpusos {gpusos.__version__} on {processor()}, {threads} threads"


def processor() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    return next((line.partition(": ")[2] for line in lines if line.startswith("model name")), platform.processor())


def _blas() -> str:
    """Each loaded BLAS with the kernel that it chose, which can halve or double the time of a dense product."""
    libraries = {
        f"{pool['internal_api']} {pool['version']} with its {pool.get('architecture', 'default')} kernel "
        f"({Path(pool['filepath']).parent.name.removesuffix('.libs')})"
        for pool in threadpool_info()
        if pool["user_api"] == "blas"
    }
    return ", ".join(sorted(libraries)) or "the system's"


def _version(package: str) -> str:
    try:
        return f"{package} {version(package)}"
    except PackageNotFoundError:
        return f"no {package}"


def _gpu() -> str:
    backend, _ = devices.open_backend("cuda", None)
    card, facts = devices.find_gpus()[int(backend.name.partition(":")[2])], devices.describe()
    software = (f"{name} {facts[name]}" for name in ("NVIDIA driver", "CUDA", "CuPy") if name in facts)
    return ", ".join([card.name, f"{card.total_bytes / 2**30:.0f} GiB", *software])
