"""A document by any name that a researcher has for it."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpusos.base.buffers import flags, pack
from gpusos.base.errors import InputError, InputTypeError, Parameter, first_few
from gpusos.bibliography.fields import dois_of, find_dois, items, merged_ids_of, titles_of
from gpusos.bibliography.strings import plain
from gpusos.collection import Collection
from gpusos.io.strings import EMPTY

_SHORTEST_PART = 8  # letters of a title that are worth a hint


def find(collection: Collection, name: str) -> int:
    """The position of the document with this id, or else this DOI, accession number or whole title.

    The ids and DOIs of copies that `dedupe` removed count too. A title's case, accents and punctuation do not.

    Parameters
    ----------
    collection : Collection
    name : str

    Returns
    -------
    int

    Raises
    ------
    ValueError
        No document has the name, or several have.

    Examples
    --------
    >>> import pyarrow as pa
    >>> gpusos.find(gpusos.Collection(["a", "b"], titles=pa.array(["On owls", "On swifts"])), "on swifts.")
    1
    """
    if not isinstance(name, str):
        raise InputTypeError(Parameter("name"), f" must be a string; got {type(name).__name__}")
    for kind, positions in _candidates(collection, name):
        if len(positions) == 1:
            return int(positions[0])
        if len(positions):
            ids = list(dict.fromkeys(repr(collection.ids[position]) for position in positions))
            choice = f"give one id ({first_few(ids)}), or " if len(ids) > 1 else ""
            found = f"{len(positions):,} documents have the {kind} {name!r}"
            raise InputError(f"{found}: {choice}dedupe them first")
    hint = _hint(titles_of(collection), pack([name]))
    raise InputError(f"no document has the id {name!r}, nor that DOI or title{hint}")


def _candidates(collection: Collection, name: str) -> Iterator[tuple[str, np.ndarray]]:
    """The documents that have the name, for one kind of name after another."""
    merged, accessions = merged_ids_of(collection), items(collection, "accessions")
    typed = pack([name])
    yield "id", _equal(pack(collection.ids), typed)
    yield "id", np.unique(merged.records[_equal(merged.strings, typed)])
    doi = find_dois(typed)
    yield "DOI", np.union1d(_equal(dois_of(collection), doi), merged.records[_equal(merged.strings, doi)])
    numbers = pack([name, f"UT:{name}", f"EID:{name}", f"PMID:{name}"])
    yield "accession number", np.unique(accessions.records[_equal(accessions.strings, numbers)])
    yield "title", _equal(plain(titles_of(collection)), plain(typed))


def _equal(strings: pa.Array, wanted: pa.Array) -> np.ndarray:
    """The positions of the strings that are wanted. The empty string never is."""
    return np.flatnonzero(flags(pc.is_in(strings, wanted.filter(pc.not_equal(wanted, EMPTY)))))


def _hint(titles: pa.Array, typed: pa.Array) -> str:
    """Part of a title is not taken for the whole, or a mistyped id would find some document."""
    part = plain(typed)[0].as_py()
    close = titles.filter(pc.match_substring(plain(titles), part)) if len(part) >= _SHORTEST_PART else []
    return f"; did you mean {first_few([repr(title.as_py()) for title in close[:4]])}?" if len(close) else ""
