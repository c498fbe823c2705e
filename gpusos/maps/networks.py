"""A map as a network for other programs: VOSviewer's JSON, and GEXF for Gephi."""

import html
import json
import re
from collections.abc import Container, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from gpusos.maps.atlas import UNCLUSTERED, Atlas, View
from gpusos.maps.links import Links

_VOSVIEWER_CLUSTERS = 1_000  # it refuses a file with more
_GEPHI_UNIT = 10  # Gephi draws a node about this wide
_OUR_ATTRIBUTES = ("label", "document", "cluster", "cluster_name", "viz")
_NETWORKX_ATTRIBUTES = ("id", "pid", "key", "start", "end", "parents", "spells", "slices")
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """One line, without the characters that XML forbids."""
    return _UNPRINTABLE.sub(" ", text)


def write_vosviewer(atlas: Atlas, path: Path) -> None:
    """Items are numbered from 1, since ids may repeat. Clusters are too, and those past VOSviewer's last are none."""
    view, items, added = atlas.view, [], _added(atlas)
    for position, name, title, (x, y), cluster in _nodes(atlas):
        facts = [f"{title} ({name})", *(f"{key}: {cells[position]}" for key, cells in added.items() if cells[position])]
        item = {"id": position + 1, "label": title, "description": html.escape("; ".join(facts)), "x": x, "y": y}
        items.append(item | ({"cluster": cluster + 1} if 0 <= cluster < _VOSVIEWER_CLUSTERS else {}))
    network = {
        "items": items,
        "links": [{"source_id": i + 1, "target_id": j + 1, "strength": score} for i, j, score in _links(view)],
        "clusters": [
            {"cluster": number, "label": name}
            for number, name in enumerate(view.cluster_names[:_VOSVIEWER_CLUSTERS], 1)
        ],
    }
    path.write_text(json.dumps({"network": network}, ensure_ascii=False), encoding="utf-8", errors="replace")


def write_gexf(atlas: Atlas, path: Path) -> None:
    """Nodes are numbered from 0, and the attribute `document` holds each one's id."""
    import networkx

    graph = networkx.Graph()
    for position, name, title, (x, y), cluster in _nodes(atlas):
        graph.add_node(
            position,
            label=title,
            document=name,
            cluster=cluster,
            cluster_name="" if cluster == UNCLUSTERED else printable(atlas.view.cluster_names[cluster]),
            viz={"position": {"x": _GEPHI_UNIT * x, "y": _GEPHI_UNIT * y, "z": 0.0}},
        )
    for name, cells in _added(atlas).items():
        networkx.set_node_attributes(
            graph, dict(enumerate(cells)), unused(name, _OUR_ATTRIBUTES + _NETWORKX_ATTRIBUTES)
        )
    graph.add_weighted_edges_from(_links(atlas.view))
    networkx.write_gexf(graph, path)


def unused(name: str, taken: Container[str]) -> str:
    """An added column's name, apart from those that a format has already."""
    return f"input_{name}" if name in taken else name


def _added(atlas: Atlas) -> dict[str, list[str]]:
    named = zip(atlas.added.column_names, atlas.added.columns, strict=True)
    return {
        printable(name): [printable(cell or "") for cell in column.cast(pa.large_string()).to_pylist()]
        for name, column in named
    }


def _nodes(atlas: Atlas) -> Iterator[tuple[int, str, str, list[float], int]]:
    ids, titles = map(printable, atlas.ids), map(printable, atlas.titles)
    coordinates = atlas.view.coordinates.astype(float).round(4).tolist()
    return zip(range(len(atlas)), ids, titles, coordinates, atlas.view.clusters.tolist(), strict=True)


def _links(view: View) -> Iterator[tuple[int, int, float]]:
    """Each pair once: VOSviewer would add up a link that is given from both ends."""
    links = Links(view.neighbors, view.scores).matrix()
    links = links.maximum(links.T).tocoo()
    upper = links.row < links.col
    scores = np.maximum(links.data[upper].astype(float).round(6), 1e-6)
    return zip(links.row[upper].tolist(), links.col[upper].tolist(), scores.tolist(), strict=True)
