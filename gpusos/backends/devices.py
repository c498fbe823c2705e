"""Finds the GPUs, says why there are none, and opens the backend that a `device=` names.

CuPy decides whether a GPU is usable. NVML only adds what CuPy cannot tell without claiming memory on every card.
A process chooses and tries its card once, so that all its models and vectorizers work on the same one.
"""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from threading import Lock
from typing import Any

from gpusos.backends.protocol import Backend
from gpusos.base.errors import InputError, Parameter

INSTALL = (
    'pip install "cupy-cuda13x[ctk]" nvidia-ml-py (cuda12x if the NVIDIA driver is older than 580, '
    "or the card has compute capability below 7.5, as a V100 or P100 has)"
)
LEAST_FOR_CUDA_13 = 7.5  # compute capability
OUT_OF_MEMORY = 2  # the CUDA runtime's status
FIXES = {  # by the CUDA runtime's status
    35: f"the NVIDIA driver is missing, or too old for this CuPy. Install or update it, or else {INSTALL}",
    100: "no CUDA device is visible. Check nvidia-smi, CUDA_VISIBLE_DEVICES and, in a container, --gpus",
}


class NoGpuError(InputError):
    """The GPU that was asked for cannot be used. The message says why, and what to do."""


class _GpuIsFull(NoGpuError):
    """The one reason that may pass while the process lives."""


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


class _Cards:
    """What this process has found out: its default card, and each card's backend or why there is none."""

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self._lock = Lock()
        self._default: int | None = None
        self._tried: dict[int, Backend | str] = {}

    def open(self, index: int | None) -> Backend:
        count = _count_gpus()
        with self._lock:
            if index is None:
                if self._default is None:
                    self._default = _freest(find_gpus()) if count > 1 else 0
                index = self._default
            if index >= count:
                raise NoGpuError("the only GPUs are " + ", ".join(f"cuda:{g.index} ({g.name})" for g in find_gpus()))
            if index not in self._tried:
                try:
                    self._tried[index] = _try_gpu(index)
                except _GpuIsFull:
                    raise
                except NoGpuError as error:
                    self._tried[index] = str(error)
                    raise
        if isinstance(outcome := self._tried[index], str):
            raise NoGpuError(outcome)
        return outcome


_cards = _Cards()
if hasattr(os, "register_at_fork"):  # CUDA does not survive a fork, so a child must try for itself
    os.register_at_fork(after_in_child=_cards.forget)


def open_backend(device: str, threads: int | None) -> tuple[Backend, str | None]:
    """The backend, and why "auto" fell back on the CPU if it did.

    "auto" and "cuda" mean the card that had the most free memory when the process first asked for one.
    """
    if not isinstance(device, str) or not re.fullmatch(r"auto|cpu|cuda(:[0-9]+)?", device):
        raise InputError(Parameter("device"), f" must be 'auto', 'cpu', 'cuda' or 'cuda:N', not {device!r}")
    fallback = None
    if device != "cpu":
        index = device.partition(":")[2]
        try:
            return _cards.open(int(index) if index else None), None
        except NoGpuError as error:
            if device != "auto":
                raise NoGpuError(Parameter("device", device), " cannot be used: ", error) from error.__cause__
            fallback = str(error)
    from gpusos.backends.cpu import CpuBackend

    return CpuBackend(threads), fallback


def device_of(array: object) -> str | None:
    """The card that holds a CuPy array, a CuPy sparse matrix or a torch tensor, as "cuda:N". Otherwise None."""
    cupy, sparse, torch = map(sys.modules.get, ("cupy", "cupyx.scipy.sparse", "torch"))  # or it is none of theirs
    held: Any = array
    if sparse and sparse.issparse(held):
        held = held.data
    if cupy and isinstance(held, cupy.ndarray):
        return f"cuda:{held.device.id}"
    if torch and isinstance(held, torch.Tensor) and held.is_cuda:
        return f"cuda:{held.device.index}"
    return None


@contextmanager
def lent(backend: Backend) -> Iterator[None]:
    """Lets another CUDA library work on a backend's card, in this thread, and then puts CuPy's allocator back.

    RAPIDS replaces that allocator as it is imported, which would take the caller's own arrays out of CuPy's pool.
    """
    cuda = _import_cupy().cuda
    allocator = cuda.get_allocator()
    try:
        with cuda.Device(int(backend.name.removeprefix("cuda:"))):  # under `active`, setting an allocator is an error
            yield
    finally:
        if cuda.get_allocator() != allocator:
            cuda.set_allocator(allocator)


