import gzip
from pathlib import Path

import pytest

from gpusos import read
from tests.io.files import documents, save


def test_a_folder_is_read_at_every_depth_in_order():
    save("docs/sport/51060", "goal")
    save("docs/b.MD", "crème", "cp1252")
    save("docs/a.txt.gz", gzip.compress(b"packed"))
    save("docs/empty.txt", "")
    save("docs/.git/HEAD", "hidden")
    save("docs/scan.pdf", b"%PDF")
    Path("docs/sport/loop").symlink_to("..")
    collection = read("docs")
    assert documents(collection) == [
        ("a.txt.gz", "packed"),
        ("b.MD", "crème"),
        ("empty.txt", ""),
        ("sport/51060", "goal"),
    ]
    assert collection.columns["folder"].to_pylist() == [".", ".", ".", "sport"]
    assert collection.notes == ["docs: left out 1 file other than text: scan.pdf", "docs: read as cp1252: 1 file, b.MD"]


def test_several_folders_and_files_keep_their_paths():
    save("old/a.txt", "one")
    save("new/a.txt", "two")
    collection = read(["old", "new", save("a.txt", "three")])
    assert documents(collection) == [("old/a.txt", "one"), ("new/a.txt", "two"), ("a.txt", "three")]
    assert collection.notes == []


def test_a_folder_with_nothing_to_read_says_what_it_holds():
    save("exports/a.pdf", "%PDF")
    with pytest.raises(ValueError, match=r"holds no text files.*only a\.pdf"):
        read("exports")


def test_an_unreadable_file_is_named():
    save("docs/a.txt", b"\x81\x8d\xff")
    with pytest.raises(ValueError, match=r"docs: a\.txt is not text"):
        read("docs")
