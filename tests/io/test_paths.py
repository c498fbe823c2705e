import gzip
import io
from pathlib import Path

import pyarrow as pa
import pytest
from pyarrow import parquet

from gpusos import read
from gpusos.io.writing import check_output
from tests.io.files import documents, save


def as_parquet():
    parquet.write_table(pa.table({"id": ["07"], "text": ["one"]}), stream := io.BytesIO())
    return stream.getvalue()


@pytest.mark.parametrize(
    "data",
    [
        b"id,text\n07,one\n",
        gzip.compress(b"id\ttext\n07\tone\n", mtime=0),
        b'{"id": "07", "text": "one"}\n',
        b' [{"id": "07", "text": "one"}]',
        b"TY  - JOUR\nID  - 07\nTI  - one\nER  - \n",
        as_parquet(),
    ],
    ids=["csv", "tsv.gz", "jsonl", "json", "ris", "parquet"],
)
def test_standard_input_is_recognised(monkeypatch, data):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(data)))
    papers = read("-")
    assert (papers.ids, papers.texts[0].as_py().strip(), papers.sources) == (["07"], "one", ["stdin"])


def test_empty_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO()))
    with pytest.raises(ValueError, match="stdin: holds no records"):
        read("-")


@pytest.mark.parametrize("pattern", ["d/*/*.csv", "d/**/*.csv", "d/**", "d"])
def test_patterns_and_folders_of_tables_are_read_in_order(pattern):
    save("d/y/b.csv", "id,text\n2,two\n")
    save("d/x/a.csv", "id,text\n1,one\n")
    assert documents(read(pattern)) == [("1", "one"), ("2", "two")]
    with pytest.raises(ValueError, match="one of the inputs"):
        check_output("d/x/a.csv", [pattern])


def test_a_name_with_brackets_is_not_a_pattern():
    save("a1.csv", "text\nother\n")
    assert documents(read(save("a[1].csv", "text\none\n"))) == [("1", "one")]


@pytest.mark.parametrize("name", ["*.ris", "broken.csv"])
def test_no_match_and_a_broken_link_are_not_found(name):
    Path("broken.csv").symlink_to("nowhere")
    with pytest.raises(FileNotFoundError):
        read(name)
