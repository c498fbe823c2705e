import pickle
import subprocess
import sys

import numpy as np
import pytest

import gpusos
from gpusos import Similarity, Tfidf
from gpusos.saving import read_model
from tests.saving.samples import QUERIES, TEXTS, assert_same_neighbors, inputs_of

KINDS = ["texts", "dense", "sparse", "hashed", "dense scores", "sparse scores"]
PROFILES = ["local", "global", "hybrid", "mean", "full", "pearson"]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("order", "profile"), [(1, "local"), *((n, name) for n in (2, 3) for name in PROFILES)])
def test_the_neighbors_are_the_same(tmp_path, kind, order, profile):
    data, queries, needed = inputs_of(kind)
    model = Similarity(order, profile=profile, keep=4, min_keep=2, device="cpu", **needed).fit(data)
    model.save(tmp_path)
    loaded = gpusos.load(tmp_path, device="cpu")
    assert_same_neighbors(model, loaded, queries)
    assert loaded.get_params() == model.get_params()
    assert (loaded.plan.kept, loaded.plan.thresholds) == (model.plan.kept, model.plan.thresholds)
    assert loaded.explain(0, 1) == model.explain(0, 1)


@pytest.mark.parametrize("route", ["sparse", "dense", "factored"])
@pytest.mark.parametrize("kind", ["texts", "dense"])
def test_the_route_of_fitting_does_not_matter(tmp_path, kind, route):
    data, queries, _ = inputs_of(kind)
    model = Similarity(profile="pearson", device="cpu")
    model._route = route
    model.fit(data).save(tmp_path)
    np.testing.assert_allclose(gpusos.load(tmp_path, device="cpu").matrix(queries), model.matrix(queries), atol=1e-5)


@pytest.mark.parametrize("data", [["one text"], np.zeros((3, 2)), inputs_of("sparse")[0] * 0], ids=type)
def test_one_document_or_only_empty_ones_can_be_saved(tmp_path, data):
    model = Similarity(device="cpu").fit(data)
    model.save(tmp_path)
    assert_same_neighbors(model, gpusos.load(tmp_path, device="cpu"))


@pytest.mark.cuda
@pytest.mark.parametrize(("first", "second"), [("cuda", "cpu"), ("cpu", "cuda")])
@pytest.mark.parametrize(("kind", "profile"), [("hashed", "local"), ("dense", "pearson"), ("sparse scores", "global")])
def test_a_model_moves_between_devices(tmp_path, first, second, kind, profile):
    data, queries, needed = inputs_of(kind)
    model = Similarity(profile=profile, keep=4, device=first, **needed).fit(data)
    model.save(tmp_path)
    np.testing.assert_allclose(gpusos.load(tmp_path, device=second).matrix(queries), model.matrix(queries), atol=1e-5)


def test_a_model_of_any_device_opens_without_cupy(tmp_path, device):
    model = Similarity(keep=4, device=device).fit(TEXTS)
    model.save(tmp_path)
    code = (
        "import sys; sys.modules['cupy'] = None; import gpusos; "
        "found = gpusos.load(sys.argv[1]).neighbors(3); print((found.indices.tolist(), found.scores.tolist()))"
    )
    printed = subprocess.run([sys.executable, "-c", code, tmp_path], capture_output=True, text=True, check=True).stdout
    found = model.neighbors(3)
    assert printed.strip() == str((found.indices.tolist(), found.scores.tolist()))


def test_arrays_are_memory_mapped(saved):
    array = read_model(saved, None)[0].steps[0].profiles.matrix.data
    assert isinstance(array.base.base, np.memmap)
    assert not array.flags.writeable


def test_numpy_scalars_are_saved_as_numbers(tmp_path):
    vectorizer = Tfidf(min_df=np.int32(1), max_df=np.float32(0.9), sublinear_tf=np.False_)
    model = Similarity(np.int64(2), keep=np.float32(0.3), precomputed=np.False_, vectorizer=vectorizer, device="cpu")
    model.fit(TEXTS).save(tmp_path)
    loaded = gpusos.load(tmp_path, device="cpu")
    assert repr(loaded) == "Similarity(keep=0.3, vectorizer=Tfidf(sublinear_tf=False, max_df=0.9), device='cpu')"
    assert_same_neighbors(model, loaded, QUERIES)


def test_settings_changed_after_fitting_are_not_saved(model, tmp_path):
    model.set_params(order=3, profile="full").save(tmp_path)
    assert repr(gpusos.load(tmp_path)) == "Similarity(keep=4)"


def test_a_loaded_model_saves_the_same_files_even_onto_itself(model, saved):
    before = {path.name: path.read_bytes() for path in saved.iterdir()}
    loaded = gpusos.load(saved, device="cpu")
    loaded.save(saved)
    assert {path.name: path.read_bytes() for path in saved.iterdir()} == before
    assert_same_neighbors(model, loaded, QUERIES)


def test_fitted_and_loaded_models_survive_pickling(tmp_path, device):
    model = Similarity(keep=4, device=device).fit(TEXTS)
    model.save(tmp_path)
    for original in (model, gpusos.load(tmp_path, device=device)):
        assert_same_neighbors(model, pickle.loads(pickle.dumps(original)), QUERIES)
