"""What the commands share: from options and files to a fitted model, with progress and notes on the way."""

import time
from argparse import Namespace
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from typing import Any

import pyarrow as pa

from gpusos.base.errors import InputError, counted
from gpusos.cli import documents, graphs, output, progress
from gpusos.cli.messages import note
from gpusos.cli.options import given, similarity
from gpusos.collection import Collection
from gpusos.neighbor_graph import NeighborGraph
from gpusos.similarity import RUNTIME, Similarity
from gpusos.vectorizers import kind_of
from gpusos.vectorizers.views import Views


class Job:
    """Reads and fits on first use, so that a command can refuse its work before the costly part."""

    def __init__(self, args: Namespace, runtime: dict[str, Any], bar: ExitStack) -> None:
        self.args, self.runtime, self._bar = args, runtime, bar
        self._unit = "document"

    @cached_property
    def saved_model(self) -> Similarity | None:
        return documents.only_model(self.args, self.runtime)

    @cached_property
    def documents(self) -> Collection:
        if self.saved_model:
            return documents.of_model(self.saved_model)
        if graphs.is_graph_alone(self.args) and self.graph is not None:
            return Collection.numbered(len(self.graph))
        return documents.gather(self.args, self.runtime)

    @cached_property
    def graph(self) -> NeighborGraph | None:
        return graphs.read_graph(self.args)

    @cached_property
    def queries(self) -> Collection | None:
        return documents.read_queries(self.args) if self.args.queries else None

    @property
    def subjects(self) -> Collection:
        """The documents that get a row of results."""
        return self.documents if self.queries is None else self.queries

    @cached_property
    def model(self) -> Similarity:
        queries = self.queries  # a mistake in them must not wait for the fit
        model = self.saved_model or self._fit()
        if queries is not None and queries.vectors is None and model.vectorizer_ is None:
            raise InputError("the collection holds vectors or citations, and has no vectorizer for texts as --queries")
        plan = model.plan
        if self.args.plan:
            for line in str(plan).splitlines():
                note(line)
        if plan.empty:
            note(f"{counted(plan.empty, f'empty {self._unit}')}: similar to nothing")
        return model

    def _fit(self) -> Similarity:
        model, collection = similarity(self.args).set_params(**self.runtime), self.documents
        if self._unit != "document":
            model.vectorizer = _for_texts(model.vectorizer)
        model.precomputed |= graphs.is_graph_alone(self.args)
        self.announce("fitting")
        return model.fit(collection, graph=self.graph)

    def announce(self, stage: str) -> None:
        """Names a stage of unknown length in the progress bar."""
        if report := self.runtime.get("progress"):
            report(stage, 0, 0)

    def divide(self, parts: Collection, unit: str) -> None:
        """Compares parts of the documents in their place. A saved model lends its settings."""
        self.documents, self._unit = parts, unit
        if self.saved_model:
            vectorizer = _for_texts(self.saved_model.vectorizer)
            self.saved_model.set_params(vectorizer=vectorizer, precomputed=False).fit(parts)

    def deliver(self, tables: Iterable[pa.Table], if_empty: str | None = None) -> None:
        """Write each table as it is computed. There must be at least one. `if_empty` is said if none has a row."""
        lengths: list[int] = []

        def measured(table: pa.Table) -> pa.Table:
            lengths.append(len(table))
            return table

        output.deliver(map(measured, tables), self.args.output, clear_screen=self._bar.close)
        if if_empty and not any(lengths) and not self.args.quiet:
            note(if_empty)

    def summary(self, seconds: float) -> str:
        unit = "cited work" if getattr(self.args, "by", None) == "cocitation" else self._unit
        words = f"{counted(len(self.documents), unit)} in {seconds:.1f} s"
        if "client" in self.args:
            return f"{words} on the workers of {self.args.client}"
        if "model" not in vars(self):
            return words
        return f"{words} on {'every GPU' if self.model.device == 'cuda:all' else device_of(self.model)}"


@contextmanager
def started(args: Namespace) -> Iterator[Job]:
    """A job with its progress bar, and a summary if it ends well."""
    start = time.perf_counter()
    runtime = given(args, RUNTIME)
    if args.quiet:
        yield Job(args, runtime, ExitStack())
        return
    with progress.checkpoint_notes(args):
        with ExitStack() as bar:
            runtime["progress"] = bar.enter_context(progress.display())
            job = Job(args, runtime, bar)
            yield job
        note(job.summary(time.perf_counter() - start))


def _for_texts(vectorizer: Any) -> Any:
    """Without the views that only whole documents have."""
    if kind_of(vectorizer) != "views":
        return vectorizer
    views = [pair for pair in vectorizer.saved_values()["views"] if kind_of(pair[0]) not in ("references", "given")]
    return Views(views) if views else None


def device_of(model: Similarity) -> str:
    return f"{model.plan.device} ({model.plan.description})"
