import io
import subprocess
import sys

from tests.cli.conftest import DOCUMENTS, write_documents


def test_standard_input_is_read_like_a_file(cli, documents, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(documents.read_bytes())))
    assert cli("neighbors", "-").out == cli("neighbors", documents).out != ""


def test_a_pattern_stands_for_its_files_in_order(cli, documents, tmp_path):
    write_documents(tmp_path / "part2.csv", DOCUMENTS[2:])
    write_documents(tmp_path / "part1.csv", DOCUMENTS[:2])
    assert cli("neighbors", tmp_path / "part*.csv").out == cli("neighbors", documents).out != ""


def test_no_common_command_waits_for_a_library_that_it_does_not_need(documents):
    lines = [
        f"neighbors {documents.name} --dedupe",
        f"pairs {documents.name} --min-score 0.1",
        f"duplicates {documents.name}",
        f"index {documents.name} -o model",
        "matrix model -o scores.npy",
        "search model --query cat",
        "search model --like ship",
        "summarize model --query cat",
    ]
    script = f"""
import sys
from gpusos.cli import main
for line in {lines}:
    assert main([*line.split(), "--device", "cpu"]) == 0
    assert not {{"pandas", "sklearn", "distributed", "rich"}} & set(sys.modules), line
"""
    subprocess.run([sys.executable, "-c", script], cwd=documents.parent, check=True)
