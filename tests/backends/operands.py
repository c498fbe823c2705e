"""Seeded operands for the primitives, and what their results should be."""

import numpy as np
from numpy.testing import assert_array_equal
from scipy.sparse import csr_array

from gpusos.backends.protocol import Csr


def normal(rows, columns, seed=0):
    return np.random.default_rng(seed).standard_normal((rows, columns), np.float32)


def unit(rows):
    return (rows / np.maximum(np.linalg.norm(rows.astype(np.float64), axis=1, keepdims=True), 1e-300)).astype("f4")


def sparse_rows(rows, width, density, seed=0):
    """Unit rows of both signs with unsorted columns. Every seventh is empty, and the last repeats the first."""
    random = np.random.default_rng([seed, 1])
    dense = normal(rows, width, seed) * (random.random((rows, width)) < density)
    dense[3::7] = 0
    dense[-1] = dense[0]
    matrix = csr_array(unit(dense))
    indices = random.permutation(width).astype(np.int32)[matrix.indices]
    return csr_array((matrix.data, indices, matrix.indptr), shape=matrix.shape)


def put_csr(backend, matrix):
    arrays = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), matrix.data.copy()
    return Csr(*map(backend.put, arrays), matrix.shape[1])


def fixed_point_product(left, right, wide):
    one = np.float32(2.0 ** (60 if wide else 30))
    dense = right.toarray()
    sums = np.array([np.rint(row * dense * one).astype(np.int64).sum(axis=1) for row in left.toarray()])
    return np.clip(sums.astype(np.float32) / one, -1, 1)


def assert_same_bits(found, expected):
    assert found.dtype == expected.dtype == np.float32
    assert_array_equal(found.view(np.uint32), expected.view(np.uint32), strict=True)


def assert_sparse_form(backend, found, dense):
    expected = csr_array(dense)
    assert found.shape == dense.shape
    assert_array_equal(backend.get(found.indptr), expected.indptr.astype(np.int64), strict=True)
    assert_array_equal(backend.get(found.indices), expected.indices.astype(np.int32), strict=True)
    assert_same_bits(backend.get(found.data), expected.data)


def assert_top(backend, top, scores, k):
    """`scores` is minus infinity where nothing was offered."""
    scores = np.pad(scores, [(0, 0), (0, k)], constant_values=-np.inf)
    columns = np.argsort(-scores, axis=1, kind="stable")[:, :k]
    best = np.take_along_axis(scores, columns, axis=1)
    filled = best > -np.inf
    assert_array_equal(backend.get(top.columns), np.where(filled, columns, -1).astype(np.int32), strict=True)
    assert_array_equal(backend.get(top.scores), np.where(filled, best, 0).astype(np.float32), strict=True)
