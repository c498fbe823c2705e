import pytest

import gpusos
from tests.topics import topics

TEXTS, LABELS = topics()
METHODS = ("cosine", "bullseye", "translation", "lpp")


@pytest.fixture
def model(device):
    return gpusos.Similarity(device=device, keep=10).fit(TEXTS)


def dense(found):
    """The scores of the first query, by position."""
    return found.to_sparse().toarray()[0]
