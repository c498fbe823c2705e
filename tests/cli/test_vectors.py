import numpy as np
import pytest

from gpusos import Glsa, Lpp, Lsa, Similarity, Tfidf, Views
from tests.cli.conftest import write_documents
from tests.topics import topics
from tests.vectorizers.news import NEWS, needs_spacy

TEXTS, _ = topics()


@pytest.fixture
def texts(tmp_path):
    return write_documents(tmp_path / "texts.csv", enumerate(TEXTS), ("id", "text"))


@pytest.mark.parametrize(
    ("options", "model"),
    [
        (["--rank", "3"], Similarity(vectorizer=Lsa(3))),
        (["--rank", "mean", "--paper"], Similarity.paper(vectorizer=Lsa("mean", vectorizer=Tfidf.paper()))),
    ],
)
def test_lsa_is_the_librarys(cli, texts, tmp_path, options, model):
    cli("matrix", texts, "--vectors", "lsa", *options, "-o", tmp_path / "scores.npy")
    np.testing.assert_allclose(np.load(tmp_path / "scores.npy"), model.fit(TEXTS).matrix(), atol=1e-6)


def test_a_saved_model_holds_its_vectors(cli, texts, tmp_path):
    lsa, model = ("--vectors", "lsa", "--rank", "3"), tmp_path / "model"
    cli("index", texts, *lsa, "--threads", "1", "-o", model)
    assert cli("neighbors", model, *lsa).links == cli("neighbors", texts, *lsa).links != []
    assert "fitted with --rank 3" in cli("neighbors", model, "--vectors", "lsa", "--rank", "4").err
    assert "fitted with --vectors lsa" in cli("neighbors", model, "--vectors", "lpp").err


def test_lsa_reduces_vectors_and_tfidf_refuses_them(cli, tmp_path):
    np.save(path := tmp_path / "vectors.npy", np.random.default_rng(0).random((9, 5)))
    rows = cli("neighbors", path, "--vectors", "lsa", "--rank", "1", "--order", "1").rows
    assert [float(row["score"]) for row in rows] == pytest.approx([1] * 72)
    assert "needs texts" in cli("neighbors", path, "--vectors", "tfidf").err


@pytest.mark.parametrize(
    ("options", "vectorizer"),
    [
        ("glsa --rank 4 --seed 1 --window 2 --max-terms 50", Glsa(4, seed=1, window=2, max_terms=50)),
        ("lpp --rank 3 --neighbors 5 --min-df 7", Lpp(3, neighbors=5, vectorizer=Tfidf(min_df=7))),
        ("tfidf --max-df 12%", Tfidf(max_df=0.12)),
    ],
)
def test_other_vectors_are_the_librarys(cli, texts, tmp_path, options, vectorizer):
    cli("matrix", texts, "--vectors", *options.split(), "-o", tmp_path / "scores.npy")
    expected = Similarity(vectorizer=vectorizer).fit(TEXTS).matrix()
    np.testing.assert_allclose(np.load(tmp_path / "scores.npy"), expected, atol=1e-6)


def test_stop_words_are_english_or_none_or_those_of_a_file(cli, tmp_path):
    rows = enumerate(["the cat", "the dog", "für Katzen", "für Hunde"])
    texts, words = write_documents(tmp_path / "texts.csv", rows, ("id", "text")), tmp_path / "words.csv"
    words.write_text("Für\nund\n", encoding="utf-8-sig")
    for choice, linked in ("english", "23"), ("none", "0123"), (words, "01"):
        assert [row["id"] for row in cli("neighbors", texts, "--stop-words", choice).rows] == list(linked)
    cli("index", texts, "--stop-words", words, "-o", tmp_path / "model")
    assert cli("neighbors", tmp_path / "model", "--stop-words", words).links == [("0", "1"), ("1", "0")]
    assert "one of the inputs" in cli("neighbors", texts, "--stop-words", words, "-o", words).err
    words.write_text("für", encoding="cp1252")
    assert "UTF-8" in cli("neighbors", texts, "--stop-words", words).err


def test_a_background_teaches_words_and_stays_in_the_saved_model(cli, texts, tmp_path):
    words = ["sea1", "sky1", "sea2", "sky2"]
    few = write_documents(tmp_path / "few.csv", enumerate(words), ("id", "text"))
    glsa, model = ("--vectors", "glsa", "--rank", "4"), tmp_path / "model"
    cli("index", few, *glsa, "--background", texts, "--order", "1", "-o", model)
    cli("matrix", model, *glsa, "-o", tmp_path / "scores.npy")
    expected = Similarity(order=1, vectorizer=Glsa(4, background=TEXTS)).fit(words).matrix()
    np.testing.assert_allclose(np.load(tmp_path / "scores.npy"), expected, atol=1e-6)
    assert "--background cannot change" in cli("neighbors", model, *glsa, "--background", texts).err
    assert "--background needs --vectors glsa or multilevel" in cli("neighbors", few, "--background", texts).err
    assert "one of the inputs" in cli("neighbors", few, *glsa, "--background", texts, "-o", texts).err


