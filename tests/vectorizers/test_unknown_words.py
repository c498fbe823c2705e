"""Words that no fitted text holds count in a query's length; stop words and pruned terms do not."""

from math import log, sqrt

import numpy as np
import pytest

import gpusos
from gpusos import Glsa, Lpp, Lsa, Similarity, Tfidf
from tests.saving.samples import TEXTS, edit_manifest
from tests.vectorizers.news import NEWS, needs_spacy

FIRMS = ["Acme Widgets Inc", "Globex Inc", "H&M Inc"]
# Known words; with a stop word and a word of one document; with a word of none.
QUERIES = ["bees blossom", "whereas the bees blossom lighthouses", "bees blossom zzyzx"]
PRUNING = [Tfidf.paper(), Lsa(4, vectorizer=Tfidf(min_df=2)), Lpp(4, neighbors=3, vectorizer=Tfidf(min_df=2)), Glsa(4)]


def known_of(vectorizer, queries=QUERIES):
    return vectorizer.transform_queries(queries)[1].tolist()


def test_an_unknown_word_weighs_as_the_rarest_term():
    tfidf, queries = Tfidf().fit(FIRMS), ["Zzyzx Inc", "zzyzx ZZYZX qq inc", "zzyzx", "the Globex", "the", ""]
    rows, known = tfidf.transform_queries(iter(queries))
    inc, rarest = log(4 / 3), log(4)
    lengths = [sqrt(inc**2 + rarest**2), sqrt(inc**2 + ((1 + log(2)) * rarest) ** 2 + rarest**2)]
    np.testing.assert_allclose(known[:2], np.divide(inc, lengths), rtol=1e-6)
    assert (known.dtype, known[2:].tolist()) == (np.float32, [0, 1, 1, 1])
    assert (rows != tfidf.transform(queries)).nnz == 0


def test_batches_change_nothing(monkeypatch):
    tfidf = Tfidf().fit(TEXTS)
    expected = known_of(tfidf)
    monkeypatch.setattr("gpusos.vectorizers.tokens.BATCH_BYTES", 8)
    assert known_of(tfidf) == expected
    assert known_of(tfidf, []) == []


def test_a_term_that_is_too_common_does_not_count():
    assert known_of(Tfidf(max_df=0.5).fit(FIRMS), ["Globex Inc"]) == [1]


def test_a_subclass_keeps_its_own_rows():
    class Doubled(Tfidf):
        def transform(self, texts):
            return 2 * super().transform(texts)

    assert Doubled().fit(FIRMS).transform_queries(["Globex"])[0].sum() == 2


@pytest.mark.parametrize("vectorizer", PRUNING, ids=lambda vectorizer: type(vectorizer).__name__)
def test_pruned_terms_do_not_count_and_are_saved_unreadably(vectorizer, tmp_path):
    model = Similarity(vectorizer=vectorizer, device="cpu").fit(TEXTS)
    known = known_of(model.vectorizer_)
    assert known[:2] == [1, 1]
    assert 0.5 < known[2] < 0.9
    model.save(tmp_path, texts=False)
    assert known_of(gpusos.load(tmp_path, device="cpu").vectorizer_) == known
    assert not any(b"lighthouses" in path.read_bytes() for path in tmp_path.iterdir())


@pytest.mark.parametrize("vectorizer", [Tfidf(), *PRUNING], ids=repr)
@pytest.mark.parametrize("texts", [True, False])
def test_a_model_without_its_pruned_terms_does_what_its_data_allow(vectorizer, texts, tmp_path):
    """As those of version 1 are. In doubt, a word is taken to have been pruned."""
    model = Similarity(vectorizer=vectorizer, device="cpu").fit(TEXTS)
    model.save(tmp_path, texts=texts)
    edit_manifest(tmp_path, lambda manifest: manifest["files"].pop("tfidf.pruned.npy"))
    expected = known_of(model.vectorizer_) if texts or vectorizer not in PRUNING else [1, 1, 1]
    assert known_of(gpusos.load(tmp_path, device="cpu").vectorizer_) == expected


@needs_spacy
def test_an_unknown_name_counts_against_a_multilevel_query():
    multilevel = gpusos.Multilevel(rank=4, device="cpu").fit(NEWS)
    rows, known = multilevel.transform_queries([NEWS[0], f"{NEWS[0]} Then John Zzyzx flew to Mongolia."])
    assert known[0] == 1
    assert 0 < known[1] < 0.95
    np.testing.assert_allclose(rows[[0]].toarray(), multilevel.transform(NEWS[:1]).toarray(), atol=1e-6)
