"""Memory, growth, refusal, interruption and loading at scale. Each row runs in a process of its own."""

import argparse
import json
import signal
import subprocess
import sys
import threading
import time
import tracemalloc
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import joblib
import psutil
import scipy.sparse as sp

import gpusos
from benchmarks.harness import machine, pages
from benchmarks.harness.data import Data
from benchmarks.harness.pages import DOCS
from benchmarks.harness.timing import once
from gpusos.base.host import format_size

PAGE = DOCS / "scale.md"
BUDGET = "64MB"
Row = tuple[str, int, str, str]  # what, documents, measured, target


def peak_resident(process: psutil.Process, running: Callable[[], bool]) -> int:
    peak = 0
    while running():
        try:
            peak = max(peak, process.memory_info().rss)
        except psutil.NoSuchProcess:
            break
        time.sleep(0.005)
    return peak


def warm(path: Path, device: str, **settings: Any) -> tuple[gpusos.Similarity, sp.csr_array]:
    vectors = sp.load_npz(path)
    gpusos.Similarity(device=device).fit(vectors[:2000]).neighbors()
    return gpusos.Similarity(device=device, **settings), vectors


def beyond_the_model(path: Path) -> str:
    """The peak resident size, less the resting process with its input, and less the model and the result."""
    model, vectors = warm(path, "cpu", memory=BUDGET)
    process, kept = psutil.Process(), []
    resting = process.memory_info().rss
    tracemalloc.start()
    job = threading.Thread(target=lambda: kept.append(model.fit(vectors).neighbors()))
    job.start()
    peak = peak_resident(process, job.is_alive)
    held = tracemalloc.get_traced_memory()[0]
    return f"{format_size(max(0, peak - resting - held))}, beside {format_size(held)} of model and result"


def on_the_gpu(path: Path) -> str:
    import cupy

    pool = cupy.get_default_memory_pool()
    pool.set_limit(size=16 * 10**9)
    model, vectors = warm(path, "cuda")
    seconds = once(lambda: model.fit(vectors).neighbors()).seconds
    return f"{seconds:.1f} s, with {format_size(pool.total_bytes())} in CuPy's pool"


def refusal(path: Path, device: str) -> str:
    model, vectors = warm(path, device, profile="global")
    start = time.perf_counter()
    try:
        model.fit(vectors)
    except MemoryError:
        return f"{time.perf_counter() - start:.2f} s"
    return "not refused"


def interruption(path: Path, device: str, settings: dict[str, Any]) -> str:
    """From Ctrl-C, half a second into the first product, until the call ends."""
    sent: list[float] = []

    def interrupt() -> None:
        sent.append(time.perf_counter())
        signal.raise_signal(signal.SIGINT)

    model, vectors = warm(path, device, **settings)
    timer = threading.Timer(0.5, interrupt)
    model.progress = lambda *_: timer.ident or timer.start()
    try:
        model.fit(vectors).neighbors()
        timer.cancel()
    except KeyboardInterrupt:
        return f"{time.perf_counter() - sent[0]:.2f} s"
    return "finished first"


def opening(folder: Path) -> str:
    load = gpusos.load  # imports
    return f"{once(lambda: load(folder)).seconds:.2f} s"


def apart(work: Callable[..., str], *arguments: Any) -> str:
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(work, *arguments).result()


def command(*arguments: Any, stop_when: Callable[[], bool] = bool) -> str:
    """It gets Ctrl-C as soon as `stop_when()`."""
    start, child = time.perf_counter(), subprocess.Popen([sys.executable, "-m", "gpusos", *map(str, arguments)])
    peak = peak_resident(psutil.Process(child.pid), lambda: child.poll() is None and not stop_when())
    child.send_signal(signal.SIGINT)  # which one that has ended does not get
    if child.wait() != (130 if stop_when() else 0):
        raise RuntimeError(f"gpusos {arguments[0]} failed")
    return f"{format_size(peak)} resident, {time.perf_counter() - start:.1f} s"


def long_run(texts: Path, size: int, *where: str) -> Iterator[Row]:
    """An index under a budget, interrupted when half its chunks are kept; then resumed, and searched."""
    model, run, hits = (texts.with_name(name) for name in ("long.model", "run", "hits.csv"))
    index = ("index", texts, "-o", model, "--memory", "1GB", "--checkpoint", run, *where)

    def half_done() -> bool:
        return any(int(chunk.stem.partition("-")[2]) >= size / 2 for chunk in run.glob("*/[0-9]*.chunk"))

    yield (
        "`gpusos index --memory 1GB --checkpoint`, until Ctrl-C halfway",
        size,
        command(*index, stop_when=half_done),
        "",
    )
    yield "The same command, resumed", size, command(*index), ""
    yield (
        "`gpusos search` in that model",
        size,
        command("search", model, "--query", "space station", "-o", hits, *where),
        "",
    )


def rows(data: Data, folder: Path, device: str) -> Iterator[Row]:
    sizes = small, middle, large = (20_000, 100_000, 200_000 if device == "cpu" else 1_000_000)
    texts = data.texts(large)
    for size in sizes:
        sp.save_npz(folder / f"{size}.npz", gpusos.Tfidf().fit_transform(texts[:size]), compressed=False)
        lines = (json.dumps({"text": text}) + "\n" for text in texts[:size])
        with (folder / f"{size}.jsonl").open("w") as file:
            file.writelines(lines)
    vectors, where = folder / f"{large}.npz", ("--device", device, "--quiet")

    for size in sizes:
        measured = command("neighbors", folder / f"{size}.jsonl", "-o", folder / "out.csv", *where)
        yield "`gpusos neighbors`, file to file", size, measured, "3.5 GB" if size == 200_000 else ""
    if device == "cpu":
        for size in (small, large):
            yield (
                f'Working memory with `memory="{BUDGET}"`',
                size,
                apart(beyond_the_model, folder / f"{size}.npz"),
                BUDGET,
            )
    else:
        yield "Default method, CuPy limited to 16 GB", large, apart(on_the_gpu, vectors), "16 GB"
    yield "A global cut is refused", large, apart(refusal, vectors, device), "1 s"
    for profile in ("smooth", "pearson"):
        yield f"Ctrl-C, {profile} profiles", large, apart(interruption, vectors, device, {"profile": profile}), "2 s"
    command("index", folder / f"{middle}.jsonl", "-o", folder / "model", *where)
    yield "Opening a saved model", middle, apart(opening, folder / "model"), "0.5 s"
    yield from long_run(folder / f"{large}.jsonl", large, *where)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed.scale", description=__doc__)
    parser.add_argument("--data", type=Path, metavar="DIR", help="holds 20newsgroups.jsonl (default: fetch)")
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    options = parser.parse_args()
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it, and so would its children
    lines = ["| Work | Documents | Measured | Target |", "| --- | --- | --- | --- |"]
    with TemporaryDirectory() as folder:
        for what, documents, measured, target in rows(Data(options.data), Path(folder), options.device):
            lines.append(f"| {what} | {documents:,} | {measured} | {target} |")
            print(lines[-1], flush=True)
    table = "\n".join([*lines, "", machine.describe(options.device, joblib.cpu_count())])
    pages.fill(PAGE, options.device, table)


if __name__ == "__main__":
    main()
