"""Notes for people, on standard error."""

import os
import sys
from typing import TextIO

from gpusos.base.printing import inert


def note(message: str) -> None:
    try:
        print(f"gpusos: {inert(message)}", file=sys.stderr)
    except BrokenPipeError:
        discard(sys.stderr)  # nobody reads the notes, but the output file is still wanted


def discard(stream: TextIO) -> None:
    """Silence a closed pipe, which Python would otherwise report when it flushes the stream at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
