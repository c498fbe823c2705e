"""The GPU report survives its steps, needs no file-format library, and publishes only a real GPU's figures."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import asdict

import pytest

from benchmarks.gpu import publish, report, steps
from benchmarks.gpu.report import FAILED, NOT_RUN, OUT_OF_TIME, PASSED, STEPS, Log, Step
from benchmarks.harness.data import Data
from benchmarks.speed import catalog, gpu_races
from benchmarks.speed.cases import Result, Rival, load
from benchmarks.speed.page import PAGE

# The Python of a rented GPU has none of these.
ABSENT = """bibtexparser charset_normalizer python_calamine xlsxwriter pylatexenc rapidfuzz
    faiss sparse_dot_topn bm25s ir_measures polars dask distributed spacy"""


@pytest.fixture
def log(tmp_path):
    (tmp_path / "results.jsonl").touch()
    return Log(tmp_path / "results.jsonl")


@pytest.fixture
def page(tmp_path):
    return shutil.copyfile(PAGE, tmp_path / PAGE.name)


def python(code):
    return [sys.executable, "-S", "-c", code]


def verdicts(log):
    return {step["name"]: step["verdict"] for step in log.all("step")}


def test_a_step_that_fails_crashes_or_is_missing_costs_no_other(log):
    commands = {
        Step("fails", "", 1): python("raise SystemExit('no luck')"),
        Step("crashes", "", 1): python("import os; os.kill(os.getpid(), 9)"),
        Step("missing", "", 1, ("no-such-sanitizer",)): python("pass"),
        Step("reads", "", 1): python(f"print(len(open({str(log.path)!r}).readlines()))"),
    }
    assert not report.run(commands, 400, log)
    assert verdicts(log) == {"fails": FAILED, "crashes": FAILED, "missing": NOT_RUN, "reads": PASSED}
    outputs = [step["output"].strip() for step in log.all("step")]
    assert (outputs[0], outputs[3]) == ("no luck", "3")  # the earlier steps were on disk by then


def test_a_step_that_hangs_is_ended_at_its_share_of_the_time(log, monkeypatch):
    monkeypatch.setattr(report, "GRACE", 0.1)
    deaf = "import signal, time; signal.signal(signal.SIGINT, signal.SIG_IGN); time.sleep(600)"
    assert report.run({Step("hangs", "", 1): python(deaf), Step("next", "", 999): python("pass")}, 300, log)
    assert verdicts(log) == {"hangs": OUT_OF_TIME, "next": PASSED}


def test_a_fault_fails_its_step_however_that_ends(log):
    write = f"""open({str(log.path)!r}, "a").write('{{"kind": "fault"}}\\n')"""
    assert not report.run({Step("finds", "", 1): python(write), Step("next", "", 1): python("pass")}, 200, log)
    assert verdicts(log) == {"finds": FAILED, "next": PASSED}


def test_every_step_has_its_work_and_all_end_within_nine_minutes():
    assert {step.name for step in STEPS} == set(steps.WORK)
    timed = {name for names in steps.ROWS.values() for name in names}
    assert {case.name for case in gpu_races.cases()} <= timed <= {case.name for case in catalog.cases("cuda")}
    assert report.SECONDS + 3 * report.GRACE < 9 * 60


def test_an_earlier_report_is_not_overwritten(log, capsys):
    log.add("run")
    with pytest.raises(SystemExit):
        report.main(["--out", str(log.path)])
    assert "holds an earlier report" in capsys.readouterr().err
    assert log.all("run") == [{}]


def test_without_a_corpus_texts_are_made_up_and_said_to_be():
    data = Data(None, smoke=True, fetch=False)
    assert data.vectors().shape[0] == 300
    assert "made-up texts" in str(data)


def invented_results(log, card="Invented Card", smoke=False):
    log.add("run", date="2030-01-02", smoke=smoke, data=None)
    log.add("setup", card=card, described=f"{card}, 80 GiB.")
    log.add("check", step="check", fault=None)
    log.add("check", step="check", fault="scores differ")
    log.add("row", name="default", **asdict(Result(1000, 0.01, rivals=[Rival("PyTorch", 0.12, 1.0)])))
    log.add("profile", work="Default method", where="device", calls=49, seconds=0.004, top=[["products", 2, 0.003]])
    log.add("tests", counts={"passed": 1200, "lacked a library": 3})
    log.add("step", name="check", title="Check", verdict=FAILED, output="")
    log.add("step", name="tests", title="Tests", verdict=OUT_OF_TIME, output="")


def test_the_twin_fills_the_page_with_what_ran_and_what_failed(log, page):
    invented_results(log)
    with log.path.open("a") as file:
        file.write('{"kind": "ro')  # cut short
    publish.main([str(log.path), "--page", str(page)])
    text = page.read_text(encoding="utf-8")
    assert "never run on a GPU" not in text
    assert "ran on 2030-01-02, on one Invented Card" in text
    assert "| Check | failed | 1 of the 2 cases that ran agree with the CPU |" in text
    assert "| Tests | out of time | 1,200 passed, 3 lacked a library |" in text
    assert "| Default method | 1,000 | 10 ms | PyTorch | 120 ms | **12.0×** |" in text
    assert "| Default method | device | 49 | 4 ms | `products` 3 ms |" in text
    assert load(page.with_suffix(".json"))["cuda"]["default"].setup == "Invented Card, 80 GiB."


@pytest.mark.parametrize(
    ("results", "reason"),
    [({"card": "Pretend H100"}, "is no GPU"), ({"card": "CPU stand-in"}, "is no GPU"), ({"smoke": True}, "rehearsal")],
)
def test_the_twin_refuses_what_is_no_gpu_run(log, page, capsys, results, reason):
    invented_results(log, **results)
    with pytest.raises(SystemExit):
        publish.main([str(log.path), "--page", str(page)])
    assert reason in capsys.readouterr().err
    assert page.read_bytes() == PAGE.read_bytes()
    assert not page.with_suffix(".json").exists()


@pytest.mark.cuda
def test_a_rehearsal_needs_no_file_format_library(tmp_path, page):
    for name in ABSENT.split():
        (tmp_path / f"{name}.py").write_text("raise ModuleNotFoundError(f'No module named {__name__}', name=__name__)")
    sanitizer = tmp_path / "compute-sanitizer"  # only passes the command on
    sanitizer.write_text(f'#!/bin/sh\nwhile [ "$1" != "{sys.executable}" ]; do shift; done\nexec "$@"\n')
    sanitizer.chmod(0o755)
    paths = {name: f"{tmp_path}{os.pathsep}{os.environ.get(name, '')}" for name in ("PATH", "PYTHONPATH")}
    log = Log(tmp_path / "results.jsonl")
    command = [sys.executable, "-m", "benchmarks.gpu.report", "--smoke", "--seconds", "5000", "--out", log.path]
    chosen = ["setup", "check", "command", "sparse", "profile", "memcheck", "tests"]  # one of each kind
    command += ["--only", *chosen]
    done = subprocess.run(command, cwd=report.ROOT, env=os.environ | paths, capture_output=True, text=True)

    assert verdicts(log) == dict.fromkeys(chosen, PASSED), done.stdout + json.dumps(log.all("fault"))
    assert done.returncode == 0
    assert tuple(row["name"] for row in log.all("row")) == steps.ROWS["sparse"]
    assert {check["step"] for check in log.all("check")} == {"check", "memcheck"}
    assert all(profile["top"] for profile in log.all("profile") if profile["where"] == "host")
    assert log.all("tests")[-1]["counts"]["passed"] > 0
    with pytest.raises(ValueError, match=r"no GPU|rehearsal"):
        publish.publish(log, page)
