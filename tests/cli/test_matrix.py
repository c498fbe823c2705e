import shutil
from types import SimpleNamespace

import numpy as np
import pytest

import gpusos
from tests.cli.conftest import write_documents


def test_the_file_holds_the_models_matrix(cli, documents, tmp_path, device):
    assert cli("matrix", documents, "-o", tmp_path / "m.npy", "--device", device).status == 0
    written = np.load(tmp_path / "m.npy")
    assert written.dtype == np.float32
    assert written == pytest.approx(gpusos.Similarity().fit(gpusos.read(documents)).matrix(), abs=1e-5)


def test_queries_give_one_row_each(cli, documents, tmp_path):
    queries = write_documents(tmp_path / "new.csv", [("storm",), ("milk",)], header=["text"])
    cli("matrix", documents, "--queries", queries, "--order", 1, "-o", tmp_path / "m.npy")
    assert (np.load(tmp_path / "m.npy") > 0).tolist() == [[0, 0, 0, 0, 1], [0, 0, 1, 0, 0]]


def test_a_matrix_that_outgrows_the_disk_is_refused(cli, documents, tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=99))
    outcome = cli("matrix", documents, "-o", tmp_path / "m.npy")
    assert outcome.status == 1
    assert "5 × 5 matrix needs" in outcome.err
    assert list(tmp_path.iterdir()) == [documents]


def test_ctrl_c_leaves_the_old_file_whole(cli, documents, tmp_path, monkeypatch):
    def interrupted(self, out, **asked):
        out[0] = 1
        raise KeyboardInterrupt

    monkeypatch.setattr(gpusos.Similarity, "matrix", interrupted)
    old = tmp_path / "m.npy"
    old.write_bytes(b"old")
    outcome = cli("matrix", documents, "-o", old)
    assert outcome.status == 130
    assert "stopped" in outcome.err
    assert old.read_bytes() == b"old"
    assert sorted(tmp_path.iterdir()) == [documents, old]
