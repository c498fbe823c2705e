from pathlib import Path

import numpy as np
import pytest

import gpusos
from gpusos import Similarity
from gpusos.saving import is_model
from tests.saving.samples import assert_same_neighbors


def tree(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_an_earlier_model_is_replaced_whole_and_stays_usable_where_it_is_open(model, saved):
    opened = gpusos.load(saved, device="cpu")
    (saved / ".DS_Store").touch()
    Similarity(1, device="cpu").fit(np.eye(3)).save(saved)
    assert {path.name for path in tree(saved.parent)} == {"model", "gpusos-model.json", "order1.values.npy"}
    assert_same_neighbors(model, opened)


def test_a_link_stays_a_link(model, tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "real")
    model.save(tmp_path / "link")
    assert (tmp_path / "link").is_symlink()
    assert is_model(tmp_path / "real")


@pytest.mark.parametrize(
    ("file", "target", "message"),
    [
        ("mine/notes.txt", "mine", "holds notes.txt"),
        ("mine/features.npy", "mine", "holds features.npy"),
        ("mine/gpusos-model.json", "mine", "cannot read"),
        ("model/notes.txt", "model", "holds notes.txt"),
        ("model/results/notes.txt", "model", "holds results"),
        ("notes.txt", "notes.txt", "it is a file"),
        ("notes.txt", "absent/model", "there is no folder"),
    ],
)
def test_other_files_are_never_replaced(model, saved, tmp_path, file, target, message):
    (tmp_path / file).parent.mkdir(exist_ok=True)
    (tmp_path / file).write_text("a year's work")
    before = tree(tmp_path)
    with pytest.raises(ValueError, match=message):
        model.save(tmp_path / target)
    assert tree(tmp_path) == before


def test_the_current_folder_is_not_replaced(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match="current folder"):
        model.save(".")


@pytest.mark.parametrize("step", ["numpy.save", "os.fsync"])
def test_a_full_disk_leaves_the_earlier_model(model, saved, tmp_path, monkeypatch, step):
    def fail(*_, **__):
        raise OSError("no space left")

    before = tree(tmp_path)
    monkeypatch.setattr(step, fail)
    with pytest.raises(OSError, match="no space"):
        model.save(saved, texts=False)
    assert tree(tmp_path) == before


def test_an_interruption_between_the_renames_brings_the_earlier_model_back(model, saved, tmp_path, monkeypatch):
    def interrupted(path, target, rename=Path.rename):
        if path.name.startswith(".partial"):
            raise KeyboardInterrupt
        return rename(path, target)

    before = tree(tmp_path)
    monkeypatch.setattr(Path, "rename", interrupted)
    with pytest.raises(KeyboardInterrupt):
        model.save(saved, texts=False)
    assert tree(tmp_path) == before
