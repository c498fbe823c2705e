"""The comparison of two devices finds each kind of wrong answer. A CPU whose answers are spoilt plays the GPU."""

import numpy as np
import pytest

from gpusos.evaluation import device_check
from gpusos.evaluation.device_check import SAME_BITS, Case, check, embeddings, terms

EXACT, ROUNDED = Case("exact", terms, tolerance=SAME_BITS), Case("rounded", embeddings)


def outcome_with(spoil, case, monkeypatch):
    answers = device_check._answers

    def spoilt(case, device):
        found = answers(case, "cpu")
        if device == "cuda":
            spoil(found)
        return found

    monkeypatch.setattr(device_check, "_answers", spoilt)
    (outcome,) = check("cuda", [case])
    return outcome


def shift_a_score(found):
    found.scores[20, 30] += 1e-3


def lose_a_score(found):
    found.scores[20, 30] = np.nan


def name_a_stranger(found):
    found.neighbors.indices[20, 4] = found.scores[20].argmin()


def repeat_a_neighbor(found):
    found.neighbors.indices[2, 1] = found.neighbors.indices[2, 0]


def drop_a_pair(found):
    found.pairs[20, found.pairs[20].argmax()] = 0


def invent_a_pair(found):
    found.pairs[20, found.scores[20].argmin()] = 0.5


def shift_the_queries(found):
    found.queries[:, 0] += 1e-3


@pytest.mark.parametrize("case", [EXACT, ROUNDED], ids=lambda case: case.name)
@pytest.mark.parametrize(
    ("spoil", "part"),
    [
        (shift_a_score, "scores"),
        (lose_a_score, "scores"),
        (name_a_stranger, "neighbours"),
        (repeat_a_neighbor, "neighbours"),
        (drop_a_pair, "pairs"),
        (invent_a_pair, "pairs"),
        (shift_the_queries, "queries"),
    ],
)
def test_a_wrong_answer_is_named(spoil, part, case, monkeypatch):
    assert outcome_with(spoil, case, monkeypatch).fault.startswith(f"{part} differ")


@pytest.mark.parametrize(("case", "passes"), [(EXACT, False), (ROUNDED, True)])
def test_rounding_is_forgiven_unless_the_same_bits_are_promised(case, passes, monkeypatch):
    def round_otherwise(found):
        found.scores[20, 30] += 1e-6

    assert (outcome_with(round_otherwise, case, monkeypatch).fault is None) == passes


@pytest.mark.parametrize(("documents", "passes"), [(2, True), (50, False)])
def test_only_a_few_values_may_fall_on_the_other_side_of_a_cut(documents, passes, monkeypatch):
    def cut_otherwise(found):
        found.kept[:documents, 100] ^= True

    assert (outcome_with(cut_otherwise, ROUNDED, monkeypatch).fault is None) == passes


def test_the_sparse_input_is_as_awkward_as_real_input():
    matrix = terms(50)
    assert not matrix.has_sorted_indices
    assert matrix[[7]].nnz == 0
    np.testing.assert_array_equal(matrix[[2]].toarray(), matrix[[3]].toarray())
