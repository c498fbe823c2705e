"""Text for people. Titles, ids and file names are not ours, so they must not be able to steer a terminal."""

import os
import re
import sys
from typing import TextIO

_BREAKS = re.compile(r"(?<!\s)\s*[\t\n\r\u2028\u2029]\s*")  # tried once for each run of spaces
# Control codes start escape sequences; direction overrides reorder the rest of the line.
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def inert(text: str) -> str:
    """The text on one line, with its control characters spelt out."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], _BREAKS.sub(" ", text))


def note(message: str) -> None:
    try:
        print(f"gpusos: {inert(message)}", file=sys.stderr)
    except BrokenPipeError:
        discard(sys.stderr)  # nobody reads the notes, but the output file is still wanted


def discard(stream: TextIO) -> None:
    """Silence a closed pipe, which Python would otherwise report when it flushes the stream at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
