"""The replication's arithmetic and its cache, on made-up data."""

import json
import lzma

import gpusos
from benchmarks.quality.replication import Results, Run, claims
from tests.topics import topics


def figures(f, **others):
    return {level: {"means": {"f": f}, **others} for level in ("topic", "aspect")}


def test_claims_get_their_figures_and_verdicts():
    def run(full):
        return {
            "first order": figures(0.5),
            "full": figures(full),
            "mean": figures(0.5, kept=0.5),
            "hybrid 10%": figures(0.5, kept=0.104, settings={"keep": 0.1}),
        }

    table = claims({"a": run(0.55), "b": run(0.6)}, {"c": run(0.55), "d": run(0.4)})
    assert "**Agrees**, holds in 2 of 2: +15.0% (+10.0% to +20.0%) | **Mixed**, holds in 1 of 2: −5.0%" in table
    assert "**Disagrees**, holds in 0 of 2: 50% to 50%" in table
    assert "**Agrees**, holds in 2 of 2: +4% to +4%" in table
    assert "not run" in table


def test_figures_are_those_of_evaluate_and_are_computed_once(tmp_path, monkeypatch):
    texts, labels = topics()
    records = ({"text": text, "topic": "all", "aspects": [int(own)]} for text, own in zip(texts, labels, strict=True))
    (tmp_path / "bbc.jsonl.xz").write_bytes(lzma.compress("\n".join(map(json.dumps, records)).encode()))
    results, run = Results(tmp_path, tmp_path / "cache"), Run("bbc", None)
    found = results.of(run, ["global 25%"])
    assert found["global 25%"]["aspect"]["means"] == gpusos.evaluate(gpusos.Similarity.paper().fit(texts), labels).means
    monkeypatch.setattr(gpusos, "compare", None)
    assert results.of(run, ["global 25%"]) == found
