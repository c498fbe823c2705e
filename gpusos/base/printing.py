"""Titles, ids and file names are not ours, so they must not be able to steer a terminal."""

import re

_BREAKS = re.compile(r"(?<!\s)\s*[\t\n\r\u2028\u2029]\s*")  # tried once for each run of spaces
# Control codes start escape sequences; direction overrides reorder the rest of the line.
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def inert(text: str) -> str:
    """The text on one line, with its control characters spelt out."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], _BREAKS.sub(" ", text))
