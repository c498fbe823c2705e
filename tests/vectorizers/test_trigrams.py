import re
import unicodedata
from collections import Counter

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

import gpusos
from gpusos import Similarity, Tfidf
from tests.cli.conftest import cli, write_documents  # noqa: F401

NAMES = ["José Müller GmbH", "I.B.M. Ltd", "O'Neil & Sons", "Will May", "北京大学", "Acme Widgets"]
MISSPELT = ["jose muler", "IBM", "ONeil and Son", "May, Wil", "北京大", "Amce Widgets"]


def trigrams(text):
    letters = unicodedata.normalize("NFKD", re.sub("[.'’]", "", text)).casefold()
    words = re.findall(r"[^\W_]+", "".join(letter for letter in letters if not unicodedata.combining(letter)))
    spaced = f" {' '.join(words)} "
    return Counter(spaced[start : start + 3] for start in range(len(spaced) - 2))


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.text("abAÉéßж1北𠀀 .'’—-<\n\0", max_size=12), max_size=5))
def test_the_counts_are_those_of_a_plain_loop(texts):
    texts = [*texts, "a"]
    tfidf = Tfidf(analyzer="char")
    counts = tfidf.fit_count(texts).toarray()
    assert [+Counter(dict(zip(tfidf.terms_, row, strict=True))) for row in counts] == [*map(trigrams, texts)]
    np.testing.assert_array_equal(tfidf.count(texts).toarray(), counts)
    assert not tfidf.transform(["", "—"]).nnz


def test_stop_words_are_dropped_only_if_they_are_listed():
    assert Tfidf(analyzer="char").fit(["an"]).terms_.tolist() == [" an", "an "]
    assert Tfidf(analyzer="char", stop_words=["Sàrl"]).fit(["X S.À.R.L."]).terms_.tolist() == [" x "]


def test_a_saved_model_matches_misspelt_names(device, tmp_path):
    Similarity(1, vectorizer=Tfidf(analyzer="char"), device=device).fit(NAMES).save(tmp_path / "model")
    found = gpusos.load(tmp_path / "model", device=device).neighbors(1, queries=MISSPELT)
    assert found.indices.ravel().tolist() == list(range(len(NAMES)))


def test_the_command_line_matches_them_too(cli, tmp_path):  # noqa: F811
    names, misspelt = (
        write_documents(tmp_path / file, enumerate(rows), ("id", "text"))
        for file, rows in (("names.csv", NAMES), ("misspelt.csv", MISSPELT))
    )
    cli("index", names, "--vectors", "chars", "--order", "1", "-o", model := tmp_path / "model")
    found = cli("neighbors", model, "--vectors", "chars", "--queries", misspelt, "-k", "1")
    assert found.links == [(str(row), str(row)) for row in range(len(NAMES))]
    assert "fitted with --vectors chars" in cli("neighbors", model, "--vectors", "tfidf").err
