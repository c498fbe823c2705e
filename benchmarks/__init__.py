"""Measurements of gpusos. `python -m benchmarks` times it beside its peers and writes docs/performance.md."""
