import csv
import io
import signal
from dataclasses import dataclass

import pytest

from gpusos.cli import main

DOCUMENTS = [
    ("007", "Cats", "a cat chased the mouse"),
    ("1e5", "Mice", "the mouse ate cheese"),
    ("NA", "Dairy", "cheese comes from milk"),
    ("ship", "Ships", "a ship left the harbour"),
    ("storm", "Storms", "the storm flooded a harbour"),
]


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def messages(self):
        """Standard error, without the reader's account of each file."""
        return [line for line in self.err.splitlines() if " records; text from " not in line]

    @property
    def rows(self):
        return list(csv.DictReader(io.StringIO(self.out)))

    @property
    def links(self):
        return [(row["id"], row["neighbor_id"]) for row in self.rows]


def hear_ctrl_c():
    """For a child process: a test run in the background inherits a deaf ear."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def write_documents(path, rows, header=("id", "title", "text")):
    with path.open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream).writerows([header, *rows])
    return path


@pytest.fixture
def documents(tmp_path):
    return write_documents(tmp_path / "documents.csv", DOCUMENTS)


@pytest.fixture
def many_documents(tmp_path):
    """Enough results to overflow a screen and a pipe's buffer."""
    rows = [(f"d{i}", f"Title {i}", f"word{i % 17} word{i % 29} word{i % 41}") for i in range(600)]
    return write_documents(tmp_path / "many.csv", rows)


@pytest.fixture
def cli(capsys):
    """Runs the command in this process, as if its output were piped."""

    def run(*args):
        try:
            status = main([str(arg) for arg in args])
        except SystemExit as stop:
            status = stop.code
        return Outcome(status, *capsys.readouterr())

    return run
