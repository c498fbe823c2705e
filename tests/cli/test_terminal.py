"""The command as a process of its own, attached to real pipes and terminals."""

import os
import re
import signal
import subprocess
import sys
from contextlib import suppress

import pytest

from gpusos.cli.messages import inert
from tests.cli.conftest import hear_ctrl_c, write_documents

pty = pytest.importorskip("pty")

NEIGHBORS = [sys.executable, "-m", "gpusos", "neighbors", "--device", "cpu"]


def on_a_terminal(*args, columns=120):
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": str(columns)}
    with subprocess.Popen([*NEIGHBORS, *args], stdout=theirs, stderr=theirs, env=environment) as process:
        os.close(theirs)
        shown = b""
        with suppress(OSError):  # Linux reports the end of a terminal's output as an error
            while chunk := os.read(ours, 65536):
                shown += chunk
    os.close(ours)
    assert process.returncode == 0, shown
    return shown.decode()


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("a\x1b[31mb", r"a\x1b[31mb"),
        ("a\x9b2J\x07", r"a\x9b2J\x07"),
        ("one\r\n  two\tthree", "one two three"),
        ("abc\u202edef", r"abc\u202edef"),
        ("हिन्दी 東京 café", "हिन्दी 東京 café"),
    ],
)
def test_inert_spells_out_control_characters_only(text, shown):
    assert inert(text) == shown


def test_a_terminal_gets_progress_and_the_top_of_a_table(many_documents):
    shown = on_a_terminal(many_documents)
    assert "reading" in shown
    assert len(re.findall(r"^d\d+ +\d+ +d\d+ +\d\.\d{3} +\d\.\d{3} +Title", shown, re.MULTILINE)) == 100
    assert "the first 100 of 6,000 rows" in shown


def test_titles_stay_text_on_a_terminal(tmp_path):
    rows = [("a", "[red]x[/red] :smile:", "same words"), ("b", "\x1b]0;owned\x07", "same words")]
    shown = on_a_terminal(write_documents(tmp_path / "odd.csv", rows), "--quiet")
    assert "[red]x[/red] :smile:" in shown
    assert r"\x1b]0;owned\x07" in shown
    assert "\x1b]" not in shown
    assert "reading" not in shown


def test_long_titles_leave_ids_and_scores_whole_on_a_narrow_terminal(tmp_path):
    rows = [(f"document-{i}", "a long title " * 30, "same words") for i in range(2)]
    shown = on_a_terminal(write_documents(tmp_path / "long.csv", rows), "--quiet", columns=80)
    assert re.search(r"document-0 +1 +document-1 +1\.000 +1\.000 +a long", shown)


def test_a_reader_that_stops_early_ends_the_command_quietly(many_documents):
    command = [*NEIGHBORS, many_documents, "-k", "50", "--quiet"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert b"neighbor_id" in process.stdout.readline()
        process.stderr.readline()  # the reader's account of the file
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_the_file_is_written_though_nobody_reads_the_notes(documents, tmp_path):
    with subprocess.Popen([*NEIGHBORS, documents, "-o", tmp_path / "out.csv"], stderr=subprocess.PIPE) as process:
        process.stderr.close()
    assert process.returncode == 0
    assert "007,1," in (tmp_path / "out.csv").read_text()


def test_ctrl_c_ends_the_command_quietly(many_documents):
    command = [*NEIGHBORS, many_documents, "-k", "50", "--quiet"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, preexec_fn=hear_ctrl_c) as process:
        process.stdout.readline()  # the command is now writing, and soon waits for the full pipe
        process.stderr.readline()  # the reader's account of the file
        process.send_signal(signal.SIGINT)
        _, errors = process.communicate()
        assert (errors, process.returncode) == (b"", 130)


def test_a_long_run_of_spaces_is_passed_once():
    spaces = " " * 1_000_000  # an hour's work, if each were tried as the start of a break
    assert inert(f"a{spaces}b{spaces}\n \tc") == f"a{spaces}b c"
