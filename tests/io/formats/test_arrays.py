from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

from gpusos import read
from tests.io.files import save

MATRIX = np.array([[1, 0, 2], [0, 3, 0]], np.float32)


def test_rows_of_an_array_are_named_by_position():
    np.save("a.npy", MATRIX)
    collection = read("a.npy")
    np.testing.assert_array_equal(collection.vectors, MATRIX)
    assert (collection.ids, collection.texts, collection.titles) == (["0", "1"], None, None)
    assert collection.notes == ["a.npy: 2 vectors; numbered from 0"]


@pytest.mark.parametrize("layout", [sparse.csr_array, sparse.csc_matrix, sparse.coo_array])
def test_sparse_matrices(layout):
    sparse.save_npz("a.npz", layout(MATRIX))
    np.testing.assert_array_equal(read("a.npz").vectors.toarray(), MATRIX)


def test_arrays_beside_the_matrix_are_its_columns():
    np.savez("a.npz", embeddings=MATRIX, ids=["007", "x"], title=["A", "B"], model="mini")
    collection = read("a.npz")
    np.testing.assert_array_equal(collection.vectors, MATRIX)
    assert (collection.ids, collection.titles.to_pylist()) == (["007", "x"], ["A", "B"])
    assert collection.notes[1] == "a.npz: left out arrays without one value per row: model"


def test_two_matrices_are_not_chosen_between():
    np.savez("a.npz", train=MATRIX, test=MATRIX)
    with pytest.raises(ValueError, match=r"exactly one matrix.*train \(2, 3\), test \(2, 3\)"):
        read("a.npz")


@pytest.mark.parametrize("array", [np.ones(3), np.ones((2, 2, 2)), np.array([["a"]]), np.ones((2, 2), complex)])
def test_only_matrices_of_real_numbers(array):
    np.save("a.npy", array)
    with pytest.raises(ValueError, match="not a matrix of numbers"):
        read("a.npy")


def test_nothing_is_unpickled():
    np.save("a.npy", np.array([[{}]]))
    with pytest.raises(ValueError, match="not plain NumPy data"):
        read("a.npy")


@pytest.mark.parametrize(("name", "write"), [("a.npy", np.save), ("a.npz", np.savez)])
@pytest.mark.parametrize("length", [0, 20, -4])
def test_a_file_cut_short(name, write, length):
    write(name, MATRIX)
    with pytest.raises(ValueError, match="cut short"):
        read(save(name, Path(name).read_bytes()[:length]))


@pytest.mark.parametrize(("column", "starts"), [(9, [0, 1, 1]), (0, [0, 1, 0])])
def test_indices_outside_the_matrix(column, starts):
    np.savez("a.npz", format="csr", shape=(2, 2), data=[1.0], indices=[column], indptr=starts)
    with pytest.raises(ValueError, match="damaged"):
        read("a.npz")
