import csv
import json
import subprocess
import sys

import pytest

from gpusos import read
from gpusos.io.source import Source
from tests.io.files import documents, save
from tests.io.samples import samples

TEXTS = ['a "quoted",\nbroken\n\nline', "plain é", "", '"', "x\n" * 40] * 4
RECORDS = [{"id": f"{number:03}", "text": text, "day": "2024-01-31"} for number, text in enumerate(TEXTS)]


@pytest.fixture(params=["a.csv", "a.jsonl"])
def path(request):
    save("a.jsonl", "".join(f"{json.dumps(record)}\n" for record in RECORDS))
    with save("a.csv", "").open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows([RECORDS[0], *(record.values() for record in RECORDS)])
    return request.param


@pytest.mark.parametrize("size", [1, 23, 100, 10_000])
def test_the_file_is_never_held_whole_and_the_block_size_changes_nothing(path, size, monkeypatch):
    monkeypatch.setattr("gpusos.io.source.BLOCK_BYTES", size)
    monkeypatch.setattr("gpusos.io.reading.BLOCK_BYTES", size)
    monkeypatch.setattr("gpusos.io.formats.delimited.BLOCK_BYTES", size)
    monkeypatch.setattr("gpusos.io.formats.delimited._SAMPLE_BYTES", size)
    monkeypatch.delattr(Source, "read_bytes")
    papers = read(path)
    assert documents(papers) == [(record["id"], record["text"]) for record in RECORDS]
    assert papers.columns.to_pylist() == RECORDS


def test_a_stray_quote_in_a_late_block_is_found(monkeypatch):
    monkeypatch.setattr("gpusos.io.formats.delimited.BLOCK_BYTES", 16)
    monkeypatch.setattr("gpusos.io.formats.delimited._SAMPLE_BYTES", 16)
    with pytest.raises(ValueError, match="line 12 has a stray quote"):
        read(save("a.csv", "id,text\n" + "1,one\n" * 10 + '2,"two\n3,three\n4,"four"\n'))


def test_reading_does_not_import_pandas(path):
    code = f"import sys, gpusos; gpusos.read(['{path}', '{path}']); sys.exit('pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_nor_do_exports_and_embeddings():
    paths = [str(save(name, samples()[name])) for name in ("savedrecs.txt", "scopus.csv", "embedded.parquet")]
    code = f"import sys, gpusos; list(map(gpusos.read, {paths})); sys.exit('pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
