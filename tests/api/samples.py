"""Seeded inputs. Sizes are odd, and large enough that an N×N matrix does not fit the tiny budget."""

import numpy as np
from scipy import sparse

from tests.reference import cosines

TINY, LARGE = "64KB", "1GB"
BUDGETS = (TINY, LARGE)
ROUTES = ("sparse", "dense", "factored")

TEXTS = (
    "The cat chased the mouse",
    "A kitten chased a ball of wool",
    "The kitten and the cat sleep",
    "Interest rates rose at the central bank",
    "The bank cut its mortgage rates",
    "Mortgage lending fell as interest rose",
)


def words(n, width=211, length=9, seed=0):
    """Like TF-IDF: five topics, some common terms, many pairs that share nothing."""
    rng = np.random.default_rng(seed)
    topics = rng.integers(5, size=(n, 1)) * (width // 5)
    columns = (topics + rng.geometric(min(1, 12 / width), (n, length))) % width
    weights = rng.uniform(0.1, 1, n * length).astype(np.float32)
    return sparse.csr_array((weights, (np.repeat(np.arange(n), length), columns.ravel())), shape=(n, width))


def signed_words(n):
    matrix = words(n, seed=1)
    matrix.data *= np.random.default_rng(1).choice([-1, 1, 1], matrix.nnz)
    return matrix


def positive(n):
    return np.random.default_rng(2).random((n, 19), dtype=np.float32) ** 4


def embeddings(n, width=23, seed=3):
    rng = np.random.default_rng(seed)
    return (rng.normal(size=(5, width))[rng.integers(5, size=n)] + rng.normal(size=(n, width))).astype(np.float32)


def clustered(n):
    """All cosines lie near 0.99, so that centring after multiplying would lose the signal."""
    return (1 + 0.07 * embeddings(n, seed=4)).astype(np.float32)


def counts(n):
    """Like co-citation counts: symmetric small integers, most of them zero, with many ties."""
    cited = (words(n, length=4, seed=5) > 0).astype(np.int64)
    return sparse.csr_array(cited @ cited.T)


def asymmetric(n):
    return np.random.default_rng(6).normal(0.5, 1, (n, n)).astype(np.float32)


# name: (maker, documents, whether it is precomputed)
KINDS = {
    "sparse": (words, 149, False),
    "sparse-signed": (signed_words, 133, False),
    "dense": (positive, 131, False),
    "signed": (embeddings, 137, False),
    "clustered": (clustered, 139, False),
    "given-dense": (lambda n: cosines(embeddings(n)).astype(np.float32), 131, True),
    "given-sparse": (lambda n: counts(n).multiply(1 + np.abs(asymmetric(n))).tocsr(), 141, True),
    "given-asymmetric": (asymmetric, 135, True),
}


def sample(kind, queries=17):
    """A collection in which document 7 is empty, new documents of the same kind, and whether they are precomputed."""
    make, n, precomputed = KINDS[kind]
    present = np.arange(n + queries) != (-1 if kind == "clustered" else 7)  # an empty row would hide the clustering
    matrix = sparse.diags_array(present.astype(np.float32)) @ make(n + queries)
    if precomputed:
        matrix = matrix[:, :n]
    return matrix[:n], matrix[n:], precomputed
