"""How good the answers are, judged by labels and by people. `python -m benchmarks.quality` repeats the paper."""
