import pickle
import tracemalloc
from unittest.mock import patch

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

from gpusos import Similarity, Tfidf
from gpusos.vectorizers import tokens
from gpusos.vectorizers.stop_words import ENGLISH
from tests.vectorizers import plain

SENTENCES = ["The cat sat on the mat.", "A cat chased the dog, and the dog ran.", "Stocks fell."]

PIECES = [
    *"aAzZ09 \n\0_-/:<=>?@[`{éßİΣςﬁ½™¨’\u00a0\u0301\u0338\u3099हि東京のかｶﾞー々。ไำ한\u1100\u1161𠮷🙂",
    " the ",
    " fox ",
]
TEXTS = st.lists(st.none() | st.lists(st.sampled_from(PIECES), max_size=20).map("".join), max_size=12)


def terms_of(texts, **params):
    return Tfidf(**params).fit(texts).get_feature_names_out().tolist()


@settings(max_examples=200, deadline=None, derandomize=True, database=None)
@given(texts=TEXTS, queries=TEXTS, paper=st.booleans(), batch_bytes=st.sampled_from([40, 2**20]))
@example(texts=["aa=\u0338bb", "cc", "dd"], queries=["", "?"], paper=False, batch_bytes=1)
def test_rows_follow_the_definition(texts, queries, paper, batch_bytes):
    model = Tfidf.paper() if paper else Tfidf()
    terms, expected = plain.tfidf(texts, texts + queries, ENGLISH, paper)
    if not terms:
        with pytest.raises(ValueError, match="empty vocabulary"):
            model.fit(texts)
        return
    with patch("gpusos.vectorizers.tokens.BATCH_BYTES", batch_bytes):
        rows = np.vstack([model.fit_transform(texts).toarray(), model.transform(queries).toarray()])
    assert model.get_feature_names_out().tolist() == terms
    np.testing.assert_allclose(rows, expected, atol=1e-6)


def test_weights_by_hand():
    weights = np.array([np.log(3 / 2), (1 + np.log(2)) * np.log(3 / 1)])
    rows = Tfidf().fit_transform(["dog cat dog", "cat"])
    np.testing.assert_allclose(rows.toarray(), [weights / np.linalg.norm(weights), [1, 0]], rtol=1e-6)


def test_the_paper_keeps_terms_of_two_documents_up_to_nine_in_ten():
    model = Tfidf.paper().fit(["ten nine pair single", "ten nine pair", *["ten nine"] * 7, "ten"])
    assert model.get_feature_names_out().tolist() == ["nine", "pair"]
    np.testing.assert_allclose(model.idf_, np.log([10 / 9, 10 / 2]))


@pytest.mark.parametrize(("threads", "batch_bytes"), [(1, 300), (3, 1), (4, 2000)])
def test_threads_and_batches_change_no_bit(threads, batch_bytes, monkeypatch):
    rng = np.random.default_rng(0)
    texts = ["".join(rng.choice(PIECES, rng.integers(200))) for _ in range(60)]
    expected = Tfidf().fit_transform(texts)
    monkeypatch.setattr(tokens, "BATCH_BYTES", batch_bytes)
    model = Tfidf(threads=threads)
    for rows in model.fit_transform(texts), model.transform(texts):
        assert isinstance(rows, csr_array)
        assert (rows.dtype, rows.indices.dtype) == (np.float32, np.int32)
        assert rows.has_canonical_format
        assert (rows != expected).nnz == 0


def test_missing_texts_are_empty_rows_in_place():
    assert np.diff(Tfidf().fit_transform([None, "red fox", np.nan, "hen", ""]).indptr).tolist() == [0, 2, 0, 1, 0]


def test_spellings_of_a_word_share_a_column():
    texts = ["Straße caf\u00e9 ﬁle हिन्दी भाषा", "STRASSE cafe\u0301 file"]
    assert terms_of(texts) == ["café", "file", "strasse", "भाषा", "हिन्दी"]


@pytest.mark.parametrize("texts", [SENTENCES, ["東京の天気", "東京の地図", "大阪城"]])
def test_three_short_texts_have_neighbors(texts, device):
    found = Similarity(device=device).fit(texts).neighbors().to_table()
    assert (found["row"].to_pylist(), found["neighbor"].to_pylist()) == ([0, 1], [1, 0])


@pytest.mark.parametrize(
    ("phrase", "size", "times"), [("wandering café foxes run ", 50_000_000, 8), ("東京の天気。", 9_000_000, 12)]
)
def test_a_huge_document_takes_memory_in_proportion(phrase, size, times):
    texts = pa.array(["small fox", phrase * (size // len(phrase.encode())), "small hen"])
    tracemalloc.start()
    try:
        rows = Tfidf().fit_transform(texts)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    np.testing.assert_allclose(rows[[1]].data, [0.5] * 4)
    assert peak < times * size


def test_stop_words():
    text = ["The fire isn't in THEIR system of interest"]
    assert terms_of(text) == ["fire", "interest", "system"]
    assert terms_of(text, stop_words=None) == ["fire", "in", "interest", "isn", "of", "system", "the", "their"]
    assert terms_of(text, stop_words=["ﬁre", "Isn't", "THE", "their"]) == ["in", "interest", "of", "system"]


@pytest.mark.parametrize(
    ("model", "texts", "reason"),
    [
        (Tfidf(), [], "no texts"),
        (Tfidf(), pa.chunked_array([], pa.string()), "no texts"),
        (Tfidf(), [None, "a ? b"], "no text holds a word"),
        (Tfidf(), ["to be or not to be"], "only stop words"),
        (Tfidf.paper(), ["red fox", "red hen"], "too few or too many of the 2 texts"),
    ],
)
def test_an_empty_vocabulary_says_why(model, texts, reason):
    with pytest.raises(ValueError, match=f"empty vocabulary: .*{reason}"):
        model.fit(texts)


@pytest.mark.parametrize(
    ("name", "value"),
    [("stop_words", "klingon"), ("stop_words", [1]), ("min_df", 0.5), ("max_df", 5), ("threads", 0)],
)
def test_a_bad_parameter_is_named(name, value):
    with pytest.raises((TypeError, ValueError), match=name):
        Tfidf(**{name: value}).fit(SENTENCES)


def test_transform_needs_a_fit():
    with pytest.raises(ValueError, match="not fitted"):
        Tfidf().transform(SENTENCES)


def test_works_in_scikit_learn_and_survives_pickling():
    pipeline = make_pipeline(clone(Tfidf.paper(threads=1))).fit(SENTENCES)
    restored = pickle.loads(pickle.dumps(pipeline))
    assert restored.get_feature_names_out().tolist() == ["cat"]
    assert restored.transform(["dog", "my cat"]).toarray().tolist() == [[0], [1]]
