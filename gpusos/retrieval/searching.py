"""`gpusos.search`."""

import warnings
from collections.abc import Sequence
from functools import partial
from typing import Any, Literal

import numpy as np

from gpusos.base import checks, host
from gpusos.base.errors import InputError, Message, Parameter
from gpusos.base.host import require_room, slices
from gpusos.collection import Collection
from gpusos.inputs import Positions, Texts
from gpusos.io.frames import as_documents
from gpusos.model import Model
from gpusos.results import Neighbors
from gpusos.retrieval.matches import spelt_out
from gpusos.retrieval.methods import Ranker, SearchMethod, method_named, scores_by
from gpusos.retrieval.query import best, first_pass, queries_of
from gpusos.similarity import Similarity, fitted


class UnknownWordsWarning(UserWarning):
    """One of several queries has no known term, and so no hits."""


def search(
    model: Similarity,
    query: str | Texts | None = None,
    k: int = 10,
    method: SearchMethod = "bullseye",
    relevant: Positions | Sequence[Positions | None] | None = None,
    *,
    like: Positions | None = None,
    feedback: Literal["rocchio", "edges"] | None = "rocchio",
) -> Neighbors:
    """The k best documents for each query. Seeds and documents judged relevant are left out.

    Parameters
    ----------
    model : Similarity
        A fitted model.
    query : str, list of str, table or Collection
        With several queries, the result has a row for each.
    k : int
        The most hits for a query.
    method : {"bullseye", "cosine", "translation", "lpp"}
    relevant : list of int or of str
        Positions or ids of documents that you judged relevant; with several queries, a list of them for each.
    like : int, str, or a list of them
        In place of a query: the positions or ids of one or several seed documents.
    feedback : {"rocchio", "edges", None}
        For "lpp". Without `relevant`, the best hits are taken to be relevant.

    Returns
    -------
    Neighbors
        Best first. A score of 0 is filler, not a match.

    Examples
    --------
    >>> model = gpusos.Similarity().fit(["a ship left port", "the cat chased a mouse", "mice eat cheese"])
    >>> gpusos.search(model, "cat", k=1).indices.tolist()
    [[1]]
    """
    k, score = checks.whole_number("k", k, least=1), method_named(method, feedback)
    return _search(fitted(model), query, like, relevant, k, score, feedback)


def _search(
    model: Model, query: Any, like: Any, relevant: Any, k: int, score: Ranker, feedback: str | None
) -> Neighbors:
    query = as_documents(query, model.collection)
    space, backend, queries = model.space, model.backend, queries_of(query, like, relevant, model.catalog)
    if feedback is None and any(len(asked.relevant) for asked in queries):
        raise InputError('relevant documents need feedback: choose "rocchio" or "edges"')
    shape = len(queries), min(k, len(model) - (len(queries[0].seeds) if queries else 0))
    advice = Message("choose a smaller ", Parameter("k"))
    require_room(16 * shape[0] * shape[1], host.free_bytes(), f"{k:,} hits for {shape[0]:,} queries", advice)
    indices, scores, cosines = np.empty(shape, np.int64), np.empty(shape, np.float32), np.empty(shape, np.float32)

    def answer(row: int) -> bool:
        """Fills a row. Returns whether the query was understood."""
        asked = spelt_out(model, queries[row])
        first = first_pass(model, asked)
        found = scores_by(score, model, asked, first)
        if shape[1]:
            indices[row], scores[row] = best(backend, found, shape[1], asked.seen)
            cosines[row] = backend.get(first[backend.put(indices[row])])
        return asked.text is None or bool(found.any())

    space.regrow()
    answers = (space.retrying(partial(answer, row)) for row in range(len(queries)))
    query_ids = query.ids if isinstance(query, Collection) else None
    for row, is_understood in enumerate(space.reported(answers, slices(len(queries), 1), "searching")):
        if not is_understood:
            if isinstance(query, str):
                raise InputError(queries[row].why_unmatched())
            name = query_ids[row] if query_ids else row
            warnings.warn(f"query {name}: {queries[row].why_unmatched()}", UnknownWordsWarning, stacklevel=3)
    named = query if isinstance(query, Collection) else None, model.collection
    return Neighbors(indices, scores, np.arange(len(queries)), len(model), lambda *_: cosines[scores > 0], *named)
