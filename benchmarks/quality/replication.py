"""The paper, done again: the runs, and the tests of its claims.

Each method's figures are cached, so an interrupted command goes on.
"""

import json
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from math import inf
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple

import gpusos
from benchmarks.harness.pages import table
from benchmarks.quality.corpora import TITLES, corpus, sample
from gpusos.evaluation.candidates import SHARES
from gpusos.vectorizers.lsa import RULES

CORPORA = {name: TITLES[name] for name in ("bbc", "reuters21578", "20newsgroups")}
LEVELS = {"topic": "topic", "aspect": "aspects"}
SAMPLE_SIZES = (300, 1_000, 2_000)
FIRST, PAPERS_CUT, THIRD = "first order", "global 25%", "third order full"
LSA_RULES = [f"lsa {rule}" for rule in RULES]
CUTS = [f"{cut} {share}%" for cut in ("local", "global", "hybrid") for share in SHARES]

Figures = dict[str, dict[str, Any]]  # an outcome of `compare` by level


@dataclass(frozen=True)
class Run:
    """A sample of a corpus, or all of it, under the paper's term weights, diagonal and `min_keep`."""

    corpus: str
    size: int | None

    @property
    def name(self) -> str:
        return f"{self.corpus}-{self.size or 'whole'}"


class Results:
    def __init__(self, data: Path, cache_folder: Path) -> None:
        self.data, self.folder = data, cache_folder

    def of(self, run: Run, methods: Sequence[str]) -> dict[str, Figures]:
        path = self.folder / f"{run.name}.json"
        known = json.loads(path.read_text(encoding="utf-8")) if path.exists() else {}
        if missing := [method for method in (FIRST, *methods) if method not in known]:
            print(f"{run.name}: {', '.join(missing)}", file=sys.stderr, flush=True)
            known |= self._computed(run, missing)
            self.folder.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(known), encoding="utf-8")
        return known

    def _computed(self, run: Run, methods: Sequence[str]) -> dict[str, Figures]:
        whole = corpus(self.data, run.corpus)
        documents = whole.take(sample(len(whole), run.size, seed=run.size)) if run.size else whole
        levels = {level: documents.columns[column] for level, column in LEVELS.items()}
        found = gpusos.compare(documents, levels, methods=methods, paper=True, vectorizer=gpusos.Tfidf.paper())
        if found.left_out:
            raise MemoryError(f"{run.name}: {found.left_out}")
        return {
            method: {name: level.methods[method].to_dict() for name, level in found.levels.items()}
            for method in methods
        }


def on_samples(results: Results) -> dict[Run, dict[str, Figures]]:
    """Every method of the paper, on collections of its size."""
    runs = [Run(name, size) for size in SAMPLE_SIZES for name in CORPORA]
    return {run: results.of(run, ["full", THIRD, "mean", *CUTS, *LSA_RULES]) for run in runs}


def on_corpora(results: Results) -> dict[Run, dict[str, Figures]]:
    """Those of its methods that a CPU can do on whole corpora in minutes."""
    runs = [Run(name, None) for name in CORPORA]
    return {run: results.of(run, ["full", THIRD, "mean", PAPERS_CUT, "local 25%", "hybrid 25%"]) for run in runs}


Runs = dict[Run, dict[str, Figures]]
NEGLIGIBLE = 0.01  # a change of F by this share


def claims(samples: Runs, corpora: Runs) -> str:
    rows = [[claim, paper, _cell(test(samples)), _cell(test(corpora))] for claim, paper, test in _claims()]
    return table(["Claim", "The paper", "On samples", "On whole corpora"], rows)


class Finding(NamedTuple):
    figure: str
    holds: list[bool]  # in each case that was run


def _claims() -> Iterator[tuple[str, str, Callable[[Runs], Finding | None]]]:
    for level, paper in (("topic", "+5.5%"), ("aspect", "+5.8%")):
        yield f"Second order raises F by {level}", paper, partial(_gain, [("full", FIRST)], low=0, level=level)
    for method in LSA_RULES:
        claim = f"LSA lowers F: {method.removeprefix('lsa ')} rule"
        yield claim, "−10 to −17%", partial(_gain, [(method, FIRST)], high=0)
    yield "Third order adds nothing to second", "no gain", partial(_gain, [(THIRD, "full")], high=NEGLIGIBLE)
    cuts = [(f"global {share}%", f"local {share}%") for share in SHARES]
    yield "Global cuts beat local ones", "global better", partial(_gain, cuts, low=0)
    yield (
        "A global cut to 25% is as good as none",
        "recommended",
        partial(_gain, [(PAPERS_CUT, "full")], low=-NEGLIGIBLE),
    )
    yield "The share that the mean threshold keeps", "24 to 32%; 42% on abstracts", _kept_by_mean
    yield "The hybrid threshold is near its target", "within 5% of it", _hybrid_misses


def _gain(
    pairs: Sequence[tuple[str, str]], runs: Runs, low: float = -inf, high: float = inf, level: str = "aspect"
) -> Finding | None:
    """The change of F from the second method of a pair to the first, averaged over the pairs that were run."""
    gains = []
    for found in runs.values():
        f = {method: figures[level]["means"]["f"] for method, figures in found.items()}
        if changes := [f[method] / f[other] - 1 for method, other in pairs if method in f]:
            gains.append(mean(changes))
    if not gains:
        return None
    return Finding(f"{_signed(mean(gains))} ({_range(gains, '+.1%')})", [low < gain < high for gain in gains])


def _kept_by_mean(runs: Runs) -> Finding:
    kept = [found["mean"]["topic"]["kept"] for found in runs.values()]
    return Finding(_range(kept, ".0%"), [24 <= round(100 * share) <= 42 for share in kept])


def _hybrid_misses(runs: Runs) -> Finding:
    cuts = [found[name]["topic"] for found in runs.values() for name in found if name.startswith("hybrid")]
    misses = [cut["kept"] / cut["settings"]["keep"] - 1 for cut in cuts]
    return Finding(_range(misses, "+.0%"), [abs(miss) <= 0.05 for miss in misses])


def _cell(finding: Finding | None) -> str:
    if finding is None:
        return "not run"
    share = mean(finding.holds)
    verdict = "Agrees" if share >= 3 / 4 else "Disagrees" if share <= 1 / 4 else "Mixed"
    return f"**{verdict}**, holds in {sum(finding.holds)} of {len(finding.holds)}: {finding.figure}"


def _signed(share: float) -> str:
    return f"{share:+.1%}".replace("-", "−")


def _range(values: Sequence[float], form: str) -> str:
    return f"{min(values):{form}} to {max(values):{form}}".replace("-", "−")
