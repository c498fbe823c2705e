"""`gpusos.screen`: the unread records of a review, ranked by the decisions so far."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa

from gpusos.base.buffers import to_arrow
from gpusos.base.errors import InputError, Parameter
from gpusos.evaluation.labels import entries_of
from gpusos.inputs import Data
from gpusos.labelling.decisions import verdicts_of
from gpusos.labelling.ridge import Kernel
from gpusos.model import Model
from gpusos.retrieval.query import typed_query
from gpusos.similarity import Similarity, fitted

SECOND_ORDER_SHARE = 0.35
# Each side's penalty grows with its number, so that a thousand exclusions do not drown ten inclusions.
INCLUDED_PENALTY, EXCLUDED_PENALTY, FEWEST_EXCLUDED = 0.01, 0.033, 20
# Papers outside the collection cannot be fitted. Their mean gets about the weight that a fit would give them.
USUAL_SCORE, EXCLUDED_WEIGHT = 0.2, 0.5


def screen(
    model: Similarity, decisions: str | Iterable[object], *, query: str | None = None, known: Data | None = None
) -> pa.Table:
    """Rank the records that a reviewer has not yet decided on, likeliest first.

    Parameters
    ----------
    model : Similarity
        A fitted model.
    decisions : sequence, or the name of a column
        True, False or None for each document. Spellings such as 1 and 0, or "yes" and "no", do too.
    query : str, optional
        Words to start from. They count for less as records are included.
    known : texts or Collection, optional
        Relevant papers from outside the collection, to start from.

    Returns
    -------
    pyarrow.Table
        `position` and `score` of every undecided record. Only the order of the scores has a meaning.

    Examples
    --------
    >>> model = gpusos.Similarity().fit(["owls hunt mice", "ships sail", "ships dock", "owls hunt at night"])
    >>> gpusos.screen(model, [True, False, None, None])["position"].to_pylist()
    [3, 2]
    """
    inner = fitted(model)
    verdicts = np.array(verdicts_of(entries_of(decisions, len(inner), inner.collection, "decisions"), "decisions"))
    included, excluded = np.flatnonzero(verdicts == "include"), np.flatnonzero(verdicts == "exclude")
    ranker = Screener(inner, query, known)
    unread = np.setdiff1d(np.arange(len(inner)), [*included, *excluded])
    positions, scores = ranker.ranked(included, excluded, unread)
    return pa.table({"position": to_arrow(positions), "score": to_arrow(scores)})


class Screener:
    """Ranks a model's documents, round after round. `query` and `known` are what a review starts from.

    `earlier` has the included and the excluded texts of exports that the collection no longer holds.
    """

    def __init__(
        self, model: Model, query: str | None = None, known: Any = None, earlier: tuple[Any, Any] = ((), ())
    ) -> None:
        self.kernel = Kernel(model, SECOND_ORDER_SHARE)
        self._outside = 0  # relevant examples that are not in the collection
        self._for, self._against = np.zeros(len(model)), np.zeros(len(model))
        if reads_texts := model.vectorizer is not None and model.vectorizer.reads_texts:
            self._learn_from(*earlier)
        if typed := typed_query(query):
            if not reads_texts:
                raise InputError(Parameter("query"), " needs texts, and this model was fitted on vectors")
            self._learn_from([query], [])
            if not self._for.any():  # a later export need not have the words that the review began with
                raise InputError(typed.why_unmatched())
        if known is not None:
            self._learn_from([known] if isinstance(known, str) else known, [])

    def _learn_from(self, included: Any, excluded: Any) -> None:
        """Takes in decisions on papers that the collection lacks."""
        if count := _count(included):
            self._for += count * self.kernel.mean_with(included)
            self._outside += count
        if count := _count(excluded):
            self._against += EXCLUDED_WEIGHT * min(1, count / FEWEST_EXCLUDED) * self.kernel.mean_with(excluded)

    def ranked(self, included: np.ndarray, excluded: np.ndarray, unread: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The `unread` positions, best first, and their scores."""
        if not len(included) and not self._outside:
            start = Parameter("query", ...), " or ", Parameter("known", ...)
            raise InputError("no record is included yet, so there is nothing to rank by; start with ", *start)
        scores = (self._for - self._outside * self._against) / (1 + USUAL_SCORE * (self._outside + len(included)))
        if len(read := np.concatenate([included, excluded])):
            is_included = np.arange(len(read)) < len(included)
            sides = INCLUDED_PENALTY * len(included), EXCLUDED_PENALTY * max(len(excluded), FEWEST_EXCLUDED)
            unexplained = (is_included - scores[read])[:, None]
            scores += self.kernel.predict(read, unexplained, np.where(is_included, *sides))[:, 0]
        order = unread[np.argsort(-scores[unread], kind="stable")]
        return order, scores[order].astype(np.float32)


def _count(documents: Any) -> int:
    return documents.shape[0] if hasattr(documents, "shape") else len(documents)
