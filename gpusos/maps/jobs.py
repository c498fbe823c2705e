"""Does the long parts of a map side by side, while the caller's thread reports progress and stays open to Ctrl-C."""

import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import FIRST_EXCEPTION, CancelledError, Future, wait
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

from gpusos.base import host
from gpusos.base.host import Progress
from gpusos.model import Model

Result = TypeVar("Result")

_STEPS = 100  # of progress, for each job
_SECONDS_BETWEEN_REPORTS = 0.1
_thread = threading.local()


class Crew(NamedTuple):
    """How many threads may work, and who hears of their progress."""

    threads: int
    progress: Progress | None

    @classmethod
    def of(cls, model: Model) -> "Crew":
        return cls(model.space.threads or host.usable_cores(), model.space.progress)

    def report(self, stage: str, done: int, total: int) -> None:
        if self.progress:
            self.progress(stage, done, total)

    def do(self, stage: str, work: Callable[[], Result]) -> Result:
        with Jobs(self, stage) as jobs:
            outcome = jobs.add(work)
        return outcome.result()


ALONE = Crew(1, None)


def reached(share: float) -> None:
    """Long loops say how far they are. A job that nobody waits for any more ends here."""
    if job := getattr(_thread, "job", None):
        if job.is_abandoned:
            raise CancelledError
        job.share = max(job.share, share)


class _Job:
    def __init__(self, work: Callable[[], Any]) -> None:
        self.work, self.share, self.is_abandoned = work, 0.0, False
        self.outcome: Future[Any] = Future()

    def run(self) -> None:
        _thread.job = self
        try:
            reached(0)
            self.outcome.set_result(self.work())
        except BaseException as error:  # a panic in Rust is no `Exception`
            self.outcome.set_exception(error)

    @property
    def steps(self) -> int:
        return _STEPS if self.outcome.done() else int(self.share * _STEPS)


class Jobs:
    """Jobs start in the order in which they were added, when the block ends. They must not query the model."""

    def __init__(self, crew: Crew, stage: str) -> None:
        self._crew, self._stage = crew, stage
        self._jobs: list[_Job] = []

    def add(self, work: Callable[[], Result]) -> Future[Result]:
        self._jobs.append(_Job(work))
        return self._jobs[-1].outcome

    def __enter__(self) -> "Jobs":
        return self

    def __exit__(self, error: object, *_: object) -> None:
        if error:
            return
        waiting = deque(self._jobs)

        def work() -> None:
            with suppress(IndexError):  # none is left
                while True:
                    waiting.popleft().run()

        # Not a pool, which would make Ctrl-C wait for Leiden: that is one call, and cannot be stopped.
        count = min(self._crew.threads, len(waiting))
        threads = [threading.Thread(target=work, name="gpusos", daemon=True) for _ in range(count)]
        try:
            with host.serial_blas:
                for thread in threads:
                    thread.start()
                self._watch()
        finally:
            for job in self._jobs:
                job.is_abandoned = True
        for thread in threads:
            thread.join()

    def _watch(self) -> None:
        pending = {job.outcome for job in self._jobs}
        while pending:
            done, pending = wait(pending, _SECONDS_BETWEEN_REPORTS, FIRST_EXCEPTION)
            for outcome in done:
                outcome.result()  # raises what the job raised
            self._crew.report(self._stage, sum(job.steps for job in self._jobs), _STEPS * len(self._jobs))
