"""What a map, or a model without its texts, gives away; and what a map must not replace."""

import base64
import re
import zlib
from pathlib import Path

import networkx
import pytest

import gpusos
from gpusos.cli import main
from gpusos.provenance import settings_of

AUTHORS = [f"Author{number}, A." for number in range(30)]
KEYWORDS = [f"keyword number {number}" for number in range(12)]
TABLE = """id,title,text,contact,issue,phone
a,One,bees visit apple blossom,ann@example.org,rude,5550100
b,Two,bees carry pollen,,rude,5550101
c,,apple orchard frost,,rude,5550102
"""
RECORD = "TY  - JOUR\nTI  - Paper {}\nAB  - {}\nJO  - Apiary\nIS  - 7\nAD  - ann@example.org\nN1  - a rival\n"
RECORD += "".join([*(f"AU  - {name}\n" for name in AUTHORS), *(f"KW  - {word}\n" for word in KEYWORDS), "ER  - \n\n"])


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("hush").mkdir()
    Path("hush/table.csv").write_text(TABLE)
    abstracts = ["bees visit apple blossom", "bees carry pollen", "apple orchard frost"]
    Path("hush/export.ris").write_text("".join(RECORD.format(*row) for row in enumerate(abstracts)))


@pytest.fixture
def run(capsys):
    """The content of the output, and the notes."""

    def run(command):
        assert main(command.split()) == 0
        return content_of(Path(command.split()[-1])), capsys.readouterr().err

    return run


def content_of(path):
    if path.is_dir():
        return b"".join(file.read_bytes() for file in path.iterdir()).decode("latin-1")
    parts = re.findall(r'id="part-[^"]*">([^<]*)<', path.read_text())
    return b"".join(zlib.decompress(base64.b64decode(part)) for part in parts).decode("latin-1") or path.read_text()


@pytest.mark.parametrize("command", ["map {} --titles-only -o map.html", "index {} --no-texts -o model"])
def test_without_texts_only_listed_and_named_columns_stay(run, command):
    private = ["@example.org", "5550100", "rude", "a rival", "visit apple", "hush"]
    for source in ("hush/table.csv", "hush/export.ris"):
        content, notes = run(command.format(source))
        assert [word for word in private if word in content] == []
    assert all(part in content for part in ("; ".join(AUTHORS), "; ".join(KEYWORDS), "Apiary"))
    assert all(name in notes for name in ("'authors'", "'keywords'", "'issue'"))
    content, notes = run(command.format("hush/table.csv --column Phone"))
    assert [word for word in private if word in content] == ["5550100"]
    assert "'phone'" in notes


def test_a_whole_page_has_the_users_own_columns_but_not_an_exports(run):
    content, notes = run("map hush/table.csv -o map.html")
    assert all(part in content for part in ("@example.org", "rude", "visit apple"))
    assert "the documents' texts and the columns 'contact', 'issue', 'phone';" in notes
    run("index hush/export.ris -o model")
    for source in ("hush/export.ris", "model"):
        content = run(f"map {source} -o map.html")[0]
        assert all(word in content for word in ("visit apple", "Apiary", "export.ris"))
        assert not any(word in content for word in ("@example.org", "a rival", "hush"))


@pytest.mark.parametrize("file", ["map.json", "map.gexf", "map.csv"])
def test_other_files_have_only_named_columns_and_say_what_they_hold(run, file):
    content, notes = run(f"map hush/table.csv --column phone -o {file}")
    assert ("5550100" in content, "rude" in content, "'phone'" in notes) == (True, False, True)
    assert ("orchard frost" in content, "opening of each text" in notes) == (True, True)
    content, notes = run(f"map hush/table.csv --titles-only -o {file}")
    assert ("orchard frost" in content, "5550100" in content, "opening" in notes) == (False, False, False)


def test_a_named_column_does_not_displace_the_maps_own(run):
    assert run("map hush/table.csv --column id -o map.csv")[0].splitlines()[0].endswith("title,input_id")
    run("map hush/table.csv --column id -o map.gexf")
    assert networkx.read_gexf("map.gexf").nodes["1"]["input_id"] == "b"


def test_a_column_that_is_not_there_is_refused():
    model = gpusos.Similarity(device="cpu").fit(gpusos.read("hush/table.csv"))
    for write in (lambda: model.save("model", columns="fax"), lambda: gpusos.write_map(model, "m.csv", columns="fax")):
        with pytest.raises(ValueError, match=r"no column 'fax'.*'phone'"):
            write()


def test_a_map_never_replaces_the_file_of_its_documents(tmp_path, monkeypatch):
    model = gpusos.Similarity(device="cpu").fit(gpusos.read("hush/table.csv"))
    model.save("model", texts=False)
    Path("link.csv").symlink_to("hush/table.csv")
    for _ in range(2):  # another file of the same name is not the input
        gpusos.write_map(model, "table.csv")
    Path("table.csv").unlink()
    for mapped, folder, file in [
        (model, ".", "hush/table.csv"),
        (model, ".", "link.csv"),
        (model, "hush", "table.csv"),
        (gpusos.load("model", device="cpu"), ".", "hush/table.csv"),
    ]:
        monkeypatch.chdir(tmp_path / folder)
        with pytest.raises(ValueError, match="choose another name"):
            gpusos.write_map(mapped, "first.html", file)
    assert (tmp_path / "hush/table.csv").read_text() == TABLE
    assert not list(tmp_path.rglob("first.html"))


@pytest.mark.parametrize("output", ["map.html", "map.svg", "map.json"])
def test_the_record_of_its_making_has_no_folder_and_no_word_of_the_users(run, tmp_path, output):
    Path("hush/stop.txt").write_text("classified")
    options = f"--stop-words hush/stop.txt --checkpoint hush/rows --resolution 1.5 -o hush/{output}"
    content, _ = run(f"map {tmp_path}/hush/table.csv --titles-only {options}")
    parts = (f"gpusos {gpusos.__version__}", "3 documents from table.csv", "resolution=1.5", "gpusos map table.csv")
    assert all(part in content for part in parts)
    assert not any(word in content for word in ("hush", "classified", tmp_path.name, "visit apple"))


def test_settings_from_python_are_recorded_without_texts_or_folders():
    background = ["secret bees and apples"] * 3
    for value, spelt in [
        (gpusos.Glsa(background=background), "background=<3 items>"),
        (gpusos.Glsa(background=Path("hush/export.ris")), "background=export.ris"),
        (gpusos.Multilevel(pipeline="/home/ann/model"), "pipeline=model"),
        (gpusos.Multilevel(pipeline="C:\\Users\\ann\\model"), "pipeline=model"),
        (gpusos.Views([(gpusos.Lsa(), 2), ([[0.5], [0.7]], 1)]), "2), (<2 items>, 1)]"),
        ("maker/model", "maker/model"),
    ]:
        assert spelt in settings_of({"vectorizer": value})["vectorizer"]
