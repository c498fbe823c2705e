"""The page is sent to other people, and holds text that its author did not write."""

from dataclasses import replace

import pyarrow as pa

from tests.maps.browser.explorer import expect
from tests.maps.browser.samples import islands

MARKUP = "</script></title><!--<img src=x.png><b>$script &amp;"


def test_markup_stays_text_everywhere(explore):
    atlas = islands()
    explorer = explore(
        replace(
            atlas,
            ids=[MARKUP] * 6,
            titles=[MARKUP] * 6,
            texts=[f"text {MARKUP}"] * 6,
            columns=pa.table({MARKUP: [MARKUP] * 6}),
            terms=[MARKUP, "tail"],
            views={"second order": replace(atlas.view, cluster_names=["<b>bold</b>", "<img src=x.png>"])},
            name=MARKUP,
        )
    )
    assert explorer.page.title() == MARKUP
    explorer.shows("h1", MARKUP)
    explorer.shows(".label.cluster", ["<b>bold</b>", "<img src=x.png>"])
    explorer.page.select_option("#colouring", MARKUP)
    explorer.shows("#legend .name", [MARKUP])
    explorer.search("<img")
    explorer.lists([MARKUP] * 6)
    explorer.page.mouse.click(*explorer.at(0.5, 0.5))
    explorer.shows("#tip", MARKUP * 2)
    explorer.shows("#reader h2", MARKUP)
    explorer.shows("#reader .text", f"text {MARKUP}")
    explorer.shows(".reason > div", [f"tail, {MARKUP}", MARKUP])
    expect(explorer.page.locator("img, b")).to_have_count(0)


def test_downloaded_cells_are_inert_in_spreadsheets(explore):
    titles = ["=1+1", " +A1", "-A1", "@SUM(A1)", "\t=1", 'a "quote", and\na line']
    ids = ["-3", "@me", "=1", "-SUM(A1)", "a", "b"]
    columns = pa.table({"=name": [-1.5] * 6, "x": titles})
    rows = explore(replace(islands(), ids=ids, titles=titles, texts=["=" * 40_000] * 6, columns=columns)).download()
    guarded = [f"'{title}" for title in titles[:5]] + titles[5:]
    assert [row["title"] for row in rows] == [row["input_x"] for row in rows] == guarded
    assert [row["id"] for row in rows] == ["-3", "@me", "'=1", "'-SUM(A1)", "a", "b"]
    assert rows[0]["'=name"] == "-1.5"
    assert rows[0]["text"] == f"'{'=' * 31_999}…"


def test_the_browser_is_told_to_refuse_every_request(explore):
    explorer = explore()
    assert explorer.page.evaluate("fetch('data:,anything').then(() => 'allowed', () => 'refused')") == "refused"
    assert "Content Security Policy" in explorer.errors[0]
    explorer.errors.clear()


def test_a_file_that_was_cut_short_says_so(explore, visit, tmp_path):
    explore()
    (tmp_path / "cut.html").write_bytes((tmp_path / "map.html").read_bytes()[:-20])
    explorer = visit(tmp_path / "cut.html")
    explorer.choose("first order")
    explorer.shows("#legend .name", ["plurals", "cheeses"])
    explorer.page.mouse.click(*explorer.at(0.5, 0.5))
    expect(explorer.page.get_by_role("alert")).to_contain_text("the file is incomplete")
    explorer.errors.clear()
