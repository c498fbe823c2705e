import re
import sys

import numpy as np
import pytest

import gpusos


def facts(outcome):
    assert outcome.status == 0
    return dict(re.split(r"  +", line, maxsplit=1) for line in outcome.out.splitlines())


def test_info_gives_versions(cli):
    shown = facts(cli("info"))
    assert (shown["gpusos"], shown["NumPy"]) == (gpusos.__version__, np.__version__)


def test_info_says_why_there_is_no_gpu_and_what_to_do(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    shown = facts(cli("info"))
    assert shown["Default device"].startswith("cpu")
    assert "CuPy is not installed" in shown["Why no GPU"]
    assert "cuda13" in shown["Why no GPU"]


@pytest.mark.cuda
def test_info_names_the_gpu(cli):
    shown = facts(cli("info"))
    assert shown["Default device"].startswith("cuda:")
    assert "compute capability" in shown["cuda:0"]
    assert "Why no GPU" not in shown
