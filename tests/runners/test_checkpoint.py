import pytest

from gpusos import Similarity
from gpusos.engine.chunks import Request
from gpusos.runners.checkpoint import LABEL
from tests.runners.data import assert_same_bits, vectors


@pytest.fixture
def worked(monkeypatch):
    """The number of rows of each chunk that is computed."""
    sizes, call = [], Request.__call__
    monkeypatch.setattr(
        Request, "__call__", lambda job, scores, at: sizes.append(at.stop - at.start) or call(job, scores, at)
    )
    return sizes


def fitted(folder, data=None, **settings):
    return Similarity(checkpoint=folder, **{"device": "cpu"} | settings).fit(vectors() if data is None else data)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_an_interrupted_run_goes_on_where_it_stopped(tmp_path, worked, device):
    def interrupt(stage, done, total):
        if (stage, done) == ("second order", 128):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fitted(tmp_path / "new" / "run", progress=interrupt).neighbors(5)
    worked.clear()
    found = fitted(tmp_path / "new" / "run", device=device, memory="1MB", threads=1).neighbors(5)
    assert worked == [22]
    assert_same_bits(found, fitted(None).neighbors(5))


def test_an_updated_model_keeps_its_checkpoint(tmp_path, worked):
    more = vectors(seed=1)[:5]
    expected = fitted(None).add(more).remove(rows=7).neighbors(5)
    model = fitted(tmp_path).add(more).remove(rows=7)
    assert_same_bits(model.neighbors(5), expected)
    worked.clear()
    assert_same_bits(model.set_params(threads=1).neighbors(5), expected)
    assert_same_bits(fitted(tmp_path).add(more).remove(rows=7).neighbors(5), expected)
    assert not worked
    with pytest.raises(ValueError, match="from other input"):
        fitted(tmp_path, vectors(seed=1))


def test_another_k_uses_the_same_first_order(tmp_path, worked):
    fitted(tmp_path).neighbors(5)
    worked.clear()
    assert_same_bits(fitted(tmp_path).neighbors(7), fitted(None).neighbors(7))
    assert worked == [64, 64, 22]


@pytest.mark.parametrize("profile", ["local", "global", "pearson"])
def test_pairs_and_the_matrix_are_kept(tmp_path, worked, profile):
    expected = fitted(None, profile=profile).matrix()
    for _ in range(2):
        worked.clear()
        model = fitted(tmp_path, profile=profile)
        assert model.matrix() == pytest.approx(expected, abs=1e-5)
        pairs = model.pairs(0.3).tocoo()
        assert pairs.nnz > 0
        assert pairs.data == pytest.approx(expected[pairs.coords], abs=1e-5)
    assert worked == []


@pytest.mark.parametrize(
    "damage",
    [
        lambda own, _: b"",
        lambda own, _: own[:-9],
        lambda own, _: own[:999] + b"??" + own[1001:],
        lambda _, other: other,
    ],
    ids=["empty", "cut short", "changed", "another chunk"],
)
def test_a_damaged_chunk_is_redone(tmp_path, worked, damage):
    expected, sound = fitted(tmp_path).neighbors(5), contents(tmp_path)
    (path,) = tmp_path.glob("order1-*/64-128.chunk")
    path.write_bytes(damage(sound[path], sound[path.with_name("0-64.chunk")]))
    worked.clear()
    assert_same_bits(fitted(tmp_path).neighbors(5), expected)
    assert worked == [64]
    assert contents(tmp_path) == sound


@pytest.mark.parametrize(
    ("change", "why"),
    [
        ({"data": vectors(seed=1)}, "from other input"),
        ({"data": vectors()[::-1]}, "from other input"),
        ({"keep": 7}, "with other settings"),
        ({"order": 3}, "with other settings"),
        ({"diagonal": "keep"}, "with other settings"),
    ],
)
def test_another_run_is_refused(tmp_path, change, why):
    fitted(tmp_path)
    before = contents(tmp_path)
    with pytest.raises(ValueError, match=why):
        fitted(tmp_path, **change)
    assert contents(tmp_path) == before


@pytest.mark.parametrize(("name", "why"), [("thesis.txt", "is not a checkpoint"), (LABEL, "damaged")])
def test_a_folder_that_is_not_ours_is_left_alone(tmp_path, name, why):
    (tmp_path / name).write_text("mine")
    with pytest.raises(ValueError, match=why):
        fitted(tmp_path)
    with pytest.raises(ValueError, match="is a file"):
        fitted(tmp_path / name)
    assert contents(tmp_path) == {tmp_path / name: b"mine"}


@pytest.mark.parametrize(("folder", "error"), [(True, TypeError), ("", ValueError)])
def test_a_checkpoint_is_a_path(folder, error):
    with pytest.raises(error, match="path of a folder"):
        fitted(folder)
