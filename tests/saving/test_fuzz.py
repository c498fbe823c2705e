"""The start of the campaign in fuzz.py, in a process of its own so that a crash or a hang is a failure."""

import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory with RLIMIT_AS")
@pytest.mark.parametrize(("kind", "cases"), [("models", 400), ("checkpoints", 100)])
def test_random_damage_gives_a_result_or_a_reason(kind, cases):
    command = [sys.executable, "-m", "tests.saving.fuzz", kind, "0", str(cases)]
    run = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True, check=False)
    lines = run.stdout.splitlines()
    assert run.returncode == 0, (lines[-1:], run.stderr)
    assert [line for line in lines if "FAULT" in line] == []
    outcomes = Counter(line.split()[-1] for line in lines)
    assert outcomes.total() == cases
    assert min(outcomes["worked"], outcomes["refused"]) > cases // 20
