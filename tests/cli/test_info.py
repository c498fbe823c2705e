import re
import sys

import numpy as np
import pytest

import gpusos
from gpusos.evaluation import device_check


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


def test_a_check_without_a_gpu_says_so_and_is_no_pass(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    outcome = cli("info", "--check")
    assert outcome.status == 1
    assert "there is no GPU to check: CuPy is not installed" in outcome.err
    assert gpusos.__version__ in outcome.out


@pytest.mark.cuda
def test_a_check_passes_and_takes_every_route(cli):
    outcome = cli("info", "--check")
    assert outcome.status == 0, outcome.out
    assert "compute capability" in outcome.out
    assert re.search(r"Default method, from texts .* the same bits", outcome.out)
    for routes in ("sparse, sparse", "dense, dense", "factored, factored", "dense, factored", "stored, "):
        assert routes in outcome.out


@pytest.mark.cuda
def test_a_check_reports_a_broken_case_and_goes_on(cli, monkeypatch):
    cases = [device_check.Case("Broken", lambda count: 1 / 0), device_check.Case("Sound", device_check.embeddings)]
    monkeypatch.setattr(device_check, "cases", lambda: cases)
    outcome = cli("info", "--check")
    assert outcome.status == 1
    assert re.search(r"Broken +FAILED: ZeroDivisionError.*\n +Sound .*(within|same bits)", outcome.out)
    assert "failed the check. Use --device cpu" in outcome.err
