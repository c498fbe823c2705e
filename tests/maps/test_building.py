import numpy as np
import pyarrow as pa
import pytest

import gpusos
from gpusos.maps import links
from gpusos.maps.building import build_atlas
from tests.maps.samples import topical

TEXTS = [*topical(8)[0], topical(8)[0][0], ""]


def test_links_and_their_reasons_are_the_models_own(device):
    atlas = build_atlas(gpusos.Similarity(device=device).fit(TEXTS))
    assert list(atlas.views) == ["second order", "first order"]
    for order, view in zip((2, 1), atlas.views.values(), strict=True):
        model = gpusos.Similarity(order, device=device).fit(TEXTS)
        np.testing.assert_array_equal(view.neighbors[:-1, :3], model.neighbors(3).indices[:-1])
        assert (view.neighbors[-1] == -1).all()
        for i, place in [(0, 0), (0, 1), (9, 2), (20, 4)]:
            j = view.neighbors[i, place]
            why = model.explain(i, j)
            terms, others = dict(why.terms), {other: share for other, share in why.neighbors if other not in (i, j)}
            shown = [terms[atlas.terms[term]] for term in view.shared_terms[i, place] if term >= 0]
            assert shown == pytest.approx(list(terms.values())[:3])
            shown = [others[other] for other in view.shared_neighbors[i, place] if other >= 0]
            assert shown == pytest.approx(list(others.values())[:3])


def test_profiles_too_large_to_hold_give_way_to_the_nearest_neighbours(monkeypatch):
    monkeypatch.setattr(links, "_LONGEST_PROFILE", 0)
    view = build_atlas(gpusos.Similarity(profile="full", device="cpu").fit(TEXTS)).view
    assert set(view.shared_neighbors[9, 0]) <= set(range(8, 16)) - {9, view.neighbors[9, 0]}


def test_titles_fall_back_on_the_text_and_then_on_the_id():
    atlas = build_atlas(gpusos.Similarity(device="cpu").fit(["red\napple", "green apple " * 20, ""]))
    assert atlas.titles == ["red apple", ("green apple " * 7)[:80] + "…", "2"]


def test_titles_only_keeps_nothing_of_the_texts():
    texts = ["secret apple", "secret pear", "secret plum"]
    columns = pa.table({"body": texts, "year": [1, 2, 3], "tags": [["a", "b"], [], None], "long": ["x" * 99] * 3})
    collection = gpusos.Collection(["a", "b", "c"], pa.array(texts), pa.array(["A", None, ""]), columns=columns)
    atlas = build_atlas(gpusos.Similarity(device="cpu").fit(collection), titles_only=True)
    assert (atlas.titles, atlas.texts, atlas.terms) == (["A", "b", "c"], None, [])
    assert atlas.columns.to_pydict() == {"year": [1, 2, 3]}


def test_own_columns_are_shown_whatever_they_hold_if_they_can_be():
    texts, memos = ["red apple", "red pear", "red plum"], ["long " * 99, "", ""]
    columns = {"kind": pa.array("xyx").dictionary_encode(), "memo": memos, "tags": [["a", "b"], [], None]}
    others = {"said": texts, "blank": ["", "", None], "vector": [[0.5]] * 3, "record": [{"a": 1}] * 3}
    collection = gpusos.Collection(["a", "b", "c"], pa.array(texts), columns=pa.table(columns | others))
    model = gpusos.Similarity(device="cpu").fit(collection)
    assert build_atlas(model).columns.to_pydict() == {"kind": list("xyx"), "memo": memos, "tags": ["a; b", "", None]}
    assert build_atlas(model, titles_only=True, columns="Record").columns.to_pydict() == {"record": ["{'a': 1}"] * 3}


def test_a_model_saved_without_texts_is_still_named(tmp_path):
    model = gpusos.Similarity(device="cpu").fit(TEXTS)
    model.save(tmp_path / "model", texts=False)
    atlas = build_atlas(gpusos.load(tmp_path / "model", device="cpu"))
    assert atlas.texts is None
    assert atlas.view.cluster_names == build_atlas(model).view.cluster_names
