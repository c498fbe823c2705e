"""The devices. Nothing outside this package imports CuPy, Numba or NVML, and nothing here does before it is used."""
