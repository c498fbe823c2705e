"""Proves and times gpusos on this machine's GPU, the most valuable step first, in under nine minutes.

It needs no network and no installation: run it in the root of a checkout, with a Python that has CuPy. The results
file has one JSON object a line, and grows as the steps go, so a run that is cut short keeps what it has.
"""

# Only the standard library is imported here, so that whatever is broken costs a step and not the report.
import argparse
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).resolve().parents[2]
CORPORA = ROOT.parent / "shared" / "data"  # where the tests look too
SECONDS = 510
GRACE = 3  # seconds for a step to end after Ctrl-C
OUTPUT_KEPT = 3000  # characters from each end of a step's output
PASSED, FAILED, OUT_OF_TIME, NOT_RUN = "passed", "failed", "out of time", "not run"


class Step(NamedTuple):
    name: str
    title: str
    share: float  # of the time; what a step leaves goes to the next
    wrapper: tuple[str, ...] = ()  # a program that runs the step's process


def sanitizer(tool: str, *options: str) -> tuple[str, ...]:
    return "compute-sanitizer", "--tool", tool, "--error-exitcode", "1", *options


STEPS = (
    Step("setup", "The machine", 3),
    Step("check", "Every route beside the CPU", 16),
    Step("command", "`gpusos neighbors`, with the CPU's bytes", 4),
    Step("sparse", "Races on sparse vectors", 11),
    Step("profile", "Where the time goes", 6),
    Step("dense", "Races on dense products", 10),
    Step("million", "A million documents", 11),
    Step("others", "Texts, LSA, queries, pairs and compiling", 9),
    Step("ten-million", "Ten million documents, approximate", 30),
    # CuPy tries calls that may fail, and handles that itself.
    Step("memcheck", "compute-sanitizer: memory", 7, sanitizer("memcheck", "--report-api-errors", "no")),
    Step("racecheck", "compute-sanitizer: races", 6, sanitizer("racecheck")),
    Step("tests", "The tests marked `cuda`", 17),
)


class Log:
    """The results file. The report and its steps all add to it."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def add(self, kind: str, **facts: Any) -> None:
        with self.path.open("a", encoding="utf-8") as file:
            file.write(json.dumps({"kind": kind, **facts}) + "\n")

    def all(self, kind: str) -> list[dict[str, Any]]:
        records = []
        for line in self.path.read_text(encoding="utf-8").splitlines():
            with suppress(json.JSONDecodeError):  # a process was killed as it wrote
                records.append(json.loads(line))
        return [record for record in records if record.pop("kind") == kind]


def run_step(command: list[str], seconds: float) -> tuple[str, str]:
    """The verdict and the output, which is also shown as it comes."""
    if seconds <= 0:
        return NOT_RUN, "no time was left"
    if not shutil.which(command[0]):
        return NOT_RUN, f"{command[0]} is not on the PATH"
    path = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
    process = subprocess.Popen(
        command,
        cwd=ROOT,
        env=os.environ | {"PYTHONPATH": path, "PYTHONUNBUFFERED": "1"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        start_new_session=True,
    )
    lines: list[str] = []

    def echo() -> None:
        with process.stdout as output:
            for line in output:
                lines.append(line)
                print(f"   {line}", end="", flush=True)

    reader = threading.Thread(target=echo, daemon=True)
    reader.start()
    try:
        verdict = FAILED if process.wait(seconds) else PASSED
    except subprocess.TimeoutExpired:
        verdict = OUT_OF_TIME
    finally:
        for stop in (signal.SIGINT, signal.SIGKILL):  # to the step's children too, which may hold the card
            with suppress(ProcessLookupError, subprocess.TimeoutExpired):
                os.killpg(process.pid, stop)
                process.wait(GRACE)
    reader.join(GRACE)
    return verdict, "".join(lines)


def run(commands: dict[Step, list[str]], seconds: float, log: Log) -> bool:
    """Runs every step, whatever became of the others, and says whether none failed."""
    start, due, shares = time.monotonic(), 0.0, sum(step.share for step in commands)
    for step, command in commands.items():
        due += seconds * step.share / shares
        began, faults = time.monotonic(), len(log.all("fault"))
        print(f"\n== {step.title} (at {began - start:.0f} s)", flush=True)
        verdict, output = run_step([*step.wrapper, *command], start + due - began)
        if len(log.all("fault")) > faults:
            verdict = FAILED
        if len(output) > 2 * OUTPUT_KEPT:
            output = f"{output[:OUTPUT_KEPT]}\n…\n{output[-OUTPUT_KEPT:]}"
        taken = round(time.monotonic() - began, 1)
        log.add("step", name=step.name, title=step.title, verdict=verdict, seconds=taken, output=output)
    steps = log.all("step")
    print()
    for done in steps:
        reason = f": {done['output']}" if done["verdict"] == NOT_RUN else ""
        print(f"{done['title']:44}{done['seconds']:6.0f} s  {done['verdict']}{reason}")
    return all(done["verdict"] != FAILED for done in steps)


def main(arguments: list[str] | None = None) -> int:
    names = [step.name for step in STEPS]
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gpu.report", description=__doc__)
    add = parser.add_argument
    add("--out", type=Path, default=Path("gpu-report.jsonl"), metavar="FILE", help="default: %(default)s")
    add("--data", type=Path, metavar="DIR", help="holds 20newsgroups.jsonl[.xz]; without it, texts are made up")
    add("--only", nargs="+", choices=names, default=names, metavar="STEP", help=", ".join(names))
    add("--seconds", type=float, default=SECONDS, help="for all steps together (default: %(default)s)")
    add("--smoke", action="store_true", help="tiny inputs, for a rehearsal")
    options = parser.parse_args(arguments)
    if options.data and not any(options.data.glob("20newsgroups.jsonl*")):
        parser.error(f"{options.data} holds no 20newsgroups.jsonl")
    if options.out.exists():
        parser.error(f"{options.out} holds an earlier report: move it, or name another file with --out")
    options.out.parent.mkdir(parents=True, exist_ok=True)
    log, data = Log(options.out.resolve()), options.data or (CORPORA if CORPORA.is_dir() else None)
    log.add("run", date=time.strftime("%Y-%m-%d"), smoke=options.smoke, data=data and str(data.resolve()))
    worker = [sys.executable, "-m", "benchmarks.gpu.steps", str(log.path)]
    commands = {step: [*worker, step.name] for step in STEPS if step.name in ("setup", *options.only)}
    passed = run(commands, options.seconds, log)
    print(f"\nThe results are in {options.out}; `make gpu-docs` puts them into the manual.")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
