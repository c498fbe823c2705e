"""Puts the markup, the styles, the scripts and an atlas into one file."""

import hashlib
import html
import json
import re
import zlib
from base64 import b64encode
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path
from string import Template

import numpy as np
import pyarrow as pa

from gpusos.base.host import map_on_threads
from gpusos.maps import shapes
from gpusos.maps.atlas import Atlas, View
from gpusos.maps.jobs import ALONE, Crew
from gpusos.maps.tables import summaries

_IMPORT = re.compile(r'^import \{[^}]*\} from "\./([\w.]+)";\n', re.MULTILINE)
_EXPORT = re.compile(r"^export ", re.MULTILINE)
BLOCK = 1024  # documents whose texts, or neighbours, are unpacked together
SCORE_UNITS = 100  # as they are shown, or they would be rounded twice
_EFFORT = 3  # zlib's default takes more than twice as long, for a tenth less


def write_page(atlas: Atlas, path: Path, crew: Crew = ALONE) -> None:
    script, style = "\n".join(_linked("main.js", set())), _source("page.css")
    # The browser itself then refuses every request, and every script or style but these two.
    policy = f"default-src 'none'; script-src {_digest(script)}; style-src {_digest(style)}; img-src data:"
    shell = Template(_source("page.html")).substitute(
        name=html.escape(atlas.name or "Map"), policy=policy, script=script, style=style
    )
    with path.open("wb") as file:
        file.write(shell.encode(errors="replace"))  # a name taken from a file need not be Unicode
        for name, content in packed_parts(atlas, crew):
            file.write(b'<script type="text/plain" id="part-%b">%b</script>\n' % (name.encode(), content))


def _linked(module: str, seen: set[str]) -> list[str]:
    """A module's code after that of the modules it imports. They end up in one scope, so their names must differ."""
    if module in seen:
        return []
    seen.add(module)
    source = _source(f"scripts/{module}")
    before = [code for imported in _IMPORT.findall(source) for code in _linked(imported, seen)]
    return [*before, _EXPORT.sub("", _IMPORT.sub("", source))]


def _source(name: str) -> str:
    return files("gpusos.maps.explorer").joinpath(name).read_text(encoding="utf-8")


def _digest(source: str) -> str:
    return f"'sha256-{b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def packed_parts(atlas: Atlas, crew: Crew) -> Iterator[tuple[str, bytes]]:
    parts = list(_parts(atlas))
    for done, part in enumerate(map_on_threads(_packed, parts, crew.threads), 1):
        crew.report("page", done, len(parts))
        yield part


def _packed(part: tuple[str, object]) -> tuple[str, bytes]:
    name, content = part
    raw = content.tobytes() if isinstance(content, np.ndarray) else json.dumps(content).encode()
    return name, b64encode(zlib.compress(raw, _EFFORT))


def _parts(atlas: Atlas) -> Iterator[tuple[str, object]]:
    """In the order of need, since the page draws the map while the browser still reads the texts."""
    views = list(atlas.views.values())
    yield "outline", _outline(atlas)
    for number, view in enumerate(views):
        yield f"coordinates-{number}", view.coordinates.astype("<f4")
        yield f"clusters-{number}", view.clusters.astype("<i4")
        yield f"summaries-{number}", [summary._asdict() for summary in summaries(atlas, view)]
    yield "titles", atlas.titles
    yield "ids", atlas.ids
    yield "terms", atlas.terms
    for number, column in enumerate(atlas.columns.columns):
        yield f"column-{number}", [value or "" for value in column.cast(pa.large_string()).to_pylist()]
    for block, start in enumerate(range(0, len(atlas), BLOCK)):
        rows = slice(start, start + BLOCK)
        if atlas.texts is not None:
            yield f"texts-{block}", atlas.texts[rows]
        for number, view in enumerate(views):
            yield f"links-{number}-{block}", _links(view, rows)


def _outline(atlas: Atlas) -> dict[str, object]:
    views = atlas.views.values()
    return {
        "name": atlas.name or "Map",
        "count": len(atlas),
        "unit": atlas.unit,
        "naming": atlas.naming,
        "methods": atlas.provenance.methods,
        "facts": atlas.provenance.facts(),
        "edition": zlib.crc32(b"".join(view.coordinates.tobytes() + view.clusters.tobytes() for view in views)),
        "leastExtent": shapes.least_extent(len(atlas)),
        "palette": shapes.COLORS,
        "block": BLOCK,
        "scoreUnits": SCORE_UNITS,
        "hasTexts": atlas.texts is not None,
        "textsRepeatTitles": atlas.texts_repeat_titles,
        "columns": atlas.columns.column_names,
        "views": [
            {
                "name": name,
                "clusterNames": view.cluster_names,
                "clusterColours": shapes.colors(view),
                "spans": [body[[0, len(body) // 2]].tolist() for body in shapes.bodies(view)],
                "linksEach": view.neighbors.shape[1],
                "termsEach": view.shared_terms.shape[2],
                "sharedEach": view.shared_neighbors.shape[2],
            }
            for name, view in atlas.views.items()
        ],
    }


def _links(view: View, rows: slice) -> np.ndarray:
    """(documents, k, 2 + t + s): each neighbour, its score, the terms they share and the neighbours they share."""
    scores = np.rint(view.scores[rows].astype(float) * SCORE_UNITS)
    return np.dstack([view.neighbors[rows], scores, view.shared_terms[rows], view.shared_neighbors[rows]]).astype("<i4")
