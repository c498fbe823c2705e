import csv
import io

import pytest

from gpusos import read
from tests.io.files import documents, save

HEADER = ["id", "title", "text"]
ROWS = [
    ["007", "Café", "Coffee, milk; crème"],
    ["1e5", "Tea", 'Leaves say "hello"\n\nto water'],
    ["NA", "Straßen", "Roads – a survey"],
]
EXPECTED = [(name, f"{title} {text}") for name, title, text in ROWS]


def table(header=HEADER, rows=ROWS, above=(), **dialect):
    stream = io.StringIO()
    csv.writer(stream, **{"lineterminator": "\n", **dialect}).writerows([*above, header, *rows])
    return stream.getvalue()


VARIANTS = {
    "clean": table(),
    "semicolons": table(delimiter=";"),
    "tabs": table(delimiter="\t"),
    "pipes": table(delimiter="|"),
    "crlf": table(lineterminator="\r\n"),
    "no last line break": table().rstrip(),
    "all quoted": table(quoting=csv.QUOTE_ALL),
    "blank rows": table(rows=[ROWS[0], [], ["", "", ""], [" "], *ROWS[1:], []], above=[[]]),
    "title above": table(above=[["My papers, 2024"], []]),
    "padded title above": table(above=[["Title", "", ""], ["Exported", "today", ""]], delimiter=";"),
    "Excel's delimiter hint": "sep=;\n" + table(delimiter=";"),
    "Abstract": table(["ID", "Title", "Abstract"]),
    "spaces around names": table([" id", "TITLE ", " ABSTRACT "]),
    "delimiter after each row": table(rows=[[*row, ""] for row in ROWS]),
    "delimiter after the header only": table([*HEADER, ""]).rstrip(),
    "unnamed columns": table(["", *HEADER, ""], [["1", *row, ""] for row in ROWS]),
    "Markdown fence": f"```csv\n{table()}```\n",
    "two files joined": table(rows=[ROWS[0], HEADER, *ROWS[1:]]),
}


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("name", ["a.csv", "a.TSV"])
def test_variants_read_as_the_clean_file(variant, name):
    assert documents(read(save(name, VARIANTS[variant]))) == EXPECTED


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings_read_as_the_clean_file(encoding):
    assert documents(read(save("a.csv", table(), encoding))) == EXPECTED


def test_a_spreadsheet_saved_as_text_is_a_table():
    assert documents(read(save("a.txt", table(delimiter="\t"), "utf-16"))) == EXPECTED


def test_what_is_left_out_is_noted():
    content = table(above=[["My papers"]], rows=[*ROWS, ["", "", ""], HEADER])
    assert read(save("a.csv", content)).notes[1:] == [
        "a.csv: left out 1 row above the header, from 'My papers'",
        "a.csv: left out 1 blank row",
        "a.csv: left out 1 repeated header",
    ]


def test_a_cell_that_looks_like_a_column_name_is_not_the_header():
    collection = read(save("a.csv", "kind,words\ntext,one\nimage,two\n"), text="words")
    assert documents(collection) == [("1", "one"), ("2", "two")]


def test_one_column_may_hold_bare_commas():
    assert documents(read(save("a.csv", "text\nyes, well\nno, not, ever\nso\n"))) == [
        ("1", "yes, well"),
        ("2", "no, not, ever"),
        ("3", "so"),
    ]


@pytest.mark.parametrize("rest", ["4,Riv", '4,Rivers,"Water, which', '4,"Riv', '4,Rivers,"Water\nruns ""down'])
def test_a_file_cut_off_gives_its_whole_records_and_a_note(rest):
    collection = read(save("a.csv", table() + rest))
    assert documents(collection) == EXPECTED
    assert "line 7" in collection.notes[1] and "cut off" in collection.notes[1]


def test_short_rows_are_kept_and_noted():
    collection = read(save("a.csv", "id,text,year\n1,one\n2,two,2020\n3,three\n"))
    assert documents(collection) == [("1", "one"), ("2", "two"), ("3", "three")]
    assert "2 rows: line 2, 4" in collection.notes[1]


def test_a_long_row_is_refused_by_line():
    with pytest.raises(ValueError, match=r"a\.csv: line 3 has 3 cells under a header of 2"):
        read(save("a.csv", "id,text\n1,one\n2,two, three\n3,four\n"))


@pytest.mark.parametrize("last", ["three", '"three"', '"three'])
def test_a_stray_quote_does_not_swallow_records(last):
    with pytest.raises(ValueError, match="line 2 has a stray quote"):
        read(save("a.csv", f'id,text\n1,"one\n2,two\n3,{last}\n'))


def test_a_stray_quote_in_the_header_does_not_swallow_records():
    with pytest.raises(ValueError, match="line 1 has a stray quote"):
        read(save("a.tsv", 'id\ttext\t"year\n1\tone\t2020\n2\t"two"\t2021\n3\tthree\t2022\n'))


def test_tabs_without_quoting_keep_their_quotes():
    collection = read(save("a.tsv", 'id\ttext\n1\t"one\n2\t"two" words\n3\t5" disk\n'))
    assert documents(collection) == [("1", '"one'), ("2", '"two" words'), ("3", '5" disk')]


def test_a_record_longer_than_a_block(monkeypatch):
    monkeypatch.setattr("gpusos.io.formats.delimited.BLOCK_BYTES", 1024)
    text = "word, " * 50_000
    assert documents(read(save("a.csv", f'id,text\n1,"{text}"\n2,small\n'))) == [("1", text), ("2", "small")]


@pytest.mark.parametrize("content", ["", "\n\n", "id,text", "id,text\n"])
def test_no_records(content):
    with pytest.raises(ValueError, match=r"a\.csv: holds no records"):
        read(save("a.csv", content))


def test_a_markdown_fence_round_one_column():
    assert documents(read(save("a.csv", "```\ntext\none\ntwo\n```"))) == [("1", "one"), ("2", "two")]


def test_a_header_longer_than_the_sample(monkeypatch):
    monkeypatch.setattr("gpusos.io.formats.delimited._SAMPLE_BYTES", 5)
    assert documents(read(save("a.csv", table()))) == EXPECTED


@pytest.mark.parametrize("end", ["", "\n"])
def test_an_open_quote_drops_no_later_record(end):
    with pytest.raises(ValueError, match="line 3 has a stray quote"):
        read(save("a.csv", f'id,title,text\n1,Bees,Hum\n2,Ships,"Ahoy\nand sailed\n3,Tides,Rise{end}'))


@pytest.mark.parametrize(
    "content", ['title, id, text\nBees, p1 , "hum, fly" \n', 'title,id,text\nBees, p1 ,"hum, fly"']
)
def test_spaces_after_delimiters_are_no_part_of_an_id(content):
    assert documents(read(save("a.csv", content))) == [("p1", "Bees hum, fly")]
