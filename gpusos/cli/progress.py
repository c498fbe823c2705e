"""What a run tells while it works, and when it is cut short."""

import logging
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from time import monotonic

from gpusos.base.errors import Message
from gpusos.base.host import Progress, format_size
from gpusos.cli.messages import note
from gpusos.runners.checkpoint import kept_bytes

_SECONDS_BETWEEN_LINES = 30


def display() -> AbstractContextManager[Progress]:
    """A `progress=` callback: a bar on a terminal, and elsewhere a line now and then."""
    if not sys.stderr.isatty():
        return nullcontext(_Lines())
    from gpusos.cli.terminal import progress_bar  # a script need not wait for rich to load

    return progress_bar("reading")


class _Lines:
    def __init__(self) -> None:
        self.last = monotonic()

    def __call__(self, stage: str, done: int, total: int) -> None:
        if total and monotonic() - self.last >= _SECONDS_BETWEEN_LINES:
            note(f"{stage}: {done:,} of {total:,}")
            self.last = monotonic()


class _Notes(logging.Handler):
    def __init__(self, args: Namespace) -> None:
        super().__init__()
        self.spellings = args.spellings

    def emit(self, record: logging.LogRecord) -> None:
        note(record.msg.in_options(self.spellings) if isinstance(record.msg, Message) else record.getMessage())


@contextmanager
def checkpoint_notes(args: Namespace) -> Iterator[None]:
    """Says that a run has resumed, what is kept if it is stopped, and what to do with the checkpoint at its end."""
    if "checkpoint" in args and not _suits_a_checkpoint(args):
        note("the checkpoint keeps little or none of this fit; it suits --profile smooth or local, at --order 2 or 3")
    log, handler = logging.getLogger("gpusos"), _Notes(args)
    level = log.level
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        yield
    except (KeyboardInterrupt, SystemExit):
        note(f"stopped{_what_remains(args)}")
        raise
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
    if "checkpoint" in args and (size := kept_bytes(args.checkpoint)):
        note(f"the checkpoint {args.checkpoint} ({format_size(size)}) is no longer needed, and you may delete it")


def _what_remains(args: Namespace) -> str:
    if "checkpoint" not in args.spellings:
        return ""
    if "checkpoint" not in args:
        advice = "; with --checkpoint DIR, a long run can go on where it stopped" if _suits_a_checkpoint(args) else ""
        return f", and the work so far is lost{advice}"
    if not kept_bytes(args.checkpoint):
        return f" before any rows were kept in the checkpoint {args.checkpoint}"
    if not _suits_a_checkpoint(args):
        return f"; the checkpoint {args.checkpoint} keeps some rows, but the same command repeats most of the fit"
    return f"; the checkpoint {args.checkpoint} keeps the finished rows, and the same command goes on from them"


def _suits_a_checkpoint(args: Namespace) -> bool:
    """It keeps rows of results and of the neighbour graph. First order fits no graph, and `index` has no results."""
    if getattr(args, "order", None) == 1:
        return args.command not in ("index", "search", "summarize")
    return getattr(args, "profile", "global" if "paper" in args else "smooth") in ("smooth", "local")
