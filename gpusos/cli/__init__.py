"""The `gpusos` command. Data goes to standard output or a file; progress, notes and errors to standard error."""

import gc
import signal
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from gpusos.base.errors import InputWarning, Message, UserError
from gpusos.cli import commands
from gpusos.cli.arguments import parse
from gpusos.cli.messages import discard, note

_OF_THE_MACHINE = MemoryError, OSError, UnicodeEncodeError  # the last where a terminal has another encoding
_FAILED = 1
_INTERRUPTED = 130  # what a shell reports for Ctrl-C
_TERMINATED = 143


def program() -> int:
    """`main`, in a process that ends with it."""
    status = main()
    gc.freeze()  # or Python would search all of Numba for garbage on its way out, a sixth of a small job's time
    return status


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    spellings: dict[str, str] = {}
    # `docker stop` and cloud providers send this; an exception lets unfinished files be removed.
    before = signal.signal(signal.SIGTERM, lambda *_: sys.exit(_TERMINATED))
    try:
        args = parse(argv)
        spellings = args.spellings
        with _warnings_as_notes(spellings):
            commands.run(args)
        sys.stdout.flush()
    except BrokenPipeError:
        discard(sys.stdout)  # the reader, such as `head`, has all that it wants
    except KeyboardInterrupt:
        return _INTERRUPTED
    except (UserError, *_OF_THE_MACHINE) as error:  # anything else is a bug, whose report needs the traceback
        note(f"error: {Message(_describe(error)).in_options(spellings)}")
        return _FAILED
    finally:
        signal.signal(signal.SIGTERM, before)
    return 0


@contextmanager
def _warnings_as_notes(spellings: dict[str, str]) -> Iterator[None]:
    usual = warnings.showwarning

    def show(message: Any, category: type[Warning], *place: Any, **more: Any) -> None:
        if issubclass(category, InputWarning):
            note(Message(message).in_options(spellings))
        else:
            usual(message, category, *place, **more)

    with warnings.catch_warnings(action="default", category=InputWarning):
        warnings.showwarning = show
        yield


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return Message(error) or type(error).__name__
