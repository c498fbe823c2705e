"""A finished review, read again in the order that `screen` would have given."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.resources import files

import numpy as np

from gpusos.evaluation.charts import Point, Series, chart
from gpusos.labelling.screening import Screener
from gpusos.labelling.stopping import RECALL_PERCENT, SIGNIFICANCE, chance_of_missing

SEEDS, DRAWS = 3, 5  # included papers that a replay starts from, and the number of such starts


@dataclass(frozen=True)
class Replay:
    """`found` says of each record, in the order of reading, whether it is relevant. The first `seeds` were given."""

    found: np.ndarray
    seeds: int
    step: int | None = None

    def recall(self, read: int) -> float:
        return float(self.found[:read].sum() / self.found.sum())

    @property
    def work_saved(self) -> float:
        """WSS@95: the share that is unread at 95% recall, less the 5% that reading at random would leave."""
        needed = math.ceil(RECALL_PERCENT * int(self.found.sum()) / 100)
        return RECALL_PERCENT / 100 - (np.flatnonzero(self.found)[needed - 1] + 1) / len(self.found)

    @property
    def stop(self) -> int:
        """The number of records read when the stopping aid first says so."""
        count = len(self.found)
        ends = rounds(self.seeds, count, self.step)
        return next(end for end in ends if chance_of_missing(self.found[self.seeds : end], count - end) < SIGNIFICANCE)


def rounds(read: int, count: int, step: int | None = None) -> Iterator[int]:
    """How many records are read at the end of each round. Without a `step`, rounds grow with the review."""
    while read < count:
        read = min(count, read + (step or (10 if read < 400 else max(30, read // 50))))
        yield read


def drawn_seeds(relevant: np.ndarray, draw: int) -> np.ndarray:
    return np.random.default_rng(draw).choice(np.flatnonzero(relevant), SEEDS, replace=False)


def replay(screener: Screener, relevant: np.ndarray, pool: np.ndarray, seeds: np.ndarray, step: int | None) -> Replay:
    """`relevant` is for all documents, of which only the `pool` is read."""
    read, unread = seeds, np.setdiff1d(pool, seeds)
    for end in rounds(len(seeds), len(pool), step):
        if not relevant[unread].any():
            break  # the order of the rest changes no figure
        best, _ = screener.ranked(read[relevant[read]], read[~relevant[read]], unread)
        read, unread = np.concatenate([read, best[: end - len(read)]]), np.sort(best[end - len(read) :])
    return Replay(relevant[np.concatenate([read, unread])], len(seeds), step)


def curve(replays: list[Replay]) -> dict[str, np.ndarray]:
    """Recall after each twentieth of the records."""
    read = np.arange(1, 21) * len(replays[0].found) // 20
    recalls = np.array([[each.recall(count) for count in read.tolist()] for each in replays])
    spread = {"recall": recalls.mean(axis=0), "lowest": recalls.min(axis=0), "highest": recalls.max(axis=0)}
    return {"share_read": np.arange(1, 21) / 20, "read": read} | {name: own.round(3) for name, own in spread.items()}


def summary(replays: list[Replay]) -> list[str]:
    count, saved = len(replays[0].found), [each.work_saved for each in replays]
    stops = [each.stop for each in replays]
    start = f"{len(replays)} replays, each from {SEEDS} of those at random" if replays[0].seeds else "one replay"
    spread = f" ({min(saved):.3f} to {max(saved):.3f})" * (len(saved) > 1)
    return [
        f"{count:,} records, {int(replays[0].found.sum()):,} included; {start}",
        f"WSS@95 {np.mean(saved):.3f}{spread}: the share of the reading that is saved at {RECALL_PERCENT}% recall",
        f"recall in the first tenth {np.mean([each.recall(count // 10) for each in replays]):.3f}",
        f"the stopping aid says stop after {np.mean(stops) / count:.0%} of the records, "
        f"at a recall of at least {min(map(Replay.recall, replays, stops)):.3f}",
    ]


def page(replays: list[Replay]) -> str:
    """The curve and the summary as HTML, which needs no network and runs no script."""
    figures = curve(replays)

    def series(name: str, style: str, recalls: np.ndarray) -> Series:
        pairs = zip([0, *figures["share_read"]], [0, *recalls], strict=True)
        return Series(name, style, [Point(100 * read, 100 * recall, f"{name}, {read:.0%}") for read, recall in pairs])

    lines = [series("at random", "full", figures["share_read"]), Series("95% recall", "first", float(RECALL_PERCENT))]
    lines += [series("worst replay", "hybrid", figures["lowest"])] * (len(replays) > 1)
    lines += [series("gpusos", "local", figures["recall"])]
    drawn = chart("Recall against the share read", "records read (%)", "included records found (%)", lines)
    style = files("gpusos.evaluation").joinpath("report.css").read_text(encoding="utf-8")
    head = '<meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>gpusos screen</title>'
    body = ["<h1>The review, replayed</h1>", *(f"<p>{line[0].upper()}{line[1:]}.</p>" for line in summary(replays))]
    return "\n".join(
        ['<!doctype html>\n<html lang="en">', head, f"<style>\n{style}</style>", *body, drawn, "</html>\n"]
    )
