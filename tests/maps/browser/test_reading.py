"""The explorer as a researcher uses it: finding, reading, retracing, and citing."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

import gpusos
from gpusos.maps.building import build_atlas
from tests.maps.browser.explorer import PHONE, expect
from tests.maps.browser.samples import crowd, islands
from tests.maps.samples import papers, topical

LEFT = ["Cats", "Kittens", "Café mice"]


def atlas_of(data, **options):
    return build_atlas(gpusos.Similarity(device="cpu").fit(data), **options)


def scrolled(explorer, panel):
    return explorer.page.locator(panel).evaluate("panel => panel.scrollTop")


def test_enter_after_a_finished_search_goes_to_the_list(explore):
    explorer = explore()
    explorer.search("ships")
    explorer.press("Enter")
    explorer.settle()
    expect(explorer.page.locator("#list .row").first).to_be_focused()


def test_search_finds_and_marks_what_is_typed_another_way(explore):
    texts = ["Tony Blair's speech", "Tony  Blair’s plan", "A trip to Łódź", "Fußball heute", "Ærø ﬁlms", "Cafe\u0301s"]
    explorer = explore(replace(islands(), texts=texts))
    for query, (count, mark) in {
        "blair’s": (2, "Blair's"),
        "“tony blair”": (2, "Tony Blair"),
        "lodz": (1, "Łódź"),
        "fussball": (1, "Fußball"),
        "fus": (1, "Fuß"),
        '"aero film"': (1, "Ærø ﬁlm"),
        "cafés": (1, "Cafe\u0301s"),
    }.items():
        explorer.search(query)
        expect(explorer.page.locator("#list .row")).to_have_count(count)
        explorer.page.locator("#list .row").first.click()
        explorer.shows("#reader mark", [mark])
        assert explorer.page.locator("#reader .text").text_content() in texts


def test_back_retraces_the_steps_and_a_reload_or_a_space_loses_nothing(explore):
    explorer = explore()
    explorer.page.select_option("#colouring", "kind")
    explorer.draw_around_left()
    explorer.page.get_by_role("searchbox").fill(" ")
    explorer.press("Enter")
    expect(explorer.page.locator("#list .row").first).to_be_focused()
    explorer.lists(LEFT)
    explorer.choose("Cats")
    explorer.shows("#reader h2", "Cats")
    explorer.choose("Kittens")
    explorer.shows("#reader h2", "Kittens")
    explorer.page.reload()
    explorer.shows("#reader h2", "Kittens")
    explorer.shows("#status", "3 documents in the region")
    expect(explorer.page.locator("#colouring")).to_have_value("kind")
    explorer.page.go_back()
    explorer.shows("#reader h2", "Cats")
    explorer.search("ships")
    explorer.page.reload()
    expect(explorer.page.locator("#search")).to_have_value("ships")
    explorer.page.go_back()
    explorer.page.go_back()
    explorer.lists(LEFT)


def test_a_reload_of_another_map_starts_afresh(explore):
    explorer = explore(crowd())
    explorer.search("w2300x")
    explore()  # the same file
    explorer.page.reload()
    explorer.shows("#status", "All documents")


def test_the_place_is_kept_in_the_list_and_in_the_reader(explore):
    atlas = crowd()
    texts = [text + "\nmore" * 200 for text in atlas.texts]
    explorer = explore(replace(atlas, texts=texts, views={"second order": atlas.view, "first order": atlas.view}))
    explorer.search("body")
    explorer.press("Enter", *["Tab"] * 40)
    place = scrolled(explorer, "#list")
    explorer.press("Enter")
    explorer.shows("#reader h2", "Title 40")
    explorer.choose("Read all")
    explorer.page.locator("#reader").evaluate("panel => panel.scrollTop = 900")
    explorer.choose("first order")
    explorer.shows("#reader h3", "Most similar, by first order")
    assert scrolled(explorer, "#reader") == 900
    explorer.page.locator("#reader").press("Escape")
    expect(explorer.page.locator("#list .row").nth(40)).to_be_focused()
    assert scrolled(explorer, "#list") == place > 0


def test_a_score_is_rounded_once_and_right_to_left_titles_keep_their_beginning(explore):
    atlas = islands()
    view = replace(atlas.view, scores=np.tile(np.float32([0.7946, 0]), (6, 1)))
    explorer = explore(replace(atlas, titles=["عنوان طويل جدا " * 9] * 6, views={"second order": view}))
    explorer.page.mouse.click(*explorer.at(0.5, 0.5))
    explorer.shows(".neighbor .figure", ["0.79"])
    expect(explorer.page.locator(".reason .link")).to_have_css("direction", "rtl")


def test_a_web_of_science_record_shows_plain_names_with_authors_and_journal_first(explore, tmp_path):
    record = "PT J\nAU Doe, J\nTI Owls {0}\nSO NIGHT BIRDS\nDE owls\nAB Owls hunt\nZ9 7\nTC 7\nPY 2001\nVL 3\nIS 4\n"
    records = "".join(f"{record}BP 5\nUT WOS:{0}{n}\nER\n\n".format(n) for n in range(3))
    (tmp_path / "savedrecs.txt").write_text(f"FN Web of Science\nVR 1.0\n{records}EF\n")
    explorer = explore(atlas_of(gpusos.read(tmp_path / "savedrecs.txt")))
    explorer.search("owls")
    explorer.choose("Owls 0")
    explorer.shows("#reader dt", ["cluster", "authors", "journal", "year", "citations"])
    assert not {"PT", "AU", "Z9"} & set(explorer.page.locator("#reader dt").all_text_contents())


def test_on_a_phone_the_reader_can_take_the_screen(explore):
    explorer = explore(**PHONE)
    explorer.page.touchscreen.tap(*explorer.at(0.5, 0.5))
    explorer.shows("#reader h2", "The middle")
    heights = []
    for _ in range(2):
        explorer.choose("Expand the panel")
        heights.append(explorer.page.locator("#reader").bounding_box()["height"])
    assert heights[0] > 0.8 * 700 > 2 * heights[1]


@pytest.mark.parametrize("text", ["text", None])
def test_a_text_that_begins_like_its_title_is_whole(explore, tmp_path, text):
    (tmp_path / "a.csv").write_text("title,text\nArt,Artists of note\nSea,Sea of note\n")
    explorer = explore(atlas_of(gpusos.read(tmp_path / "a.csv", text=text)))
    for title, body in {"Art": "Artists of note", "Sea": "Sea of note"}.items():
        explorer.search(title)
        explorer.choose(title)
        explorer.shows("#reader .text", body)


@pytest.mark.parametrize("texts", [["red apple", "green apple", "green pear"], ["same words"] * 60, topical(150)[0]])
def test_no_name_hides_a_dot_and_copies_lie_together(explore, texts):
    explorer = explore(atlas_of(texts))
    pixels, (left, top) = explorer.pixels(), explorer.at(0, 0)
    rows, columns = np.nonzero(pixels != 0xFFFFFF)
    x, y = columns + left, rows + top
    assert explorer.page.locator(".label.cluster").count() == (3 if len(texts) > 60 else 1)
    for box in explorer.label_boxes():
        assert not ((box["left"] < x) & (x < box["right"]) & (box["top"] < y) & (y < box["bottom"])).any()
    assert (np.ptp(x) < 200) == (len(texts) == 60)


def test_a_map_of_cited_works_says_what_its_dots_are_and_how_it_was_named(explore):
    cited = [["Doe J, 2001, DATA", "Roe B, 1999, BOOK"]] * 3
    titles = pa.array(["Owls"] * 3)
    records = gpusos.Collection(list("abc"), titles=titles, columns=pa.table({"references": cited}))
    explorer = explore(atlas_of(gpusos.cocitation(records)))
    explorer.shows("#count", "2 cited works")
    expect(explorer.page.locator("#legend")).to_contain_text("Each dot is a cited work")
    expect(explorer.page.locator("#legend")).to_contain_text("titles of the records that cite")


def test_a_chosen_cluster_shows_what_the_table_of_clusters_has(explore):
    atlas = atlas_of(papers())
    explorer = explore(atlas)
    explorer.choose(atlas.view.cluster_names[0])
    explorer.shows(".summary h3", ["Terms", "Most typical", "Most cited", "By year"])
    explorer.shows(".summary p", ", ".join(atlas.view.cluster_terms[0]))
    typical = [atlas.titles[position] for position in atlas.view.typical[0]]
    explorer.shows(".summary .row", [*typical, "Paper 990", "Paper 880", "Paper 770"])
    explorer.shows(".years li", ["20005", "20015"])
    explorer.choose("Paper 9")
    explorer.shows("#reader h2", "Paper 9")
    explorer.press("Escape")
    expect(explorer.page.locator(".summary")).to_be_visible()


def test_the_methods_paragraph_can_be_copied(explore):
    atlas = atlas_of(papers(), resolution=1.5)
    explorer = explore(atlas)
    explorer.choose("About")
    explorer.shows("#about dd", list(atlas.provenance.facts().values()))
    explorer.choose("Copy")
    explorer.page.get_by_role("searchbox").press("Control+v")
    expect(explorer.page.locator("#search")).to_have_value(atlas.provenance.methods)
    assert f"gpusos {gpusos.__version__}" in atlas.provenance.methods
    assert "resolution 1.5" in atlas.provenance.methods
