import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import gpusos
from gpusos import Similarity
from gpusos.base.archive import Archive
from gpusos.saving import is_model, replacing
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
        if path.name == "new":
            raise KeyboardInterrupt
        return rename(path, target)

    before = tree(tmp_path)
    monkeypatch.setattr(replacing, "_exchanged", lambda *_: False)
    monkeypatch.setattr(Path, "rename", interrupted)
    with pytest.raises(KeyboardInterrupt):
        model.save(saved, texts=False)
    assert tree(tmp_path) == before


@pytest.mark.parametrize("can_exchange", [True, False])
def test_a_load_during_saves_gives_one_whole_model(tmp_path, monkeypatch, can_exchange):
    if not can_exchange:
        monkeypatch.setattr(replacing, "_exchanged", lambda *_: False)
    texts = ["red apple", "green apple", "green pear", "red plum"]
    models = {count: Similarity(count - 2, device="cpu").fit(texts[:count]) for count in (3, 4)}
    models[3].save(tmp_path / "model")
    loaded = []
    with ThreadPoolExecutor(1) as pool:
        saves = [pool.submit(models[3 + turn % 2].save, tmp_path / "model") for turn in range(60)]
        while not saves[-1].done():
            loaded = [gpusos.load(tmp_path / "model", device="cpu"), *loaded[:9]]
    assert [save.result() for save in saves] == [None] * 60
    for model in loaded:  # used only now, when their files are long gone
        np.testing.assert_array_equal(model.matrix(), models[model.order + 2].matrix())


def test_a_save_just_after_the_manifest_was_read_gives_the_new_model(saved, monkeypatch):
    def overtaken(*arguments):
        monkeypatch.undo()
        Similarity(1, device="cpu").fit(np.eye(3)).save(saved)
        return Archive.opened(*arguments)

    monkeypatch.setattr("gpusos.base.archive.Archive.opened", overtaken)
    assert gpusos.load(saved).order == 1


@pytest.mark.skipif(sys.platform == "win32", reason="needs flock")
def test_the_next_save_removes_what_a_killed_one_left_but_not_before_it_is_killed(model, tmp_path):
    script = (
        "import sys; from gpusos.saving.replacing import replacing_folder\n"
        "with replacing_folder(sys.argv[1]) as new: (new / 'texts').touch(); print(flush=True); input()"
    )
    (tmp_path / ".partial-notes").mkdir()
    (tmp_path / ".partial-0123abcd").write_text("a table on its way")
    command = [sys.executable, "-c", script, tmp_path / "model"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        model.save(tmp_path / "model")
        assert len(list(tmp_path.rglob("texts"))) == 1
        other.kill()
    model.save(tmp_path / "model")
    assert {path.name for path in tmp_path.iterdir()} == {"model", ".partial-notes", ".partial-0123abcd"}


@pytest.mark.skipif(sys.platform == "win32", reason="needs flock")
def test_a_model_that_a_killed_save_had_set_aside_is_put_back(model, saved, tmp_path):
    for part in ("new", "old"):
        (tmp_path / ".partial-0123abcd" / part).mkdir(parents=True)
    saved.rename(tmp_path / ".partial-0123abcd" / "old" / "model")
    model.save(tmp_path / "another")
    assert {path.name for path in tmp_path.iterdir()} == {"model", "another"}
    assert_same_neighbors(model, gpusos.load(saved, device="cpu"))
