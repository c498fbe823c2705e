"""Times opening and panning a large map in Chromium, and records it in docs/performance.md.

`python -m benchmarks.speed.explorer`. The places and links are random, because only the page is timed.
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyarrow as pa

from benchmarks.harness import machine, pages
from benchmarks.harness.browser import DRAWN, chromium
from benchmarks.harness.data import Data
from benchmarks.harness.pages import DOCS
from gpusos.base.host import usable_cores
from gpusos.maps.atlas import ORDER_NAMES, Atlas, View
from gpusos.maps.explorer import write_page

PAGE = DOCS / "performance.md"
WINDOW = {"width": 1440, "height": 900}
CLUSTERS, LINKS, REASONS, TERMS = 60, 5, 3, 30_000
REPEATS, FRAMES = 3, 120

# An arrow key before every frame, so that each one draws all the points in a new place.
PAN = """async (frames) => {
  const times = [];
  for (let frame = 0; frame <= frames; frame++) {
    const key = frame % 20 < 10 ? "ArrowLeft" : "ArrowRight";
    document.getElementById("map").dispatchEvent(new KeyboardEvent("keydown", { key, shiftKey: true }));
    await new Promise(requestAnimationFrame);
    times.push(performance.now());
  }
  return times;
}"""


def random_atlas(texts: list[str]) -> Atlas:
    count, rng = len(texts), np.random.default_rng(0)

    def view(shared: int) -> View:
        clusters = rng.integers(CLUSTERS, size=count)
        return View(
            coordinates=rng.uniform(0, 25, (CLUSTERS, 2))[clusters] + rng.normal(size=(count, 2)),
            clusters=clusters,
            cluster_names=[f"terms of cluster {cluster}" for cluster in range(CLUSTERS)],
            neighbors=rng.integers(count, size=(count, LINKS)),
            scores=rng.random((count, LINKS)),
            shared_terms=rng.integers(TERMS, size=(count, LINKS, REASONS)),
            shared_neighbors=rng.integers(count, size=(count, LINKS, shared)),
        )

    return Atlas(
        ids=list(map(str, range(count))),
        titles=[text[:80] for text in texts],
        texts=texts,
        columns=pa.table({"year": rng.integers(1990, 2026, count)}),
        terms=[f"term{number}" for number in range(TERMS)],
        views={ORDER_NAMES[2]: view(REASONS), ORDER_NAMES[1]: view(0)},
    )


def visit(browser: Any, file: Path) -> list[float]:
    """Seconds until the map is drawn and until all is read, the median and slow frames, and the first search."""
    tab = browser.new_page(viewport=WINDOW)
    start = time.perf_counter()
    tab.goto(file.as_uri(), wait_until="commit")
    tab.wait_for_selector(DRAWN)
    drawn = time.perf_counter() - start
    tab.wait_for_load_state()
    loaded = time.perf_counter() - start
    frames = np.percentile(np.diff(tab.evaluate(PAN, FRAMES)), [50, 95])
    start = time.perf_counter()
    tab.fill("#search", "space")
    tab.wait_for_selector("#clear")
    searched = time.perf_counter() - start
    tab.close()
    return [drawn, loaded, *frames, searched]


def report(texts: list[str]) -> str:
    atlas = random_atlas(texts)
    lines = [
        "| Explorer | Size | Map drawn | All read | Frame, median | Frame, 95th percentile | First search |",
        "|---|--:|--:|--:|--:|--:|--:|",
    ]
    with TemporaryDirectory() as folder, chromium() as browser:
        file = Path(folder) / "map.html"
        for name, shown in {"With texts": atlas, "Titles only": replace(atlas, texts=None)}.items():
            write_page(shown, file)
            drawn, loaded, usual, slow, searched = np.median([visit(browser, file) for _ in range(REPEATS)], axis=0)
            lines.append(
                f"| {name} | {file.stat().st_size / 1e6:.0f} MB | {drawn:.1f} s | {loaded:.1f} s "
                f"| {usual:.0f} ms | {slow:.0f} ms | {searched:.1f} s |"
            )
        setup = (
            f"{len(texts):,} texts of {np.mean(list(map(len, texts))):,.0f} characters on average, at random places "
            f"in {CLUSTERS} clusters, with both orders. Frames are timed while panning with the whole map in view; "
            f"17 ms is the display's limit. Medians of {REPEATS} visits in Chromium {browser.version} without a GPU, "
            f"at {WINDOW['width']} × {WINDOW['height']} pixels, on {machine.processor()} with {usable_cores()} cores."
        )
    return "\n".join([*lines, "", setup])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, metavar="DIR", help="holds 20newsgroups.jsonl (default: fetch)")
    parser.add_argument("--size", type=int, default=100_000, help="documents (default: %(default)s)")
    parser.add_argument("--page", type=Path, default=PAGE, help="the page to fill")
    args = parser.parse_args()
    content = report(Data(args.data).texts(args.size))
    print(content)
    pages.fill(args.page, "explorer", content)


if __name__ == "__main__":
    main()
