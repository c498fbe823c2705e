import json
from dataclasses import replace

import numpy as np
import pytest
import scipy.linalg
import scipy.stats

from gpusos import Lsa, Similarity, Tfidf, compare, evaluate
from gpusos.evaluation import tables, trials
from gpusos.evaluation.candidates import STANDARD
from tests.evaluation.samples import noisy_topics

TEXTS, LABELS = noisy_topics()
MODELS = {
    "first order": {"order": 1},
    "default": {},
    "third order": {"order": 3},
    "third order full": {"order": 3, "profile": "full"},
    "pearson": {"profile": "pearson"},
    "local 15%": {"profile": "local", "keep": 0.15},
    "smooth 15%": {"keep": 0.15},
    "global 10%": {"profile": "global", "keep": 0.1},
    "hybrid 25%": {"profile": "hybrid"},
    "mean": {"profile": "mean"},
    "lsa 5": {"order": 1, "vectorizer": Lsa(5)},
    "lsa mean": {"order": 1, "vectorizer": Lsa("mean")},
}


@pytest.fixture(scope="module")
def standard():
    return compare(TEXTS, {"topic": LABELS, "half": LABELS // 2}, device="cpu")


@pytest.mark.parametrize("memory", [None, 200_000], ids=["scores held", "scores on tiles"])
def test_each_method_is_the_model_that_a_user_would_fit(device, memory):
    found = compare(TEXTS, LABELS, methods=MODELS, device=device, memory=memory)
    for name, settings in MODELS.items():
        alone = evaluate(Similarity(device="cpu", **settings).fit(TEXTS), LABELS)
        assert found[name].means == pytest.approx(alone.means, abs=1e-3), name


def test_the_papers_setting():
    found = compare(TEXTS, LABELS, methods="global 25%", paper=True, device="cpu")["global 25%"]
    model = Similarity.paper(device="cpu").fit(TEXTS)
    assert found.means == pytest.approx(evaluate(model, LABELS).means)
    assert found.kept == model.plan.kept[0]


def test_settings_from_the_papers_give_the_model_that_was_measured():
    found = compare(TEXTS, LABELS, methods=["default", "local 10%", "full", "lsa 4"], paper=True, device="cpu")
    assert found.advice.startswith("Use lsa 4 (--paper --order 1 --vectors lsa --rank 4)")
    for name in ("first order", "default", "local 10%", "full"):
        settings = dict(found[name].settings)
        assert settings.pop("paper")
        alone = evaluate(Similarity.paper(device="cpu", **settings).fit(TEXTS), LABELS)
        assert found[name].means == pytest.approx(alone.means, abs=1e-3), name


def test_lsa_at_full_rank_is_first_order():
    vectors = np.random.default_rng(0).normal(size=(120, 12))
    found = compare(vectors, LABELS, methods=["lsa 500"], device="cpu")["lsa 500"]
    assert (found.rank, found.tied, found.wilcoxon_p) == (12, 120, 1)


def test_counts_and_tests(standard):
    assert tuple(standard.levels["topic"].methods) == STANDARD
    first, default = standard["first order"].evaluation.f, standard["default"].evaluation.f
    found = standard["default"]
    assert (found.improved, found.worse) == ((default > first).sum(), (default < first).sum())
    assert found.improved + found.tied + found.worse == 120
    assert found.change == pytest.approx(default.mean() / first.mean() - 1)
    raw = scipy.stats.wilcoxon(np.round(default - first, 12)).pvalue
    assert raw < found.wilcoxon_p <= (len(STANDARD) - 0.999) * raw
    assert standard.levels["topic"].friedman_p < 1e-6


def test_each_level_has_its_own_labels(standard):
    alone = evaluate(Similarity(device="cpu").fit(TEXTS), LABELS // 2)
    assert standard.levels["half"].methods["default"].means == alone.means


def test_plain_forms(standard):
    plain = json.loads(json.dumps(standard.to_dict(), allow_nan=False))
    assert plain["levels"]["topic"]["methods"][1]["means"] == standard["default"].means
    assert standard.to_table()["f"][1].as_py() == standard["default"].means["f"]


def test_advice_names_a_method_that_beats_the_default(standard):
    found = compare(TEXTS, LABELS, methods=["default", "lsa 4"], device="cpu")
    assert found.advice.startswith("Use lsa 4 (--order 1 --vectors lsa --rank 4): it raises F by label from ")


def test_advice_keeps_the_default_against_a_slight_lead(standard):
    default, level = standard["default"], standard.levels["topic"]
    f = default.evaluation.f + 0.1 * (np.arange(120) < 2)
    evaluation = replace(default.evaluation, f=f)
    rival = replace(default, method="full", evaluation=evaluation, means=evaluation.means)
    methods = {"first order": standard["first order"], "default": default, "full": rival}
    assert replace(standard, levels={"topic": replace(level, methods=methods)}).advice.startswith("Use the default:")


def test_no_advice_from_meaningless_labels():
    found = compare(TEXTS, np.random.default_rng(0).permutation(LABELS), device="cpu")
    assert found.best is None
    assert found.advice == "No method has a significantly better F by label than first order (--order 1)."


@pytest.mark.parametrize("memory", [None, 70_000])
def test_components_of_blocks_and_a_lone_document(device, memory):
    random = np.random.default_rng(0)
    scores = scipy.linalg.block_diag(*(random.random((size, size)) for size in (40, 39, 40, 1)))
    methods = ["default", "global 50%", "full", "lsa 3"]
    found = compare(scores, LABELS, methods=methods, precomputed=True, device=device, memory=memory)
    assert [found[name].components for name in methods[:3]] == [4, 4, None]
    assert found.left_out == {"lsa 3": "LSA needs vectors, not precomputed scores"}


def test_what_does_not_suit_the_size_is_left_out_unless_named(monkeypatch):
    monkeypatch.setitem(trials.MOST_FOR_CUBIC, "cpu", 100)
    monkeypatch.setattr("gpusos.vectorizers.svd.WHOLE_SPECTRUM_ON_CPU", 100)
    found = compare(Tfidf().fit_transform(TEXTS), LABELS, device="cpu")
    assert list(found.levels["label"].methods) == [*STANDARD[:6], "lsa 100"]
    assert "N³" in found.left_out["global 25%"]
    assert "whole spectrum" in found.left_out["lsa elbow"]
    assert compare(TEXTS, LABELS, methods=["global 25%"], device="cpu").left_out == {}


def test_a_large_collection_is_judged_by_a_sample(monkeypatch, device):
    monkeypatch.setitem(trials.MOST_FOR_SQUARE, device.partition(":")[0], 100)
    monkeypatch.setattr(trials, "SAMPLE", 30)
    found = compare(TEXTS, LABELS, device=device)
    sampled, whole = found["default"].evaluation, evaluate(Similarity(device=device).fit(TEXTS), LABELS)
    assert tables.heading(found, "label") == "By label: 30 of 120 documents scored, drawn at random"
    assert sampled.f[sampled.scored] == pytest.approx(whole.f[sampled.scored])
    assert list(found.left_out) == ["full", "pearson"]


def test_a_separator_parts_labels():
    found = compare(TEXTS, [f"{label}; {row}x" for row, label in enumerate(LABELS)], separator=";", methods=[])
    assert found["first order"].means == evaluate(Similarity(order=1).fit(TEXTS), LABELS).means


def test_two_documents():
    assert compare(["red apple", "green apple"], ["a", "a"], device="cpu")["default"].tied == 2


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"methods": ["global 125%"]}, ValueError, "no method 'global 125%'"),
        ({"methods": ["lsa 0"]}, ValueError, "no method"),
        ({"measure": "recall"}, ValueError, "average_precision"),
        ({"keep": 5}, TypeError, "does not take keep"),
        ({"diagonal": "no"}, ValueError, "diagonal"),
    ],
)
def test_bad_arguments(arguments, error, message):
    with pytest.raises(error, match=message):
        compare(TEXTS, LABELS, **arguments)


def test_a_small_collection_gets_no_advice():
    found = compare(TEXTS[::4], LABELS[::4], methods=["default", "lsa 4"], device="cpu")
    assert found.best is None
    assert found.advice.startswith("The collection is too small to choose a method: it has 30 scored documents")
