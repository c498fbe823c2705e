"""Measurements of gpusos. Each fills the marked regions of a page of the manual.

speed/    how long it takes; `python -m benchmarks` runs the rows of docs/performance.md
quality/  how good its answers are
gpu/      a new GPU, proved in nine minutes: `make gpu-report`
harness/  what they share: inputs, the stopwatch, the machine's description, and the filling of pages
"""
