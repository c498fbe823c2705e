"""The learner against plain float64, and what `classify` and `screen` make of it."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import hypergeom

import gpusos
from gpusos.labelling import classifying
from gpusos.labelling.decisions import verdict_of
from gpusos.labelling.ridge import Kernel
from gpusos.labelling.simulation import Replay
from gpusos.labelling.stopping import chance_of_missing
from gpusos.similarity import fitted


def topical(topics, each, seed=0):
    """Texts of five words of their topic and three of any, with their topics."""
    random, truth = np.random.default_rng(seed), np.arange(topics * each) % topics
    words = [[f"t{own}w{word}" for word in random.integers(20, size=5)] for own in truth]
    return [" ".join([*own, *(f"any{word}" for word in random.integers(50, size=3))]) for own in words], truth


@pytest.mark.parametrize("is_dense", [False, True])
def test_the_fit_is_kernel_ridge_regression(device, is_dense):
    random, texts = np.random.default_rng(0), topical(3, 20)[0]
    data = random.normal(size=(60, 8)) if is_dense else [*texts[:59], texts[0]]
    model = gpusos.Similarity(device=device).fit(data)
    scores = 0.7 * gpusos.Similarity(1, device="cpu").fit(data).matrix().astype(float) + 0.3 * model.matrix()
    known, targets, penalties = np.arange(0, 60, 2), random.random((30, 20)), random.uniform(0.2, 2, 30)
    expected = scores[:, known] @ np.linalg.solve(scores[np.ix_(known, known)] + np.diag(penalties), targets)
    kernel = Kernel(fitted(model), 0.3)
    assert kernel.predict(known, targets, penalties) == pytest.approx(expected, abs=0.03)
    assert kernel.predict(known, targets, penalties, np.array([7, 2])) == pytest.approx(expected[[7, 2]], abs=0.03)


@pytest.mark.parametrize("settings", [{}, {"order": 1}, {"order": 3}, {"profile": "pearson"}, {"precomputed": True}])
def test_one_label_a_class_is_enough(settings):
    texts, truth = topical(4, 30)
    data = gpusos.Similarity(1).fit(texts).matrix() if "precomputed" in settings else texts
    found = gpusos.classify(gpusos.Similarity(**settings).fit(data), [0, 1, 2, 3] + [None] * 116)
    assert np.mean(found["label"].to_numpy() == truth) > 0.95
    assert found.schema.metadata == {b"accuracy": b"nan", b"tested": b"0"}


def test_two_hundred_classes():
    texts, truth = topical(200, 6)
    found = gpusos.classify(gpusos.Similarity().fit(texts), pd.Series([*truth[:600], *[np.nan] * 600]))
    assert np.mean(found["label"].to_numpy()[600:] == truth[600:]) > 0.85


def test_a_document_that_resembles_nothing_labelled_gets_no_label(device):
    texts = [*topical(2, 20)[0], "", "zebra yak", "zebra gnu"]
    found = gpusos.classify(gpusos.Similarity(device=device).fit(texts), ["a", "b"] * 3 + [""] * 37)
    assert found["label"].to_pylist() == ["a", "b"] * 20 + [None] * 3
    assert found["confidence"].to_pylist()[40:] == [0, 0, 0]


@pytest.mark.parametrize("enough", [10, 2000])
@pytest.mark.parametrize("is_dense", [False, True])
def test_a_faint_resemblance_is_none(monkeypatch, enough, is_dense):
    monkeypatch.setattr(classifying, "ENOUGH_LABELS", enough)
    (texts, truth), random = topical(3, 40), np.random.default_rng(0)
    strays = [f"t{own}w1 " + " ".join(f"odd{own}x{word}" for word in range(20)) for own in range(3)]
    vectors = np.r_[random.normal(size=(3, 200))[truth] + random.normal(size=(120, 200)), random.normal(size=(3, 200))]
    model = gpusos.Similarity().fit(vectors if is_dense else texts + strays)
    found = gpusos.classify(model, [*truth[:15].tolist(), *[None] * 108])
    assert found["label"].to_pylist() == [*truth, None, None, None]


def test_one_label_is_never_grounds_to_be_sure():
    texts, truth = topical(2, 30)
    confidence = gpusos.classify(gpusos.Similarity().fit(texts), [0, 1, 0] + [None] * 57)["confidence"].to_numpy()[3:]
    assert confidence[truth[3:] == 1].max() < 0.9 < confidence[truth[3:] == 0].max()


def test_the_missing_values_of_pandas_are_no_labels_in_a_list_either():
    model = gpusos.Similarity().fit(["owls hunt", "ships sail", "ships dock", "owls nest"])
    assert gpusos.classify(model, ["a", "b", pd.NA, pd.NaT])["label"].to_pylist() == ["a", "b", "b", "a"]


@pytest.mark.parametrize("enough", [10, 2000])
def test_a_wrong_label_is_marked_and_kept(monkeypatch, enough):
    monkeypatch.setattr(classifying, "ENOUGH_LABELS", enough)
    texts, truth = topical(4, 30)
    given = [3, *truth[1:100].tolist(), *[None] * 20]
    found = gpusos.classify(gpusos.Similarity().fit(texts), given)
    assert found["label"].to_pylist() == [3, *truth[1:]]
    assert found["suspect"].to_pylist() == [True] + [False] * 119
    assert found["suggestion"].to_pylist() == [0] + [None] * 119
    assert float(found.schema.metadata[b"accuracy"]) == 0.99


def test_labels_that_mean_nothing_get_no_accuracy_or_confidence():
    texts, given = topical(4, 60)[0], np.random.default_rng(0).integers(4, size=120).tolist()
    found = gpusos.classify(gpusos.Similarity().fit(texts), given + [None] * 120)
    assert float(found.schema.metadata[b"accuracy"]) < 0.4
    assert found["confidence"].to_numpy().max() < 0.9


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["a", None, "a"], "two different labels"),
        (["a", "b"], "each of the 3"),
        (["a", 1, None], "all strings or all numbers"),
        ([True, 2, None], "all strings or all numbers"),
        ([["a", "b"], "a", None], "only one label"),
    ],
)
def test_unusable_labels_are_refused(labels, message):
    with pytest.raises(gpusos.UserError, match=message):
        gpusos.classify(gpusos.Similarity().fit(["owl", "ship", "owl ship"]), labels)


@pytest.mark.parametrize(
    ("first", "start"),
    [(True, {}), (None, {"query": "t0w1 t0w2"}), (None, {"known": ["t0w1 t0w5 t0w7", "t0w2 t0w9"]})],
)
def test_screening_ranks_every_undecided_record(device, first, start):
    texts, truth = topical(5, 12)
    model = gpusos.Similarity(device=device).fit([*texts, ""])
    positions = gpusos.screen(model, [first, False] + [None] * 59, **start)["position"].to_pylist()
    assert sorted(positions) == [0] * (not first) + list(range(2, 61))
    assert not truth[positions[:8]].any()


def test_screening_needs_a_start():
    model = gpusos.Similarity().fit(["owl", "ship", "owl ship"])
    with pytest.raises(ValueError, match="start with query="):
        gpusos.screen(model, [False, None, None])
    with pytest.raises(ValueError, match="no known term"):
        gpusos.screen(model, [None] * 3, query="zebra")


@pytest.mark.parametrize(
    ("verdict", "cells"),
    [
        ("include", [1, 1.0, True, " Yes ", "1,00", "INCLUDE.", "WAHR", "Sí", "yes (RCT)", "\u200by", "１"]),
        ("exclude", [0, False, "0.0", "n", "Excluded", "not  relevant", "no: animals", "exclude - too old", "FAUX"]),
        ("maybe", ["?", "Maybe", "yes?", "1 ?", "not sure"]),
        ("", [None, "", "\xa0", float("nan"), pd.NA, "NA"]),
    ],
)
def test_spellings(verdict, cells):
    assert [verdict_of(cell, "") for cell in cells] == [verdict] * len(cells)


@pytest.mark.parametrize("cell", ["x", "2", "-1", "10", "1,5", "0.5", "inlcude", "no abstract", "yes/no", "(yes)"])
def test_what_is_not_plain_is_refused(cell):
    with pytest.raises(ValueError, match=r"row 7: .* is no decision"):
        verdict_of(cell, "row 7")


@pytest.mark.parametrize("seed", range(12))
def test_the_stopping_aid_is_the_published_test(seed):
    random = np.random.default_rng(seed)
    found, unread = random.random(200) < np.geomspace(0.9, 0.003, 200), int(random.integers(1, 150))
    needed = 100 * found.sum() // 95 + 1
    tails = [
        hypergeom.cdf(found[start:].sum(), unread + 200 - start, needed - found[:start].sum(), 200 - start)
        for start in range(200)
    ]
    assert chance_of_missing(found, unread) == pytest.approx(np.nan_to_num(tails).min())


def test_the_figures_of_a_replay():
    replay = Replay(np.isin(np.arange(200), [*range(18), 39, 150]), 3)
    assert (replay.work_saved, replay.recall(20)) == pytest.approx((0.95 - 40 / 200, 0.9))
