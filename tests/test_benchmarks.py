import json
import shutil

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

from benchmarks.__main__ import main
from benchmarks.harness.data import Data, from_halves
from benchmarks.speed import catalog, gpu_races
from benchmarks.speed.cases import Bench, Result, Rival, load
from benchmarks.speed.page import PAGE, peers
from benchmarks.speed.peers import Top
from benchmarks.speed.races import same_neighbors


@pytest.fixture(scope="module")
def corpora(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpora")
    random = np.random.default_rng(0)

    def words(topic, count):
        return " ".join(f"word{(50 * topic + rank) % 400}" for rank in random.geometric(0.02, count))

    for name in ("20newsgroups", "reuters21578"):
        records = [{"title": words(row % 5, 6), "text": words(row % 5, 60)} for row in range(150)]
        (folder / f"{name}.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    return folder


@pytest.fixture
def page(tmp_path):
    return shutil.copyfile(PAGE, tmp_path / PAGE.name)


def smoke(corpora, page, *only):
    return main(["--data", str(corpora), "--smoke", "--page", str(page), "--only", *only])


def test_a_smoke_run_agrees_with_the_peers_and_fills_the_page(corpora, page):
    names = {case.name for case in catalog.cases("cpu")} - {"compile"}  # compiling from nothing takes seconds
    assert smoke(corpora, page, *names) == 0

    assert set(load(page.with_suffix(".json"))["cpu"]) == names
    text = page.read_text(encoding="utf-8")
    assert "| Default method | 150 |" in text
    assert "Compiling" not in text


def test_a_partial_run_keeps_the_other_rows(corpora, page):
    smoke(corpora, page, "tfidf", "default")
    before = load(page.with_suffix(".json"))["cpu"]
    smoke(corpora, page, "default")
    after = load(page.with_suffix(".json"))["cpu"]
    assert after["tfidf"] == before["tfidf"]
    assert after["default"] != before["default"]


def test_an_unknown_row_is_refused_with_the_names(corpora, page, capsys):
    with pytest.raises(SystemExit):
        smoke(corpora, page, "defualt")
    assert "no row matches 'defualt'; the rows are default, local" in capsys.readouterr().err


@pytest.mark.filterwarnings("ignore:Sparse CSR tensor support is in beta")
@pytest.mark.parametrize("case", gpu_races.cases(), ids=lambda case: case.name)
def test_the_pytorch_peers_agree_on_the_cpu(corpora, case, monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.setattr("benchmarks.speed.peers.pytorch.TILE_ROWS", 64)
    assert case.run(Bench(Data(corpora, smoke=True), "cpu", threads=2, patience=0)).agrees


@pytest.mark.parametrize(
    ("indices", "scores", "share"),
    [
        ([1, 2, 3, 4], [0.9, 0.9, 0.5, 0.2], 1),
        ([2, 1, 3, 7], [0.9, 0.9, 0.5, 0.2], 1),
        ([1, 2, 7, 4], [0.9, 0.9, 0.5, 0.2], 0.75),
        ([1, 2, 3, 4], [0.8, 0.8, 0.5, 0.2], 0.5),
    ],
)
def test_agreement_forgives_only_ties(indices, scores, share):
    ours = Top(np.array([[1, 2, 3, 4]]), np.array([[0.9, 0.9, 0.5, 0.2]]))
    assert same_neighbors(ours, Top(np.array([indices]), np.array([scores]))) == share


@pytest.mark.parametrize(("share", "shown"), [(1, "**4.0×**"), (0.5, "answers differ")])
def test_a_speed_up_needs_the_same_answer(share, shown):
    result = Result(100, 0.5, rivals=[Rival("peer", 2.0, share)])
    assert f"| peer | 2.00 s | {shown} |" in peers(catalog.chosen("cpu", ["default"]), {"default": result})


def test_halves_keep_the_length_and_words_of_real_texts():
    made = from_halves(["a b c d", "e f g h"], 500)
    words, counts = np.unique(" ".join(made).split(), return_counts=True)
    assert {len(text.split()) for text in made} == {4}
    assert list(words) == list("abcdefgh")
    assert counts == pytest.approx(250, rel=0.2)


def test_sparse_input_is_unsorted_as_scikit_learns_is_and_no_race_sorts_it(corpora):
    bench = Bench(Data(corpora, smoke=True), "cpu", threads=2, patience=0)
    for case in catalog.chosen("cpu", ["first-order", "default", "full", "lsa", "embeddings"]):
        case.run(bench)
        for matrix in (bench.data.vectors(), TfidfVectorizer().fit_transform(bench.data.texts())):
            assert (np.diff(matrix.indices[: matrix.indptr[1]]) < 0).any(), case.name
