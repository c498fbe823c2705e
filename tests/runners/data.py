"""Small inputs that still make three chunks, and a comparison of bits."""

import numpy as np
import scipy.sparse as sp


def vectors(count=150, seed=0):
    """Sparse rows, with a copy and an empty one."""
    random = np.random.default_rng(seed)
    values = random.random((count, 300), np.float32) * (random.random((count, 300)) < 0.04)
    values[100], values[70] = values[3], 0
    return sp.csr_array(values)


def assert_same_bits(found, expected):
    np.testing.assert_array_equal(found.indices, expected.indices)
    assert found.scores.tobytes() == expected.scores.tobytes()
