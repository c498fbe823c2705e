"""Every public name has a full docstring and an example, and docs/api.md shows them."""

import inspect
import re

import pytest

import gpusos
from docs import api
from tests.manual import Block, run_python

ENTRIES = [pytest.param(public, id=name) for _, name, public in api.entries()]
every_entry = pytest.mark.parametrize("public", ENTRIES)


def test_the_page_is_current():
    assert api.PAGE.read_text(encoding="utf-8") == api.page(), "run: python docs/api.py"


def test_every_public_name_has_a_chapter():
    assert sorted(" ".join(api.CHAPTERS.values()).split()) == gpusos.__all__


@every_entry
def test_it_has_a_summary_and_an_example(public):
    sections = api.sections_of(public)
    assert sections[""]
    assert sections.get("Examples", "").startswith(">>> ")
    assert all(member.__doc__ for _, member in api.members_of(public, property))


@pytest.mark.parametrize("public", [entry for entry in ENTRIES if not entry.id.endswith("Error")])
def test_its_parameters_and_its_result_are_described(public):
    sections, signature = api.sections_of(public), inspect.signature(public)
    heads = re.findall(r"(?m)^[\w*][\w*, ]*", sections.get("Parameters") or sections.get("Attributes", ""))
    described = set(re.findall(r"\w+", " ".join(heads)))
    if inspect.isclass(public) and "Parameters" not in sections and not hasattr(public, "fit"):  # a result
        assert described
        assert described <= {*dir(public), *signature.parameters}
    else:
        assert described == set(signature.parameters) - {"self"}
    if not inspect.isclass(public) and signature.return_annotation not in (None, "None"):
        assert {"Returns", "Yields"} & set(sections)


@every_entry
def test_its_example_runs(public, tmp_path, monkeypatch):
    example = api.sections_of(public)["Examples"]
    if "Multilevel" in example:
        pytest.importorskip("en_core_web_sm")
    monkeypatch.chdir(tmp_path)
    run_python(Block("pycon", example, 0), {"gpusos": gpusos})
