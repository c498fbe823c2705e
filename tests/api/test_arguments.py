"""What the class accepts, what it refuses, and scikit-learn's conventions."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer

from gpusos import Similarity, Tfidf
from tests.api.samples import TEXTS, embeddings, sample, words
from tests.reference import DIAGONALS, PROFILES, assert_same_bits, assert_scores, cosines, follow

REFUSAL = (ValueError, TypeError)
BAD_SETTINGS = {
    "order": [0, -1, 1.5, "2", None],
    "keep": [1, 0, -3, 0.0, 1.5, float("nan"), "most", None, True],
    "min_keep": [-1, 2.5, None],
    "device": ["tpu", "cuda:x", "", None],
    "memory": [0, -1, "lots", "2 parsecs", float("nan")],
    "precision": ["low", None],
    "threads": [0, 1.5, "2"],
    "seed": [-1, "a"],
    "progress": ["yes"],
    "precomputed": ["no"],
}


@pytest.fixture(scope="module")
def model():
    return Similarity(device="cpu").fit(words(31))


@pytest.mark.parametrize(("name", "value"), [(name, value) for name, bad in BAD_SETTINGS.items() for value in bad])
def test_a_bad_setting_is_named(name, value):
    with pytest.raises(REFUSAL, match=name):
        Similarity(**{name: value}).fit(embeddings(23))


@pytest.mark.parametrize(("name", "choices"), [("profile", PROFILES), ("diagonal", DIAGONALS)])
def test_a_misspelt_choice_lists_the_choices(name, choices):
    with pytest.raises(ValueError, match=name) as refusal:
        Similarity(**{name: "locale"}).fit(words(9))
    assert all(choice in str(refusal.value) for choice in choices)


def test_numpy_numbers_are_numbers():
    settings = {"order": np.int64(2), "keep": np.int32(5), "min_keep": np.int8(1), "memory": np.int64(10**6)}
    found = Similarity(**settings).fit(words(31)).neighbors(np.int64(3))
    assert_same_bits(found, Similarity(keep=5).fit(words(31)).neighbors(3))


@pytest.mark.parametrize(
    ("method", "name", "value"),
    [
        *(("neighbors", "k", k) for k in (0, -1, 2.5, None)),
        *(("neighbors", "rows", rows) for rows in ([31], [-32], [0.5], [[0, 1]], ["a"])),
        *(("pairs", "min_score", least) for least in (0, -0.5, float("nan"), "high")),
        *(("matrix", "out", out) for out in (np.zeros((31, 30), np.float32), np.zeros((31, 31), int), [])),
        ("matrix", "queries", ["a text, for a model of vectors"]),
    ],
)
def test_a_bad_argument_is_named(model, method, name, value):
    with pytest.raises(REFUSAL, match=name):
        getattr(model, method)(**{name: value})


def test_k_of_zero_is_a_value_error(model):
    with pytest.raises(ValueError, match="k"):
        model.neighbors(0)


def test_explain_refuses_a_position_outside_the_collection(model):
    with pytest.raises(ValueError, match="31"):
        model.explain(0, 31)


def test_an_unfitted_model_says_so():
    with pytest.raises(ValueError, match="fit"):
        Similarity().neighbors()


@pytest.mark.parametrize("data", [[], np.zeros((0, 4)), sparse.csr_array((0, 4))], ids=["list", "dense", "sparse"])
def test_no_documents(device, data):
    with pytest.raises(ValueError, match="no documents"):
        Similarity(device=device).fit(data)


@pytest.mark.parametrize("data", [None, 3, np.ones(4), np.ones((2, 2, 2)), np.ones((3, 3), complex), {"a": "text"}])
def test_data_that_is_no_collection(data):
    with pytest.raises(REFUSAL, match=r"data|text"):
        Similarity().fit(data)


def test_one_string_is_not_a_collection_of_letters():
    with pytest.raises(TypeError, match="str"):
        Similarity().fit("the cat sat on the mat")


@pytest.mark.parametrize("precomputed", [False, True])
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_queries_of_another_width_show_both_shapes(device, layout, precomputed):
    model = Similarity(precomputed=precomputed, device=device).fit(layout(np.eye(7)))
    with pytest.raises(ValueError, match=r"queries.*\(3, 5\).*\(7, 7\)"):
        model.neighbors(queries=layout(np.ones((3, 5))))


def test_a_precomputed_matrix_must_be_square(device):
    with pytest.raises(ValueError, match=r"\(3, 3\).*\(3, 5\)"):
        Similarity(precomputed=True, device=device).fit(np.ones((3, 5)))


def test_texts_cannot_be_precomputed():
    with pytest.raises(REFUSAL, match="precomputed"):
        Similarity(precomputed=True).fit(list(TEXTS))


def test_a_device_that_is_not_there_is_an_error():
    with pytest.raises((ValueError, RuntimeError), match=r"(?i)cuda|cupy"):
        Similarity(device="cuda:99").fit(words(9))


def test_auto_says_when_it_falls_back():
    plan = Similarity().fit(words(9)).plan
    assert bool(plan.fallback) == (plan.device == "cpu")


@pytest.mark.parametrize("container", [tuple, np.array, pd.Series, pa.array, lambda texts: pa.chunked_array([texts])])
def test_texts_come_in_many_containers(container):
    expected = Similarity().fit(list(TEXTS))
    found = Similarity().fit(container(list(TEXTS)))
    assert_same_bits(found.neighbors(), expected.neighbors())
    assert_array_equal(found.matrix(queries=container(["cat", "bank"])), expected.matrix(queries=["cat", "bank"]))


def test_a_missing_text_is_an_empty_document_in_its_place(device):
    model = Similarity(device=device).fit([None, "red apple", float("nan"), "green apple", ""])
    assert model.plan.empty == 3
    assert model.neighbors().to_table().select(["row", "neighbor"]).to_pydict() == {"row": [1, 3], "neighbor": [3, 1]}


def test_any_vectorizer_serves_and_is_left_unfitted():
    vectorizer = CountVectorizer()
    model = Similarity(order=1, vectorizer=vectorizer).fit(list(TEXTS))
    assert_scores(model.matrix(queries=list(TEXTS)), cosines(CountVectorizer().fit_transform(TEXTS)))
    assert not hasattr(vectorizer, "vocabulary_")


def test_clone_copies_the_settings_and_not_the_fit():
    model = Similarity(order=3, keep=4, vectorizer=Tfidf(stop_words=None), memory="2GB")
    settings = model.get_params()
    assert model.fit(list(TEXTS), y=range(6)) is model
    assert model.get_params() == settings
    copy = clone(model)
    assert repr(copy) == repr(model)
    with pytest.raises(ValueError, match="fit"):
        copy.neighbors()
    assert_same_bits(copy.fit(list(TEXTS)).neighbors(), model.neighbors())


def test_fitting_again_forgets_the_first_fit():
    model = Similarity().fit(list(TEXTS)).set_params(profile="pearson").fit(embeddings(31))
    assert_scores(model.matrix(), follow(model, embeddings(31)).scores)


@pytest.mark.cuda
@pytest.mark.parametrize("kind", ["signed", "sparse", "given-asymmetric"])
def test_cupy_arrays_go_in(device, kind):
    import cupy
    from cupyx.scipy.sparse import csr_matrix

    data, queries, precomputed = sample(kind)
    upload = (lambda rows: csr_matrix(sparse.csr_matrix(rows))) if kind == "sparse" else cupy.asarray
    given = upload(data)
    expected = Similarity(precomputed=precomputed, device=device).fit(data)
    model = Similarity(precomputed=precomputed, device=device).fit(given)
    assert_same_bits(model.neighbors(queries=upload(queries)), expected.neighbors(queries=queries))
    assert abs(given.get() - data).max() == 0


@pytest.mark.cuda
@pytest.mark.parametrize("profile", ["local", "pearson"])
def test_a_gpu_fills_a_cupy_array(profile):
    import cupy

    model, out = Similarity(profile=profile, device="cuda").fit(words(131)), cupy.empty((131, 131), cupy.float32)
    assert model.matrix(out=out) is out
    assert_array_equal(out.get(), model.matrix())


@pytest.mark.parametrize("dtype", ["float32", "float64", "bfloat16"])
def test_torch_tensors_go_in(device, dtype):
    torch = pytest.importorskip("torch")
    home = "cuda" if device == "cuda" and torch.cuda.is_available() else "cpu"
    tensor = torch.tensor(embeddings(31), device=home).to(getattr(torch, dtype)).requires_grad_()
    model = Similarity(order=1, device=device).fit(tensor)
    assert_scores(model.matrix(queries=tensor), cosines(tensor.detach().cpu().double().numpy()))


def test_runtime_settings_take_effect_after_a_fit():
    model = Similarity(device="cpu", threads=2).fit(["red apple", "green apple", "green pear"])
    before, stages = model.neighbors(), []
    model.set_params(threads=1, memory="3MB", order=1, progress=lambda stage, *_: stages.append(stage))
    assert (model.plan.description, model.plan.memory, model.vectorizer_.threads) == ("1 thread", 3_000_000, 1)
    assert (model.neighbors().scores == before.scores).all()  # the order waits for the next fit
    assert set(stages) == {"second order"}
