import io
from pathlib import Path

import pyarrow as pa
import pytest

from gpusos import read
from gpusos.io.writers import write_csv
from gpusos.io.writing import TABLE_SUFFIXES, check_output, replacing, write_table, write_tables
from tests.io.files import documents, save


def files_here():
    return [path.name for path in Path().iterdir()]


def as_csv(table):
    stream = io.BytesIO()
    write_csv(table, stream)
    return stream.getvalue().decode()


@pytest.mark.parametrize("suffix", TABLE_SUFFIXES)
def test_ids_and_texts_come_back_as_they_went_out(suffix, monkeypatch):
    monkeypatch.setattr("gpusos.io.writers._BATCH_ROWS", 2)
    ids = ["007", "1e5", "NA", "-3", "@me", "a,b", "2024-01-31"]
    texts = ['"Hi" there', "two\nlines", "a\tb", "東京", "</script>", "x;y", "back\\slash"]
    write_table(pa.table({"id": ids, "text": texts}), f"out{suffix}")
    assert documents(read(f"out{suffix}")) == list(zip(ids, texts, strict=True))
    assert files_here() == [f"out{suffix}"]


def test_one_huge_title_is_not_reserved_for_every_row():
    titles, pool = ["=" + "a" * 10**5, None, *["b"] * 10**4], pa.default_memory_pool()
    before = pool.max_memory()
    assert as_csv(pa.table({"title": titles})).split("\n") == ["title", f"'{titles[0]}", "", *titles[2:], ""]
    assert pool.max_memory() - before < 10**8


def test_csv_quotes_only_what_needs_it():
    score = pa.array([0.1, -0.25], pa.float32())
    table = pa.table({"id": ["007", "b"], "rank": [1, 2], "score": score, "title": ["Ants, bees", None]})
    assert as_csv(table) == 'id,rank,score,title\n007,1,0.1,"Ants, bees"\nb,2,-0.25,\n'
    assert as_csv(table.slice(0, 0)) == "id,rank,score,title\n"


@pytest.mark.parametrize("title", ["=1+1", "+44 20", "-ve ions", "@home", " =1+1"])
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


def test_excel_gets_typed_cells_that_are_unchanged():
    from python_calamine import CalamineWorkbook

    titles = ["=1+1", "Café 東京", "http://example.org"]
    score = pa.array([0.1, 1, None], pa.float32())
    write_table(pa.table({"id": ["007", "1e5", "7"], "title": titles, "score": score}), "out.xlsx")
    assert CalamineWorkbook.from_path("out.xlsx").get_sheet_by_index(0, load_merged_cells=False).to_python() == [
        ["id", "title", "score"],
        ["007", "=1+1", 0.1],
        ["1e5", "Café 東京", 1],
        ["7", "http://example.org", ""],
    ]


@pytest.mark.parametrize("titles", [["a", "b", "c"], ["a", "x" * 2**15]], ids=["rows", "cell"])
def test_what_excel_cannot_hold_is_refused_not_cut(titles, monkeypatch):
    monkeypatch.setattr("gpusos.io.writers._SHEET_ROWS", 3)
    with pytest.raises(ValueError, match=r"Excel holds (2 rows|32,767 characters in a cell, and row 3)"):
        write_table(pa.table({"title": titles}), "out.xlsx")
    assert files_here() == []


CODES = "\x1b]0;é\x07 \x9b2J"


@pytest.mark.parametrize("suffix", TABLE_SUFFIXES)
def test_a_file_keeps_control_codes(suffix):
    write_table(pa.table({"id": [CODES], "text": ["x"]}), f"out{suffix}")
    assert read(f"out{suffix}").ids == [CODES]


def test_control_codes_are_spelt_out_for_a_pipe():
    stream = io.BytesIO()
    write_csv(pa.table({"title": [CODES, "a\nb"]}), stream, inert=True)
    assert stream.getvalue().decode() == 'title\n"\\x1b]0;é\\x07 \\x9b2J"\n"a\nb"\n'


@pytest.mark.parametrize("suffix", TABLE_SUFFIXES)
def test_a_disk_that_fills_while_writing_leaves_what_was_there(suffix):
    resource = pytest.importorskip("resource")
    path, table = save(f"out{suffix}", "before"), pa.table({"id": [str(number) for number in range(20)]})
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    write_table(table, "first" + suffix)  # imports, which may write files too
    resource.setrlimit(resource.RLIMIT_FSIZE, (40, limits[1]))
    try:
        with pytest.raises(OSError, match=f"too large: '{path}'"):
            write_table(table, path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (path.read_text(), sorted(files_here())) == ("before", [f"first{suffix}", path.name])


@pytest.mark.parametrize("suffix", [".csv", ".tsv"])
def test_what_is_guarded_against_spreadsheets_reads_back_as_it_was(suffix):
    values = ["=x1", "- Background", "@home", "'=x", "''+x", "'-5", "'tis", "-5", "+3.5e2"]
    table = pa.table({"id": values, "text": values, "=note": values})
    write_table(table, f"out{suffix}")
    assert read(f"out{suffix}").columns.to_pydict() == table.to_pydict()
    assert as_csv(table.select(["=note"])).split("\n") == ["'=note", *(f"'{v}" for v in values[:6]), *values[6:], ""]


def test_the_file_behind_standard_input_is_refused(monkeypatch):
    with save("a.csv", "text\none\n").open() as stream:
        monkeypatch.setattr("sys.stdin", stream)
        assert check_output(save("b.csv", "old"), ["-"]) is None
        with pytest.raises(ValueError, match="one of the inputs"):
            check_output("a.csv", ["-"])
