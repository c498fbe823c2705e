import json
import re
import shlex
import subprocess
import sys

import pytest

from gpusos.cli.commands.demo import scipy_docstrings


def test_demo_shows_neighbours_a_gain_and_the_device(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    outcome = cli("demo", "--device", "cpu")
    first, second, gain = map(float, re.search(r"mean average precision +(\S+) +(\S+) +(\S+)", outcome.out).groups())
    assert gain == pytest.approx(second - first, abs=2e-3)
    assert gain > 0.05
    changes = []
    for subpackage, rows in re.findall(r"Nearest to (\S+)\.\w+,.*\n.*\n.*\n((?:.*\n){5})", outcome.out):
        right = [name.rpartition(".")[0] == subpackage for name in rows.split()]
        changes.append(sum(right[1::2]) - sum(right[::2]))
    assert changes[0] >= changes[1] >= 2 > 0 > changes[2]
    last = shlex.split(outcome.out.splitlines()[-1])
    assert len(cli(*last[last.index("neighbors") :]).rows) == 64
    assert "on cpu" in outcome.out
    assert "Open gpusos-demo.html" in outcome.out
    assert (tmp_path / "gpusos-demo.html").stat().st_size > 100_000


def test_the_sample_is_copied_into_a_new_folder_only(cli, tmp_path):
    assert cli("demo", "--sample", tmp_path / "sample").status == 0
    (edited := tmp_path / "sample" / "scopus.csv").write_text("mine")
    assert cli("demo", "--sample", tmp_path / "sample").status == 1
    assert edited.read_text() == "mine"


def test_another_process_gets_the_same_documents():
    code = "import json, gpusos.cli.commands.demo as demo; print(json.dumps(demo.scipy_docstrings()))"
    theirs = json.loads(subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout)
    assert list(theirs.items()) == list(scipy_docstrings().items())
