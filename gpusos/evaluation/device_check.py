"""Whether a GPU gives the CPU's answers. `gpusos info --check` and the GPU report both ask it here.

Each case fits the same made-up documents on both devices, and compares all scores, the neighbours, the pairs and the
scores of queries, within what docs/method.md promises. Together the cases take every route and every profile.
"""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

import gpusos
from gpusos.base.errors import InputError

NEIGHBORS, QUERIES, TOPICS, MIN_SCORE = 10, 7, 6, 0.3
SAME_BITS, CLOSE, HALF_PRECISION = 0.0, 2e-4, 1.1e-3  # each device may be off the exact product by its own error
MOST_BORDERLINE = 0.05  # the share of documents that may have a value within rounding of a cut
TILED = "1MB"  # a budget that splits a few hundred documents into several tiles


def terms(count: int) -> sp.csr_array:
    """Like TF-IDF from scikit-learn: topics, common terms, unsorted rows. Some rows are copies, and one is empty."""
    random, length, width = np.random.default_rng(0), 16, 60 * TOPICS
    start = 60 * random.integers(TOPICS, size=(count, 1)) * (random.random((count, length)) < 0.7)
    columns = (start + random.geometric(0.06, (count, length))) % width
    weights = random.uniform(0.1, 1, (count, length)).astype(np.float32)
    columns[3:6], weights[3:6], weights[7] = columns[2], weights[2], 0
    matrix = sp.csr_array((weights.ravel(), (np.arange(count).repeat(length), columns.ravel())), shape=(count, width))
    matrix.eliminate_zeros()
    return matrix[:, random.permutation(width)]


def texts(count: int) -> list[str]:
    matrix = terms(count)
    return [" ".join(f"word{term}" for term in row) for row in np.split(matrix.indices, matrix.indptr[1:-1])]


def embeddings(count: int, width: int = 48) -> np.ndarray:
    random = np.random.default_rng(0)
    centres = random.normal(size=(TOPICS, width))[random.integers(TOPICS, size=count)]
    return (centres + random.normal(size=(count, width))).astype(np.float32)


def wide_embeddings(count: int) -> np.ndarray:
    """Large enough a product for the tensor cores."""
    return embeddings(count, 1024)


def counts(count: int) -> np.ndarray:
    """Like co-citation counts, with many ties. The last rows are the queries, and so are no columns."""
    cited = (terms(count) > 0).astype(np.float32)
    return (cited @ cited[:-QUERIES].T).toarray()


@dataclass(frozen=True)
class Case:
    name: str
    make: Callable[[int], Any]
    settings: dict[str, Any] = field(default_factory=dict)
    route: Any = None  # forced on every product
    tolerance: float = CLOSE
    documents: int = 301
    rows: int | None = None  # how many of them are asked about, if not all


class Agreement(NamedTuple):
    """What one case showed."""

    name: str
    routes: str
    difference: float | None  # the largest; None if the case did not finish
    fault: str | None
    seconds: float

    def __str__(self) -> str:
        agreement = f"within {self.difference:.0e}" if self.difference else "the same bits"
        return f"{self.name:42}{self.routes:25}{f'FAILED: {self.fault}' if self.fault else agreement}"


def cases() -> list[Case]:
    """The default method comes first, then what is used most."""
    first_order, routes = {"order": 1}, ("sparse", "dense", "factored")
    return [
        Case("Default method, from texts", texts, tolerance=SAME_BITS),
        Case("Default method, in tiles", terms, {"memory": TILED}, tolerance=SAME_BITS),
        Case("Third order", terms, {"order": 3}, tolerance=SAME_BITS),
        # More columns than any card's shared memory holds sums for.
        Case("First order, 70,001 documents", terms, first_order, tolerance=SAME_BITS, documents=70_001, rows=8),
        Case("Embeddings, local cut", embeddings, {"profile": "local"}),
        Case("Local cut", terms, {"profile": "local"}, tolerance=SAME_BITS),
        Case("Wide embeddings, first order", wide_embeddings, first_order, documents=1101),
        Case("The same, fast", wide_embeddings, first_order | {"precision": "fast"}, None, HALF_PRECISION, 1101),
        *(Case("Full profiles", terms, {"profile": "full"}, route) for route in routes),
        *(Case("Pearson profiles, in tiles", terms, {"profile": "pearson", "memory": TILED}, r) for r in routes[1:]),
        Case("Embeddings, Pearson profiles", embeddings, {"profile": "pearson"}, "factored"),
        *(Case("Global cut", terms, {"profile": "global"}, route) for route in routes),
        Case("Embeddings, hybrid cut", embeddings, {"profile": "hybrid"}),
        Case("Embeddings, mean cut, in tiles", embeddings, {"profile": "mean", "memory": TILED}),
        Case("Given counts, default method", counts, {"precomputed": True, "diagonal": "zero"}, tolerance=SAME_BITS),
        Case("Given counts, global cut", counts, {"precomputed": True, "profile": "global", "diagonal": "keep"}),
        Case("LSA", texts, first_order | {"vectorizer": gpusos.Lsa(TOPICS)}, tolerance=HALF_PRECISION),
    ]


