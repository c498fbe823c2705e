import pytest

from gpusos import Similarity
from tests.saving.samples import papers


@pytest.fixture
def model(tmp_path_factory):
    return Similarity(keep=4, device="cpu").fit(papers(tmp_path_factory.mktemp("input")))


@pytest.fixture
def saved(model, tmp_path):
    model.save(tmp_path / "model")
    return tmp_path / "model"
