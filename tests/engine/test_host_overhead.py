"""What the main calls ask of a GPU's driver, counted on the pretend GPU. A launch costs the host some microseconds and
a synchronisation some tens, so these bounds are what keeps a job of ten milliseconds at ten milliseconds."""

import subprocess
import sys

import numpy as np
import pytest

from gpusos import Similarity

pytestmark = pytest.mark.cuda


@pytest.fixture(autouse=True, scope="module")
def only_on_the_pretend_gpu():
    pytest.importorskip("pretend_gpu", reason="only the pretend GPU counts launches")


@pytest.fixture(scope="module")
def texts():
    """Some of them are copies, and one is empty."""
    random = np.random.default_rng(0)
    written = [" ".join(f"w{word}" for word in random.zipf(1.3, 60) % 3000) for _ in range(300)]
    return [*written, *written[:3], written[0], ""]


@pytest.fixture(scope="module", params=["smooth", "local"])
def model(request, texts):
    return Similarity(profile=request.param, device="cuda").fit(texts)


def cost_of(call):
    import pretend_gpu

    with pretend_gpu.count() as cost:
        call()
    return cost


def assert_within(cost, launches, syncs):
    assert 0 < cost.launches + cost.library_calls <= launches, cost.report()
    assert cost.syncs <= syncs, cost.report(by="syncs")


def test_fit(model, texts):
    assert_within(
        cost_of(lambda: Similarity(**model.get_params()).fit(texts)), {"smooth": 60, "local": 36}[model.profile], 6
    )


def test_fit_sorts_the_rows_of_scikit_learn_on_the_device(model, texts, monkeypatch):
    from sklearn.feature_extraction.text import TfidfVectorizer

    vectors = TfidfVectorizer().fit_transform(texts)
    assert not vectors.has_sorted_indices
    for name in ("sort_indices", "sum_duplicates"):
        monkeypatch.setattr(type(vectors), name, lambda _: pytest.fail("sorted on the host"))
    assert_within(
        cost_of(lambda: Similarity(**model.get_params()).fit(vectors)), {"smooth": 62, "local": 39}[model.profile], 7
    )


def test_neighbors(model):
    assert_within(cost_of(model.neighbors), 14, 2)


def test_one_query(model, texts):
    model.neighbors(queries=texts[1:2])  # the first makes the postings
    assert_within(cost_of(lambda: model.neighbors(queries=texts[:1])), {"smooth": 64, "local": 26}[model.profile], 6)


def test_pairs(model):
    assert_within(cost_of(lambda: model.pairs(0.8)), 7, 3)


def test_the_plan_asks_nothing(model):
    cost = cost_of(lambda: model.plan)
    assert cost.launches == cost.syncs == 0


FIRST_RUN = """
import sys, gpusos, pretend_gpu
texts = sys.stdin.read().split("\\n")
with pretend_gpu.count() as first:
    model = gpusos.Similarity(device="cuda").fit(texts)
    model.neighbors()
with pretend_gpu.count() as later:
    model.neighbors(queries=texts[:1]), model.plan, model.pairs(0.8)
print(first.compilations, later.compilations)
"""


def test_a_first_run_compiles_little(texts, tmp_path, monkeypatch):
    monkeypatch.setenv("CUPY_CACHE_DIR", str(tmp_path))
    run = subprocess.run([sys.executable, "-c", FIRST_RUN], input="\n".join(texts), capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    first, later = map(int, run.stdout.split())
    assert 0 < first <= 19 and later <= 3
