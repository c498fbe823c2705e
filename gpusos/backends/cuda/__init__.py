"""NVIDIA GPUs, through CuPy and the kernels in `kernels/`."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gpusos.backends.cuda.backend import CudaBackend

__all__ = ["CudaBackend"]


def __getattr__(name: str) -> object:
    """Loads CuPy only with the backend, so that `sources` can be compiled where CuPy is not installed."""
    if name != "CudaBackend":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from gpusos.backends.cuda.backend import CudaBackend

    return CudaBackend