def describe() -> dict[str, str]:
    """Labelled facts about the devices, ending with the one that "auto" takes and, for the CPU, why."""
    facts = {}
    with _nvml() as nvml:
        if nvml:
            facts["NVIDIA driver"] = nvml.nvmlSystemGetDriverVersion()
    with suppress(NoGpuError):  # the reason comes below
        facts["CuPy"] = _import_cupy().__version__
        gpus = find_gpus()
        facts["CUDA"] = "{}.{}".format(*_cuda_version())
        facts |= {f"cuda:{gpu.index}": str(gpu) for gpu in gpus}
    backend, fallback = open_backend("auto", None)
    with backend.active():
        facts["Default device"] = f"{backend.name} ({backend.description}, {backend.free_bytes() / 1e9:.1f} GB free)"
    if fallback:
        facts["Why no GPU"] = fallback
    return facts


def find_gpus() -> list[Gpu]:
    """The GPUs that CuPy sees: at least one, or `NoGpuError`."""
    cards = [_properties(index) for index in range(_count_gpus())]
    with _nvml() as nvml:
        return [_gpu(index, card, nvml) for index, card in enumerate(cards)]


@contextmanager
def _runtime() -> Iterator[Any]:
    """CUDA's runtime, with its errors put into words."""
    runtime = _import_cupy().cuda.runtime
    try:
        yield runtime
    except RuntimeError as error:
        fix = FIXES.get(getattr(error, "status", 0), f"CUDA does not start ({_gist(error)}). Check nvidia-smi")
        raise NoGpuError(fix) from error


def _count_gpus() -> int:
    with _runtime() as runtime:
        if count := runtime.getDeviceCount():
            return count
    raise NoGpuError(FIXES[100])


def _properties(index: int) -> dict[str, Any]:
    with _runtime() as runtime:
        return runtime.getDeviceProperties(index)


def _cuda_version() -> tuple[int, int]:
    """Of the CUDA that this CuPy was built for, which may be older than the driver's."""
    with _runtime() as runtime:
        return divmod(runtime.runtimeGetVersion() // 10, 100)


def _is_too_old(gpu: Gpu) -> bool:
    return float(gpu.capability) < LEAST_FOR_CUDA_13 and _cuda_version() >= (13, 0)


def _freest(gpus: list[Gpu]) -> int:
    return max(gpus, key=lambda gpu: (not _is_too_old(gpu), gpu.free_bytes or 0)).index


def _try_gpu(index: int) -> Backend:
    if _is_too_old(gpu := _gpu(index, _properties(index), nvml=None)):
        raise NoGpuError(
            f"CUDA 13 cannot compile for cuda:{index} ({gpu.name}, compute capability {gpu.capability}). "
            'Uninstall cupy-cuda13x, then pip install "cupy-cuda12x[ctk]"'
        )
    try:
        from gpusos.backends.cuda import CudaBackend

        backend = CudaBackend(index)
        with backend.active():
            backend.get(backend.xp.arange(2))  # needs a context, memory and the compiler
    except Exception as error:  # CuPy's loaders and compiler share no narrower class
        if isinstance(error, MemoryError) or getattr(error, "status", None) == OUT_OF_MEMORY:
            raise _GpuIsFull(f"cuda:{index} has no free memory. See what holds it with nvidia-smi") from error
        fix = f"If it is free according to nvidia-smi, CUDA's libraries may be missing: {INSTALL}"
        raise NoGpuError(f"cuda:{index} cannot run a kernel ({_gist(error)}). {fix}") from error
    return backend


def _do_without_unwritable_cache() -> None:
    """CuPy makes its cache folder as it is imported. Without one it can cache in memory, but must be given a folder."""
    folder = Path(os.environ.get("CUPY_CACHE_DIR", os.path.expanduser("~/.cupy/kernel_cache")))  # noqa: PTH111
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    if not (os.access(folder, os.W_OK) and folder.is_dir()):
        os.environ.update(CUPY_CACHE_IN_MEMORY="1", CUPY_CACHE_DIR=str(Path(__file__).parent))


def _import_cupy() -> Any:
    if "cupy" not in sys.modules and find_spec("cupy"):
        _do_without_unwritable_cache()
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
