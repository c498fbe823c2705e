"""gpusos beside its peers: the same input, the same threads, and answers that must agree."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

import gpusos
from benchmarks.harness.data import Data, count
from benchmarks.harness.timing import once, repeated, warmed
from benchmarks.speed.cases import NEIGHBORS, Bench, Case, Result, Rival
from benchmarks.speed.peers import cpu

SCORE_TOLERANCE = 2e-3  # two half-precision answers may each be 1e-3 off
WEIGHT_TOLERANCE = 1e-4


def same_neighbors(ours: Any, theirs: Any) -> float:
    """The share of places with the same score and a neighbour that the peer lists too, or that ties for last."""
    our_scores, their_scores = np.maximum(ours.scores, 0), np.maximum(theirs.scores, 0)  # some peers list no filler
    same_score = np.abs(our_scores - their_scores) <= SCORE_TOLERANCE
    listed = np.array([np.isin(mine, other) for mine, other in zip(ours.indices, theirs.indices, strict=True)])
    ties_for_last = our_scores - their_scores[:, -1:] <= SCORE_TOLERANCE
    return float(np.mean(same_score & (listed | ties_for_last)))


def same_variance(ours: np.ndarray, theirs: np.ndarray) -> float:
    """The share of the peer's captured variance that we capture too. Both approximate, so we may capture more."""
    mine, other = (float(np.square(vectors, dtype=np.float64).sum()) for vectors in (ours, theirs))
    return min(mine / other, 1.0)


def same_vectors(ours: sp.csr_array, theirs: sp.csr_array) -> float:
    """The share of documents with as many terms and the same total weight; the order of the columns is free."""
    same_terms = np.diff(ours.indptr) == np.diff(theirs.indptr)
    same_weight = np.isclose(ours.sum(axis=1), theirs.sum(axis=1), rtol=WEIGHT_TOLERANCE)
    return float(np.mean(same_terms & same_weight))


Work = Callable[[Any], Any]
STOP_WORDS = sorted(ENGLISH_STOP_WORDS)  # both sides get this list when they start from texts


def race(
    bench: Bench,
    documents: Any,
    ours: Work,
    peers: dict[str, Work],
    *,
    agree: Callable[[Any, Any], float] = same_neighbors,
    slow: bool = False,
    alike: Work | None = None,
) -> Result:
    """Time everyone. For `slow` work we too warm up on a small input, and so have no first call to report.

    Where the peers do a simpler job than `ours`, their answers are checked against our `alike` job, which is not timed.
    """
    patience = 3 * bench.patience  # these are the figures that get quoted
    if slow:
        first_call, mine = None, warmed(ours, documents, patience)
    else:
        call = partial(ours, documents)
        first_call, mine = once(call).seconds, repeated(call, patience)
    theirs = {name: warmed(peer, documents, patience) for name, peer in peers.items()}
    expected = alike(documents) if alike and peers else mine.answer
    rivals = [Rival(name, timing.seconds, agree(expected, timing.answer)) for name, timing in theirs.items()]
    return Result(count(documents), mine.seconds, first_call, rivals)


def cpu_race(
    load: Callable[[Data], Any], peers: dict[str, Callable[..., Any]], *, slow: bool = False, **settings: Any
) -> Callable[[Bench], Result]:
    def run(bench: Bench) -> Result:
        ready: dict[str, Work] = {
            name: partial(peer, k=NEIGHBORS, threads=bench.threads) for name, peer in peers.items()
        }
        alike = None if settings else bench.neighbors(profile="local")  # no peer has the default's smoothing
        return race(bench, load(bench.data), bench.neighbors(**settings), ready, slow=slow, alike=alike)

    return run


def numpy_race(profile: str) -> Callable[[Bench], Result]:
    peers: dict[str, Callable[..., Any]] = {"dense NumPy": partial(cpu.numpy_second_order, profile=profile)}
    return cpu_race(Data.vectors, peers, slow=profile == "global", profile=profile)


def tfidf_race(bench: Bench) -> Result:
    ours = gpusos.Tfidf(stop_words=STOP_WORDS).fit_transform
    peers: dict[str, Work] = {"scikit-learn": partial(cpu.sklearn_tfidf, stop_words=STOP_WORDS)}
    return race(bench, bench.data.texts(), ours, peers, agree=same_vectors)


def lsa_race(bench: Bench) -> Result:
    """Both sides start from TF-IDF vectors. The peer has its default five iterations, and always runs on the CPU."""
    ours = gpusos.Lsa(100, device=bench.device, threads=bench.threads).fit_transform
    peers = {"scikit-learn TruncatedSVD": TruncatedSVD(100, random_state=0).fit_transform}
    return race(bench, bench.data.vectors(), ours, peers, agree=same_variance)


def cases() -> list[Case]:
    first_order = cpu_race(
        Data.vectors, {"sparse_dot_topn": cpu.topn_first_order, "scikit-learn": cpu.sklearn_sparse}, order=1
    )
    twice = partial(cpu_race, Data.vectors, {"sparse_dot_topn, twice": cpu.topn_second_order})
    embeddings = cpu_race(Data.embeddings, {"faiss flat": cpu.faiss_flat, "scikit-learn": cpu.sklearn_dense}, order=1)
    return [
        Case("default", "Default method", twice()),
        Case("local", "Local profiles", twice(profile="local")),
        Case("first-order", "First order", first_order),
        Case("embeddings", "Embeddings, first order", embeddings),
        Case("full", "Full profiles", numpy_race("full")),
        Case("global", "The paper's global cut", numpy_race("global")),
        Case("tfidf", "Texts to TF-IDF", tfidf_race),
        Case("lsa", "LSA, rank 100", lsa_race),
    ]
