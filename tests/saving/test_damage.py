import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import xxhash

import gpusos
from gpusos.saving import is_model
from tests.saving.samples import edit_array, edit_manifest, inputs_of


def test_other_paths_are_not_models(saved, tmp_path):
    assert is_model(saved)
    for path in (tmp_path, saved / "documents.arrow"):
        assert not is_model(path)
        with pytest.raises(ValueError, match="not a saved model"):
            gpusos.load(path)
    with pytest.raises(FileNotFoundError, match="no saved model"):
        gpusos.load(tmp_path / "absent")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: path.unlink(), "is missing"),
        (lambda path: path.write_bytes(b""), "is cut short"),
        (lambda path: path.write_bytes(path.read_bytes()[:-3]), "is cut short"),
        (lambda path: path.write_bytes(path.read_bytes()[:-1] + b"\x7f"), "has changed"),
    ],
)
def test_damage_to_any_file_is_named(saved, damage, message):
    for path in [*saved.glob("*.npy"), *saved.glob("*.arrow")]:
        content = path.read_bytes()
        damage(path)
        with pytest.raises(ValueError, match=f"is damaged: {path.name} {message}"):
            gpusos.load(saved)
        path.write_bytes(content)


def test_a_manifest_that_is_cut_short_is_named(saved):
    path = saved / "gpusos-model.json"
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(ValueError, match=r"gpusos-model\.json is cut short"):
        gpusos.load(saved)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"version": 3}, "needs a newer gpusos: its format version is 3"),
        ({"vectorizer": {"kind": "bm25"}}, "needs a newer gpusos: .* kind 'bm25'"),
        ({"format": "other"}, "does not describe a model"),
        ({"documents": 11}, "does not fit the rest"),
        ({"width": 5}, "damaged: order1"),
        ({"kept_per_row": 0}, "its settings keep 4 a row, not 0"),
        ({"scale": 2.0}, "scale cannot be 2.0"),
        ({"steps": []}, "order 2 does not go with 0"),
        ({"steps": [{"threshold": None, "kept": 1, "profiles": None}]}, "profiles of order2 are missing"),
        ({"steps": "two"}, "entry 'steps' cannot be 'two'"),
        ({"settings": {}}, "has no entry 'order'"),
    ],
)
def test_a_newer_or_inconsistent_manifest_is_refused(saved, changes, message):
    edit_manifest(saved, lambda manifest: manifest.update(changes))
    with pytest.raises(ValueError, match=message):
        gpusos.load(saved)


def test_unknown_entries_are_ignored(saved):
    edit_manifest(saved, lambda manifest: manifest.update(comment="from a later release"))
    assert gpusos.load(saved).keep == 4


@pytest.mark.parametrize("name", ["order1.columns.npy", "order2.columns.npy", "order2.starts.npy", "order1.rows.npy"])
@pytest.mark.parametrize("value", [-1, 2**30])
def test_a_position_out_of_range_never_reaches_a_kernel(saved, name, value):
    edit_array(saved, name, lambda array: np.where(np.arange(len(array)) == 2, value, array))
    with pytest.raises(ValueError, match=f"is damaged: {name}"):
        gpusos.load(saved)


@pytest.mark.parametrize("change", [lambda a: a[:-1], lambda a: a.astype(np.float64)])
def test_an_array_of_the_wrong_shape_or_type_is_refused(saved, change):
    edit_array(saved, "order2.values.npy", change)
    with pytest.raises(ValueError, match="is damaged"):
        gpusos.load(saved)


@pytest.mark.parametrize("name", ["order1.values.npy", "order2.values.npy", "tfidf.weights.npy"])
@pytest.mark.parametrize("value", [np.nan, -np.inf, 1e30])
def test_a_value_that_would_spoil_the_scores_is_refused(saved, name, value):
    edit_array(saved, name, lambda array: np.where(np.arange(len(array)) == 2, value, array))
    with pytest.raises(ValueError, match=f"is damaged: {name} has values that are out of range"):
        gpusos.load(saved)


def test_a_width_that_would_take_gigabytes_is_refused(tmp_path):
    gpusos.Similarity(device="cpu").fit(inputs_of("sparse")[0]).save(tmp_path)
    edit_manifest(tmp_path, lambda manifest: manifest.update(width=10**9))
    with pytest.raises(ValueError, match="order1 has 1,000,000,000 columns"):
        gpusos.load(tmp_path)


def test_nothing_is_unpickled(saved, tmp_path):
    class LeavesATrace:
        def __reduce__(self):
            return (tmp_path / "trace").touch, ()

    edit_array(saved, "order2.values.npy", lambda array: np.full(len(array), LeavesATrace()))
    with pytest.raises(ValueError, match="wrong type"):
        gpusos.load(saved)
    assert not (tmp_path / "trace").exists()


def test_two_blocks_that_change_places_are_noticed(tmp_path):
    gpusos.Similarity(device="cpu").fit(np.random.default_rng(0).random((200, 30))).save(tmp_path)
    path = tmp_path / "order1.values.npy"
    content = path.read_bytes()
    path.write_bytes(content[:4096] + content[8192:12288] + content[4096:8192] + content[12288:])
    with pytest.raises(ValueError, match=r"order1\.values\.npy has changed"):
        gpusos.load(tmp_path)


@pytest.mark.parametrize(
    "change",
    [
        lambda manifest: manifest.update(kept_per_row=3),
        lambda manifest: manifest["files"].pop("columns.arrow"),
        lambda manifest: manifest.pop("hash"),
        lambda manifest: manifest.update(version=1),
        lambda manifest: (manifest.update(version=1, kept_per_row=3), manifest.pop("hash")),
    ],
)
def test_an_edited_manifest_is_refused_whatever_version_it_claims(saved, change):
    edit_manifest(saved, change, rehash=False)
    with pytest.raises(ValueError, match="is damaged"):
        gpusos.load(saved)


def test_the_hashes_are_as_documented_and_survive_other_line_endings(saved):
    path = saved / "gpusos-model.json"
    manifest = json.loads(path.read_text())
    stated = manifest.pop("hash")
    assert stated == xxhash.xxh3_128_hexdigest(json.dumps(manifest, sort_keys=True, separators=(",", ":")).encode())
    found = {file.name: xxhash.xxh3_128_hexdigest(file.read_bytes()) for file in saved.iterdir() if file != path}
    assert found == {name: entry["hash"] for name, entry in manifest["files"].items()}
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert gpusos.load(saved).keep == 4


def test_version_1_keeps_its_checksums(tmp_path):
    path = shutil.copytree(Path(__file__).parent / "version1" / "papers", tmp_path / "model") / "order2.values.npy"
    path.write_bytes(path.read_bytes()[:-1] + b"\x3d")
    with pytest.raises(ValueError, match=r"order2\.values\.npy has changed"):
        gpusos.load(path.parent)
