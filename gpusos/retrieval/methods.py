"""The methods of search by name, and what stands in where one cannot read a query."""

from collections.abc import Callable
from dataclasses import replace
from typing import Literal, TypeAlias

import numpy as np

from gpusos.backends.protocol import Array
from gpusos.base import checks
from gpusos.base.errors import InputError, Parameter
from gpusos.model import Model, ScoreMatrix
from gpusos.retrieval.locality import FEEDBACK, Locality
from gpusos.retrieval.matches import Matches
from gpusos.retrieval.query import Query, hits, rocchio
from gpusos.retrieval.translation import Translation
from gpusos.vectorizers.protocol import NothingToLearnError

SearchMethod: TypeAlias = Literal["bullseye", "cosine", "translation", "lpp"]
Ranker = Callable[[Model, Query, Array], Array]  # its last argument is the first pass
CENTRE = 5  # hits that are taken to be relevant
FIRST_PASS_SHARE = 0.3


def method_named(name: str, feedback: str | None = "rocchio") -> Ranker:
    methods: dict[str, Ranker] = {
        "bullseye": bullseye,
        "cosine": _cosine,
        "translation": lambda model, query, _: model.built(Translation).of_query(query),
        "lpp": lambda model, query, first: _lpp(model, query, first, feedback),
    }
    checks.choice("method", name, tuple(methods))
    if feedback not in FEEDBACK:
        raise InputError(Parameter("feedback"), f' must be "rocchio", "edges" or None; got {feedback!r}')
    if name != "lpp" and feedback != "rocchio":
        raise InputError(Parameter("feedback"), f' is a choice of the method "lpp", not of {name!r}')
    return methods[name]


def scores_by(method: Ranker, model: Model, query: Query, first: Array) -> Array:
    """The method's scores. Learnt vectors can lose a rare word: a query of such words is matched as it is written."""
    found = method(model, query, first)
    if query.text is None:
        return found
    # Or the judged documents would answer in place of a misspelt query.
    is_in_doubt = len(query.relevant) and not first.any()
    unaided = method(model, replace(query, relevant=query.relevant[:0]), first) if is_in_doubt else found
    if unaided.any():
        return found
    literal = model.built(Matches).cosines(model, query.text) if Matches.are_known(model) else first
    return _cosine(model, query, literal) if literal.any() else literal


def _cosine(model: Model, query: Query, first: Array) -> Array:
    return rocchio(first, model.scores(1), query.relevant)


def _lpp(model: Model, query: Query, first: Array, feedback: str | None) -> Array:
    try:
        locality = model.built(Locality)
    except NothingToLearnError:
        return _cosine(model, query, first)
    return locality.of_query(query, feedback)


def bullseye(model: Model, query: Query, first: Array) -> Array:
    """Cribbin's search: the best hits of a first pass bring in the documents that share their neighbours.

    It ranks as `0.3 z(first) + 0.7 z(f)` does, where `f` is the mean second-order score with those hits.
    """
    if len(query.relevant):
        return _blend(rocchio(first, model.scores(1), query.relevant), model.built(_second_order).mean(query.seen))
    top = hits(model.backend, first, CENTRE, query.seen)
    if not len(top):
        return first
    scores = _blend(first, model.built(_second_order).mean(np.union1d(top, query.seeds)))
    # Feedback is a guess, and must not displace the one document that has the query's rare word.
    scores[model.backend.put(query.seen)] = scores[top[0]]
    if int((scores >= scores[top[0]]).sum()) > 1 + len(query.seen):
        scores[top[0]] = float(np.nextafter(np.float32(float(scores.max())), np.float32(np.inf)))
    return scores


def _second_order(model: Model) -> ScoreMatrix:
    return model.scores(2) if model.order > 1 else model.with_settings(order=2, precision="high").scores()


def _blend(first: Array, feedback: Array) -> Array:
    """A weighted mean. Unlike a sum of z-scores, it leaves 0 to a document that is unrelated to both."""
    ours, theirs = FIRST_PASS_SHARE * float(feedback.std()), (1 - FIRST_PASS_SHARE) * float(first.std())
    share = ours / (ours + theirs) if ours and theirs else FIRST_PASS_SHARE
    return share * first + (1 - share) * feedback
