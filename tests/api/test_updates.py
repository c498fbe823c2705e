"""An updated model is the one that a fit of the same vectors gives."""

import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import gpusos
from gpusos import Similarity, Tfidf
from gpusos.engine import term_weights, updates
from gpusos.engine.graph import Graph
from tests.api.samples import TEXTS, embeddings, signed_words, words

VERSION1 = Path(__file__).parents[1] / "saving" / "version1"


def assert_same(model, fresh, queries=None):
    np.testing.assert_array_equal(model.matrix(), fresh.matrix())
    np.testing.assert_array_equal(model.neighbors(5).indices, fresh.neighbors(5).indices)
    np.testing.assert_array_equal(model.graph_.indices, fresh.graph_.indices)
    if queries is not None:
        np.testing.assert_array_equal(model.matrix(queries), fresh.matrix(queries))


def hashed(count):
    rows = words(count)
    return sparse.csr_array((rows.data, rows.indices * 4001, rows.indptr), shape=(count, 2**20))


@pytest.mark.parametrize(
    ("make", "settings"),
    [
        (words, {"keep": 12}),
        (words, {}),  # k follows the count
        (words, {"keep": 12, "profile": "local", "order": 3}),
        (words, {"order": 1}),
        (words, {"profile": "global"}),
        (words, {"keep": 12, "approximate": True}),
        (signed_words, {"keep": 12, "memory": "64KB"}),
        (hashed, {"keep": 12}),
        (lambda count: words(count, width=2000, length=2), {"keep": 12}),  # lists that end in zeros
    ],
)
def test_updates_equal_a_fresh_fit_to_the_bit(device, make, settings):
    rng = np.random.default_rng(0)
    data = sparse.diags_array((np.arange(300) % 41 > 0).astype(np.float32)) @ make(300)
    held = list(range(200))
    model = Similarity(device=device, **settings).fit(data[held])
    for added, removed in [(1, 0), (9, 0), (0, 1), (20, 3), (0, 90), (150, 0)]:
        gone, new = rng.choice(len(held), removed, replace=False), rng.integers(300, size=added)  # with copies
        assert model.remove(rows=gone).add(data[new]) is model
        held = [*np.delete(held, gone), *new]
        assert_same(model, Similarity(device=device, **settings).fit(data[held]), data[-5:])


def test_only_the_lists_that_must_be_are_found_again(device, monkeypatch):
    data, found, of = words(300), [], Graph.of
    model = Similarity(keep=12, device=device).fit(data[:290])
    holders = int((model.graph_.indices == 5).any(axis=1).sum())
    monkeypatch.setattr(updates.Graph, "of", lambda scores, *rest: found.append(len(scores)) or of(scores, *rest))
    model.add(data[290:].toarray()[:0]).remove(rows=5).add(data[290:])
    assert found == [holders - 1, 10]


def test_term_weights_are_learnt_again(device, monkeypatch):
    monkeypatch.setattr(term_weights, "FEWEST_DOCUMENTS", 200)
    data = words(230)
    model = Similarity(keep=12, device=device).fit(data[:195])
    for start, stop in [(195, 205), (205, 230)]:
        assert_same(model.add(data[start:stop]), Similarity(keep=12, device=device).fit(data[:stop]))
    assert_same(model.remove(rows=slice(190, None)), Similarity(keep=12, device=device).fit(data[:190]))


def test_term_weights_of_a_large_collection_outlast_a_few_new_texts(device, monkeypatch):
    for name, value in {"FEWEST_DOCUMENTS": 100, "STEADY_FROM": 100, "STEADY_FOR": 32}.items():
        monkeypatch.setattr(term_weights, name, value)
    data, found, of = words(230), [], Graph.of
    model = Similarity(keep=12, device=device).fit(data[:195])
    monkeypatch.setattr(Graph, "of", lambda scores, *rest: found.append(len(scores)) or of(scores, *rest))
    for start, stop, redone in [(195, 205, 10), (205, 230, 230)]:
        model.add(data[start:stop])
        assert found[-1] == redone
        assert_same(model, Similarity(keep=12, device=device).fit(data[:stop]))


def test_a_long_row_changes_the_sums_of_all(device):
    short = sparse.hstack([words(60), sparse.csr_array((60, 70_000))], format="csr")
    long = sparse.csr_array(np.ones((1, short.shape[1])))
    model = Similarity(keep=12, device=device).fit(short)
    assert_same(model.add(long), Similarity(keep=12, device=device).fit(sparse.vstack([short, long])))
    assert_same(model.remove(rows=60), Similarity(keep=12, device=device).fit(short))


def test_embeddings_agree_to_rounding(device):
    data = embeddings(200)
    model = Similarity(keep=12, device=device).fit(data[:180]).add(data[180:]).remove(rows=[3])
    fresh = Similarity(keep=12, device=device).fit(np.delete(data, 3, axis=0))
    np.testing.assert_allclose(model.matrix(), fresh.matrix(), atol=2e-3)


@pytest.mark.parametrize("vectorizer", [Tfidf(), Tfidf(min_df=2), Tfidf(stem=True), Tfidf(analyzer="char")])
def test_known_terms_keep_their_weights_and_new_ones_join(device, vectorizer):
    model = Similarity(vectorizer=vectorizer, device=device).fit(TEXTS)
    before, batches = model.vectorizer_, [["A zebra and an aardvark", "zebra wool kitten"], ["aardvark"] * 2]
    weights = dict(zip(before.terms_, before.idf_, strict=True))
    after = model.add(batches[0]).add(iter(batches[1])).vectorizer_
    now = dict(zip(after.terms_, after.idf_, strict=True))
    assert weights.items() < now.items()
    assert len(before.terms_) == len(weights)
    assert now["zeb" if vectorizer.analyzer == "char" else "zebra"] == np.log(9 / 2)
    assert_same(model, Similarity(device=device).fit(after.transform([*TEXTS, *batches[0], *batches[1]])))
    assert model.neighbors(1, queries=["zebra"], order=1).indices[0, 0] in (6, 7)


