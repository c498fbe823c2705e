import csv
from pathlib import Path

import pytest

import gpusos
from gpusos.cli import main
from tests.maps.samples import papers

OTHERS = [f"goal match {word}" for word in ("referee", "penalty", "striker", "keeper")]
pytestmark = pytest.mark.filterwarnings("ignore:the commonest words")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def name_of(texts, terms=1, **params):
    model = gpusos.Similarity(device="cpu", vectorizer=gpusos.Tfidf(**params)).fit([*texts, *OTHERS])
    return gpusos.cluster_names(model, [0] * len(texts) + [1] * len(OTHERS), terms=terms)[0]


ENGLISH = "Interest rates rose|Banks cut interest rates today|Why interest rates matter|low interest rates hurt savers"


@pytest.mark.parametrize(
    ("texts", "name"),
    [
        (ENGLISH, "interest rates"),
        ("We met Tony Blair|Tony Blair spoke|a vote for Tony Blair|so Tony Blair left", "Tony Blair"),
        ("les taux d'intérêt montent|la baisse des taux d'intérêt|le taux d'intérêt et la dette", "taux d'intérêt"),
        (
            "los tipos de interés suben|la caída de los tipos de interés|el banco y sus tipos de interés",
            "tipos de interés",
        ),
        ("die großen Städte wachsen|in den großen Städte|das Leben der großen Städte und", "großen Städte"),
        ("процентные ставки растут|банк снизил процентные ставки|низкие процентные ставки", "процентные ставки"),
        ("ब्याज दरें बढ़ीं|बैंक ब्याज दरें घटाएगा|ऊँची ब्याज दरें", "ब्याज दरें"),
        ("ธนาคารกลางลดดอกเบี้ย|วันนี้ธนาคารกลางประชุม|ข่าวธนาคารกลางไทย|ธนาคารกลางแถลง", "ธนาคารกลาง"),
        ("新的中央银行降息|据中央银行报告|昨天中央银行宣布|各国中央银行", "中央银行"),
        ("新しい人工知能の研究|人工知能の未来|その人工知能の応用", "人工知能"),
    ],
)
def test_a_phrase_names_a_cluster_as_people_write_it(texts, name):
    assert name_of(texts.split("|")) == name


@pytest.mark.parametrize("params", [{"stem": True}, {"analyzer": "char"}])
def test_stems_and_trigrams_name_nothing(params):
    assert name_of(ENGLISH.split("|"), **params) == "interest rates"


def test_a_phrase_does_not_cross_punctuation_or_quote_few_texts():
    assert " " not in name_of([f"{word} interest. Rates {word}" for word in ("aa", "bb", "cc")])
    assert " " not in name_of(["secret plan"] * 5 + ["secret plan again"])


def test_the_function_words_of_a_clusters_own_language_name_nothing():
    texts = [f"der Hund und die Katze und der {word}" for word in ("Vogel", "Fisch", "Igel")]
    assert not {"der", "und", "die"} & set(name_of(texts, terms=5).split(", "))


def rows_of(file):
    with Path(file).open(encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream))


@pytest.fixture(scope="module")
def model():
    return gpusos.Similarity(device="cpu").fit(papers())


def test_the_table_of_clusters(model):
    atlas = gpusos.write_map(model, "map.csv", cluster_table="clusters.csv")
    first, _, last = rows_of("clusters.csv")
    assert list(first) == ["cluster", "name", "size", "terms", "most_typical", "most_cited", "2000", "2001"]
    assert [first[name] for name in ("cluster", "size", "2000", "2001")] == ["0", "10", "5", "5"]
    assert first["terms"].split("; ")[:3] == first["name"].split(", ")
    assert len(first["terms"].split("; ")) == 10
    assert last["most_cited"] == "Paper 29 [p29] (290)\nPaper 28 [p28] (280)\nPaper 27 [p27] (270)"
    row = rows_of("map.csv")[29]
    assert (row["title"], row["cluster_name"]) == ("Paper 29", last["name"])
    assert last["most_typical"].startswith(atlas.titles[atlas.view.typical[2][0]])
    gpusos.write_map(model, "map.csv", cluster_table="clusters.csv", titles_only=True)
    assert rows_of("clusters.csv")[0]["terms"] == first["name"].replace(",", ";")


def test_the_most_typical_document_is_the_one_that_the_others_resemble():
    texts = ["ant one", "bee two", "ant bee cat dog", "cat three", "dog four"]
    atlas = gpusos.write_map(gpusos.Similarity(1, device="cpu").fit(texts), "map.csv")
    assert atlas.view.typical[0][0] == 2


def test_an_edited_table_renames_the_clusters_of_its_own_map_only(model):
    before = gpusos.write_map(model, "map.csv", cluster_table="clusters.csv").view.cluster_names
    table = Path("clusters.csv")
    table.write_text(table.read_text().replace(before[1], "Früchte", 1), encoding="utf-8-sig")
    atlas = gpusos.write_map(model, "map.csv", cluster_names=table, titles_only=True)
    assert atlas.view.cluster_names == [before[0], "Früchte", before[2]]
    assert atlas.provenance.methods.endswith("renamed by hand.")
    with pytest.raises(ValueError, match="one of the inputs"):
        gpusos.write_map(model, "map.csv", cluster_names=table, cluster_table=table)
    turned = gpusos.Similarity(device="cpu").fit(papers().take(range(29, -1, -1)))
    with pytest.raises(ValueError, match="another map"):
        gpusos.write_map(turned, "map.csv", cluster_names=table)


def test_the_command_takes_names_as_a_spreadsheet_saves_them(capsys):
    Path("a.csv").write_text("text\n" + "\n".join([*ENGLISH.split("|"), *OTHERS]))
    Path("names.csv").write_bytes("Cluster;Name\r\n1;Fußball\r\n0;\r\n;\r\n".encode("cp1252"))
    assert main(["map", "a.csv", "-o", "m.csv", "--cluster-names", "names.csv", "--cluster-table", "c.csv"]) == 0
    assert [row["name"][:8] for row in rows_of("c.csv")] == ["interest", "Fußball"]
    assert "c.csv holds" in capsys.readouterr().err
    assert main(["map", "a.csv", "-o", "m.csv", "--cluster-table", "a.csv"]) == 1


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("cluster,name\n3,x", "has 3 clusters"),
        ("cluster,name\none,x", "not a cluster's number"),
        ("cluster,name\n0,x\n0,y", "two names"),
        ("number,label\n0,x", "needs the columns"),
    ],
)
def test_bad_names_are_refused(model, content, cause):
    Path("names.csv").write_text(content)
    with pytest.raises(gpusos.UserError, match=cause):
        gpusos.write_map(model, "map.csv", cluster_names="names.csv")
    assert not Path("map.csv").exists()


def test_a_chance_neighbour_does_not_join_a_word_without_spaces():
    texts = [
        f"{before}中央银行{after}"
        for before, after in zip("新据各大其某本该美英日法", "和和和在是有将已对为说称", strict=True)
    ]
    assert name_of(texts) == "中央银行"
