import re
from xml.etree import ElementTree

import pytest

from gpusos import compare
from gpusos.evaluation import charts
from gpusos.evaluation.charts import Point, Series, chart
from gpusos.evaluation.report import html
from tests.evaluation.samples import noisy_topics


def dots(figure):
    return [(float(dot.get("cx")), float(dot.get("cy"))) for dot in ElementTree.fromstring(figure).iter("circle")]


def test_points_lie_where_the_axes_say():
    figure = chart("t", "x", "y", [Series("s", "local", [Point(50, 0.2, "b"), Point(0, 0.8, "a")])])
    assert dots(figure) == [(charts.LEFT, charts.TOP), (charts.RIGHT, charts.BOTTOM)]


@pytest.mark.parametrize("height", [0.0, 1.0])
def test_one_point_has_axes(height):
    assert len(dots(chart("t", "x", "y", [Series("s", "lsa", [Point(1, height, "a")])]))) == 1


def test_the_page_has_the_figures_and_needs_nothing_else():
    texts, labels = noisy_topics()
    page = html(compare(texts, {"<script>": labels}, device="cpu"))
    assert [len(dots(figure)) for figure in re.findall("<figure>.*?</figure>", page)] == [21, 21, 11, 5]
    assert "By &lt;script&gt;: 120 of 120" in page
    assert not re.search(r"<script|src=|href=|url\(|http", page)


def test_a_cut_is_plotted_at_what_it_kept_and_every_method_is_explained():
    texts, labels = noisy_topics()
    methods = ["global 5%", "smooth 20%", "hybrid 25%", "mean", "third order full", "lsa elbow", "lpp"]
    found = compare(texts[::4], labels[::4], methods=methods, device="cpu")
    page = html(found)
    figure = ElementTree.fromstring(re.findall("<figure>.*?</figure>", page)[2])
    ticks = {
        float(text.get("x")): text.text for text in figure.iter("text") if text.get("y") == str(charts.BOTTOM + 18)
    }
    places = {dot[0].text.partition(":")[0]: float(dot.get("cx")) for dot in figure.iter("circle")}
    assert set(places) == set(methods[:3])
    assert found["global 5%"].kept > 0.2
    share = (places["global 5%"] - charts.LEFT) / (charts.RIGHT - charts.LEFT) * float(ticks[charts.RIGHT])
    assert share == pytest.approx(100 * found["global 5%"].kept, abs=0.1)
    assert all(
        f"<dt>{word}</dt>" in page for method in methods for word in [method.split()[0].replace("third", "third order")]
    )
    assert all(f"<dt>{column}</dt>" in page for column in ("F", "trust", "kept", "p"))
