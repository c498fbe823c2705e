"""Many methods on one collection: the results, and the advice that follows from them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from typing import Any, Literal, Unpack

import numpy as np
import pyarrow as pa

from gpusos import __version__
from gpusos.base import checks
from gpusos.base.errors import InputTypeError, counted
from gpusos.collection import Collection
from gpusos.evaluation.candidates import BASELINE, DEFAULT, STANDARD, Candidate
from gpusos.evaluation.labels import GivenLabels, by_level
from gpusos.evaluation.measures import MEASURES, Evaluation
from gpusos.evaluation.trials import Bench, Trial
from gpusos.inputs import Data
from gpusos.provenance import Provenance, first_order_in_words, input_of, settings_of
from gpusos.similarity import Options, Similarity

MEASURE_TITLES = dict(
    zip(MEASURES, ("trustworthiness", "continuity", "F", "precision at 20", "average precision"), strict=True)
)
_NOT_SETTINGS = ("order", "profile", "keep", "client", "checkpoint")
LEVEL = 0.05
FEWEST_TO_CHOOSE = 100  # scored documents: among fewer, samples of one collection disagree on the best method
_DIGITS = 12  # equal fractions that were reached by different sums must tie


@dataclass(frozen=True, eq=False)
class Outcome:
    """One method under one labelling. From `change` on, the fields set its `measure` against first order's."""

    method: str
    settings: dict[str, Any]
    seconds: float
    kept: float | None  # the share of the N² values in the profiles
    components: int | None  # of a cut's graph
    rank: int | None  # of LSA
    means: dict[str, float]
    change: float | None  # of the mean, as a share of first order's; None if that is 0
    improved: int
    tied: int
    worse: int
    wilcoxon_p: float | None  # with Holm's correction; None for first order itself
    evaluation: Evaluation = field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        return {part.name: getattr(self, part.name) for part in fields(self) if part.repr}


