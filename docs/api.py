"""Writes api.md from the docstrings of the public names. Run it as `python docs/api.py`."""

import ast
import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from textwrap import dedent
from types import FunctionType
from typing import Any

import gpusos
from gpusos.base.checks import Estimator
from gpusos.vectorizers.protocol import Vectorizer

PAGE = Path(__file__).with_suffix(".md")
OPENING = """\
<!-- Written by `python docs/api.py`. Edit the docstrings, not this page. -->
# API reference

Every public name; `help()` also has an example of each. [Python](python.md) is the place to start.
Where a parameter takes *texts*, they may be a list, a pandas or Polars series, an Arrow array or any other iterable of
strings. A *matrix* is one of NumPy, SciPy, CuPy or torch, with a row for each document."""
CHAPTERS = {
    "The model": "Similarity load Neighbors Explanation Plan NeighborGraph NeighborsTransformer",
    "Documents and files": "read write Collection",
    "Vectorizers": "Tfidf Encoder Views References Lsa Glsa Lpp Multilevel",
    "Bibliography": "duplicates dedupe find coupling cocitation",
    "Search and summaries": "search select sentences",
    "A few labels": "classify screen",
    "Maps": "layout cluster cluster_names write_map Atlas",
    "Measuring quality": "evaluate compare Evaluation Comparison",
    "Errors": "UserError NotFittedError",
}
# Methods that several classes have are described once, in the last chapters.
SHARED = {
    "Methods of every vectorizer": (Vectorizer, ("fit", "fit_transform", "transform", "transform_queries")),
    "Methods of every model, transformer and vectorizer": (Estimator, ("get_params", "set_params")),
}
LABELS = {"Parameters": "", "Attributes": "Has "}
# With the rest of the vectorizers' protocol, these serve other parts of the package.
INTERNAL = {
    "Collection.numbered",
    "Lpp.reduced",
    "NeighborGraph.unchecked",
    "Tfidf.count",
    "Tfidf.extended",
    "Tfidf.find_pruned_in",
    "Tfidf.fit_count",
    "Tfidf.weigh",
}


def members_of(owner: Any, wanted: type | tuple[type, ...]) -> Iterator[tuple[str, Any]]:
    for name, member in vars(owner).items() if inspect.isclass(owner) else ():
        is_protocol = issubclass(owner, Vectorizer) and hasattr(Vectorizer, name)
        if isinstance(member, wanted) and not (name[0] == "_" or is_protocol or f"{owner.__name__}.{name}" in INTERNAL):
            yield name, getattr(owner, name)


def entries() -> Iterator[tuple[str, str, Any]]:
    """The chapter, name and object of every public class, function and method."""
    for chapter, names in CHAPTERS.items():
        for name in names.split():
            yield chapter, name, (public := getattr(gpusos, name))
            methods = members_of(public, (FunctionType, classmethod))
            for method, function in sorted(methods, key=lambda member: member[1].__code__.co_firstlineno):
                yield chapter, f"{name}.{method}", function
    for chapter, (owner, methods) in SHARED.items():
        yield from ((chapter, method, getattr(owner, method)) for method in methods)


def sections_of(public: Any) -> dict[str, str]:
    """Those of its numpydoc docstring, with the opening under "". Properties count as attributes."""
    sections = re.split(r"\n\n(\w+)\n-+\n", inspect.cleandoc(public.__doc__ or ""))
    found = {"": sections[0], **dict(zip(sections[1::2], sections[2::2], strict=True))}
    for name, member in members_of(public, property):
        found["Attributes"] = f"{found.get('Attributes', '')}\n{name}\n    {member.__doc__ or ''}".lstrip()
    return dict(sorted(found.items(), key=lambda section: section[0] == "Examples"))


def call_of(name: str, public: Any) -> str:
    """The signature as its source spells it, without the types, which the parameters give in words."""
    function = ast.parse(dedent(inspect.getsource(public.__init__ if inspect.isclass(public) else public))).body[0]
    for argument in ast.walk(function.args):
        argument.annotation = None
    constants = vars(inspect.getmodule(public))
    for default in filter(lambda node: isinstance(node, ast.Name), ast.walk(function.args)):
        default.id = repr(constants[default.id])
    arguments = re.sub(r"^(self|cls)(, |$)", "", ast.unparse(function.args)).replace("'", '"')
    return f"`{name}({arguments})`"


def listed(title: str, section: str) -> str:
    """A line for each item. Only parameters go without the title of their section."""
    lines = []
    for head, text in re.findall(r"(?m)^(\S.*)((?:\n .*)*)", section):
        name, _, kind = head.partition(" : ")
        opening = f"{LABELS.get(title, title + ' ')}`{name}`{f' ({kind})' if kind else ''}"
        lines.append(f"- {opening}" + (f": {' '.join(text.split())}" if text.strip() else ""))
    return "\n".join(lines)


def paragraphs() -> Iterator[str]:
    yield OPENING
    yield ", ".join(f"[{chapter}](#{chapter.lower().replace(' ', '-')})" for chapter in CHAPTERS) + "."
    current = None
    for chapter, name, public in entries():
        if chapter != current:
            yield f"## {(current := chapter)}"
        yield f"{'####' if '.' in name else '###'} {name}"
        sections = sections_of(public)
        if not inspect.isclass(public) or "Parameters" in sections:
            yield call_of(name, public)
        yield sections.pop("")
        del sections["Examples"]
        if sections:
            yield "\n".join(listed(title, text) for title, text in sections.items())


def page() -> str:
    return "\n\n".join(paragraphs()) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
