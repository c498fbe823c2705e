from dataclasses import replace
from itertools import combinations

import pyarrow as pa
import pytest

import gpusos
from gpusos.maps.atlas import UNCLUSTERED, Atlas
from gpusos.maps.writing import write_map
from tests.maps.browser.explorer import PHONE, expect
from tests.maps.browser.samples import crowd, islands, view_of

LEFT = ["Cats", "Kittens", "Café mice"]


def test_search_finds_every_word_in_titles_texts_ids_and_columns(explore):
    explorer = explore()
    for query, titles in {
        "CHEESE blue": ["Café mice", "The middle"],
        '"blue cheese"': ["Café mice"],
        "cafe": ["Café mice"],
        "art": ["Ships"],  # and not the party
        "sea d4": ["Harbours"],
        "(.*": [],
    }.items():
        explorer.search(query)
        explorer.lists(titles)
    expect(explorer.page.locator("#download")).to_be_disabled()
    explorer.choose("Clear")
    explorer.shows("#status", "All documents")
    expect(explorer.page.locator("#search")).to_have_value("")


def test_hovering_shows_the_title_and_clicking_the_text_and_why_neighbours_are_near(explore):
    explorer = explore()
    explorer.page.mouse.move(*explorer.at(0.5, 0.5))
    explorer.shows("#tip", "The middleUnclustered")
    explorer.page.mouse.click(*explorer.at(0.5, 0.5))
    explorer.shows("#reader h2", "The middle")
    explorer.shows("#reader .text", "is cheese, blue")
    explorer.shows("#reader dd", ["Unclustered", "2010", "d5"])
    explorer.shows(".neighbor .row", ["Cats0.75"])
    explorer.shows(".reason", ["Both mentiontail, whisker", "Both resembleKittens"])
    explorer.choose("Kittens")
    explorer.shows("#reader h2", "Kittens")


def test_colour_follows_the_cluster_a_column_or_the_selection(explore):
    explorer = explore()
    explorer.shows("#legend .row", ["animals3", "sailing2", "Unclustered1"])
    by_cluster = explorer.colours()
    assert len(by_cluster) == 3
    explorer.page.select_option("#colouring", "kind")
    explorer.shows("#legend .row", ["pet2", "sea2", "pest1", "No value1"])
    assert len(explorer.colours()) == 4
    explorer.page.select_option("#colouring", "year")
    explorer.shows("#legend .name", ["999", "2001", "2010"])
    assert len(explorer.colours() - by_cluster) == 3
    explorer.choose("2001")
    explorer.shows("#status", "2 documents in “2001”")
    assert len(explorer.colours()) == 2  # one, and the faded rest


def test_columns_of_many_values_are_grouped_and_lose_no_document(explore):
    explorer = explore(crowd())
    for column, groups in {"label": 37, "size": 8}.items():
        explorer.page.select_option("#colouring", column)
        sizes = explorer.page.locator("#legend .figure")
        expect(sizes).to_have_count(groups)
        counts = [int(size.replace(",", "")) for size in sizes.all_inner_texts()]
        assert sum(counts) == 2500
    assert max(counts) - min(counts) <= 1


def test_a_drawn_region_downloads_as_csv(explore):
    explorer = explore()
    explorer.draw_around_left()
    explorer.lists(LEFT)
    rows = explorer.download()
    assert [row["id"] for row in rows] == ["d0", "d1", "d2"]
    assert rows[2] == {
        **{"id": "d2", "title": "Café mice", "x": "-10", "y": "-5", "cluster": "0", "cluster_name": "animals"},
        **{"kind": "pest", "year": "999", "text": "Café mice eat blue cheese"},
    }


@pytest.mark.parametrize("motion", ["reduce", "no-preference"])
def test_the_switch_changes_places_clusters_and_neighbours(explore, motion):
    explorer = explore(reduced_motion=motion)
    explorer.page.mouse.click(*explorer.at(0.5, 0.5))
    explorer.shows(".neighbor .name", ["Cats"])
    explorer.choose("first order")
    explorer.shows(".neighbor .name", ["Café mice"])
    explorer.shows(".reason", ["Both mentiontail, whisker"])
    explorer.wait_until_still()
    assert set(explorer.page.locator(".label.cluster").all_inner_texts()) == {"plurals", "cheeses"}
    explorer.draw_around_left()
    explorer.lists(["Ships", "Harbours"])


def test_dragging_pans_and_the_wheel_zooms_around_the_pointer(explore):
    explorer = explore()
    explorer.drag((0.5, 0.2), (0.3, 0.3))
    explorer.page.mouse.move(*explorer.at(0.3, 0.6))
    explorer.page.mouse.wheel(0, -800)
    explorer.shows(".label", ["The middle"])
    explorer.page.mouse.click(*explorer.at(0.3, 0.6))
    explorer.shows("#reader h2", "The middle")
    explorer.choose("Fit")
    explorer.draw_around_left()
    explorer.lists(LEFT)


