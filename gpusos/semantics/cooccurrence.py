"""How often two terms stand near each other, and how far that is above chance."""

from collections.abc import Iterable, Iterator

import numpy as np
import scipy.sparse as sp

from gpusos.backends.protocol import Backend

Batch = tuple[np.ndarray, ...]  # the columns of its tokens in order, and how many of them each text has

_PAIRS_AT_A_TIME = 2**23


def cooccurrences(backend: Backend, batches: Iterable[Batch], terms: int, window: int) -> sp.csr_array:
    """The symmetric counts `C`."""
    upper = sp.csr_array((terms, terms), dtype=np.float64)
    for part in backend.map(lambda batch: _upper_counts(backend, batch, terms, window), _joined(batches, window)):
        upper = upper + part
    return upper + upper.T


def positive_pmi(counts: sp.csr_array) -> sp.csr_array:
    """`max(0, ln(C_ab · ΣC / (C_a · C_b)))` in float32, without its zeros."""
    totals = np.maximum(counts.sum(axis=1), 1)
    ratios = np.repeat(counts.data.sum() / totals, np.diff(counts.indptr))
    ratios *= counts.data
    ratios /= totals.take(counts.indices)
    kept = np.flatnonzero(ratios > 1 + 1e-9)
    starts = np.searchsorted(kept, counts.indptr).astype(counts.indptr.dtype)
    return sp.csr_array((np.log(ratios[kept], dtype=np.float32), counts.indices[kept], starts), shape=counts.shape)


def _joined(batches: Iterable[Batch], window: int) -> Iterator[Batch]:
    """Fewer and larger batches, since adding one to the total costs as much as the total is large."""
    held: list[Batch] = []
    for batch in batches:
        if window * sum(len(columns) for columns, _ in held) >= _PAIRS_AT_A_TIME:
            yield tuple(map(np.concatenate, zip(*held, strict=True)))
            held = []
        held.append(batch)
    yield tuple(map(np.concatenate, zip(*held, strict=True)))


def _upper_counts(backend: Backend, batch: Batch, terms: int, window: int) -> sp.csr_array:
    """Each pair of tokens becomes one number, with the lower column first. Sorting then brings equal pairs together."""
    columns, lengths = batch
    if lengths.max(initial=0) < 2:
        return sp.csr_array((terms, terms), dtype=np.float64)
    xp, key_type = backend.xp, np.int32 if terms**2 < 2**31 else np.int64
    tokens = backend.put(columns).astype(key_type)
    texts = backend.put(np.repeat(np.arange(len(lengths), dtype=np.int32), lengths))
    keys = []
    for gap in range(1, min(window + 1, lengths.max())):
        left, right = tokens[:-gap], tokens[gap:]
        keys.append((xp.minimum(left, right) * terms + xp.maximum(left, right))[texts[:-gap] == texts[gap:]])
    pairs = xp.sort(xp.concatenate(keys))
    firsts = xp.flatnonzero(xp.concatenate([xp.ones(1, bool), pairs[1:] != pairs[:-1]]))
    distinct, counts = backend.get(pairs[firsts]), np.diff(backend.get(firsts), append=len(pairs))
    starts = np.searchsorted(distinct, np.arange(terms + 1, dtype=key_type) * terms).astype(np.int32)
    return sp.csr_array((counts.astype(np.float64), distinct % terms, starts), shape=(terms, terms))
