"""A map as a PNG or SVG picture."""

from pathlib import Path
from textwrap import fill
from typing import Any

import numpy as np

from gpusos.maps.atlas import UNCLUSTERED, Atlas, View
from gpusos.maps.networks import printable

# Paul Tol's "muted" scheme, which colour-blind readers can tell apart. Colours repeat; names tell the clusters.
_COLORS = ("#332288", "#CC6677", "#44AA99", "#DDCC77", "#882255", "#88CCEE", "#117733", "#AA4499", "#999933")
_GREY = "#BBBBBB"
_MOST_LABELS = 40
_MOST_HIDDEN = 0.4  # the share of a cluster that a name may cover
_SHIFTS = ((0, 0), (0, 14), (0, -14), (0, 28), (0, -28), (-48, 0), (48, 0), (0, 42), (0, -42))  # in points
_MOST_VECTOR_POINTS = 20_000  # an SVG with more would be slow to open


def write_picture(atlas: Atlas, path: Path) -> None:
    from matplotlib import rc_context
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    view = atlas.view
    is_alone = view.clusters == UNCLUSTERED
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "gpusos", "text.parse_math": False}):
        figure = Figure(figsize=(10, 7.5), dpi=160)
        FigureCanvasAgg(figure)
        axes = figure.add_axes((0.02, 0.02, 0.96, 0.92))
        axes.set_axis_off()
        axes.set_aspect("equal", "datalim")
        axes.margins(0.08)
        axes.set_title(printable(_heading(atlas)), loc="left")
        axes.scatter(
            view.coordinates[:, 0],
            view.coordinates[:, 1],
            c=np.where(is_alone, _GREY, np.take(_COLORS, view.clusters, mode="wrap")),
            s=np.clip(20_000 / len(atlas), 0.5, 60) * np.where(is_alone, 0.25, 1),
            alpha=0.8,
            linewidths=0,
            rasterized=len(atlas) > _MOST_VECTOR_POINTS,
        )
        figure.draw_without_rendering()  # fixes the scale, which the labels' boxes depend on
        _label(axes, view)
        figure.savefig(path, metadata={"Date": None})


def _heading(atlas: Atlas) -> str:
    alone = np.count_nonzero(atlas.view.clusters == UNCLUSTERED)
    heading = f"{atlas.name}: {len(atlas):,} documents, {next(iter(atlas.views))}"
    return f"{heading}; {alone:,} in no cluster (grey)" if alone else heading


def _label(axes: Any, view: View) -> None:
    """Names the largest clusters first. A name moves aside, or is left out, if it would cover another."""
    is_clustered = view.clusters != UNCLUSTERED
    (x, y), clusters = axes.transData.transform(view.coordinates[is_clustered]).T, view.clusters[is_clustered]
    sizes = np.bincount(clusters)
    taken: list[Any] = []
    backing = {"boxstyle": "round,pad=0.2", "facecolor": "white", "alpha": 0.75, "linewidth": 0}
    for cluster, name in enumerate(view.cluster_names[:_MOST_LABELS]):
        points = view.coordinates[view.clusters == cluster]
        middle = points[np.linalg.norm(points - np.median(points, axis=0), axis=1).argmin()]
        words = fill(printable(name), 18, break_long_words=False)
        label = axes.annotate(words, middle, (0, 0), textcoords="offset points", ha="center", va="center", size=9)
        label.set_bbox(backing)
        places = []
        for shift in _SHIFTS:
            label.set_position(shift)
            box = label.get_window_extent().padded(4)
            covered = clusters[(box.x0 < x) & (x < box.x1) & (box.y0 < y) & (y < box.y1)]
            is_hidden = np.bincount(covered, minlength=len(sizes)) >= _MOST_HIDDEN * sizes
            if not box.count_overlaps(taken) and not is_hidden[cluster]:
                places.append((sizes[is_hidden].sum(), shift, box))
        if places:
            _, shift, box = min(places, key=lambda place: place[0])  # the first that hides no other cluster
            label.set_position(shift)
            taken.append(box)
        else:
            label.remove()
