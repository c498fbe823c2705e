"""Peers on the CPU. Vectors arrive as float32 unit rows.

faiss and sparse_dot_topn are imported on use, as the GPU report must run without them.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from math import ceil

import numpy as np
import scipy.sparse as sp
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import safe_sparse_dot

from benchmarks.speed.peers import MIN_KEEP, SHARE_KEPT, Top, local_keep, without_self

TILE_ROWS = 256


def sklearn_tfidf(texts: list[str], stop_words: list[str]) -> sp.csr_array:
    """TfidfVectorizer with our tokens and our idf, which costs what its own does, so that answers can be compared."""
    vectorizer = TfidfVectorizer(
        token_pattern=r"[^\W_]{2,}",
        stop_words=stop_words,
        sublinear_tf=True,
        use_idf=False,
        norm=None,
        dtype=np.float32,
    )
    weights = sp.csr_array(vectorizer.fit_transform(texts))
    idf = np.log((len(texts) + 1) / np.bincount(weights.indices)).astype(np.float32)
    weights.data *= idf[weights.indices]
    return normalize(weights, copy=False)


def sklearn_sparse(vectors: sp.csr_array, k: int, threads: int) -> Top:
    search = NearestNeighbors(n_neighbors=k, metric="cosine", algorithm="brute", n_jobs=threads).fit(vectors)
    distances, indices = search.kneighbors()
    return Top(indices, 1 - distances)


def sklearn_dense(vectors: np.ndarray, k: int, threads: int) -> Top:
    """Euclidean distance ranks unit rows as the cosine does, and takes scikit-learn's fast fused path."""
    search = NearestNeighbors(n_neighbors=k, metric="sqeuclidean", algorithm="brute", n_jobs=threads).fit(vectors)
    distances, indices = search.kneighbors()
    return Top(indices, 1 - distances / 2)


def faiss_flat(vectors: np.ndarray, k: int, threads: int) -> Top:
    import faiss

    faiss.omp_set_num_threads(threads)
    index = faiss.IndexFlatIP(vectors.shape[1])
    index.add(vectors)
    scores, indices = index.search(vectors, k + 1)
    return without_self(indices, scores)


def topn_first_order(vectors: sp.csr_array, k: int, threads: int) -> Top:
    best = _topn(vectors, k + 1, threads)
    filled = np.arange(k + 1) < np.diff(best.indptr)[:, None]
    indices, scores = np.full(filled.shape, -1), np.zeros(filled.shape, np.float32)
    indices[filled], scores[filled] = best.indices, best.data
    return without_self(indices, scores)


def topn_second_order(vectors: sp.csr_array, k: int, threads: int) -> Top:
    profiles = _topn(vectors, local_keep(vectors.shape[0]), threads)
    # Rows come ranked, so each starts with its diagonal and then its nearest neighbour.
    diagonal = profiles.indptr[:-1][np.diff(profiles.indptr) > 1]
    profiles.data[diagonal] = np.maximum(profiles.data[diagonal + 1], profiles.data[diagonal] / 4)
    return topn_first_order(normalize(profiles, copy=False), k, threads)


def _topn(vectors: sp.csr_array, k: int, threads: int) -> sp.csr_matrix:
    from sparse_dot_topn import sp_matmul_topn

    rows = sp.csr_matrix(vectors)
    return sp_matmul_topn(rows, rows.T.tocsr(), top_n=k, threshold=0.0, sort=True, n_threads=threads)


def numpy_second_order(vectors: sp.csr_array, k: int, threads: int, *, profile: str) -> Top:
    """Both N×N matrices in memory, with every pass over them threaded."""
    size = vectors.shape[0]
    profiles = _first_order(vectors, threads)
    if profile == "global":
        rank = size * (size - ceil(SHARE_KEPT * size))
        threshold = np.partition(profiles, rank, axis=None)[rank]

    def make_profiles(rows: slice) -> None:
        tile = profiles[rows]
        if profile == "pearson":
            tile -= tile.mean(axis=1, keepdims=True)
        elif profile == "global":
            tile *= tile >= np.minimum(threshold, np.partition(tile, -MIN_KEEP, axis=1)[:, [-MIN_KEEP]])
        normalize(tile, copy=False)

    _each_tile(make_profiles, size, threads)
    return _top(profiles @ profiles.T, k, threads)  # NumPy sees the transpose and computes one triangle


def _first_order(vectors: sp.csr_array, threads: int) -> np.ndarray:
    size = vectors.shape[0]
    postings = vectors.T.tocsr()
    cosines = np.empty((size, size), np.float32)

    def fill(rows: slice) -> None:
        tile = cosines[rows]
        tile[:] = safe_sparse_dot(vectors[rows], postings, dense_output=True)
        square = tile[:, rows]
        np.fill_diagonal(square, square.diagonal() / 4)
        np.fill_diagonal(square, tile.max(axis=1))

    _each_tile(fill, size, threads)
    return cosines


def _top(scores: np.ndarray, k: int, threads: int) -> Top:
    np.fill_diagonal(scores, -np.inf)
    indices = np.empty((len(scores), k), np.intp)

    def select(rows: slice) -> None:
        best = np.argpartition(scores[rows], -k, axis=1)[:, -k:]
        order = np.argsort(-np.take_along_axis(scores[rows], best, axis=1), axis=1)
        indices[rows] = np.take_along_axis(best, order, axis=1)

    _each_tile(select, len(scores), threads)
    return Top(indices, np.take_along_axis(scores, indices, axis=1))


def _each_tile(work: Callable[[slice], None], size: int, threads: int) -> None:
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(work, [slice(start, start + TILE_ROWS) for start in range(0, size, TILE_ROWS)]))
