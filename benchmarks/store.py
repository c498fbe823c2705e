"""Results on disk, by device and row."""

import json
from dataclasses import asdict
from pathlib import Path

from benchmarks.case import Result, Rival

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
