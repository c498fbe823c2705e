"""The manual's examples run, page by page and in order, beside made-up files. Its links lead somewhere."""

import re
import shlex
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from gpusos.cli import main
from gpusos.cli.arguments import parse
from tests.manual import PAGES, ROOT, anchors_of, blocks_of, commands_of, links_of, run_python
from tests.manual_files import write_files

# Lines that install, build, measure or start servers. They are not run, but their `gpusos` options are parsed.
OTHER_PROGRAMS = re.compile(r"(\w+=.* )?(pip|make|docker|dask|export|git|python -m (benchmarks|spacy|venv))\b")
# A GPU, a cluster, or what tests/test_recipes.py runs, as it is slow or downloads a model.
OUT_OF_REACH = re.compile(r"cuda|--scheduler|--client|client=|sentence_transformers|from umap")
NEEDS = {"en_core_web_sm": r"[Mm]ultilevel", "sentence_transformers": r"Encoder\(|--vectors encoder"}

every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


# The walkthroughs need a reviewer between their commands, whom tests/test_walkthroughs.py plays.
@pytest.mark.parametrize("page", [page for page in PAGES if page.stem != "walkthroughs"], ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path, monkeypatch):
    write_files(tmp_path)
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    for block in blocks_of(page.read_text(encoding="utf-8")):
        if block.language == "sh":
            for words in commands_of(block):
                run_line(words, monkeypatch)
        elif block.language not in ("python", "pycon"):
            assert not re.search(r"(?m)^(gpusos [a-z]|>>>|import )", block.code), (
                f"line {block.line} lacks its language"
            )
        elif can_run(block.code):
            run_python(block, names, str(page))


def test_the_jobs_of_the_readme_run(tmp_path, monkeypatch):
    write_files(tmp_path)
    monkeypatch.chdir(tmp_path)
    commands = re.findall(r"\| `(gpusos [^`]+)` \|", PAGES[0].read_text(encoding="utf-8"))
    assert commands
    for command in commands:
        run_line(shlex.split(command), monkeypatch)


def can_run(code):
    return not OUT_OF_REACH.search(code) and all(find_spec(name) for name in NEEDS if re.search(NEEDS[name], code))


def run_line(words, monkeypatch):
    line = " ".join(words)
    match words:
        case ["cat", file, "|", *command]:
            with Path(file).open(encoding="utf-8") as stream:
                monkeypatch.setattr(sys, "stdin", stream)
                run_line(command, monkeypatch)
        case ["cd", folder]:
            monkeypatch.chdir(folder)
        case ["gpusos", *arguments] if can_run(line):
            assert main(arguments) == 0, line
        case ["gpusos", *arguments]:
            parse(arguments)
        case _:
            assert OTHER_PROGRAMS.match(line), f"no rule says how to test: {line}"
            if in_a_container := re.match(r"docker (compose )?run .* gpusos(:\w+)? (?P<arguments>.+)", line):
                parse(in_a_container["arguments"].split())


@every_page
def test_the_links_lead_somewhere(page):
    def is_sound(link):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        return target.exists() and (not anchor or anchor in anchors_of(target.read_text(encoding="utf-8")))

    links = links_of(page.read_text(encoding="utf-8"))
    assert [link for link in links if "://" not in link and not is_sound(link)] == []


def test_the_readme_leads_to_every_page():
    readme, *others = PAGES
    linked = links_of(readme.read_text(encoding="utf-8"))
    assert [page.name for page in others if page.relative_to(ROOT).as_posix() not in linked] == []
