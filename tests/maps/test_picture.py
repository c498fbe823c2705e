from dataclasses import replace
from itertools import combinations
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib import font_manager, get_data_path
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image
from scipy.spatial.distance import cdist

import gpusos
from gpusos.maps import shapes
from gpusos.maps.building import build_atlas
from gpusos.maps.picture import Sheet, write_picture
from tests.maps.browser.samples import crowd, islands, view_of
from tests.maps.samples import papers

COLUMN = Sheet.of("85mm", 150)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def drawn(monkeypatch):
    """The axes of an atlas's picture."""

    def drawn(atlas, sheet=COLUMN):
        figures = []
        monkeypatch.setattr(Figure, "savefig", lambda figure, *_, **__: figures.append(figure))
        write_picture(atlas, Path("map.png"), sheet)
        FigureCanvasAgg(figures[0]).draw()
        return figures[0].axes[0]

    return drawn


def touching(count):
    """Clusters that fill the squares of a grid."""
    labels = np.arange(40 * count) % count
    places = np.column_stack(np.divmod(labels, 5)) + np.random.default_rng(0).random((len(labels), 2))
    view = view_of(8 * places, labels, [f"topic{cluster}" for cluster in range(count)])
    return replace(crowd(len(labels)), views={"second order": view})


@pytest.mark.parametrize("atlas", [touching(25), islands()], ids=["crowded", "few"])
def test_every_cluster_is_named_and_no_word_covers_a_dot_or_another_word(drawn, atlas):
    axes = drawn(replace(atlas, name="Topics of some thousand news articles, from 2004 to 2005"))
    assert set(atlas.view.cluster_names) <= {text.get_text() for text in axes.texts}
    (dots,), boxes = axes.collections, [text.get_window_extent() for text in axes.texts]
    points, radius = axes.transData.transform(dots.get_offsets()), dots.get_sizes().max() ** 0.5 / 2 * 150 / 72
    assert not any(box.padded(radius).count_contains(points) for box in boxes)
    assert not any(one.padded(-1).overlaps(other.padded(-1)) for one, other in combinations(boxes, 2))
    assert all(axes.bbox.count_contains(box.corners()) == 4 for box in boxes)


def test_clusters_that_touch_differ_in_colour():
    view = touching(40).view
    colors = np.take(shapes.colors(view), view.clusters)
    these, those = np.nonzero(cdist(view.coordinates, view.coordinates) < 4)
    assert ((colors[these] == colors[those]) == (view.clusters[these] == view.clusters[those])).all()


def test_copies_stay_together(drawn):
    axes = drawn(build_atlas(gpusos.Similarity(device="cpu").fit(["the same words"] * 60)))
    assert np.ptp(axes.collections[0].get_offsets(), axis=0).max() < axes.get_xlim()[1] / 3


def test_size_resolution_an_empty_title_and_the_record_of_its_making():
    model = gpusos.Similarity(device="cpu").fit(papers())
    atlas = gpusos.write_map(model, "m.png", "m.svg", "m.pdf", name="", size="3x2in", dpi=200, cluster_names={0: "Sea"})
    with Image.open("m.png") as picture:
        assert picture.size == (600, 400)
        assert picture.info["Description"] == str(atlas.provenance)
    svg = ElementTree.parse("m.svg").getroot()
    words = [text.text for text in svg.iterfind(".//{*}text")]
    assert "Sea" in words
    assert not any("documents" in word for word in words)
    assert "resolution=1.0" in svg.find(".//{*}description").text
    assert all(part in Path("m.pdf").read_bytes() for part in (b"/MediaBox [ 0 0 216 144 ]", b"resolution=1.0"))


@pytest.mark.parametrize(("size", "dpi"), [("85", 300), ("3inx8cm", 300), ("5mm", 300), (None, 0), ("99in", 2400)])
def test_a_bad_size_is_refused(size, dpi):
    with pytest.raises(ValueError, match=r"size|dpi"):
        Sheet.of(size, dpi)


def test_a_script_takes_an_installed_font(drawn, monkeypatch):
    stix = str(Path(get_data_path(), "fonts/ttf/STIXGeneral.ttf"))  # it has this hiragana, which DejaVu lacks
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: [stix])
    view = replace(islands().view, cluster_names=["の", "中央银行"])
    axes = drawn(replace(islands(), views={"second order": view}, name=""))
    assert [text.get_text() for text in axes.texts] == ["の", "cluster 1"]
    assert "STIXGeneral" in axes.texts[0].get_fontfamily()


def test_a_script_without_a_font_gives_one_message(monkeypatch, recwarn):
    monkeypatch.setattr(font_manager, "findSystemFonts", list)
    gpusos.write_map(gpusos.Similarity(device="cpu").fit(["中央银行", "银行利率"]), "m.png", "m.pdf", "m.svg")
    assert [str(warning.message)[:17] for warning in recwarn] == ["no installed font"]
    assert "利率" in Path("m.svg").read_text(encoding="utf-8")


def test_it_says_how_many_clusters_found_no_room():
    (note,) = write_picture(touching(25), Path("m.png"), Sheet.of("30mm", 100))
    assert note.startswith("the picture has no room to name")
