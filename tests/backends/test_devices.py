"""Choosing a device, and saying why there is no GPU. CuPy and NVML are played by fakes."""

import sys
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import pytest

from gpusos.backends.devices import describe, find_gpus, open_backend


class CudaError(RuntimeError):
    def __init__(self, status):
        super().__init__(f"cudaError {status}")
        self.status = status


class NvmlError(Exception):
    pass


def raising(error):
    def fail(*arguments):
        raise error

    return fail


def fake_backend(index):
    return SimpleNamespace(
        name=f"cuda:{index}", description="Card", active=nullcontext, xp=np, get=np.asarray, free_bytes=lambda: 7e9
    )


@pytest.fixture
def cuda(monkeypatch):
    """Two cards, at PCI buses 0x3b and 0x1a, and no NVML."""
    card = {"name": b"Card", "major": 8, "minor": 6, "totalGlobalMem": 8e9, "pciDomainID": 0, "pciDeviceID": 0}
    cards = [card | {"pciBusID": bus} for bus in (0x3B, 0x1A)]
    fake = SimpleNamespace(getDeviceCount=lambda: 2, getDeviceProperties=cards.__getitem__, CudaBackend=fake_backend)
    monkeypatch.setitem(sys.modules, "cupy", SimpleNamespace(__version__="14.0", cuda=SimpleNamespace(runtime=fake)))
    monkeypatch.setitem(sys.modules, "gpusos.backends.cuda", fake)
    monkeypatch.setitem(sys.modules, "pynvml", None)
    return fake


@pytest.fixture
def nvml(cuda, monkeypatch):
    free = {"00000000:1a:00.0": 7e9, "00000000:3b:00.0": 1e9}
    fake = SimpleNamespace(
        NVMLError=NvmlError,
        nvmlInit=lambda: None,
        nvmlShutdown=lambda: None,
        nvmlSystemGetDriverVersion=lambda: "580.1",
        nvmlDeviceGetHandleByPciBusId=lambda address: address,
        nvmlDeviceGetMemoryInfo=lambda handle: SimpleNamespace(free=free[handle]),
        nvmlDeviceGetUtilizationRates=lambda handle: SimpleNamespace(gpu=12),
    )
    monkeypatch.setitem(sys.modules, "pynvml", fake)
    return fake


def assert_no_gpu(reason):
    backend, fallback = open_backend("auto", 1)
    assert backend.name == "cpu"
    assert reason in fallback
    assert describe()["Why no GPU"] == fallback
    with pytest.raises(ValueError, match="device='cuda' cannot be used") as caught:
        open_backend("cuda", 1)
    assert fallback in str(caught.value)


def test_a_real_device_opens(device):
    backend, fallback = open_backend(device, 1)
    assert backend.name.startswith(device)
    assert fallback is None


@pytest.mark.parametrize("name", ["gpu", "cuda:", "cuda:-1", "cuda:one", "CPU", "", 0, None])
def test_an_unknown_device_lists_the_choices(name):
    with pytest.raises(ValueError, match="device must be 'auto', 'cpu', 'cuda' or 'cuda:N'"):
        open_backend(name, 1)


def test_without_cupy_the_extra_is_named(cuda, monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    assert_no_gpu('CuPy is not installed. With an NVIDIA GPU, pip install "cupy-cuda13x[ctk]"')


def test_a_cupy_that_does_not_load_gives_its_cause(cuda, monkeypatch, tmp_path):
    (tmp_path / "cupy.py").write_text("raise ImportError('a page of advice') from OSError('no libcudart.so')")
    monkeypatch.delitem(sys.modules, "cupy")
    monkeypatch.syspath_prepend(tmp_path)
    assert_no_gpu("CuPy does not load (no libcudart.so)")


@pytest.mark.parametrize(
    ("status", "reason"), [(35, "driver is missing, or too old"), (100, "CUDA_VISIBLE_DEVICES"), (999, "cudaError 999")]
)
def test_a_runtime_that_does_not_start_is_explained(cuda, status, reason):
    cuda.getDeviceCount = raising(CudaError(status))
    assert_no_gpu(reason)


@pytest.mark.parametrize(
    ("error", "reason"), [(MemoryError(), "has no free memory"), (OSError("no libnvrtc"), "a kernel (no libnvrtc)")]
)
def test_a_card_that_cannot_work_is_explained(cuda, error, reason):
    cuda.CudaBackend = raising(error)
    assert_no_gpu(reason)


def test_a_missing_index_lists_the_cards(cuda):
    with pytest.raises(ValueError, match=r"the only GPUs are cuda:0 \(Card\), cuda:1 \(Card\)"):
        open_backend("cuda:2", None)


@pytest.mark.parametrize(("asked", "name"), [("auto", "cuda:1"), ("cuda", "cuda:1"), ("cuda:0", "cuda:0")])
def test_the_card_with_most_free_memory_is_found_by_its_address(nvml, asked, name):
    backend, fallback = open_backend(asked, None)
    assert (backend.name, fallback) == (name, None)


def test_without_nvml_the_first_card_is_taken(cuda):
    assert open_backend("auto", None)[0].name == "cuda:0"


@pytest.mark.parametrize(
    ("call", "free"),
    [("nvmlInit", None), ("nvmlDeviceGetHandleByPciBusId", None), ("nvmlDeviceGetUtilizationRates", 1e9)],
)
def test_a_refusal_of_nvml_loses_only_its_answer(nvml, call, free):
    setattr(nvml, call, raising(NvmlError()))
    gpu = find_gpus()[0]
    assert (gpu.name, gpu.free_bytes, gpu.load) == ("Card", free, None)


def test_describe(nvml):
    assert describe() == {
        "NVIDIA driver": "580.1",
        "CuPy": "14.0",
        "cuda:0": "Card, compute capability 8.6, 8.0 GB, 1.0 GB free, 12% busy",
        "cuda:1": "Card, compute capability 8.6, 8.0 GB, 7.0 GB free, 12% busy",
        "Default device": "cuda:1 (Card, 7.0 GB free)",
    }