def check(device: str, chosen: Iterable[Case] | None = None) -> Iterator[Agreement]:
    """The outcome of each case on `device`, as it finishes. An error fails its own case alone."""
    for case in cases() if chosen is None else chosen:
        start, routes, difference = time.perf_counter(), "", None
        try:
            found, expected = _answers(case, device), _answers(case, "cpu")
            routes, differences = found.routes, _differences(found, expected, case)
            worst = max(differences, key=differences.__getitem__)
            difference = differences[worst]
            fault = f"{worst} differ by {difference:.1e}" if difference > case.tolerance else None
        except Exception as error:  # whatever it is, a bug report needs it, and the other cases too
            fault = f"{type(error).__name__}: {error}"
        yield Agreement(case.name, routes, difference, fault, time.perf_counter() - start)


class _Answers(NamedTuple):
    routes: str
    scores: np.ndarray
    neighbors: Any
    pairs: np.ndarray
    queries: np.ndarray
    kept: np.ndarray | None  # what a cut of computed values left in each profile


def _answers(case: Case, device: str) -> _Answers:
    data = case.make(case.documents + QUERIES)
    model = gpusos.Similarity(device=device, **case.settings)
    model._route = case.route
    model.fit(data[:-QUERIES])
    rows = None if case.rows is None else np.arange(case.rows)
    cuts = model.order > 1 and model.profile not in ("full", "pearson")
    return _Answers(
        ", ".join(model.plan.routes),
        model.matrix(rows=rows),
        model.neighbors(NEIGHBORS, rows=rows),
        model.pairs(MIN_SCORE, rows=rows).toarray(),
        model.matrix(queries=data[-QUERIES:]),
        model.profiles().toarray() != 0 if cuts and case.tolerance and not model.precomputed else None,
    )


def _differences(found: _Answers, expected: _Answers, case: Case) -> dict[str, float]:
    scores = expected.scores
    others = np.eye(len(scores), scores.shape[1]) == 0
    queries = np.abs(found.queries - expected.queries).max(axis=1)
    if expected.kept is not None:
        # A value within rounding of a cut may fall on either side, and then neither device is wrong.
        borderline = np.any(found.kept != expected.kept, axis=1)
        if borderline.mean() > MOST_BORDERLINE:
            raise InputError(f"the cut keeps other values in {borderline.sum()} of {len(borderline)} profiles")
        scores = np.where(borderline | borderline[:, None], found.scores, scores)
        # A query's profile cannot be seen, so most of them must do.
        queries = np.median(np.abs(found.queries - expected.queries)[:, ~borderline].max(axis=1))

    # Neighbours that tie may come in any order: each must have its own score, and the scores must be the best.
    indices, listed = found.neighbors.indices, found.neighbors.scores
    best = -np.sort(np.where(others, -scores, np.inf))[:, :NEIGHBORS]
    own = np.take_along_axis(np.where(others, scores, np.inf), indices, axis=1)
    is_wrong = (np.diff(np.sort(indices)) == 0).any() or (
        not case.tolerance and (indices != expected.neighbors.indices).any()
    )
    pairs = np.where(found.pairs != 0, found.pairs - scores * others, np.maximum(scores - MIN_SCORE, 0) * others)
    differences = {
        "scores": found.scores - scores,
        "neighbours": np.inf if is_wrong else np.array([listed - best, listed - own]),
        "pairs": pairs,
        "queries": queries,
    }
    return {
        name: float(np.nan_to_num(np.abs(gap).max(), nan=np.inf, posinf=np.inf)) for name, gap in differences.items()
    }
