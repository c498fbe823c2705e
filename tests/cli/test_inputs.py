import io
import subprocess
import sys

import pytest

from tests.cli.conftest import DOCUMENTS, write_documents


def test_standard_input_is_read_like_a_file(cli, documents, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(documents.read_bytes())))
    assert cli("neighbors", "-").out == cli("neighbors", documents).out != ""


def test_a_pattern_stands_for_its_files_in_order(cli, documents, tmp_path):
    write_documents(tmp_path / "part2.csv", DOCUMENTS[2:])
    write_documents(tmp_path / "part1.csv", DOCUMENTS[:2])
    assert cli("neighbors", tmp_path / "part*.csv").out == cli("neighbors", documents).out != ""


@pytest.mark.parametrize("command", ["neighbors", "pairs --min-score 0.1"])
def test_a_job_does_not_wait_for_pandas_or_dask(documents, command):
    arguments = [*command.split(), str(documents), "--device", "cpu"]
    script = f"import sys; from gpusos.cli import main; assert not main({arguments}); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert {"pandas", "distributed", "rich"}.isdisjoint(loaded)
