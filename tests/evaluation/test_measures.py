from itertools import groupby, permutations

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from gpusos import Collection, Similarity, evaluate
from gpusos.evaluation.measures import MEASURES


def stored(scores, device="cpu", **settings):
    return Similarity(order=1, precomputed=True, device=device, **settings).fit(scores)


def by_definition(scores, labels):
    """One document and one rank at a time. Among equal scores, every order is as likely as any other."""
    for i, own in enumerate(labels):
        others = sorted((-scores[i, j], bool(set(own) & set(labels[j]))) for j in range(len(labels)) if j != i)
        chances, precisions = [], []
        for _, tie in groupby(others, lambda other: other[0]):
            hits, before = [is_hit for _, is_hit in tie], sum(chances)
            for place in range(len(hits)):
                chances.append(np.mean(hits))
                earlier = place and place * (sum(hits) - 1) / (len(hits) - 1)
                precisions.append(chances[-1] * (before + earlier + 1) / len(chances))
        near, far, related = sum(chances[:5]), sum(chances[:20]), sum(chances)
        f = near and 2 / (5 / near + related / far)
        yield (near / 5, far / related, f, far / 20, sum(precisions) / related) if related else [np.nan] * 5


def by_position(count):
    """Scores by which every row ranks the others by their positions."""
    return np.tile(np.arange(count, 0, -1), (count, 1))


def overlapping_labels(count):
    random = np.random.default_rng(0)
    return [["alone"], *(random.choice(9, random.integers(3), replace=False).tolist() for _ in range(count - 1))]


def table(evaluation):
    return np.column_stack([getattr(evaluation, name) for name in MEASURES])


def test_a_ranking_worked_by_hand(device):
    """Documents 0, 3 and 23 are linked by overlapping sets."""
    labels = [["a", "b"], "c", None, "b", *range(19), ("a",)]
    found = evaluate(stored(by_position(24), device), labels)
    np.testing.assert_allclose(table(found)[0], [1 / 5, 1 / 2, 2 / 7, 1 / 20, (1 / 3 + 2 / 23) / 2])
    np.testing.assert_allclose(table(found)[[3, 23]], [[1 / 5, 1, 1 / 3, 1 / 20, 1]] * 2)
    assert np.flatnonzero(found.scored).tolist() == [0, 3, 23]
    assert np.isnan(table(found)[1:3]).all()
    assert found.means["f"] == pytest.approx((2 / 7 + 2 / 3) / 3)


def test_f_is_zero_when_nothing_related_is_near():
    found = evaluate(stored(by_position(30)), [*range(28), "x", "x"])
    np.testing.assert_allclose(table(found)[28], [0, 0, 0, 0, 1 / 29])


def test_fewer_than_five_others_are_all_neighbours():
    found = evaluate(stored(by_position(3)), ["a", "b", "a"])
    np.testing.assert_allclose(table(found)[0], [1 / 2, 1, 2 / 3, 1 / 2, 1 / 2])


def test_equal_scores_give_the_mean_over_all_their_orders(device):
    labels, scores = list("aaabbaba"), np.zeros((8, 8))
    scores[0, :4] = 9, 8, 7, 7  # two ties, of which the second lies across rank 5
    orders = ([1, *first, *second] for first in permutations([2, 3]) for second in permutations(range(4, 8)))
    ranks = np.array([[rank for rank, j in enumerate(order, 1) if labels[j] == "a"] for order in orders])
    found = evaluate(stored(scores, device), labels)
    assert found.trustworthiness[0] == pytest.approx((ranks <= 5).sum(axis=1).mean() / 5)
    assert found.average_precision[0] == pytest.approx((np.arange(1, 5) / ranks).mean())


def test_the_order_of_the_file_changes_nothing():
    random = np.random.default_rng(0)
    scores, labels, order = random.random((60, 60)) < 0.03, np.arange(60) // 25, random.permutation(60)
    shuffled = evaluate(stored(scores[order][:, order]), labels[order])
    np.testing.assert_array_equal(table(shuffled), table(evaluate(stored(scores), labels))[order])


def test_a_separator_parts_the_labels_of_a_string():
    model, labels = stored(by_position(4)), ["a; b", "b", "a;c", None]
    expected = evaluate(model, [["a", "b"], "b", ["a", "c"], None])
    np.testing.assert_array_equal(table(evaluate(model, labels, separator=";")), table(expected))


@pytest.mark.parametrize(("memory", "scale"), [(None, 0.125), (100_000, 1e30)])
def test_ties_and_negative_scores_rank_as_defined(device, memory, scale):
    scores = scale * np.round(np.random.default_rng(1).normal(size=(70, 70)), 0)  # with both 0.0 and -0.0
    labels = overlapping_labels(70)
    found = evaluate(stored(scores, device, memory=memory), labels)
    np.testing.assert_allclose(table(found), list(by_definition(scores, labels)))


def test_second_order_with_copies_and_empty_documents(device):
    random = np.random.default_rng(2)
    texts = [" ".join(f"w{word}" for word in random.integers(80, size=4)) for _ in range(50)]
    model = Similarity(device=device).fit([*texts, *texts[:8], "", ""])
    labels = overlapping_labels(60)
    np.testing.assert_allclose(table(evaluate(model, labels)), list(by_definition(model.matrix(), labels)))


@pytest.mark.parametrize(
    "labels",
    [
        ["a", "", "a", ""],
        np.array([0, np.nan, 0, np.nan]),
        pd.Series(["a", None, "a", None], dtype="string"),
        pd.Series(["a", None, "a", None], dtype="category"),
        pa.array([["a", "a"], [], ["a"], None]),
        [{"a"}, [None], np.array(["a"]), [None]],
    ],
)
def test_missing_labels_relate_nothing(labels):
    assert evaluate(stored(np.ones((4, 4))), labels).scored.tolist() == [True, False, True, False]


def test_labels_may_name_a_column():
    collection = Collection(list("abc"), vectors=np.eye(3), columns=pa.table({"topic": [1, 1, 2]}))
    model = Similarity(device="cpu").fit(collection)
    assert evaluate(model, "topic").scored.tolist() == [True, True, False]
    with pytest.raises(ValueError, match=r"no column 'tpoic'.*'topic'"):
        evaluate(model, "tpoic")


@pytest.mark.parametrize(
    ("labels", "error", "message"),
    [
        (["a", "a"], ValueError, "each of the 3 documents; got 2"),
        (["a", "b", None], ValueError, "no two documents share a label"),
        ("abc", TypeError, "only if the data is a Collection"),
        (np.eye(3), TypeError, "a list of labels, per document"),
        ([{"a": 1}] * 3, TypeError, "a string or a number"),
    ],
)
def test_bad_labels(labels, error, message):
    with pytest.raises(error, match=message):
        evaluate(stored(np.ones((3, 3))), labels)
