"""What is drawn on a terminal: tables and progress bars."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import pyarrow as pa
from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from gpusos.base.printing import inert

_LONGEST_PASSAGE = 1000
_WIDEST_CELL = 200  # characters; a title can be a whole document


class _Console(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError  # rich would exit with a failure; `main` ends quietly


def console(*, stderr: bool = False) -> Console:
    """A console that prints text as it is: `[red]` and `:smile:` in a title mean nothing."""
    return _Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def draw_table(table: pa.Table) -> None:
    drawn = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for field in table.schema:
        numeric = pa.types.is_floating(field.type) or pa.types.is_integer(field.type)
        # On a narrow screen rich shrinks only the columns that may wrap, so numbers stay whole.
        drawn.add_column(field.name, justify="right" if numeric else "left", no_wrap=numeric)
    for row in table.to_pylist():
        drawn.add_row(*map(_cell, row.values()))
    console().print(drawn)


def draw_passages(table: pa.Table) -> None:
    """Texts to be read, which a table would cut short, each above its origin."""
    drawn = Table.grid(padding=(0, 1))
    for row in table.to_pylist():
        text = row["text"][:_LONGEST_PASSAGE] + "…" * (len(row["text"]) > _LONGEST_PASSAGE)
        origin = _cell(" · ".join(filter(None, map(row.get, ("id", "title", "source")))))
        drawn.add_row(f"{row['rank']}.", Text(inert(text)))
        drawn.add_row("", origin, style="dim")
    console().print(drawn)


def _cell(value: object) -> Text:
    text = f"{value:.3f}" if isinstance(value, float) else "" if value is None else str(value)
    return Text(inert(text[:_WIDEST_CELL]), no_wrap=True, overflow="ellipsis")


@contextmanager
def progress_bar(first_stage: str) -> Iterator[Callable[[str, int, int], None]]:
    """A `progress=` callback that draws on standard error, and leaves nothing behind."""
    columns = TextColumn("{task.description}"), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    with Progress(*columns, console=console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(first_stage, total=None)

        def report(stage: str, done: int, total: int) -> None:
            bar.update(task, description=stage, completed=done)
            bar.tasks[0].total = total or None  # of unknown length, which `update` cannot say
            bar.tasks[0].finished_time = None  # the clock runs on through the next stage

        yield report
