"""What a benchmark row is: a case to run, the bench it runs on, and the result it leaves."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import gpusos
from benchmarks.data import Data

NEIGHBORS = 10
# A value within rounding of a cut may fall on either side, and peers break ties their own way.
LEAST_AGREEMENT = 0.98


@dataclass
class Rival:
    """What a time is compared with: a peer, another input or another route."""

    name: str
    seconds: float
    agreement: float | None = None


@dataclass
class Result:
    documents: int
    seconds: float
    first_call: float | None = None
    rivals: list[Rival] = field(default_factory=list)
    route: str = ""
    setup: str = ""

    @property
    def agrees(self) -> bool:
        return all(rival.agreement is None or rival.agreement >= LEAST_AGREEMENT for rival in self.rivals)


@dataclass
class Bench:
    data: Data
    device: str
    threads: int
    patience: float  # seconds to spend repeating a measurement
    fitted: dict[int, Any] = field(default_factory=dict)  # default models by size, for the rows that leave out `fit`

    def model(self, **settings: Any) -> Any:
        return gpusos.Similarity(device=self.device, threads=self.threads, **settings)

    def neighbors(self, k: int = NEIGHBORS, **settings: Any) -> Callable[[Any], Any]:
        """The main job, as a function of the documents."""
        return lambda documents: self.model(**settings).fit(documents).neighbors(k=k)


@dataclass(frozen=True)
class Case:
    name: str
    table: str
    title: str
    run: Callable[[Bench], Result]
    target: str = ""
    cost: float = 0  # only orders the run, cheap rows first