FRAME = pd.DataFrame({"sku": list("abcdef"), "words": TEXTS, "text": "other", "note": "private"})


def test_tables_are_added_by_the_same_columns_and_removed_by_id(tmp_path):
    Similarity(device="cpu").fit(gpusos.read(FRAME[:4], text="words", id="sku")).save(tmp_path / "model")
    model = gpusos.load(tmp_path / "model", device="cpu")
    earlier = model.neighbors(1)
    model.add(FRAME[4:]).remove(ids=["a", "c"]).save(tmp_path / "model")
    documents = gpusos.load(tmp_path / "model").collection_
    assert documents.ids == documents.columns["sku"].to_pylist() == list("bdef")
    assert documents.texts.to_pylist() == [TEXTS[at] for at in (1, 3, 4, 5)]
    assert earlier.to_table()["id"].to_pylist() == list("abc")


def test_a_model_without_texts_gains_none(tmp_path):
    Similarity(device="cpu").fit(gpusos.read(FRAME[:4], text="words", id="sku")).save(tmp_path / "model", texts=False)
    gpusos.load(tmp_path / "model", device="cpu").add(FRAME[4:]).save(tmp_path / "model")
    saved = b"".join(file.read_bytes() for file in (tmp_path / "model").iterdir())
    assert b"private" not in saved
    assert TEXTS[5].encode() not in saved
    assert gpusos.load(tmp_path / "model").collection_.ids == list("abcdef")


def test_vectors_without_their_private_columns_gain_none(tmp_path):
    frame = FRAME.assign(embedding=list(embeddings(6))).rename(columns={"sku": "id"})
    Similarity(device="cpu").fit(frame[:4]).save(tmp_path / "model", texts=False)
    documents = gpusos.load(tmp_path / "model", device="cpu").add(frame[4:]).collection_
    assert documents.columns.column_names == ["id"]
    np.testing.assert_array_equal(documents.vectors, embeddings(6))


def test_documents_without_ids_are_numbered_on():
    model = Similarity(device="cpu").fit(TEXTS[:3]).remove(ids=[1]).add(TEXTS[3:5])
    assert model.add(pd.DataFrame({"text": TEXTS[5:]})).collection_.ids == ["0", "2", "3", "4", "5"]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda model: model.add(FRAME[3:]), r"1 id already \('d'\)"),
        (lambda model: model.add(FRAME[4:].drop(columns="words")), "no column 'words'"),
        (lambda model: model.add(np.ones((1, 3))), "fitted on, which is texts"),
        (lambda model: model.add("one text"), "not one string"),
        (lambda model: model.add(None), "not None"),
        (lambda model: model.remove(ids=["a", "z"]), "no document has the id 'z'"),
        (lambda model: model.remove(ids=list("abcd")), "every document"),
        (lambda model: model.remove(), "give rows or ids"),
        (lambda model: model.set_params(progress=lambda *_: 1 / 0).add(FRAME[4:]), "division by zero"),
    ],
)
def test_a_failed_update_changes_nothing(change, words):
    model = Similarity(device="cpu").fit(gpusos.read(FRAME[:4], text="words", id="sku"))
    before, terms = model.neighbors(2).to_table(), len(model.vectorizer_.terms_)
    with pytest.raises((gpusos.UserError, ZeroDivisionError), match=words):
        change(model)
    assert model.set_params(progress=None).neighbors(2).to_table().equals(before)
    assert len(model.vectorizer_.terms_) == terms


def test_given_scores_and_graphs_are_refused():
    data = embeddings(40)
    graph = Similarity(device="cpu").fit(data).graph_
    for model in (Similarity(device="cpu").fit(graph), Similarity(device="cpu").fit(data, graph=graph)):
        with pytest.raises(gpusos.UserError, match="cannot be updated"):
            model.remove(rows=0)


def test_other_threads_see_the_old_model_until_it_is_done_and_lose_no_update():
    model, seen = Similarity(device="cpu").fit(TEXTS[:4]), []

    def progress(*_):
        if threading.current_thread() is threading.main_thread() and not seen:
            asking = threading.Thread(target=lambda: seen.append(model.matrix(["cat"]).shape))
            asking.start(), asking.join(), other.start()

    other = threading.Thread(target=lambda: model.add(TEXTS[5:]))
    model.set_params(progress=progress).add(TEXTS[4:5])
    other.join()
    assert (seen, model.plan.documents) == ([(1, 4)], 6)


@pytest.mark.parametrize("folder", sorted(path.name for path in VERSION1.iterdir() if path.is_dir()))
def test_models_of_format_1_are_updated(folder, tmp_path):
    model = gpusos.load(VERSION1 / folder, device="cpu")
    if folder == "multilevel":
        pytest.importorskip("spacy")
    count, width = model.plan.documents, model.n_features_in_
    if model.precomputed:
        with pytest.raises(gpusos.UserError, match="cannot be updated"):
            model.remove(rows=0)
        return
    model.remove(rows=0).save(tmp_path / "model")
    if model.vectorizer_ is None:
        model.add(np.ones((1, width))).save(tmp_path / "model")
    elif gpusos.vectorizers.kind_of(model.vectorizer_):
        model.add(TEXTS[:1]).save(tmp_path / "model")
    else:
        count -= 1
    np.testing.assert_array_equal(gpusos.load(tmp_path / "model", device="cpu").matrix(), model.matrix())
    assert model.plan.documents == count
