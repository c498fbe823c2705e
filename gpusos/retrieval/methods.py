"""The methods of search by name, and what stands in where one cannot read a query."""

from collections.abc import Callable
from dataclasses import replace

from gpusos.backends.protocol import Array
from gpusos.base import checks
from gpusos.retrieval.bullseye import bullseye
from gpusos.retrieval.index import Index
from gpusos.retrieval.locality import FEEDBACK, Locality
from gpusos.retrieval.matches import Matches
from gpusos.retrieval.query import Query
from gpusos.retrieval.scores import rocchio
from gpusos.retrieval.translation import Translation
from gpusos.semantics.vectorizer import NothingToLearnError

Method = Callable[[Index, Query, Array], Array]  # its last argument is the first pass


def method_named(name: str, feedback: str | None = "rocchio") -> Method:
    methods: dict[str, Method] = {
        "bullseye": bullseye,
        "cosine": _cosine,
        "translation": lambda index, query, _: index.part(Translation).of_query(query),
        "lpp": lambda index, query, first: _lpp(index, query, first, feedback),
    }
    checks.choice("method", name, tuple(methods))
    if feedback not in FEEDBACK:
        raise ValueError(f'feedback must be "rocchio", "edges" or None; got {feedback!r}')
    if name != "lpp" and feedback != "rocchio":
        raise ValueError(f'feedback is a choice of the method "lpp", not of {name!r}')
    return methods[name]


def scores_by(method: Method, index: Index, query: Query, first: Array) -> Array:
    """The method's scores. Learnt vectors can lose a rare word: a query of such words is matched as it is written."""
    found = method(index, query, first)
    if query.text is None:
        return found
    # Or the judged documents would answer in place of a misspelt query.
    is_in_doubt = len(query.relevant) and not first.any()
    unaided = method(index, replace(query, relevant=query.relevant[:0]), first) if is_in_doubt else found
    if unaided.any():
        return found
    literal = index.part(Matches).cosines(query.text) if Matches.are_known(index) else first
    return _cosine(index, query, literal) if literal.any() else literal


def _cosine(index: Index, query: Query, first: Array) -> Array:
    return rocchio(first, index.engine.orders[0], query.relevant)


def _lpp(index: Index, query: Query, first: Array, feedback: str | None) -> Array:
    try:
        locality = index.part(Locality)
    except NothingToLearnError:
        return _cosine(index, query, first)
    return locality.of_query(query, feedback)
