"""The paper's timing table, and the time of `gpusos compare`."""

import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np

import gpusos
from benchmarks.markdown import table
from benchmarks.replication import corpus, sample
from benchmarks.timing import once, repeated
from gpusos.evaluation.candidates import SHARES

DOCUMENTS = 2_235
PAPER = {1.0: "312.79 s", 0.25: "4.13 times faster", 0.05: "27 times faster"}
PATIENCE = 1.0


def times(data: Path) -> str:
    posts = corpus(data, "20newsgroups")
    first = gpusos.Similarity.paper(order=1).fit(posts.take(sample(len(posts), DOCUMENTS)))
    scores = first.matrix()
    seconds = {}
    for keep in (1.0, *(share / 100 for share in SHARES)):
        work = partial(_second_order, scores, keep)
        work()
        seconds[keep] = repeated(work, PATIENCE).seconds
    rows = [
        [f"{keep:.0%}", PAPER.get(keep, ""), f"{taken:.3f} s", f"{seconds[1.0] / taken:.1f}"]
        for keep, taken in seconds.items()
    ]
    command = [sys.executable, "-m", "gpusos", "compare", str(data / "bbc.jsonl.xz"), "--label", "topic"]
    whole = once(lambda: subprocess.run(command, check=True, capture_output=True)).seconds
    return (
        f"{table(['Share kept', 'The paper', 'Here', 'Times faster than uncut'], rows)}\n\n"
        f"The whole command `gpusos compare` takes {whole:.1f} s on BBC. "
        f"All times are on {first.plan.device} ({first.plan.description})."
    )


def _second_order(scores: np.ndarray, keep: float) -> np.ndarray:
    profile = "full" if keep == 1 else "global"
    return gpusos.Similarity.paper(keep, profile=profile, precomputed=True).fit(scores).matrix()
