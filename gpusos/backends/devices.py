"""Finds the GPUs, says why there are none, and opens the backend that a `device=` names.

CuPy decides whether a GPU is usable. NVML only adds what CuPy cannot tell without claiming memory on every card.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any

from gpusos.backends.protocol import Backend

INSTALL = 'pip install "cupy-cuda13x[ctk]" nvidia-ml-py (cuda12x if the NVIDIA driver is older than 580)'
FIXES = {  # by the CUDA runtime's status
    35: f"the NVIDIA driver is missing, or too old for this CuPy. Install or update it, or else {INSTALL}",
    100: "no CUDA device is visible. Check nvidia-smi, CUDA_VISIBLE_DEVICES and, in a container, --gpus",
}


class NoGpuError(ValueError):
    """The GPU that was asked for cannot be used. The message says why, and what to do."""


@dataclass(frozen=True)
class Gpu:
    index: int  # as in "cuda:0"
    name: str
    capability: str  # "9.0"
    total_bytes: int
    free_bytes: int | None = None  # this and the next come from NVML
    load: int | None = None  # percent

    def __str__(self) -> str:
        parts = [self.name, f"compute capability {self.capability}", f"{self.total_bytes / 1e9:.1f} GB"]
        if self.free_bytes is not None:
            parts.append(f"{self.free_bytes / 1e9:.1f} GB free")
        if self.load is not None:
            parts.append(f"{self.load}% busy")
        return ", ".join(parts)


def open_backend(device: str, threads: int | None) -> tuple[Backend, str | None]:
    """The backend, and why "auto" fell back on the CPU if it did."""
    if not isinstance(device, str) or not re.fullmatch(r"auto|cpu|cuda(:[0-9]+)?", device):
        raise ValueError(f"device must be 'auto', 'cpu', 'cuda' or 'cuda:N', not {device!r}")
    fallback = None
    if device != "cpu":
        index = device.partition(":")[2]
        try:
            return _open_gpu(int(index) if index else None), None
        except NoGpuError as error:
            if device != "auto":
                raise NoGpuError(f"device={device!r} cannot be used: {error}") from error.__cause__
            fallback = str(error)
    from gpusos.backends.cpu import CpuBackend

    return CpuBackend(threads), fallback


def describe() -> dict[str, str]:
    """Labelled facts about the devices, ending with the one that "auto" takes and, for the CPU, why."""
    facts = {}
    with _nvml() as nvml:
        if nvml:
            facts["NVIDIA driver"] = nvml.nvmlSystemGetDriverVersion()
    with suppress(NoGpuError):  # the reason comes below
        facts["CuPy"] = _import_cupy().__version__
        facts |= {f"cuda:{gpu.index}": str(gpu) for gpu in find_gpus()}
    backend, fallback = open_backend("auto", None)
    with backend.active():
        facts["Default device"] = f"{backend.name} ({backend.description}, {backend.free_bytes() / 1e9:.1f} GB free)"
    if fallback:
        facts["Why no GPU"] = fallback
    return facts


def find_gpus() -> list[Gpu]:
    """The GPUs that CuPy sees: at least one, or `NoGpuError`."""
    runtime = _import_cupy().cuda.runtime
    try:
        cards = [runtime.getDeviceProperties(index) for index in range(runtime.getDeviceCount())]
    except RuntimeError as error:
        fix = FIXES.get(getattr(error, "status", 0), f"CUDA does not start ({_gist(error)}). Check nvidia-smi")
        raise NoGpuError(fix) from error
    if not cards:
        raise NoGpuError(FIXES[100])
    with _nvml() as nvml:
        return [_gpu(index, card, nvml) for index, card in enumerate(cards)]


def _open_gpu(index: int | None) -> Backend:
    gpus = find_gpus()
    if index is None:
        index = max(gpus, key=lambda gpu: gpu.free_bytes or 0).index
    elif index >= len(gpus):
        raise NoGpuError("the only GPUs are " + ", ".join(f"cuda:{gpu.index} ({gpu.name})" for gpu in gpus))
    try:
        from gpusos.backends.cuda import CudaBackend

        backend = CudaBackend(index)
        with backend.active():
            backend.get(backend.xp.arange(2))  # needs a context, memory and the compiler
    except MemoryError as error:
        raise NoGpuError(f"cuda:{index} has no free memory. See what holds it with nvidia-smi") from error
    except Exception as error:  # CuPy's loaders and compiler share no narrower class
        fix = f"If it is free according to nvidia-smi, CUDA's libraries may be missing: {INSTALL}"
        raise NoGpuError(f"cuda:{index} cannot run a kernel ({_gist(error)}). {fix}") from error
    return backend


def _import_cupy() -> Any:
    try:
        import cupy
    except ImportError as error:
        if error.name == "cupy":
            raise NoGpuError(f"CuPy is not installed. With an NVIDIA GPU, {INSTALL}") from None
        raise NoGpuError(
            f"CuPy does not load ({_gist(error)}). Uninstall every cupy package, then {INSTALL}"
        ) from error
    return cupy


def _gpu(index: int, card: dict[str, Any], nvml: Any) -> Gpu:
    gpu = Gpu(index, card["name"].decode(), f"{card['major']}.{card['minor']}", card["totalGlobalMem"])
    if nvml and "pciBusID" in card:
        # NVML ignores CUDA_VISIBLE_DEVICES and has its own numbering.
        address = "{pciDomainID:08x}:{pciBusID:02x}:{pciDeviceID:02x}.0".format_map(card)
        with suppress(nvml.NVMLError):  # partitioned and virtual cards withhold some answers
            handle = nvml.nvmlDeviceGetHandleByPciBusId(address)
            gpu = replace(gpu, free_bytes=nvml.nvmlDeviceGetMemoryInfo(handle).free)
            gpu = replace(gpu, load=nvml.nvmlDeviceGetUtilizationRates(handle).gpu)
    return gpu


@contextmanager
def _nvml() -> Iterator[Any]:
    """The started `pynvml` module, or None without it or without a driver."""
    started = None
    with suppress(ImportError):
        import pynvml

        with suppress(pynvml.NVMLError):
            pynvml.nvmlInit()
            started = pynvml
    try:
        yield started
    finally:
        if started:
            started.nvmlShutdown()


def _gist(error: Exception) -> str:
    """CuPy's messages can fill a page; the first error in a chain is the short one."""
    lines = str(error.__cause__ or error).strip().splitlines()
    return lines[0] if lines else type(error).__name__
