import io
from pathlib import Path

import pyarrow as pa
import pytest

from gpusos import read
from gpusos.io.writing import TABLE_SUFFIXES, check_output, replacing, write_csv, write_table, write_tables
from tests.io.files import documents, save


def files_here():
    return [path.name for path in Path().iterdir()]


def as_csv(table):
    stream = io.BytesIO()
    write_csv(table, stream)
    return stream.getvalue().decode()


@pytest.mark.parametrize("suffix", TABLE_SUFFIXES)
def test_ids_and_texts_come_back_as_they_went_out(suffix, monkeypatch):
    monkeypatch.setattr("gpusos.io.writing._BATCH_ROWS", 2)
    ids = ["007", "1e5", "NA", "-3", "@me", "a,b", "2024-01-31"]
    texts = ['"Hi" there', "two\nlines", "a\tb", "東京", "</script>", "x;y", "back\\slash"]
    write_table(pa.table({"id": ids, "text": texts}), f"out{suffix}")
    assert documents(read(f"out{suffix}")) == list(zip(ids, texts, strict=True))
    assert files_here() == [f"out{suffix}"]


def test_csv_quotes_only_what_needs_it():
    score = pa.array([0.1, -0.25], pa.float32())
    table = pa.table({"id": ["007", "b"], "rank": [1, 2], "score": score, "title": ["Ants, bees", None]})
    assert as_csv(table) == 'id,rank,score,title\n007,1,0.1,"Ants, bees"\nb,2,-0.25,\n'
    assert as_csv(table.slice(0, 0)) == "id,rank,score,title\n"


@pytest.mark.parametrize("title", ["=1+1", "+44", "-ve ions", "@home", " =1+1"])
@pytest.mark.parametrize("kind", [pa.string(), pa.dictionary(pa.int32(), pa.string())])
def test_titles_stay_text_in_a_spreadsheet(title, kind):
    table = pa.table({"neighbor_id": ["-3", "@me"], "neighbor_title": pa.array([title, "a=b"], kind)})
    assert as_csv(table) == f"neighbor_id,neighbor_title\n-3,'{title}\n@me,a=b\n"


@pytest.mark.parametrize("name", ["=1+1", "@SUM(A1)", "-1+Sheet2!A1"])
def test_an_id_that_would_run_stays_text_in_a_spreadsheet(name):
    assert as_csv(pa.table({"id": [name], "neighbor_id": ["10.1/a(2)"]})) == f"id,neighbor_id\n'{name},10.1/a(2)\n"


def test_json_lines_are_short_and_unchanged():
    write_table(pa.table({"title": ["=é"], "score": pa.array([0.1], pa.float32())}), "out.jsonl")
    assert Path("out.jsonl").read_text("utf-8") == '{"title": "=é", "score": 0.1}\n'


def test_an_unknown_extension_lists_the_known():
    with pytest.raises(ValueError, match=r"\.csv, \.tsv, \.jsonl, \.parquet"):
        write_table(pa.table({"id": ["a"]}), "out.xls")


@pytest.mark.parametrize("output", ["a.csv", "docs/../a.csv", "soft.csv", "hard.csv", "docs/a.txt"])
def test_an_input_is_refused_under_any_name(output):
    inputs = ["absent.csv", save("a.csv", "text\none\n"), save("docs/a.txt", "two").parent]
    Path("soft.csv").symlink_to("a.csv")
    Path("hard.csv").hardlink_to("a.csv")
    with pytest.raises(ValueError, match="one of the inputs"):
        check_output(output, inputs)


def test_an_earlier_result_within_an_input_folder_may_be_replaced():
    save("docs/a.txt", "one")
    assert check_output(save("docs/out.csv", "old"), ["docs"]) is None


def test_a_missing_folder_or_a_folder_as_output():
    with pytest.raises(ValueError, match=r"there is no folder .*absent"):
        check_output("absent/out.csv", [])
    with pytest.raises(ValueError, match="is a folder"):
        check_output(".", [])


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_a_failure_leaves_what_was_there(failure):
    path = save("out.csv", "before")
    with pytest.raises(type(failure)), replacing(path) as temporary:
        temporary.write_text("half")
        raise failure
    assert (path.read_text(), files_here()) == ("before", ["out.csv"])


def test_replacing_keeps_links_and_permissions():
    real = save("real.npy", "before")
    real.chmod(0o640)
    Path("link.npy").symlink_to(real)
    with replacing("link.npy") as temporary:
        temporary.write_text("after")
        assert (temporary.suffix, real.read_text()) == (".npy", "before")
    assert (real.read_text(), real.stat().st_mode & 0o777, Path("link.npy").is_symlink()) == ("after", 0o640, True)


@pytest.mark.parametrize("suffix", TABLE_SUFFIXES)
def test_tables_are_written_as_one_or_not_at_all(suffix):
    path, table = Path(f"out{suffix}"), pa.table({"text": ["a", "b", "c"]})
    write_tables(iter([table[:0], table[:1], table[1:]]), path)
    with pytest.raises(ValueError, match="same columns"):
        write_tables([table[:1], pa.table({"other": [1]})], path)
    assert read(path).texts.to_pylist() == ["a", "b", "c"]
    assert list(Path().iterdir()) == [path]
