"""Choosing a device, and saying why there is no GPU. CuPy and NVML are played by fakes."""

import sys
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.sparse as sp

import gpusos
from gpusos.backends import devices
from gpusos.backends.devices import describe, device_of, find_gpus, open_backend
from tests.api.samples import words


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
    fake.cards, fake.runtimeGetVersion = cards, lambda: 13020
    monkeypatch.setattr(devices, "_cards", devices._Cards())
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
    with pytest.raises(ValueError, match='device="cuda" cannot be used') as caught:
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


def test_a_missing_index_lists_the_cards(cuda):
    with pytest.raises(ValueError, match=r"the only GPUs are cuda:0 \(Card\), cuda:1 \(Card\)"):
        open_backend("cuda:2", None)


@pytest.mark.parametrize(("asked", "name"), [("auto", "cuda:1"), ("cuda", "cuda:1"), ("cuda:0", "cuda:0")])
def test_the_card_with_most_free_memory_is_found_by_its_address(nvml, asked, name):
    backend, fallback = open_backend(asked, None)
    assert (backend.name, fallback) == (name, None)


def test_a_process_chooses_and_tries_its_card_once(cuda, nvml):
    first, _ = open_backend("auto", None)
    nvml.nvmlInit = cuda.CudaBackend = cuda.getDeviceProperties = raising(AssertionError("asked again"))
    assert [open_backend(device, None)[0] for device in ("auto", "cuda", "cuda:1")] == [first] * 3


def test_a_card_that_cannot_work_is_tried_once(cuda):
    cuda.CudaBackend = raising(OSError("no libnvrtc"))
    assert_no_gpu("cannot run a kernel (no libnvrtc)")
    cuda.CudaBackend = fake_backend
    assert_no_gpu("no libnvrtc")


@pytest.mark.parametrize("error", [MemoryError(), CudaError(2)])
def test_a_full_card_is_tried_again(cuda, error):
    cuda.CudaBackend = raising(error)
    assert_no_gpu("has no free memory")
    cuda.CudaBackend = fake_backend
    assert open_backend("auto", None)[0].name == "cuda:0"


def test_cuda_13_sends_an_old_card_to_cuda_12(cuda):
    for card in cuda.cards:
        card.update(name=b"Tesla V100", major=7, minor=0)
    assert_no_gpu('(Tesla V100, compute capability 7.0). Uninstall cupy-cuda13x, then pip install "cupy-cuda12x[ctk]')


@pytest.mark.parametrize(
    ("version", "minor", "name"), [(13000, 0, "cuda:0"), (12090, 0, "cuda:1"), (13000, 5, "cuda:1")]
)
def test_the_freest_card_is_passed_over_if_cuda_cannot_compile_for_it(cuda, nvml, version, minor, name):
    cuda.cards[1].update(major=7, minor=minor)
    cuda.runtimeGetVersion = lambda: version
    assert open_backend("auto", None)[0].name == name


@pytest.mark.cuda
def test_an_array_tells_its_card():
    import cupy
    from cupyx.scipy.sparse import csr_matrix

    for gpu in find_gpus():
        with cupy.cuda.Device(gpu.index):
            arrays = cupy.zeros((2, 2)), csr_matrix(sp.csr_matrix(np.eye(2)))
        assert [device_of(array) for array in arrays] == [f"cuda:{gpu.index}"] * 2


@pytest.mark.cuda
def test_every_card_gives_the_cpus_bits():
    def scores(device):
        return gpusos.Similarity(device=device).fit(words(60)).neighbors().scores

    for gpu in find_gpus():
        np.testing.assert_array_equal(scores(f"cuda:{gpu.index}"), scores("cpu"))


def test_a_tensor_tells_its_card(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", SimpleNamespace(Tensor=SimpleNamespace))
    assert device_of(SimpleNamespace(is_cuda=True, device=SimpleNamespace(index=3))) == "cuda:3"
    assert device_of(SimpleNamespace(is_cuda=False)) is None


@pytest.mark.parametrize("data", [np.eye(2), sp.eye_array(2), ["a text"], None])
def test_host_data_has_no_card(data):
    assert device_of(data) is None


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
        "CUDA": "13.2",
        "cuda:0": "Card, compute capability 8.6, 8.0 GB, 1.0 GB free, 12% busy",
        "cuda:1": "Card, compute capability 8.6, 8.0 GB, 7.0 GB free, 12% busy",
        "Default device": "cuda:1 (Card, 7.0 GB free)",
    }
