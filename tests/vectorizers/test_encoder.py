"""With a real model. None of these runs on a GPU: PyTorch's own device is beyond the pretend card."""

import json
import pickle
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import gpusos
from gpusos import Encoder, Similarity, Tfidf, Views

NAME = "sentence-transformers/all-MiniLM-L6-v2"
TEXTS = ["A cat purrs on the sofa", "The ship left the harbour", " ", "Stocks fell today", "A cat purrs on the sofa"]


@pytest.fixture(scope="module")
def network():
    return pytest.importorskip("sentence_transformers").SentenceTransformer(NAME, device="cpu")


@pytest.fixture(scope="module")
def fitted(network):
    return Similarity(1, vectorizer=Encoder("all-MiniLM-L6-v2"), device="cpu").fit(TEXTS)


@pytest.fixture
def folder(network, tmp_path):
    network.save(str(path := tmp_path / "e5-small-of-ours"))
    yield path
    shutil.rmtree(path, ignore_errors=True)


def edit(file, change):
    file.write_text(json.dumps(change(json.loads(file.read_text()))))


def test_the_vectors_are_the_models_own_and_a_blank_text_is_empty(network, fitted):
    expected = network.encode(TEXTS, normalize_embeddings=True)
    expected[2] = 0
    np.testing.assert_allclose(fitted.matrix(), expected @ expected.T, atol=1e-5)
    np.testing.assert_array_equal(*fitted.vectorizer_.transform(TEXTS)[[0, 4]])
    assert fitted.plan.empty == 1


def test_the_tensors_of_a_model_go_in_as_they_are(network, fitted):
    tensor = network.encode(TEXTS[:2], convert_to_tensor=True)
    np.testing.assert_allclose(Similarity(1, device="cpu").fit(tensor).matrix(), fitted.matrix()[:2, :2], atol=1e-5)


def test_progress_counts_the_texts_even_within_views(network):
    calls, texts = [], [f"text {number}" for number in range(20)]
    views = Views([Tfidf(), Encoder(NAME, batch_size=1)])
    model = Similarity(vectorizer=views, device="cpu", progress=lambda *call: calls.append(call)).fit(texts)
    assert [call[1:] for call in calls if call[0] == "encoding"] == [(0, 20), (8, 20), (16, 20), (20, 20)]
    assert model.vectorizer_.weights_ == pytest.approx([2 / 3, 1 / 3])


def test_it_is_saved_by_name_and_commit_and_then_reads_queries(fitted, tmp_path):
    fitted.save(tmp_path / "model")
    saved = json.loads((tmp_path / "model" / "gpusos-model.json").read_text())["vectorizer"]["settings"]
    assert (saved["model"], len(saved["revision"])) == (NAME, 40)
    for model in gpusos.load(tmp_path / "model", device="cpu"), pickle.loads(pickle.dumps(fitted)):
        assert gpusos.search(model, "sailing boats", 1).indices.tolist() == [[1]]
    assert len(pickle.dumps(fitted)) < 10**5


def test_a_saved_model_never_fetches_its_encoder(fitted, tmp_path, monkeypatch):
    fitted.save(tmp_path / "model")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(cache := tmp_path / "cache"))
    monkeypatch.setenv("SENTENCE_TRANSFORMERS_HOME", str(cache))
    model = gpusos.load(tmp_path / "model", device="cpu")
    assert model.neighbors(1, rows=0).indices.tolist() == [[4]]
    for ask in (lambda: model.matrix(["kitten"]), lambda: model.fit(TEXTS)):
        with pytest.raises(gpusos.UserError, match=f"hf download {NAME}"):
            ask()
    assert not list(cache.rglob("*.json"))


def test_prefixes_follow_the_family_then_the_models_files_then_the_user(network, folder):
    assert Encoder(folder).fit().prefixes_ == ("query: ", "query: ")
    encoder = Encoder(folder, prefix="passage: ").fit()
    found = encoder.transform(["cat"])[0], encoder.transform_keywords("cat")[0][0]
    np.testing.assert_allclose(found, network.encode(["passage: cat", "query: cat"]), atol=1e-5)
    edit(
        folder / "config_sentence_transformers.json", lambda own: own | {"prompts": {"query": "Q: ", "passage": "P: "}}
    )
    assert Encoder(folder, query_prefix="").fit().prefixes_ == ("P: ", "")


def test_a_folder_that_has_changed_or_gone_is_refused(folder, tmp_path):
    Similarity(vectorizer=Encoder(folder), device="cpu").fit(TEXTS).save(tmp_path / "model")
    edit(folder / "1_Pooling" / "config.json", lambda own: own | {"pooling_mode": "cls"})
    with pytest.raises(gpusos.UserError, match="no longer the one that was fitted"):
        gpusos.load(tmp_path / "model", device="cpu").matrix(["kitten"])
    shutil.rmtree(folder)
    with pytest.raises(gpusos.UserError, match="folder is gone"):
        gpusos.load(tmp_path / "model", device="cpu").matrix(["kitten"])


def test_a_models_own_code_runs_only_when_it_is_trusted_and_trust_is_not_saved(folder, tmp_path, monkeypatch):
    monkeypatch.setattr("transformers.dynamic_module_utils.HF_MODULES_CACHE", str(tmp_path / "modules"))
    monkeypatch.syspath_prepend(tmp_path / "modules")
    mark, modules = tmp_path / "ran", json.loads((folder / "modules.json").read_text())
    home, _, name = modules[-1]["type"].rpartition(".")
    (folder / "own.py").write_text(f"from {home} import {name}\nopen({str(mark)!r}, 'w').close()\n")
    edit(folder / "modules.json", lambda own: [*own[:-1], own[-1] | {"type": f"own.{name}"}])
    with pytest.raises(gpusos.UserError, match="trust_remote_code=True"):
        Encoder(folder).fit()
    assert not mark.exists()
    Similarity(vectorizer=Encoder(folder, trust_remote_code=True), device="cpu").fit(TEXTS).save(tmp_path / "model")
    assert mark.exists()
    model = gpusos.load(tmp_path / "model", device="cpu")
    with pytest.raises(gpusos.UserError, match="trust_remote_code=True"):
        model.matrix(["kitten"])
    model.vectorizer_.trust_remote_code = True
    assert model.matrix(["kitten"]).argmax() == 0


@pytest.mark.parametrize(
    ("encoder", "cause"),
    [(Encoder("./absent"), "neither a folder"), (Encoder(Path("absent")), "neither"), (Encoder(3), "name or its")],
)
def test_mistakes_name_their_cause(encoder, cause):
    with pytest.raises(gpusos.UserError, match=cause):
        encoder.fit(TEXTS)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers.utils", None)
    with pytest.raises(ImportError, match=r"gpusos\[encoders\]"):
        Encoder().fit(TEXTS)
