import pickle
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
import scipy.sparse as sp
from sklearn.feature_extraction.text import CountVectorizer

import gpusos
from gpusos import Lsa, References, Similarity, Tfidf, Views
from tests.topics import topics

TEXTS, _ = topics()
EMBEDDINGS = np.random.default_rng(0).normal(size=(len(TEXTS), 16)) * 7
DOE, ROE, POE = "Doe J, 2001, DATA, V1, P2", "Roe B, 1999, BOOK", "Poe E, 1845, RAVEN"


def records(*rows):
    texts, cited = zip(*rows, strict=True)
    columns = pa.table({"references": pa.array(cited, pa.list_(pa.string()))})
    return gpusos.Collection([f"r{row}" for row in range(len(rows))], texts=pa.array(texts), columns=columns)


RECORDS = records(("owls hunt", [DOE, ROE]), ("bees hum", [DOE.upper()]), ("owls hunt", []), ("owls hunt", None))


def cosines(matrix):
    rows = np.asarray(matrix.toarray() if sp.issparse(matrix) else matrix, np.float64)
    rows = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    return rows @ rows.T


@pytest.mark.parametrize("first", [Tfidf(), Lsa(4), CountVectorizer()], ids=["sparse", "dense", "foreign"])
def test_first_order_is_the_weighted_mean_of_the_cosines(device, first):
    views = Views([(first, 2), (EMBEDDINGS, 0.5), Tfidf(analyzer="char")])
    parts = first.fit_transform(TEXTS), EMBEDDINGS, Tfidf(analyzer="char").fit_transform(TEXTS)
    expected = np.average([*map(cosines, parts)], axis=0, weights=[2, 0.5, 1])
    found = Similarity(1, vectorizer=views, device=device).fit(iter(TEXTS)).matrix()
    np.testing.assert_allclose(found, expected, atol=2e-5)


def test_second_order_starts_from_that_mean(device):
    mean = (2 * cosines(Tfidf().fit_transform(TEXTS)) + cosines(EMBEDDINGS)) / 3
    found = Similarity(vectorizer=Views([(Tfidf(), 2), (EMBEDDINGS, 1)]), device=device).fit(TEXTS).matrix()
    np.testing.assert_allclose(found, Similarity(precomputed=True, device="cpu").fit(mean).matrix(), atol=1e-3)


def test_a_record_without_references_is_scored_on_its_words(device):
    model = Similarity(1, vectorizer=Views([Tfidf(), References()]), device=device).fit(RECORDS)
    half = 0.5**0.5
    np.testing.assert_allclose(model.matrix(rows=[0, 2]), [[1, half / 2, half, half], [half, 0, 1, 1]], atol=1e-6)
    why = model.explain(0, 1)
    assert [term for term, _ in why.terms] == [DOE]
    assert why.parts == {"tfidf": (0, 0), "references": pytest.approx((half, half / 2))}


def test_a_saved_model_reads_the_words_and_references_of_new_records(device, tmp_path):
    fitted = Similarity(1, vectorizer=Views([(Tfidf(), 1), (References(), 3)]), device=device).fit(RECORDS)
    fitted.save(tmp_path / "model", texts=False)
    new = records(("bees hum", ["DOE JA, 2001, J DATA, V1, P2"]), ("", [DOE, POE, POE.upper()]), ("bees hum", []))
    for model in gpusos.load(tmp_path / "model", device=device), pickle.loads(pickle.dumps(fitted)):
        np.testing.assert_allclose(model.matrix(RECORDS), fitted.matrix(), atol=1e-6)
        np.testing.assert_allclose(model.matrix(new)[:, 1], [1, (0.75 / 2) ** 0.5, 0.5], atol=1e-6)
        assert gpusos.search(model, "bees", 1, "cosine").indices.tolist() == [[1]]


def test_added_records_bring_their_words_and_works(device, tmp_path):
    Similarity(1, vectorizer=Views([Tfidf(), References()]), device=device).fit(RECORDS).save(tmp_path / "model")
    new = replace(records(("ants dig", [POE]), ("ants", [POE.upper(), "DOE JA, 2001, J DATA, V1, P2"])), ids=["a", "b"])
    model = gpusos.load(tmp_path / "model", device=device)
    before = model.matrix()
    after = model.add(new).matrix()
    np.testing.assert_allclose(after[:4, :4], before, atol=1e-6)
    ants, dig = np.log(7 / 2), np.log(7)
    np.testing.assert_allclose(after[5, [1, 4]], [0.5**1.5, (ants / np.hypot(ants, dig) + 0.5**0.5) / 2], atol=1e-6)
    model.save(tmp_path / "model")
    np.testing.assert_allclose(gpusos.load(tmp_path / "model", device=device).matrix(new), after[4:], atol=1e-6)


@pytest.mark.parametrize("first", [Tfidf(), Lsa(4)], ids=["sparse", "dense"])
def test_added_texts_lack_a_view_that_was_a_matrix(first):
    model = Similarity(vectorizer=Views([first, EMBEDDINGS]), device="cpu").fit(TEXTS)
    with pytest.warns(UserWarning, match="scored on the others"):
        model.add(TEXTS[:1])
    assert model.cosines([0], [len(TEXTS)]) == pytest.approx(0.5**0.5)


def test_views_of_one_kind_and_a_matrix_are_saved_apart(tmp_path):
    views = Views([Tfidf(), Views([Tfidf(analyzer="char"), Lsa(3)]), EMBEDDINGS])
    fitted = Similarity(vectorizer=views, device="cpu").fit(TEXTS)
    fitted.save(tmp_path / "model")
    loaded = gpusos.load(tmp_path / "model", device="cpu")
    loaded.save(tmp_path / "again")
    for model in loaded, gpusos.load(tmp_path / "again", device="cpu"):
        np.testing.assert_array_equal(model.matrix(TEXTS[:3]), fitted.matrix(TEXTS[:3]))
    with pytest.raises(gpusos.UserError, match="give the views again"):
        loaded.fit(TEXTS)


def test_with_a_foreign_view_the_whole_is_passed_again(tmp_path):
    fitted = Similarity(vectorizer=Views([Tfidf(), CountVectorizer()]), device="cpu").fit(TEXTS)
    fitted.save(tmp_path / "model")
    loaded = gpusos.load(tmp_path / "model", vectorizer=fitted.vectorizer_, device="cpu")
    np.testing.assert_array_equal(loaded.matrix(TEXTS[:3]), fitted.matrix(TEXTS[:3]))


@pytest.mark.parametrize(
    ("views", "cause"),
    [
        ([], "must be a list"),
        (Tfidf(), "must be a list"),
        ([(Tfidf(), -1)], "above 0"),
        ([(Tfidf(), float("nan"))], "above 0"),
        ([Tfidf, "encoder"], "must be a vectorizer"),
        ([Tfidf(), EMBEDDINGS[:3]], "matrix of 3 rows"),
        ([Tfidf(), EMBEDDINGS * np.nan], "view 2 has NaN"),
        ([Tfidf(), References()], "plain texts"),
    ],
)
def test_mistakes_name_their_cause(views, cause):
    with pytest.raises(gpusos.UserError, match=cause):
        Similarity(vectorizer=Views(views), device="cpu").fit(TEXTS)


def test_views_are_not_passed_over_for_the_vectors_of_the_data():
    model = Similarity(vectorizer=Views([Tfidf(), EMBEDDINGS]), device="cpu")
    with pytest.raises(gpusos.UserError, match="give the vectors as a view"):
        model.fit(pa.table({"text": TEXTS, "embedding": EMBEDDINGS.tolist()}))
