"""Puts the markup, the styles, the scripts and an atlas into one file."""

import hashlib
import html
import re
from base64 import b64encode
from importlib.resources import files
from pathlib import Path
from string import Template

from gpusos.maps.atlas import Atlas
from gpusos.maps.explorer.parts import packed_parts
from gpusos.maps.jobs import ALONE, Crew

_IMPORT = re.compile(r'^import \{[^}]*\} from "\./([\w.]+)";\n', re.MULTILINE)
_EXPORT = re.compile(r"^export ", re.MULTILINE)


def write_page(atlas: Atlas, path: Path, crew: Crew = ALONE) -> None:
    script, style = "\n".join(_linked("main.js", set())), _source("page.css")
    # The browser itself then refuses every request, and every script or style but these two.
    policy = f"default-src 'none'; script-src {_digest(script)}; style-src {_digest(style)}; img-src data:"
    shell = Template(_source("page.html")).substitute(
        name=html.escape(atlas.name), policy=policy, script=script, style=style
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
