import numpy as np
import pyarrow as pa
import pytest
from scipy import sparse

from gpusos.collection import Collection


def test_take_keeps_every_part_in_step():
    letters = pa.array(["a", "b", "c"])
    whole = Collection(["1", "2", "3"], letters, letters, None, pa.table({"n": [7, 8, 9]}), [], ["x", "x", "y"])
    part = whole.take([-1, 0])
    assert (part.ids, part.sources, part.columns["n"].to_pylist()) == (["3", "1"], ["y", "x"], [9, 7])
    assert part.texts.to_pylist() == part.titles.to_pylist() == ["c", "a"]
    assert len(whole.take([])) == 0


@pytest.mark.parametrize("kind", [np.array, sparse.csr_array])
def test_take_from_vectors(kind):
    part = Collection(["a", "b"], vectors=kind(np.eye(2))).take([1])
    assert sparse.csr_array(part.vectors).toarray().tolist() == [[0, 1]]
    assert part.sources == [""]


@pytest.mark.parametrize(("positions", "error"), [([2], IndexError), ([True, False], TypeError), ([0.5], TypeError)])
def test_take_refuses_what_is_no_position(positions, error):
    with pytest.raises(error):
        Collection(["a", "b"]).take(positions)
