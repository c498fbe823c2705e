"""How long gpusos takes. All of it goes into docs/performance.md.

`python -m benchmarks` runs the rows of `races`, `gpu_races` and `workloads`, which `catalog` lists and `page` shows.
The other modules are commands of their own.
"""
