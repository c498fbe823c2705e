"""How the values of options are read: shares, sizes, and names that may be numbers or files."""

import math
from argparse import ArgumentTypeError
from collections.abc import Callable, Sequence
from pathlib import Path

_LEAST_BYTES = 2**16  # less is a size that lacks its unit, and would work one row at a time


def share(text: str) -> float:
    try:
        return float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not a share, such as 0.25 or 25%") from None


def keep(text: str) -> str | int | float:
    if text == "auto" or text.isdecimal():
        return number_or_name(text)
    try:
        return share(text)
    except ArgumentTypeError:
        raise ArgumentTypeError(f"{text!r} is not auto, a count (100) or a share (0.25 or 25%)") from None


def number_or_name(text: str) -> int | str:
    return int(text) if text.isdecimal() else text


def memory(text: str) -> int | str:
    if text.isdecimal() and int(text) < _LEAST_BYTES:
        raise ArgumentTypeError(f"{text} bytes is too little; add a unit, as in 500MB or 2GB")
    return number_or_name(text)


def weighted(names: Sequence[str]) -> Callable[[str], tuple[str, float | None]]:
    """Reads one of the names, with the weight that may follow it, as in `tfidf:2`."""

    def read(text: str) -> tuple[str, float | None]:
        name, colon, number = text.partition(":")
        if name not in names:
            raise ArgumentTypeError(f"{name!r} is not one of {', '.join(names)}")
        if colon and not (number.replace(".", "", 1).isdecimal() and 0 < float(number) < math.inf):
            raise ArgumentTypeError(f"the weight of {name} must be a number above 0, as in {name}:2")
        return name, float(number) if colon else None

    return read


def stop_words(text: str) -> str | Path | None:
    from gpusos.vectorizers.languages import NAMES

    if text in ("english", "none"):
        return None if text == "none" else text
    if (file := Path(text).expanduser()).exists():
        return file
    if text.lower() not in NAMES:
        raise ArgumentTypeError(f"{text!r} is not a language, none, or a file of words")
    return NAMES[text.lower()]
