"""The paper's claims about quality, each with its test, as a table."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from math import inf
from statistics import mean
from typing import NamedTuple

from benchmarks.markdown import table
from benchmarks.replication import CORPORA, FIRST, LSA_RULES, PAPERS_CUT, THIRD, Figures, Run
from gpusos.evaluation.candidates import SHARES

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


def gains_by_collection(samples: Runs, corpora: Runs) -> str:
    methods = ["full", PAPERS_CUT, "local 25%", THIRD, "lsa elbow", "lsa variance"]
    rows = []
    for run, found in sorted((samples | corpora).items(), key=lambda item: list(CORPORA).index(item[0].corpus)):
        cells = [_signed(found[name]["aspect"]["change"]) if name in found else "" for name in methods]
        first = f"{found[FIRST]['aspect']['means']['f']:.3f}"
        rows.append([CORPORA[run.corpus], f"{run.size:,}" if run.size else "all", first, *cells])
    return table(["Corpus", "Documents", "F at first order", *methods], rows)


def _signed(share: float) -> str:
    return f"{share:+.1%}".replace("-", "−")


def _range(values: Sequence[float], form: str) -> str:
    return f"{min(values):{form}} to {max(values):{form}}".replace("-", "−")
