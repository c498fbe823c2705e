"""A reviewer's decision, in the spellings that people and spreadsheets give it."""

import re
import unicodedata
from typing import Any, Literal, TypeAlias

from gpusos.base.errors import InputError

Verdict: TypeAlias = Literal["include", "exclude", "maybe", ""]  # the last is a record that nobody has read

_WORDS: dict[Verdict, str] = {
    "include": "1, y, yes, true, include, included, incl, inc, in, relevant, keep, accept, accepted, eligible, ✓, ✔, "
    "ja, oui, si, sim, wahr, waar, vrai, vero, verdadero, verdadeiro, да, истина, 是",
    "exclude": "0, n, no, false, exclude, excluded, excl, exc, out, irrelevant, not relevant, not included, reject, "
    "rejected, ineligible, ✗, ✘, nein, nee, nej, non, nao, falsch, onwaar, faux, falso, нет, ложь, 否",
    "maybe": "?, maybe, unsure, not sure, unclear, uncertain, undecided",
    "": ", na, n/a, #n/a, nan, <na>, null, none, -",
}
_VERDICTS = {word: verdict for verdict, words in _WORDS.items() for word in words.split(", ")}
_REASON = re.compile(r"(?s)(?<=\D)\s*[:;,(].*|\s+[-–—]\s.*|(?<=\d)\s*[:;(].*")  # as in "no: animals", but not "1,5"
_ENDING = re.compile(r"(?<=\d)[.,]0*$|(?<=\D)[.!]+$")


def verdict_of(cell: Any, place: str) -> Verdict:
    """What is not plainly one of the three is refused, with its `place`: a wrong guess would drop a paper unseen."""
    text = "" if cell is None else unicodedata.normalize("NFKD", str(cell)).casefold()
    text = "".join(sign for sign in text if unicodedata.category(sign) not in ("Mn", "Cf")).strip().strip("'\"")
    word = _ENDING.sub("", " ".join(_REASON.sub("", text).split()))
    if word.endswith("?") and word.rstrip("? ") in _VERDICTS:
        return "maybe"
    verdict = _VERDICTS.get(word)
    if verdict is None or (not verdict and word != text):
        raise InputError(f"{place}: {str(cell)[:60]!r} is no decision; type 1 or 0, yes or no, or maybe")
    return verdict


def verdicts_of(cells: list[Any], name: str) -> list[Verdict]:
    """Of a whole column, whose records are counted from 1."""
    known: dict[str, Verdict] = {}
    for position, text in enumerate(texts := ["" if cell is None else str(cell) for cell in cells]):
        if text not in known:
            known[text] = verdict_of(text, f"{name}, record {position + 1:,}")
    return [known[text] for text in texts]
