import bz2
import gzip
import lzma

import pyarrow as pa
import pytest

from gpusos import read
from gpusos.io.source import Source
from tests.io.files import documents, save

COMPRESSORS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": lambda data: pa.compress(data, "zstd", asbytes=True),
}
CONTENTS = {"csv": b"id,text\n07,one\n", "tsv": b"id\ttext\n07\tone\n", "jsonl": b'{"id": "07", "text": "one"}\n'}


@pytest.mark.parametrize("compression", COMPRESSORS)
@pytest.mark.parametrize("kind", CONTENTS)
def test_compressed_files(kind, compression):
    path = save(f"a.{kind}.{compression}", COMPRESSORS[compression](CONTENTS[kind]))
    assert documents(read(path)) == [("07", "one")]


@pytest.mark.parametrize("compression", COMPRESSORS)
def test_a_compressed_file_cut_short(compression):
    with pytest.raises(ValueError, match="cut short"):
        read(save(f"a.csv.{compression}", COMPRESSORS[compression](CONTENTS["csv"])[:-5]))


@pytest.mark.parametrize(
    "text", ["Add ½ cup", "€3 naïve µm", "© 2020 IEEE", "### ==== \x0c |-|-| é", "charset=windows-1252 é"]
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_short_or_noisy_text_is_not_taken_for_another_encoding(text, encoding):
    assert Source(save("a.txt", text, encoding)).read_text() == text


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_an_accent_far_into_a_large_file(encoding):
    assert Source(save("a.txt", "plain " * 2_000_000 + "café.", encoding)).read_text()[-5:] == "café."


def test_an_encoding_other_than_utf8_is_noted():
    assert read(save("a.csv", "text\ncafé au lait\n", "cp1252")).notes[1] == "a.csv: read as cp1252"


@pytest.mark.parametrize(
    ("last", "encoding", "lost"), [("é", "utf-8", 1), ("東", "utf-8", 1), ("😀", "utf-8", 2), ("é", "utf-16", 1)]
)
def test_a_file_cut_within_a_character_keeps_its_accents(last, encoding, lost):
    papers = read(save("a.csv", f"text\ncafé\nnaïve {last}".encode(encoding)[:-lost]))
    assert papers.texts.to_pylist() == ["café", "naïve "]
    assert "a.csv: ends within a character, so it is cut off" in papers.notes


def test_a_last_accent_in_windows_1252_is_no_cut():
    assert Source(save("a.txt", "naïve café", "cp1252")).read_text() == "naïve café"


RUSSIAN = "id,text\na,Погода в Москве зимой\nb,Цены на нефть\n"


@pytest.mark.parametrize(
    "data",
    [RUSSIAN.encode("cp1251"), b"text\n" + b"plain words\n" * 3000 + "Müller\n".encode() + "Größe\n".encode("cp1252")],
    ids=["cp1251", "mixed"],
)
def test_text_that_would_be_garbled_is_refused(data):
    with pytest.raises(ValueError, match=r"a\.csv: .*encoding="):
        read(save("a.csv", data))


def test_a_named_encoding_is_for_the_files_that_are_not_unicode():
    paths = [save(f"{name}.csv", RUSSIAN, name) for name in ("cp1251", "utf-8", "utf-16")]
    save("texts/a.txt", "Цены на нефть", "cp1251")
    assert read([*paths, "texts"], encoding="cp1251").texts.to_pylist()[1::2] == ["Цены на нефть"] * 3
    assert read("texts", encoding="cp1251").texts.to_pylist() == ["Цены на нефть"]


@pytest.mark.parametrize(("encoding", "message"), [("ascii", "not text in ascii"), ("hex", "encoding must be")])
def test_a_wrong_encoding(encoding, message):
    with pytest.raises(ValueError, match=message):
        read(save("a.csv", RUSSIAN, "cp1251"), encoding=encoding)


def test_a_file_too_large_for_memory_is_named(monkeypatch):
    def exhausted(source):
        raise MemoryError

    monkeypatch.setattr(Source, "read_bytes", exhausted)
    with pytest.raises(MemoryError, match=r"a\.txt\.zst: there is too little memory"):
        read(save("a.txt.zst", COMPRESSORS["zst"](b"text")))
