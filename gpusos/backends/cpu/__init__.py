"""The primitives on the CPU: serial loops that release the GIL, with one tile on each thread."""

from gpusos.backends.cpu.backend import CpuBackend

__all__ = ["CpuBackend"]
