import numpy as np
import pytest

from gpusos import Lsa, Similarity, Tfidf
from tests.cli.conftest import write_documents
from tests.topics import topics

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
    assert "vectorizer=Lsa(rank=3), and --vectors asks for Lsa()" in cli("neighbors", model, "--vectors", "lsa").err


def test_lsa_reduces_vectors_and_tfidf_refuses_them(cli, tmp_path):
    np.save(path := tmp_path / "vectors.npy", np.random.default_rng(0).random((9, 5)))
    rows = cli("neighbors", path, "--vectors", "lsa", "--rank", "1", "--order", "1").rows
    assert [float(row["score"]) for row in rows] == pytest.approx([1] * 72)
    assert "needs texts" in cli("neighbors", path, "--vectors", "tfidf").err
