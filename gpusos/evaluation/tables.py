"""A comparison in words and rounded figures, for the terminal and the report alike."""

from collections import defaultdict

from gpusos.base.errors import counted
from gpusos.evaluation.comparison import MEASURE_TITLES, Comparison, Level, Outcome


def heading(comparison: Comparison, name: str) -> str:
    level, how = comparison.levels[name], ", drawn at random" if comparison.sampled else ""
    return f"By {name}: {level.scored:,} of {counted(comparison.documents, 'document')} scored{how}"


def rows(level: Level) -> list[dict[str, str]]:
    return [_cells(outcome) for outcome in level.methods.values()]


def friedman(comparison: Comparison, level: Level) -> list[str]:
    """A sentence, if there are enough methods for the test."""
    if level.friedman_p is None:
        return []
    tested = f"{MEASURE_TITLES[comparison.measure]} over all {len(level.methods)} methods"
    return [f"Friedman's test of {tested}: chi-square {level.friedman_statistic:,.1f}, p {_p(level.friedman_p)}."]


def key(comparison: Comparison) -> str:
    return (
        "trust: trustworthiness. cont: continuity. P@20: precision at 20. AP: average precision. Change, better, tied, "
        f"worse and p (Wilcoxon, Holm-corrected) compare {MEASURE_TITLES[comparison.measure]} with first order. "
        "kept: the share of first-order scores in the profiles. parts: the groups that these leave unconnected."
    )


def omissions(comparison: Comparison) -> list[str]:
    by_reason = defaultdict(list)
    for method, reason in comparison.left_out.items():
        by_reason[reason].append(method)
    return [f"Left out: {', '.join(methods)} ({reason})." for reason, methods in by_reason.items()]


def _cells(outcome: Outcome) -> dict[str, str]:
    rank = outcome.rank if isinstance(outcome.settings.get("rank"), str) else None
    against = {
        "change": "" if outcome.change is None else f"{outcome.change:+.1%}",
        "better": f"{outcome.improved:,}",
        "tied": f"{outcome.tied:,}",
        "worse": f"{outcome.worse:,}",
    }
    return {
        "method": f"{outcome.method} ({rank})" if rank else outcome.method,
        "trust": f"{outcome.means['trustworthiness']:.3f}",
        "cont": f"{outcome.means['continuity']:.4f}",
        "F": f"{outcome.means['f']:.4f}",
        "P@20": f"{outcome.means['precision_at_20']:.3f}",
        "AP": f"{outcome.means['average_precision']:.3f}",
        **(
            dict.fromkeys([*against, "p"], "")
            if outcome.wilcoxon_p is None
            else against | {"p": _p(outcome.wilcoxon_p)}
        ),
        "kept": "" if outcome.kept is None else f"{outcome.kept:.{0 if outcome.kept > 0.095 else 1}%}",
        "seconds": f"{outcome.seconds:.2f}",
        "parts": "" if outcome.components is None else f"{outcome.components:,}",
    }


def _p(value: float) -> str:
    return "<0.001" if value < 0.001 else f"{value:.3f}"
