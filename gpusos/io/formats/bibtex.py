"""BibTeX, from databases and reference managers."""

import logging
import re
from functools import lru_cache
from typing import Any

from gpusos.base.errors import InputError
from gpusos.io.source import Parsed, Source
from gpusos.io.strings import string_lists, string_table

ESCAPES = {sign: f"\\{sign}" for sign in "&%_#$"}
ESCAPES |= {"{": r"\textbraceleft{}", "}": r"\textbraceright{}", "\\": r"\textbackslash{}"}  # BibTeX counts \{ too
ESCAPES |= {"~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}

# While the LaTeX around it is converted, an escaped sign waits as a character that Unicode leaves unassigned.
_STAND_INS = {escape: chr(0xFDD0 + number) for number, escape in enumerate(ESCAPES.values())}
_SIGNS = str.maketrans(dict(zip(_STAND_INS.values(), ESCAPES, strict=True)))
_ESCAPE = re.compile("|".join(map(re.escape, _STAND_INS)))
_PROSE = {"title", "abstract", "keywords", "author keywords", "authors", "journal", "booktitle"}
_BETWEEN_AUTHORS = re.compile(r"(\{(?:[^{}]|\{[^{}]*\})*\})|\s+and\s+")  # braces keep a name whole
_COMMENT = re.compile(r'%(?<![^\s,}"]%).*')
_SYNTAX = re.compile(r'@\w+\s*\{|\\.|[{}"%]')

# The parsers log what they skip; here that becomes a note or an error, or is only markup.
for _library in ("bibtexparser", "pylatexenc"):
    logging.getLogger(_library).addHandler(logging.NullHandler())


def read_bibtex(source: Source) -> Parsed:
    import bibtexparser
    from bibtexparser.model import Entry, ParsingFailedBlock

    library = bibtexparser.parse_string(_without_comments(source.read_text().replace("\ufeff", "")), parse_stack=[])
    macros = {string.key.casefold(): string.value for string in library.strings}
    records = []
    for block in library.blocks:
        # An entry that repeats a key or a field counts as failed, although it was parsed.
        entry: Any = block
        while isinstance(entry, ParsingFailedBlock) and entry.ignore_error_block is not None:
            entry = entry.ignore_error_block
        if isinstance(entry, Entry):
            records.append(_record(entry, macros))
        elif isinstance(entry, ParsingFailedBlock):
            line = (block.start_line or 0) + 1
            if block is not library.blocks[-1]:
                raise InputError(f"the entry on line {line} is not valid BibTeX; look for an unmatched brace or quote")
            source.note_cut(line)

    # Web of Science gives each reference a line, and a full stop that is no part of it.
    cited = [record.pop("cited references", "").splitlines() for record in records]
    table = string_table([{name: " ".join(value.split()) for name, value in record.items()} for record in records])
    if any(cited):
        references = [[line.strip().removesuffix(".") for line in lines if line.strip()] for lines in cited]
        table = table.append_column("references", string_lists(references))
    return Parsed(table, database="BibTeX")


def _without_comments(text: str) -> str:
    """The parser takes a comment between an entry's fields for part of a field. Within a value, % is a sign."""
    if not _COMMENT.search(text):
        return text
    kept, start, depth, is_quoted = [], 0, 0, False
    for token in _SYNTAX.finditer(text):
        sign, at = token[0], token.start()
        if at < start or sign[0] == "\\":
            continue
        is_between = depth == 1 or (not depth and text[at - 1 : at] in ("", "\n"))
        if is_between and not is_quoted and (comment := _COMMENT.match(text, at)):
            kept.append(text[start:at])
            start = comment.end()
        elif depth or sign[0] == "@":
            depth += (sign[-1] == "{") - (sign == "}")
            is_quoted = depth > 0 and is_quoted != (sign == '"' and depth == 1)
    return "".join([*kept, text[start:]])


def _record(entry: Any, macros: dict[str, str]) -> dict[str, str]:
    values = {"citation key": [entry.key.strip()], "entry type": [entry.entry_type], "title": [], "doi": []}
    for field in entry.fields:
        name = re.sub("[-_]", " ", field.key.casefold())
        value = macros.get(field.value.casefold(), field.value)
        value = value[1:-1] if value.startswith(("{", '"')) else value
        if name == "author":
            name, value = "authors", _BETWEEN_AUTHORS.sub(lambda found: found[1] or "; ", value)
        values.setdefault(name, []).append(_plain(value, is_prose=name in _PROSE))
    values["citation key"] = values.pop("original id", values["citation key"])
    if "cited references" in values and "references" in values:
        values["other references"] = values.pop("references")
    return {name: "; ".join(dict.fromkeys(filter(None, repeats))) for name, repeats in values.items()}


@lru_cache(maxsize=256)  # journals and macros recur
def _plain(value: str, is_prose: bool) -> str:
    """Without its braces and its LaTeX."""
    if "\\" not in value:
        return value.replace("{", "").replace("}", "")
    value = _ESCAPE.sub(lambda escape: _STAND_INS[escape[0]], value)
    if is_prose and "\\" in value:
        from pylatexenc.latex2text import LatexNodes2Text

        # Exports leave & % # bare, and a bare % would turn the rest of the line into a comment.
        # A [ may open an optional argument, and each that does not doubles the parser's work.
        latex = re.sub(r"(?<!\\)\[", "{[}", re.sub(r"([&%#])", r"\\\1", value))
        try:
            return str(LatexNodes2Text().latex_to_text(latex)).translate(_SIGNS)
        except Exception:  # the converter fails in many ways, even on \href; the words are what matters
            value = re.sub(r"\\(?:[A-Za-z]+|.)", "", value.replace("}{", " "))
    return value.replace("{", "").replace("}", "").translate(_SIGNS)
