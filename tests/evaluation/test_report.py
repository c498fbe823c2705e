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


def test_the_page_has_the_three_figures_and_needs_nothing_else():
    texts, labels = noisy_topics()
    page = html(compare(texts, {"<script>": labels}, device="cpu"))
    assert [len(dots(figure)) for figure in re.findall("<figure>.*?</figure>", page)] == [10, 5, 10]
    assert "By &lt;script&gt;: 120 of 120" in page
    assert not re.search(r"<script|src=|href=|url\(|http", page)
