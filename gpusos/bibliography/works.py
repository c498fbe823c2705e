"""Which references mean the same work.

A DOI settles it. A reference without one joins the only work that it can mean: one of the same first author and year,
with the same volume and page, or else with the same source and no other volume, page or title.
"""

from collections import defaultdict
from collections.abc import Iterable

from gpusos.bibliography.references import Reference, parse

Key = tuple[str, ...]


def identify(texts: Iterable[str]) -> dict[str, Reference]:
    """For each text that names a work, the fullest reference to that work. The order of the texts does not matter."""
    parsed = {text: reference for text in set(texts) if (reference := parse(text))}
    works: dict[Reference, Reference] = {}
    by_doi: dict[str, Reference] = {}
    by_key: dict[Key, set[Reference]] = defaultdict(set)
    for reference in sorted(set(parsed.values()), key=_fullest_first):
        work = by_doi.setdefault(reference.doi, reference) if reference.doi else _only_match(reference, by_key)
        works[reference] = work
        for key in filter(None, (_place(reference), _source(reference))):
            by_key[key].add(work)
    return {text: works[reference] for text, reference in parsed.items()}


def _fullest_first(reference: Reference) -> tuple[bool, int, Reference]:
    return not reference.doi, reference.count(""), reference


def _place(reference: Reference) -> Key:
    """Databases abbreviate a journal differently, but agree on the volume and page."""
    known = reference.author and reference.page
    return (reference.author, reference.year, reference.volume, reference.page) if known else ()


def _source(reference: Reference) -> Key:
    return reference.author, reference.year, reference.source


def _only_match(reference: Reference, by_key: dict[Key, set[Reference]]) -> Reference:
    """The reference itself if it fits no known work, or several."""
    matches = by_key.get(_place(reference)) or {
        work for work in by_key.get(_source(reference), ()) if not _contradict(reference, work)
    }
    return next(iter(matches)) if len(matches) == 1 else reference


def _contradict(one: Reference, other: Reference) -> bool:
    details = (one.volume, other.volume), (one.page, other.page), (one.title, other.title)
    return any(mine and theirs and mine != theirs for mine, theirs in details)
