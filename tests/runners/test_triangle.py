"""Large products are shared out as blocks of one triangle. Here small ones are."""

import numpy as np
import pytest
import scipy.sparse as sp

from gpusos import Similarity
from gpusos.engine import triangle
from gpusos.engine.chunks import Request
from tests import reference

VECTORS = sp.random_array((860, 200), density=0.02, rng=0).tocsr()[np.arange(900) % 860]


@pytest.fixture
def blocks(monkeypatch):
    """The blocks that are worked."""
    worked, call = [], Request.__call__
    monkeypatch.setattr(triangle, "FEWEST_ROWS", 0)
    monkeypatch.setattr(Request, "__call__", lambda job, *chunk: worked.append(job.blocks) or call(job, *chunk))
    return worked


@pytest.mark.parametrize(("deviations", "linear"), [(4, False), (0, True)])
def test_blocks_give_the_bits_of_one_process_and_are_kept(device, tmp_path, blocks, monkeypatch, deviations, linear):
    """With no margin, most rows must be worked again."""
    expected = Similarity(keep=14, device=device).fit(VECTORS).neighbors()
    monkeypatch.setattr(triangle, "DEVIATIONS", deviations)
    monkeypatch.setattr("gpusos.engine.workspace.is_linear", lambda *_: linear)
    for _ in range(2):
        found = Similarity(keep=14, device=device, checkpoint=tmp_path).fit(VECTORS).neighbors()
        reference.assert_same_bits(found, expected)
        assert len(blocks) == 42 and all(blocks)


def test_blocks_of_embeddings_give_their_neighbours(device, tmp_path, blocks):
    vectors = np.random.default_rng(0).normal(size=(860, 6))[np.arange(900) % 860]
    found = Similarity(1, device=device, checkpoint=tmp_path).fit(vectors).neighbors(15)
    reference.assert_neighbors(found, reference.cosines(vectors), 15, np.arange(900))
    assert len(blocks) == 21 and all(blocks)
