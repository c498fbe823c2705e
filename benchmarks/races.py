"""gpusos beside its peers: the same input, the same threads, and answers that must agree."""

from collections.abc import Callable
from functools import partial
from typing import Any

from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

import gpusos
from benchmarks import agreement
from benchmarks.case import NEIGHBORS, Bench, Case, Result, Rival
from benchmarks.data import Data, accented, count
from benchmarks.peers import cpu
from benchmarks.timing import once, repeated, warmed

Work = Callable[[Any], Any]
STOP_WORDS = sorted(ENGLISH_STOP_WORDS)  # both sides get this list when they start from texts


def race(
    bench: Bench,
    documents: Any,
    ours: Work,
    peers: dict[str, Work],
    *,
    agree: Callable[[Any, Any], float] = agreement.of_neighbors,
    slow: bool = False,
) -> Result:
    """Time everyone. For `slow` work we too warm up on a small input, and so have no first call to report."""
    patience = 3 * bench.patience  # these are the figures that get quoted
    if slow:
        first_call, mine = None, warmed(ours, documents, patience)
    else:
        call = partial(ours, documents)
        first_call, mine = once(call).seconds, repeated(call, patience)
    theirs = {name: warmed(peer, documents, patience) for name, peer in peers.items()}
    rivals = [Rival(name, timing.seconds, agree(mine.answer, timing.answer)) for name, timing in theirs.items()]
    return Result(count(documents), mine.seconds, first_call, rivals)


def cpu_race(
    load: Callable[[Data], Any], peers: dict[str, Callable[..., Any]], *, slow: bool = False, **settings: Any
) -> Callable[[Bench], Result]:
    def run(bench: Bench) -> Result:
        ready: dict[str, Work] = {
            name: partial(peer, k=NEIGHBORS, threads=bench.threads) for name, peer in peers.items()
        }
        return race(bench, load(bench.data), bench.neighbors(**settings), ready, slow=slow)

    return run


def numpy_race(load: Callable[[Data], Any], profile: str) -> Callable[[Bench], Result]:
    peers: dict[str, Callable[..., Any]] = {"dense NumPy": partial(cpu.numpy_second_order, profile=profile)}
    return cpu_race(load, peers, slow=profile == "global", profile=profile)


def tfidf_race(bench: Bench, *, rewrite: Callable[[list[str]], list[str]] = list) -> Result:
    stop_words = rewrite(STOP_WORDS)
    return race(
        bench,
        rewrite(bench.data.texts()),
        gpusos.Tfidf(stop_words=stop_words).fit_transform,
        {"scikit-learn": partial(cpu.sklearn_tfidf, stop_words=stop_words)},
        agree=agreement.of_vectors,
    )


def lsa_race(bench: Bench) -> Result:
    """Both sides start from TF-IDF vectors. The peer has its default five iterations, and always runs on the CPU."""
    ours = gpusos.Lsa(100, device=bench.device, threads=bench.threads).fit_transform
    peers = {"scikit-learn TruncatedSVD": TruncatedSVD(100, random_state=0).fit_transform}
    return race(bench, bench.data.vectors(), ours, peers, agree=agreement.of_variance)


def cases() -> list[Case]:
    first_order = cpu_race(
        Data.vectors, {"sparse_dot_topn": cpu.topn_first_order, "scikit-learn": cpu.sklearn_sparse}, order=1
    )
    default = cpu_race(Data.vectors, {"sparse_dot_topn, twice": cpu.topn_second_order})
    embeddings = cpu_race(Data.embeddings, {"faiss flat": cpu.faiss_flat, "scikit-learn": cpu.sklearn_dense}, order=1)
    rows: list[tuple[str, str, Callable[[Bench], Result], str]] = [
        ("first-order", "First order", first_order, "4×"),
        ("default", "Default method", default, "4×"),
        ("tfidf", "Texts to TF-IDF", tfidf_race, "4×"),
        ("tfidf-accents", "Accented texts to TF-IDF", partial(tfidf_race, rewrite=accented), "2.5×"),
        ("embeddings", "Embeddings, first order", embeddings, "ahead of both"),
        ("full-reuters", "Full profiles, Reuters", numpy_race(Data.reuters, "full"), "5×"),
        ("pearson-reuters", "Pearson profiles, Reuters", numpy_race(Data.reuters, "pearson"), "5×"),
        ("full", "Full profiles", numpy_race(Data.vectors, "full"), "8×"),
        ("pearson", "Pearson profiles", numpy_race(Data.vectors, "pearson"), "8×"),
        ("global", "Global 25% cut", numpy_race(Data.vectors, "global"), "1.2×"),
        ("lsa", "LSA, rank 100", lsa_race, "1.5×"),
    ]
    return [Case(name, "peers", title, run, target) for name, title, run, target in rows]
