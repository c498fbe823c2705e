"""Finds the examples and links of the manual, and runs its Python."""

import doctest
import re
import shlex
from pathlib import Path
from textwrap import dedent
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]

_FENCED = re.compile(r"(?ms)^( *)```(\w*)\n(.*?)^\1```$")


class Block(NamedTuple):
    language: str
    code: str
    line: int  # of the opening fence


def blocks_of(markdown):
    for found in _FENCED.finditer(markdown):
        yield Block(found[2], dedent(found[3]), markdown.count("\n", 0, found.start()) + 1)


def commands_of(block):
    """The words of each line of a shell block."""
    lines = (shlex.split(line, comments=True) for line in block.code.replace("\\\n", " ").splitlines())
    return [words for words in lines if words]


def run_python(block, names, page="manual"):
    """Adds what the block defines to `names`. A block with prompts must print what it says."""
    if not block.code.startswith(">>>"):
        exec(compile("\n" * block.line + block.code, page, "exec"), names)
        return
    examples = doctest.DocTestParser().get_doctest(block.code, names, page, page, block.line)
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.NORMALIZE_WHITESPACE)
    assert runner.run(examples, clear_globs=False).failed == 0, f"{page}, line {block.line}"
    names.update(examples.globs)


def run_examples(markdown):
    """Runs the Python blocks of part of a page, and returns the names that they define."""
    names = {}
    for block in blocks_of(markdown):
        if block.language in ("python", "pycon"):
            run_python(block, names)
    assert names
    return names


def links_of(markdown):
    prose = re.sub(r"`[^`\n]*`", "", _FENCED.sub("", markdown))
    return re.findall(r"\]\(([^)\s]+)\)", prose)


def anchors_of(markdown):
    """As GitHub spells them."""
    headings = re.findall(r"(?m)^#+ (.+)$", _FENCED.sub("", markdown))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
