"""What an editor sees, though the names load lazily. .ci/check-install does the same for an installed wheel."""

import jedi
import pytest
from mypy import api as mypy

import gpusos
from tests.manual import ROOT


def completions(code):
    return {found.name for found in jedi.Script(f"import gpusos\n{code}", project=jedi.Project(ROOT)).complete()}


def test_every_public_name_completes_and_loads():
    assert {"Similarity", "write_map"} < set(gpusos.__all__) <= completions("gpusos.")
    assert [getattr(gpusos, name).__name__ for name in gpusos.__all__] == gpusos.__all__


@pytest.mark.parametrize(
    ("code", "wanted"),
    [
        ("gpusos.Similarity(prof", "profile="),
        ("gpusos.Similarity().fit([]).nei", "neighbors"),
        ("gpusos.load('model').neighbors().ind", "indices"),
    ],
)
def test_arguments_methods_and_results_complete(code, wanted):
    assert wanted in completions(code)


def test_mypy_passes_right_calls_and_catches_misspelt_ones(monkeypatch):
    monkeypatch.chdir(ROOT)
    report, _, status = mypy.run(["--warn-unused-ignores", "--follow-imports=silent", "tests/typed_script.py"])
    assert status == 0, report
