"""The `gpusos` command. Data goes to standard output or a file; progress, notes and errors to standard error."""

import os
import sys
from collections.abc import Sequence
from importlib import import_module

from gpusos.cli.arguments import parse
from gpusos.cli.messages import note

_FAILED = 1
_INTERRUPTED = 130  # what a shell reports for Ctrl-C


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    try:
        args = parse(argv)
        # Each command is a module, loaded only now so that --help does not wait for NumPy.
        import_module(f"gpusos.cli.commands.{args.command}").run(args)
        sys.stdout.flush()
    except BrokenPipeError:
        _discard_output()  # the reader, such as `head`, has all that it wants
    except KeyboardInterrupt:
        return _INTERRUPTED
    except (ValueError, TypeError, MemoryError, OSError) as error:
        note(f"error: {_describe(error)}")
        return _FAILED
    return 0


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error) or type(error).__name__


def _discard_output() -> None:
    """Python flushes standard output at exit, and would report the closed pipe then."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
