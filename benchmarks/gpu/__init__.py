"""A new GPU, proved in nine minutes.

report   `make gpu-report`: gives each step a process and a share of the time, and keeps one file of results
steps    what those processes do
publish  `make gpu-docs`: fills docs/performance.md from that file
"""
