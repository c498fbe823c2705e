"""What a benchmark row is: a case to run, the bench it runs on, and the result that it leaves on disk."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import gpusos
from benchmarks.harness.data import Data

NEIGHBORS = 10
# A value within rounding of a cut may fall on either side, and peers break ties their own way.
LEAST_AGREEMENT = 0.98


@dataclass
class Rival:
    """A peer's time, and the share of its answers that agree with ours."""

    name: str
    seconds: float
    agreement: float


@dataclass
class Result:
    documents: int
    seconds: float
    first_call: float | None = None
    rivals: list[Rival] = field(default_factory=list)
    setup: str = ""

    @property
    def agrees(self) -> bool:
        return all(rival.agreement >= LEAST_AGREEMENT for rival in self.rivals)


@dataclass
class Bench:
    data: Data
    device: str
    threads: int
    patience: float  # seconds to spend repeating a measurement

    def model(self, **settings: Any) -> Any:
        return gpusos.Similarity(device=self.device, threads=self.threads, **settings)

    def neighbors(self, k: int = NEIGHBORS, **settings: Any) -> Callable[[Any], Any]:
        """The main job, as a function of the documents."""
        return lambda documents: self.model(**settings).fit(documents).neighbors(k=k)


@dataclass(frozen=True)
class Case:
    name: str
    title: str
    run: Callable[[Bench], Result]


Results = dict[str, dict[str, Result]]


def load(path: Path) -> Results:
    if not path.exists():
        return {}
    saved = json.loads(path.read_text(encoding="utf-8"))
    results: Results = {}
    for row in saved["rows"]:
        device, name = row.pop("device"), row.pop("name")
        row |= {"rivals": [Rival(**rival) for rival in row["rivals"]], "setup": saved["setups"][row["setup"]]}
        results.setdefault(device, {})[name] = Result(**row)
    return results


def save(path: Path, results: Results) -> None:
    """One row a line, for readable diffs. The file is replaced whole, so an interruption cannot damage it."""
    setups = sorted({result.setup for rows in results.values() for result in rows.values()})
    lines = [
        json.dumps({"device": device, "name": name, **asdict(result), "setup": setups.index(result.setup)})
        for device, rows in sorted(results.items())
        for name, result in sorted(rows.items())
    ]
    body = ",\n".join(lines)
    draft = path.with_suffix(".draft")
    draft.write_text(f'{{"setups": {json.dumps(setups)},\n"rows": [\n{body}\n]}}\n', encoding="utf-8")
    draft.replace(path)
