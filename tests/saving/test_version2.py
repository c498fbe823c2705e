"""Every release must open the models in version2/ and give these results. Never write them anew."""

import json
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

import gpusos

FOLDER = Path(__file__).parent / "version2"
EXPECTED = json.loads((FOLDER / "expected.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", EXPECTED)
def test_a_model_of_format_2_gives_what_it_gave(name, device):
    model, expected = gpusos.load(FOLDER / name, device=device), EXPECTED[name]
    assert_allclose(model.matrix(rows=[0, 5]), expected["rows"], atol=1e-4)
    assert_allclose(model.matrix(expected["queries"]), expected["scores"], atol=1e-4)
    assert model.plan.recall == expected["recall"]