@dataclass(frozen=True, eq=False)
class Level:
    """All methods under one labelling."""

    scored: int
    friedman_statistic: float | None
    friedman_p: float | None
    methods: dict[str, Outcome]

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"methods": [outcome.to_dict() for outcome in self.methods.values()]}


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """What `compare` returns. `comparison["global 25%"]` is that method's outcome under the first labelling.

    An outcome has the method's `settings`, `seconds`, `means` and `evaluation`. Against first order, it has the
    `change` of the mean, how many documents are `improved`, `tied` and `worse`, and `wilcoxon_p`.

    Attributes
    ----------
    documents : int
    device, measure : str
    levels : dict
        For each labelling: the outcomes of its `methods`, and `friedman_p` for all being alike.
    left_out : dict
        The reason for each method that was not run.
    sampled : bool
        Whether the collection is so large that only a sample is scored.
    provenance
        Its `input`, its `settings`, and a paragraph of `methods`.

    Examples
    --------
    >>> comparison = gpusos.compare(["red apple", "green apple", "blue sky"], [0, 0, 1], methods=["full"])
    >>> comparison["first order"].means["average_precision"]
    1.0
    """

    documents: int
    device: str
    measure: str
    levels: dict[str, Level]
    left_out: dict[str, str]
    sampled: bool
    provenance: Provenance = field(default_factory=Provenance)

    def __getitem__(self, method: str) -> Outcome:
        return self._first.methods[method]

    @property
    def _first(self) -> Level:
        return next(iter(self.levels.values()))

    @property
    def best(self) -> Outcome | None:
        """The best of the methods that beat first order significantly; the default, unless that one beats it too."""
        if self._first.scored < FEWEST_TO_CHOOSE:
            return None
        outcomes = self._first.methods.values()
        winners = {outcome.method: outcome for outcome in outcomes if self._beats_first_order(outcome)}
        best = max(winners.values(), key=lambda outcome: outcome.means[self.measure], default=None)
        if best is None or DEFAULT not in winners:
            return best
        ours, usual = (_values(outcome.evaluation, self.measure) for outcome in (best, winners[DEFAULT]))
        p = wilcoxon(differences(ours, usual)) * (len(outcomes) - 2)  # it was picked as best
        return best if p < LEVEL else winners[DEFAULT]

    def _beats_first_order(self, outcome: Outcome) -> bool:
        """Significantly, on average, and for more documents than it harms."""
        is_significant = outcome.wilcoxon_p is not None and outcome.wilcoxon_p < LEVEL
        is_higher = outcome.means[self.measure] > self[BASELINE].means[self.measure]
        return is_significant and is_higher and outcome.improved > outcome.worse

    @property
    def advice(self) -> str:
        """Which method to use, in a sentence. It rests on the first labelling."""
        measure = f"{MEASURE_TITLES[self.measure]} by {next(iter(self.levels))}"
        if (scored := self._first.scored) < FEWEST_TO_CHOOSE:
            have = counted(scored, "scored document")
            return f"The collection is too small to choose a method: it has {have}, and that takes {FEWEST_TO_CHOOSE}."
        if (best := self.best) is None:
            return f"No method has a significantly better {measure} than first order (--order 1)."
        options = " ".join(
            f"--{name}" if value is True else f"--{name} {value}" for name, value in best.settings.items()
        )
        method = f"{best.method} ({options})" if options else "the default"
        before, after = (outcome.means[self.measure] for outcome in (self[BASELINE], best))
        counts = f"better for {best.improved:,} documents and worse for {best.worse:,}"
        return f"Use {method}: it raises {measure} from {before:.4f} at first order to {after:.4f}, {counts}."

    def to_dict(self) -> dict[str, Any]:
        """All but the values per document.

        Returns
        -------
        dict
            Of plain values, for JSON.

        Examples
        --------
        >>> comparison = gpusos.compare(["red apple", "green apple", "blue sky"], [0, 0, 1], methods=["full"])
        >>> list(comparison.to_dict()["levels"])
        ['label']
        """
        levels = {name: level.to_dict() for name, level in self.levels.items()}
        provenance = {name.lower(): fact for name, fact in self.provenance.facts().items()}
        verdict = {"best": self.best and self.best.method, "advice": self.advice}
        return vars(self) | {"levels": levels, "provenance": provenance} | verdict

    def to_table(self) -> pa.Table:
        """The outcomes as a table.

        Returns
        -------
        pyarrow.Table
            A row per level and method, with a column per mean.

        Examples
        --------
        >>> comparison = gpusos.compare(["red apple", "green apple", "blue sky"], [0, 0, 1], methods=["full"])
        >>> comparison.to_table()["method"].to_pylist()
        ['first order', 'full']
        """
        rows = [
            {"level": name, "method": outcome.method} | outcome.means | _single_values(outcome)
            for name, level in self.levels.items()
            for outcome in level.methods.values()
        ]
        return pa.Table.from_pylist(rows)

    def __repr__(self) -> str:
        return f"<Comparison on {self.documents:,} documents. {self.advice}>"