@needs_spacy
def test_multilevel_takes_its_weight(cli, tmp_path):
    news = write_documents(tmp_path / "news.csv", enumerate(NEWS[:4]), ("id", "text"))
    cli("matrix", news, "--vectors", "multilevel", "--entity-weight", "1", "--order", "1", "-o", tmp_path / "who.npy")
    np.testing.assert_allclose(np.load(tmp_path / "who.npy")[0], [1, 1, 0, 0], atol=1e-5)


@pytest.mark.parametrize(
    ("options", "views"),
    [
        ("--vectors tfidf:3 --vectors chars --stem", [(Tfidf(stem=True), 3), Tfidf(analyzer="char")]),
        ("--vectors lsa --vectors glsa:.5 --rank 3", [Lsa(3), (Glsa(3), 0.5)]),
    ],
)
def test_repeated_vectors_are_views(cli, texts, tmp_path, options, views):
    cli("index", texts, *options.split(), "-o", model := tmp_path / "model")
    cli("matrix", model, *options.split(), "-o", tmp_path / "scores.npy")
    expected = Similarity(vectorizer=Views(views)).fit(TEXTS).matrix()
    np.testing.assert_allclose(np.load(tmp_path / "scores.npy"), expected, atol=1e-6)
    assert "was fitted with --vectors" in cli("neighbors", model, "--vectors", "tfidf", "--vectors", "chars").err


@pytest.mark.parametrize("options", ["--by words:3 --by coupling", "--by coupling --vectors tfidf:3"])
def test_words_and_references_are_compared_together(cli, tmp_path, options):
    works = [("Owls", "Doe J, 2001, DATA"), ("Bees", "DOE JA, 2001, DATA"), ("Owls", "")]
    lines = (f"PT J\nTI {title}\nCR {cited}\nUT WOS:{row}\nER\n\n" for row, (title, cited) in enumerate(works))
    (records := tmp_path / "savedrecs.txt").write_text(f"FN Web of Science\nVR 1.0\n{''.join(lines)}EF\n")
    made = cli("index", records, *options.split(), "--order", "1", "-o", model := tmp_path / "model")
    assert "2 of 3 records cite references" in made.err
    cli("matrix", model, *options.split(), "--queries", records, "-o", tmp_path / "scores.npy")
    np.testing.assert_allclose(np.load(tmp_path / "scores.npy")[0], [1, 0.25, 0.75**0.5], atol=1e-6)
    cli("index", records, *options.split(), "-o", second := tmp_path / "second")
    pairs = cli("pairs", second, "--queries", records, "--min-score", "0.01").rows
    cosines = {(pair["id"], pair["neighbor_id"]): float(pair["cosine"]) for pair in pairs}
    assert cosines["1", "2"] == pytest.approx(0.25)
    for source in model, records:  # a sentence cites nothing
        assert cli("summarize", source, *options.split(), "-n", "1").rows[0]["text"] == "Owls"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--vectors tfidf:0", "above 0"),
        ("--vectors words", "not one of tfidf"),
        ("--by words --by cocitation", "have no texts"),
        ("--by coupling --by cocitation", "cannot be combined"),
        ("--by words --by coupling", "no record has cited references"),
        ("--encoder mine", "--encoder needs --vectors encoder"),
    ],
)
def test_views_that_cannot_be_are_refused(cli, texts, options, cause):
    assert cause in cli("neighbors", texts, *options.split()).err


def test_a_saved_model_of_embeddings_is_searched_by_words(cli, documents, tmp_path):
    pytest.importorskip("sentence_transformers")
    encoder = ("--vectors", "encoder", "--encoder", "sentence-transformers/all-MiniLM-L6-v2")
    cli("index", documents, *encoder, "--device", "cpu", "-o", model := tmp_path / "model")
    found = cli("search", model, "--query", "boats", "-k", "1", "--method", "cosine", "--trust-remote-code")
    assert [row["id"] for row in found.rows] == ["ship"]
    assert "fitted with --encoder all-MiniLM-L6-v2" in cli("neighbors", model, *encoder[:3], "another").err
