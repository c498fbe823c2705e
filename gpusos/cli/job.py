"""What the commands share: from options and files to a fitted model, with progress and notes on the way."""

import sys
import time
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from gpusos.cli.messages import note
from gpusos.collection import Collection
from gpusos.io.reading import read
from gpusos.io.source import counted
from gpusos.similarity import Similarity

Report = Callable[[str, int, int], None]


@dataclass(frozen=True)
class Job:
    model: Similarity
    documents: Collection
    queries: Collection | None
    started: float
    quiet: bool

    @property
    def subjects(self) -> Collection:
        """The documents that get a row of results."""
        return self.documents if self.queries is None else self.queries

    def summarize(self) -> None:
        if not self.quiet:
            seconds = time.perf_counter() - self.started
            note(f"{counted(len(self.documents), 'document')} in {seconds:.1f} s on {device_of(self.model)}")


@contextmanager
def fitted(args: Namespace) -> Iterator[Job]:
    """Read and fit. The body computes its result under the same progress bar, so it must not use standard output."""
    started = time.perf_counter()
    with _progress(args) as report:
        documents = _read(args.inputs, args)
        queries = _read(args.queries, args) if args.queries else None
        model = similarity(args).set_params(progress=report).fit(documents)
        if args.plan:
            for line in str(model.plan).splitlines():
                note(line)
        if model.plan.empty:
            note(f"{counted(model.plan.empty, 'empty document')}: similar to nothing")
        yield Job(model, documents, queries, started, args.quiet)


def similarity(args: Namespace) -> Similarity:
    """An unfitted model with the options that were given; they carry the names of its parameters."""
    model = Similarity.paper() if getattr(args, "paper", False) else Similarity()
    return model.set_params(**{name: getattr(args, name) for name in model.get_params() if name in args})


def device_of(model: Similarity) -> str:
    return f"{model.plan.device} ({model.plan.description})"


def _read(paths: list[Path], args: Namespace) -> Collection:
    collection = read(paths, text=args.text, id=args.id)
    for message in collection.notes:
        note(message)
    return collection


def _progress(args: Namespace) -> AbstractContextManager[Report | None]:
    if args.quiet or not sys.stderr.isatty():
        return nullcontext()
    from gpusos.cli.terminal import progress_bar  # a script need not wait for rich to load

    return progress_bar("reading")
