"""How long gpusos takes.

The rows of docs/performance.md are `races`, `gpu_races`, `workloads` and `routes`, which `catalog` lists and `page`
shows. `survey`, `scale`, `cluster` and `explorer` are commands of their own, each with its page.
"""
