import threading
from concurrent.futures import CancelledError

import pytest

import gpusos
from gpusos.maps.jobs import Crew, Jobs, reached
from tests.maps.samples import topical

PATIENCE = 30  # seconds, after which a test that would hang fails


@pytest.mark.parametrize("threads", [1, 3])
def test_as_many_jobs_run_at_once_as_there_are_threads(threads):
    meeting = threading.Barrier(threads, timeout=PATIENCE)

    def work():
        meeting.wait()
        return threading.current_thread()

    with Jobs(Crew(threads, None), "stage") as jobs:
        outcomes = [jobs.add(work) for _ in range(6)]
    workers = {outcome.result() for outcome in outcomes}
    assert len(workers) == threads
    assert not any(worker.is_alive() for worker in workers)


def test_an_error_in_a_job_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        Crew(2, None).do("stage", lambda: 1 / 0)


def test_ctrl_c_waits_for_no_job_and_ends_each_at_its_next_report():
    released, seen = threading.Event(), []

    def stubborn():
        reached(0.5)
        released.wait(PATIENCE)
        reached(0.6)

    def interrupt(*report):
        seen.append(report)
        if report[1]:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), Jobs(Crew(1, interrupt), "stage") as jobs:
        running, waiting = jobs.add(stubborn), jobs.add(list)
    assert seen[-1] == ("stage", 50, 200)
    assert not running.done()
    released.set()
    assert all(isinstance(job.exception(PATIENCE), CancelledError) for job in (running, waiting))


def test_every_stage_of_a_map_is_reported_to_its_end_from_the_callers_thread(tmp_path):
    last = {}

    def progress(stage, done, total):
        assert threading.current_thread() is threading.main_thread()
        last[stage] = done / total

    gpusos.write_map(gpusos.Similarity(device="cpu", progress=progress).fit(topical(10)[0]), tmp_path / "map.html")
    assert last == dict.fromkeys(
        ["first order", "first order: smoothing", "second order", "layout and clusters", "page"], 1
    )


def test_the_number_of_threads_changes_no_byte_of_the_page(tmp_path):
    for threads in (1, 4):
        model = gpusos.Similarity(device="cpu", threads=threads).fit(topical(30)[0])
        gpusos.write_map(model, tmp_path / f"{threads}.html")
    assert (tmp_path / "1.html").read_bytes() == (tmp_path / "4.html").read_bytes()
