"""A map as a network for other programs: VOSviewer's JSON, and GEXF for Gephi."""

import html
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import count, product
from pathlib import Path
from string import ascii_lowercase
from urllib.parse import quote

import numpy as np
import pyarrow as pa

from gpusos.base.buffers import pack
from gpusos.bibliography.references import parse
from gpusos.maps.atlas import UNCLUSTERED, Atlas, View
from gpusos.maps.links import Links
from gpusos.maps.tables import citations_of, column, unused, years_of
from gpusos.provenance import CITED_WORK

_VOSVIEWER_CLUSTERS = 1_000  # it refuses a file with more
_GEPHI_UNIT = 10  # Gephi draws a node about this wide
_OUR_ATTRIBUTES = ("label", "document", "cluster", "cluster_name", "viz")
_NETWORKX_ATTRIBUTES = ("id", "pid", "key", "start", "end", "parents", "spells", "slices")
_DOI = re.compile(r"10\.\d{4,}/\S+")
_INITIALS = re.compile(r"(?:\w[.-]*){1,3}|(?:\w\.-?)+")
_MOST_IN_A_NAME = 4  # words; a longer one is a group's
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """One line, without the characters that XML forbids."""
    return _UNPRINTABLE.sub(" ", text)


def write_vosviewer(atlas: Atlas, path: Path) -> None:
    """Items are numbered from 1, since ids may repeat. Clusters are too, and those past VOSviewer's last are none."""
    view, items, added, labels = atlas.view, [], _added(atlas), _short_labels(atlas)
    years, citations, dois = years_of(atlas), citations_of(atlas), column(atlas, "doi")
    for position, name, title, (x, y), cluster in _nodes(atlas):
        facts = [f"{title} ({name})", *(f"{key}: {cells[position]}" for key, cells in added.items() if cells[position])]
        item: dict[str, object] = {"id": position + 1, "label": labels[position], "x": x, "y": y}
        item["description"] = html.escape("; ".join(facts))
        if 0 <= cluster < _VOSVIEWER_CLUSTERS:
            item["cluster"] = cluster + 1
        if citations:
            item["weights"] = {"Citations": citations.get(position, 0)}
        if years or citations:
            scores = {"Pub. year": years, "Citations": citations}
            item["scores"] = {score: values.get(position) for score, values in scores.items() if values}
        if dois and _DOI.fullmatch(dois[position]):
            item["url"] = f"https://doi.org/{quote(dois[position])}"
        items.append(item)
    network = {
        "items": items,
        "links": [{"source_id": i + 1, "target_id": j + 1, "strength": score} for i, j, score in _links(view)],
        "clusters": [
            {"cluster": number, "label": name}
            for number, name in enumerate(view.cluster_names[:_VOSVIEWER_CLUSTERS], 1)
        ],
    }
    info = {"title": html.escape(atlas.name or "Map"), "description": html.escape(str(atlas.provenance))}
    content = json.dumps({"network": network, "info": info}, ensure_ascii=False)
    path.write_text(content, encoding="utf-8", errors="replace")


def _short_labels(atlas: Atlas) -> list[str]:
    """Such as "Murata (1989)", or "Murata (1989a)" if there are several; the title where either part is unknown."""
    if atlas.unit == CITED_WORK:  # its title is a reference
        is_named = map(bool, parse(pack(atlas.titles))["author"].to_pylist())
        authors = [title * named for title, named in zip(atlas.titles, is_named, strict=True)]
    else:
        authors = column(atlas, "authors")
    labels, alike = list(atlas.titles), defaultdict(list)
    for position, year in years_of(atlas).items() if authors else ():
        if surname := _first_surname(authors[position]):
            alike[surname, year].append(position)
    for (surname, year), positions in alike.items():
        letters = ("".join(each) for size in count(1) for each in product(ascii_lowercase, repeat=size))
        for position in positions:
            labels[position] = f"{surname} ({year}{next(letters) if len(positions) > 1 else ''})"
    return list(map(printable, labels))


def _first_surname(authors: str) -> str:
    """Of "Murata, Tadao", "MURATA T", "Murata T.; Doe J." or "Tadao Murata"."""
    name, comma, _ = authors.partition(";")[0].partition(",")
    words = surname = name.split()
    while len(surname) > 1 and _INITIALS.fullmatch(surname[-1]) and surname[-1].isupper():
        surname = surname[:-1]
    if surname == words and not comma and len(words) <= _MOST_IN_A_NAME:  # the surname is last, with any "van der"
        surname = words[next((at for at, word in enumerate(words) if word.islower()), -1) :]
    name = " ".join(surname)
    return name.title() if name.isupper() else name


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
