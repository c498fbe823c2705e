import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from gpusos import Collection, Similarity, evaluate
from gpusos.evaluation.measures import MEASURES


def stored(scores, device="cpu", **settings):
    return Similarity(order=1, precomputed=True, device=device, **settings).fit(scores)


def by_definition(scores, labels):
    """One document at a time, with sets and `sorted`."""
    for i, own in enumerate(labels):
        ranking = sorted((j for j in range(len(labels)) if j != i), key=lambda j: -scores[i, j])
        ranks = [rank for rank, j in enumerate(ranking, 1) if set(own) & set(labels[j])]
        if not ranks:
            yield [np.nan] * 5
            continue
        near, far = sum(rank <= 5 for rank in ranks), sum(rank <= 20 for rank in ranks)
        f = near and 2 / (5 / near + len(ranks) / far)
        yield near / 5, far / len(ranks), f, far / 20, np.mean([n / rank for n, rank in enumerate(ranks, 1)])


def overlapping_labels(count):
    random = np.random.default_rng(0)
    return [["alone"], *(random.choice(9, random.integers(3), replace=False).tolist() for _ in range(count - 1))]


def table(evaluation):
    return np.column_stack([getattr(evaluation, name) for name in MEASURES])


def test_a_ranking_worked_by_hand(device):
    """All scores tie, so every row ranks by position. Documents 0, 3 and 23 are linked by overlapping sets."""
    labels = [["a", "b"], "c", None, "b", *range(19), ("a",)]
    found = evaluate(stored(np.ones((24, 24)), device), labels)
    np.testing.assert_allclose(table(found)[0], [1 / 5, 1 / 2, 2 / 7, 1 / 20, (1 / 3 + 2 / 23) / 2])
    np.testing.assert_allclose(table(found)[[3, 23]], [[1 / 5, 1, 1 / 3, 1 / 20, 1]] * 2)
    assert np.flatnonzero(found.scored).tolist() == [0, 3, 23]
    assert np.isnan(table(found)[1:3]).all()
    assert found.means["f"] == pytest.approx((2 / 7 + 2 / 3) / 3)


def test_f_is_zero_when_nothing_related_is_near():
    found = evaluate(stored(np.ones((30, 30))), [*range(28), "x", "x"])
    np.testing.assert_allclose(table(found)[28], [0, 0, 0, 0, 1 / 29])


def test_fewer_than_five_others_are_all_neighbours():
    found = evaluate(stored(np.ones((3, 3))), ["a", "b", "a"])
    np.testing.assert_allclose(table(found)[0], [1 / 2, 1, 2 / 3, 1 / 2, 1 / 2])


@pytest.mark.parametrize("memory", [None, 100_000])
def test_ties_and_negative_scores_rank_as_defined(device, memory):
    scores = np.round(np.random.default_rng(1).normal(size=(70, 70)), 0)  # with both 0.0 and -0.0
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
