import warnings

import numpy as np
import pytest
import Stemmer

import gpusos
from gpusos import Lsa, Similarity, Tfidf
from gpusos.base.errors import InputWarning
from gpusos.vectorizers.languages import CODES, stop_terms_of
from tests.cli.conftest import cli, write_documents  # noqa: F401

GERMAN = [
    "Die Katze schläft auf dem Sofa, und der Hund wacht in den Häusern",
    "Der Hund und die Katzen spielen mit dem Ball auf den Wiesen",
    "Das Schiff liegt in dem Hafen, und die Möwen sitzen auf den Masten",
    "Die Schiffe fahren mit dem Wind aus den Häfen auf das Meer",
]
SPANISH = [
    "El gato duerme en la casa de los vecinos y no come",
    "Los perros de la granja juegan con el niño en el patio",
    "La nave sale del puerto y los marinos cantan en la proa",
    "El viento del norte sopla con fuerza y no para de noche",
]
ENGLISH = ["The cat sleeps in the house of a friend", "A dog is in the yard of the farm", "The ship is in a port"]


def terms_of(text, **params):
    return Tfidf(**params).fit([text]).terms_.tolist()


@pytest.mark.parametrize(
    ("language", "text", "terms"),
    [
        ("german", "Das Recht der Menschen auf die Zeit, daß", ["menschen", "recht", "zeit"]),
        ("FR", "Qu'est-ce que la chose dans les villes", ["chose", "villes"]),
        ("greek", "Η γάτα είναι στο σπίτι της", ["γάτα", "σπίτι"]),
        ("serbian", "мачка је на крову, mačka je na krovu", ["krovu", "mačka", "крову", "мачка"]),
    ],
)
def test_function_words_go_and_nouns_stay(language, text, terms):
    assert terms_of(text, language=language) == terms


def test_stop_words_that_are_given_overrule_the_language():
    assert terms_of("die Katze the", language="german", stop_words="english") == ["die", "katze"]
    assert terms_of("die Katzen", language="german", stop_words=None, stem=True) == ["die", "katz"]


def test_every_snowball_language_has_stems_and_nearly_all_have_stop_words():
    snowball = {name for name in Stemmer.algorithms() if "porter" not in name}
    assert snowball <= set(CODES)
    assert {name for name in CODES if len(stop_terms_of(name)) < 15} == {"nepali", "tamil", "yiddish"}


def test_stems_give_the_weights_of_texts_that_were_stemmed_first():
    stop_words, stemmer = set(stop_terms_of("german").to_pylist()), Stemmer.Stemmer("german")
    words = [text.casefold().replace(",", "").split() for text in GERMAN]
    stemmed = [" ".join(stemmer.stemWord(word) for word in own if word not in stop_words) for own in words]
    expected = Tfidf(stop_words=None).fit_transform(stemmed).toarray()
    tfidf = Tfidf(language="german", stem=True)
    np.testing.assert_array_equal(tfidf.fit_transform(GERMAN).toarray(), expected)
    np.testing.assert_array_equal(tfidf.transform(GERMAN).toarray(), expected)
    assert tfidf.transform_queries(["auf dem Haus", "Haus Zzyzx"])[1] == pytest.approx([1, 0.5**0.5])


def test_a_stem_that_looks_like_a_stop_word_stays():
    assert terms_of("the beings will be", stem=True) == ["be"]


@pytest.mark.parametrize(
    ("params", "cause"),
    [
        ({"language": "klingon"}, "language must be"),
        ({"language": "latin", "stem": True}, "no rules for latin"),
        ({"stem": True, "analyzer": "char"}, "is for words"),
        ({"analyzer": "chars"}, "analyzer must be"),
    ],
)
def test_mistakes_name_their_cause(params, cause):
    with pytest.raises(gpusos.UserError, match=cause):
        Tfidf(**params).fit(GERMAN)


@pytest.mark.parametrize(
    ("texts", "vectorizer", "language"),
    [(GERMAN, None, "german"), (SPANISH, Lsa(2), "spanish"), (ENGLISH, Tfidf(language="de"), "english")],
)
def test_a_note_names_the_language(texts, vectorizer, language):
    with pytest.warns(InputWarning, match=f'language="{language}"') as notes:
        Similarity(vectorizer=vectorizer, device="cpu").fit(texts)
    assert len(notes) == 1


@pytest.mark.parametrize(
    ("texts", "params"),
    [(ENGLISH, {}), (GERMAN, {"language": "de"}), (GERMAN, {"stop_words": None}), (GERMAN, {"analyzer": "char"})],
)
def test_there_is_no_note_where_the_choice_fits_or_was_made(texts, params):
    with warnings.catch_warnings(record=True, action="always") as notes:
        Similarity(vectorizer=Tfidf(**params), device="cpu").fit(texts)
    assert not notes


def test_a_saved_model_stems_its_queries(device, tmp_path):
    Similarity(vectorizer=Tfidf(language="de", stem=True), device=device).fit(GERMAN).save(tmp_path / "model")
    found = gpusos.search(gpusos.load(tmp_path / "model", device=device), "die Häuser", 1, "cosine")
    assert found.indices.tolist() == [[0]]


def test_the_command_line_names_its_option_and_follows_it(cli, tmp_path):  # noqa: F811
    texts, model = write_documents(tmp_path / "texts.csv", enumerate(GERMAN), ("id", "text")), tmp_path / "model"
    assert "--language german leaves them out" in cli("neighbors", texts, "-q").err
    assert "leaves" not in cli("index", texts, "--language", "german", "--stem", "--order", "1", "-o", model).err
    assert cli("neighbors", model, "--language", "de").links == [("0", "1"), ("1", "0"), ("2", "3"), ("3", "2")]
    assert "fitted with --language german" in cli("neighbors", model, "--language", "french").err


@pytest.mark.parametrize("stem", [False, True])
def test_turkish_capitals_are_folded_to_their_own_letters(stem):
    small = "istanbul için ışık"
    assert terms_of("İstanbul I\u0307ÇİN IŞIK", language="tr", stem=stem) == terms_of(small, language="tr", stem=stem)