def compare(
    data: Data,
    labels: GivenLabels | Mapping[str, GivenLabels],
    *,
    separator: str | None = None,
    methods: Iterable[str] | None = None,
    measure: Literal["f", "trustworthiness", "continuity", "precision_at_20", "average_precision"] = "f",
    paper: bool = False,
    **common: Unpack[Options],
) -> Comparison:
    """Runs first order and its rivals, and tests whose neighbours agree better with labels.

    Parameters
    ----------
    data : texts, Collection or matrix
    labels, separator
        As for `evaluate`. For several levels, `labels` is a dict of those by name, or a list of column names.
    methods : list of str, optional
        Such as "default", "global 25%" or "lsa elbow". By default the standard ones that suit the size.
    measure : {"f", "trustworthiness", "continuity", "precision_at_20", "average_precision"}
        Which attribute of an `Evaluation` is tested.
    paper : bool
        Whether to use the paper's term weights, diagonal and `min_keep`.
    **common
        Other parameters of `Similarity`, for all methods: `vectorizer`, `device`, `threads` and so on.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> comparison = gpusos.compare(["red apple", "green apple", "blue sky"], [0, 0, 1], methods=["full"])
    >>> print(comparison.advice)
    The collection is too small to choose a method: it has 2 scored documents, and that takes 100.
    """
    checks.choice("measure", measure, MEASURES)
    if refused := [name for name in _NOT_SETTINGS if name in common]:
        raise InputTypeError(f"compare does not take {refused[0]}: it runs here, and methods= says what it runs")
    names = STANDARD if methods is None else [methods] if isinstance(methods, str) else methods
    candidates = [Candidate.named(name) for name in dict.fromkeys([BASELINE, *names])]
    bench = Bench((Similarity.paper() if paper else Similarity()).set_params(**common), data)
    collection = data if isinstance(data, Collection) else None
    levels = by_level(labels, bench.count, collection, separator)
    trials, left_out = bench.run(candidates, list(levels.values()), spare_time=methods is None)
    judged = {name: _judged(trials, level, measure, paper) for level, name in enumerate(levels)}
    source = input_of(collection, bench.count)
    shared = {name: value for name, value in asdict(bench.settings).items() if name not in _NOT_SETTINGS}
    settings = settings_of(shared | {"vectorizer": bench.vectors_by, "separator": separator, "measure": measure})
    paragraph = (
        f"We compared {counted(len(trials), 'method')} of finding similar documents on {source}, with gpusos "
        f"{__version__}. {first_order_in_words(collection, bench.vectors_by, bench.settings.precomputed)} Each "
        f"document ranked all the others, and those that shared a label ({', '.join(levels)}) counted as related. "
        f"Each method's {MEASURE_TITLES[measure]} per document was tested against first order's by Wilcoxon's "
        f"signed-rank test with Holm's correction, at the {LEVEL:.0%} level."
    )
    provenance = Provenance(source, settings, paragraph)
    return Comparison(bench.count, bench.device, measure, judged, left_out, bench.is_vast, provenance)


def _judged(trials: Sequence[Trial], level: int, measure: str, paper: bool) -> Level:
    values = [_values(trial.evaluations[level], measure) for trial in trials]
    changes = [differences(own, values[0]) for own in values]
    p_values = holm(list(map(wilcoxon, changes[1:]))) if len(trials) > 1 else []
    baseline = values[0].mean()
    outcomes = {
        trial.candidate.name: Outcome(
            method=trial.candidate.name,
            settings=trial.candidate.settings(paper),
            seconds=trial.seconds,
            kept=trial.kept,
            components=trial.components,
            rank=trial.rank,
            means=trial.evaluations[level].means,
            change=float(change.mean() / baseline) if baseline else None,
            improved=int((change > 0).sum()),
            tied=int((change == 0).sum()),
            worse=int((change < 0).sum()),
            wilcoxon_p=p,
            evaluation=trial.evaluations[level],
        )
        for trial, change, p in zip(trials, changes, [None, *p_values], strict=True)
    }
    statistic, p = friedman(values)
    return Level(len(values[0]), statistic, p, outcomes)


def _single_values(outcome: Outcome) -> dict[str, Any]:
    return {name: value for name, value in outcome.to_dict().items() if not isinstance(value, dict)}


def _values(evaluation: Evaluation, measure: str) -> np.ndarray:
    return getattr(evaluation, measure)[evaluation.scored]


def differences(values: np.ndarray, baseline: np.ndarray) -> np.ndarray:
    return np.round(values - baseline, _DIGITS)


def wilcoxon(changes: np.ndarray) -> float:
    """The two-sided signed-rank p, with unchanged documents left out."""
    from scipy import stats  # slow to load

    return float(stats.wilcoxon(changes[changes != 0]).pvalue) if changes.any() else 1.0


def holm(p_values: Sequence[float]) -> list[float]:
    """Corrected for being that many tests."""
    order = np.argsort(p_values)
    corrected = np.empty(len(order))
    corrected[order] = np.maximum.accumulate(np.take(p_values, order) * np.arange(len(order), 0, -1))
    return np.minimum(corrected, 1).tolist()


def friedman(by_method: Sequence[np.ndarray]) -> tuple[float, float] | tuple[None, None]:
    """The statistic and p for all methods being alike. The test needs three."""
    from scipy import stats

    if len(by_method) < 3:
        return None, None
    values = np.round(by_method, _DIGITS)
    if (values == values[0]).all():
        return 0.0, 1.0
    statistic, p = stats.friedmanchisquare(*values)
    return float(statistic), float(p)