def test_it_works_by_keyboard_alone(explore):
    explorer = explore()
    explorer.press("/", *"ships", "Enter")
    explorer.lists(["Ships", "Harbours"])
    expect(explorer.page.locator("#list .row").first).to_be_focused()
    explorer.press("Tab", "Enter")
    explorer.shows("#reader h2", "Harbours")
    explorer.press("Tab", "Enter")
    explorer.shows("#reader h2", "The middle")
    explorer.press("Escape", "Escape")
    explorer.shows("#status", "All documents")

    explorer.press("/", *["Tab"] * 4)
    explorer.shows("#tip", "The middleUnclustered")
    explorer.press(*["ArrowLeft"] * 6, "Enter")
    explorer.shows("#reader h2", "Kittens")
    explorer.press("s")
    explorer.lists([*LEFT, "The middle"])
    explorer.press("0", "+", "+", "s")
    explorer.lists(["The middle"])


@pytest.mark.parametrize("device", [{}, PHONE], ids=["wide", "phone"])
def test_labels_never_overlap_or_leave_the_map(explore, device):
    explorer = explore(crowd(), **device)
    (left, top), (right, bottom) = explorer.at(0, 0), explorer.at(1, 1)
    for _ in range(4):
        boxes = explorer.label_boxes()
        assert len(boxes) >= 2
        assert all(left <= b["left"] < b["right"] <= right and top <= b["top"] < b["bottom"] <= bottom for b in boxes)
        for a, b in combinations(boxes, 2):
            assert (
                a["right"] <= b["left"] or b["right"] <= a["left"] or a["bottom"] <= b["top"] or b["bottom"] <= a["top"]
            )
        explorer.choose("Zoom in")


def test_on_a_phone_everything_fits_and_fingers_tap_and_pinch(explore):
    explorer = explore(replace(islands(), name="A very long name " * 9), **PHONE)
    for control in ("#search", "#colouring", "#orders", "#tools", "#map", "#download"):
        expect(explorer.page.locator(control)).to_be_in_viewport(ratio=0.99)
    assert explorer.page.evaluate("document.documentElement.scrollWidth") == 360
    explorer.page.touchscreen.tap(*explorer.at(0.52, 0.52))
    explorer.shows("#reader h2", "The middle")

    touch = explorer.page.context.new_cdp_session(explorer.page)
    for phase, apart in [("touchStart", 0.1), ("touchMove", 0.2), ("touchMove", 0.3)]:
        fingers = [dict(zip("xy", explorer.at(0.5 + side, 0.5), strict=True)) for side in (-apart, apart)]
        touch.send("Input.dispatchTouchEvent", {"type": phase, "touchPoints": fingers})
    explorer.shows(".label", ["The middle"])


def test_documents_beyond_the_first_block_are_found_read_and_listed(explore):
    explorer = explore(crowd())
    explorer.search("w2300x")
    explorer.choose("Title 2300")
    explorer.shows("#reader .text", "Body w2300x")
    explorer.shows("#reader mark", ["w2300x"])
    explorer.shows(".neighbor .name", ["Title 2301"])
    explorer.search("body")
    explorer.choose("Show more")
    expect(explorer.page.locator("#list .row")).to_have_count(200)
    assert [row["text"] for row in explorer.download()] == crowd().texts


def test_one_document_without_text_cluster_or_neighbour_has_a_page(explore):
    view = view_of([[3, 3]], [UNCLUSTERED], [])
    view = replace(view, neighbors=view.neighbors * 0 - 1)
    explorer = explore(Atlas(["a"], ["Alone"], None, pa.table({}), ["x", "y"], {"first order": view}))
    expect(explorer.page.locator("#orders")).to_be_hidden()
    explorer.page.mouse.click(*explorer.at(0.5, 0.5))
    explorer.shows("#reader .quiet", "No other document resembles this one.")
    assert list(explorer.download()[0]) == ["id", "title", "x", "y", "cluster", "cluster_name"]


def test_a_fitted_model_shows_its_own_neighbours(visit, tmp_path):
    texts = ["The cat chased a mouse", "The mouse ate some cheese", "Cheese is made from milk", "A ship left"]
    model = gpusos.Similarity(device="cpu").fit(texts)
    write_map(model, tmp_path / "map.html")
    explorer = visit(tmp_path / "map.html")
    explorer.search("cat")
    explorer.choose(texts[0])
    found = model.neighbors(k=2)
    expected = [f"{texts[other]}{score:.2f}" for other, score in zip(found.indices[0], found.scores[0], strict=True)]
    explorer.shows(".neighbor .row", expected)
    explorer.shows(".neighbor:last-child .reason", [f"Both resemble{texts[1]}"])
