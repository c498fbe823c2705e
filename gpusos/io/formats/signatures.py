"""Telling a format by how a file starts."""

import re

from gpusos.io.source import Source

# What exporters write above the first record: comments, a count, lines such as "Provider: Wiley".
_PREAMBLE = rb"(?:\s*+(?:%|Scopus\b|Record #|\d+\.\s*$|[\w -]{1,30}:).*+)*+\s*+"
_EXPORTS = {
    "wos": rb"\s*(?:FN .*\s+VR |PT [A-Z]\s*$)",
    "wos tabs": rb"PT\t(?:\w\w\t)*TI\t",
    "pubmed": rb"\s*PMID- *\d",
    "ris": _PREAMBLE + rb"TY  - ",
    "bibtex": _PREAMBLE + rb"@[A-Za-z]+\s*\{",
}
_OTHERS = {".parquet": rb"PAR1", ".npy": rb"\x93NUMPY", ".json": rb"\s*\[", ".jsonl": rb"\s*\{"}


def export_kind(source: Source) -> str | None:
    return _first_match(_EXPORTS, source)


def likely_suffix(source: Source) -> str:
    """For a stream, which has no name to go by."""
    if (head := source.head()).startswith(b"PK\x03\x04"):
        return ".npz" if b".npy" in head[:200] else ".xlsx"
    return _first_match(_OTHERS, source) or ".csv"


def _first_match(signatures: dict[str, bytes], source: Source) -> str | None:
    # Without its zeros and its byte-order mark, ASCII is the same in every encoding that is read.
    head = source.head().replace(b"\0", b"").replace("\xa0".encode(), b" ").lstrip(b"\xef\xbb\xbf\xff\xfe")
    return next((kind for kind, signature in signatures.items() if re.match(signature, head, re.MULTILINE)), None)
