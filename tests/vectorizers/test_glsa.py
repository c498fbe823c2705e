import pickle
from collections import Counter

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.preprocessing import normalize

from gpusos import Glsa, Similarity
from gpusos.vectorizers import cooccurrence, glsa, tokens
from gpusos.vectorizers.stop_words import ENGLISH
from gpusos.vectorizers.tokens import tokenize
from tests.topics import topics

TEXTS, LABELS = topics()
BACKGROUND = topics(seed=1)[0]
AWKWARD = ["", "of the", "Sea1, the CAFÉ—once; sea2 café sea2", "café sky1 東京都 x", "東京都 sea1 sea1"]


def by_definition(texts, background, rank, window):
    """The terms, their vectors and those of the texts, in plain loops and float64."""
    corpus = [[word for word in tokenize([text])[0].to_pylist() if word not in ENGLISH] for text in texts + background]
    df = Counter(word for words in corpus for word in set(words))
    terms = sorted(word for word in df if df[word] >= 2)
    corpus = [[terms.index(word) for word in words if word in terms] for words in corpus]
    counts, weights = np.zeros((len(terms), len(terms))), np.zeros((len(corpus), len(terms)))
    for row, words in enumerate(corpus):
        for place, word in enumerate(words):
            weights[row, word] = (1 + np.log(words.count(word))) * np.log((len(corpus) + 1) / df[terms[word]])
            for other in words[place + 1 : place + 1 + window]:
                counts[word, other] += 1
                counts[other, word] += 1
    pmi = np.log(np.maximum(1, counts * counts.sum() / np.outer(counts.sum(axis=0), counts.sum(axis=0))))
    u = np.linalg.svd(pmi)[0][:, :rank]
    vectors = normalize(weights @ u)
    filled = vectors.any(axis=1)
    vectors[filled] -= vectors[filled].mean(axis=0)
    return terms, u, normalize(vectors[: len(texts)])


@pytest.mark.parametrize("window", [1, 3, 50])
def test_vectors_follow_the_definition(device, window):
    texts, model = TEXTS + AWKWARD, Glsa(6, window=window, background=BACKGROUND, device=device)
    vectors = model.fit_transform(texts)
    terms, u, expected = by_definition(texts, BACKGROUND, 6, window)
    assert model.terms_.tolist() == terms
    assert vectors.dtype == np.float32 and not vectors[60:62].any()
    np.testing.assert_allclose(model.term_vectors_ @ model.term_vectors_.T, u @ u.T, atol=1e-4)
    np.testing.assert_allclose(vectors @ vectors.T, expected @ expected.T, atol=1e-3)
    np.testing.assert_allclose(model.transform(texts[5:9]), vectors[5:9], atol=1e-6)


def test_batches_threads_and_the_temporary_file_change_nothing(monkeypatch):
    whole = Glsa(6, background=BACKGROUND, device="cpu", threads=1).fit_transform(TEXTS + AWKWARD)
    monkeypatch.setattr(tokens, "BATCH_BYTES", 100)
    monkeypatch.setattr(cooccurrence, "_PAIRS_AT_A_TIME", 500)
    monkeypatch.setattr(glsa, "IN_MEMORY", 100)
    parted = Glsa(6, background=BACKGROUND, device="cpu", threads=3).fit_transform(TEXTS + AWKWARD)
    np.testing.assert_array_equal(parted, whole)


def test_a_background_may_be_an_iterator_or_files(tmp_path):
    paths = [tmp_path / "first.csv", tmp_path / "second.csv", tmp_path / "all.csv"]
    for path, texts in zip(paths, (BACKGROUND[:20], BACKGROUND[20:], BACKGROUND), strict=True):
        path.write_text("\n".join(["text", *texts]))
    expected = Glsa(6, background=BACKGROUND).fit_transform(TEXTS)
    for background in ((text for text in BACKGROUND), np.array(BACKGROUND), paths[:2], paths[2], str(paths[2])):
        model = Similarity(vectorizer=Glsa(6, background=background)).fit(TEXTS)
        np.testing.assert_array_equal(model.vectorizer_.transform(TEXTS), expected)


def test_a_spent_iterator_is_not_taken_for_no_background():
    model = Glsa(6, background=iter(BACKGROUND)).fit(TEXTS)
    with pytest.raises(ValueError, match="one fit only"):
        model.fit(TEXTS)


def test_the_background_joins_texts_that_share_no_word():
    texts = ["sea1 sea2", "sky1 sky2", "sea3 sea4", "sky3 sky4"]
    model = Similarity(order=1, vectorizer=Glsa(4, background=BACKGROUND)).fit(texts)
    assert model.neighbors(1).indices.ravel().tolist() == [2, 3, 0, 1]


def test_the_vocabulary_is_the_commonest_terms_of_two_documents():
    model = Glsa(2, max_terms=3).fit(["the ox ox ox elk yak yak cod cod cod cod", "the ox elk yak emu", "the emu"])
    assert dict(zip(model.terms_, model.term_counts_, strict=True)) == {"elk": 2, "ox": 4, "yak": 3}


def test_similar_terms_and_synonyms_are_of_the_same_topic():
    model = clone(Glsa(4)).fit(TEXTS)
    words, cosines = zip(*model.similar_terms("SEA3", 5), strict=True)
    assert len(words) == 5 and all(word.startswith("sea") for word in words) and "sea3" not in words
    assert list(cosines) == sorted(cosines, reverse=True) and 0.9 < cosines[0] < 1.0001
    assert pickle.loads(pickle.dumps(model)).best_synonym("sky2", ["sea1", "unheard", "Sky7", "soil4"]) == "Sky7"
    with pytest.raises(ValueError, match="'unheard' is not in the vocabulary"):
        model.similar_terms("unheard")
    with pytest.raises(ValueError, match="none of the choices"):
        model.best_synonym("sky2", ["unheard"])
    with pytest.raises(TypeError, match="list of words"):
        model.best_synonym("sky2", "sky7")


def test_copies_of_one_text_are_alike():
    model = Similarity(order=1, vectorizer=Glsa()).fit(["red apple pie"] * 3)
    np.testing.assert_allclose(model.matrix(), 1, atol=1e-6)


@pytest.mark.parametrize(
    ("params", "texts", "message"),
    [
        ({}, [], "no documents"),
        ({}, ["one text", "another page"], "no two documents share a word"),
        ({}, ["", None], "no two documents share a word"),
        ({}, ["apple", "apple"], "no two words occur together"),
        ({"rank": 0}, TEXTS, "rank must be at least 1"),
        ({"window": 0}, TEXTS, "window must be at least 1"),
        ({"background": 3}, TEXTS, "background must be"),
        ({}, np.eye(3), "one column of texts"),
    ],
)
def test_mistakes_are_named(params, texts, message):
    with pytest.raises((ValueError, TypeError), match=message):
        Glsa(**params).fit(texts)


def test_it_must_be_fitted_first():
    with pytest.raises(ValueError, match="Glsa is not fitted"):
        Glsa().similar_terms("sea")
