"""How time grows with the collection, exact and approximate. Fills docs/performance.md.

    python -m benchmarks.speed.growth --data DIR --only PART

Each part takes minutes, and up to 14 GB. "race" needs pynndescent.
"""

import argparse
import resource
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
import scipy.sparse as sp

import gpusos
from benchmarks.harness import machine
from benchmarks.harness.data import Data
from benchmarks.harness.pages import DOCS, duration, fill, table
from benchmarks.harness.timing import once
from benchmarks.quality import minilm
from gpusos.backends.cpu import CpuBackend
from gpusos.backends.protocol import Csr
from gpusos.base.buffers import offsets_of
from gpusos.base.host import slices, usable_cores
from gpusos.engine.scores.approximate import Sample
from gpusos.engine.scores.cosines import Cosines
from gpusos.engine.scores.matrix import StoredScores
from gpusos.engine.workspace import Workspace
from gpusos.similarity import fitted

K, PLACES, SENTENCES, SAMPLED_ROWS = 10, 258, 200_000, 8192


def shuffled_copies(profiles: sp.csr_array, copies: int) -> Csr:
    """Each row has the same work, however many there are."""
    size = profiles.shape[0]
    sources = np.random.default_rng(0).permutation(size * copies)
    places, starts = np.argsort(sources).astype(np.int32), offsets_of(np.diff(profiles.indptr)[sources % size])
    out = Csr(starts, np.empty(starts[-1], np.int32), np.empty(starts[-1], np.float32), len(sources))
    for rows in slices(len(sources), 20_000):
        part, at = profiles[sources[rows] % size], slice(starts[rows.start], starts[rows.stop])
        out.indices[at] = places[part.indices + np.repeat(sources[rows] // size * size, np.diff(part.indptr))]
        out.data[at] = part.data
    return out


def last_product(data: Data) -> str:
    profiles, space, rows = gpusos.Similarity(device="cpu").fit(data.vectors()).profiles(), Workspace(CpuBackend()), []

    def neighbors(vectors: Csr) -> None:
        list(Cosines(StoredScores(space, vectors), "fixed", False).scores.top(K + 1, lambda *_: None, ""))

    neighbors(shuffled_copies(profiles, 5))
    for copies in (5, 106):
        seconds = once(partial(neighbors, shuffled_copies(profiles, copies))).seconds
        rows.append(f"{seconds / (size := copies * profiles.shape[0]) * 1e6:.0f} µs at {size:,}")
    model = gpusos.Similarity(device="cpu").fit(vectors := data.vectors(200_000))
    found, pairs = once(lambda: model.neighbors(K)), once(lambda: model.pairs(0.8))
    return (
        f"On shuffled copies of one graph, second order's ten nearest take, a document, {' and '.join(rows)}.\n"
        f"For {vectors.shape[0]:,} texts they take {duration(found.seconds)}, and the {pairs.answer.nnz // 2:,} pairs "
        f"from 0.8 up take {duration(pairs.seconds)}."
    )


def approximate_row(title: str, vectors: Any) -> list[str]:
    """The exact first stage is estimated as half the time of whole rows, which flatters its triangle."""
    stages: dict[str, float] = {}
    gpusos.Similarity(device="cpu").fit(vectors[:2000]).neighbors(K)
    start, progress = perf_counter(), lambda stage, *_: stages.update({stage: perf_counter()})
    model = gpusos.Similarity(device="cpu", approximate=True, progress=progress).fit(vectors)
    model.neighbors(K)
    whole, rest, recall = perf_counter() - start, perf_counter() - stages["first order"], model.plan.recall
    del model
    first, count = fitted(gpusos.Similarity(1, device="cpu").fit(vectors)), vectors.shape[0]
    sampled = partial(first.neighbors, PLACES, rows=np.arange(SAMPLED_ROWS))
    first.neighbors(PLACES, rows=np.arange(64))
    exact = once(sampled).seconds * count / SAMPLED_ROWS / 2 + rest
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    times = map(duration, (whole - rest, whole, exact))
    return [f"{count:,} {title}", f"{recall:.3f}", *times, f"{exact / whole:.1f}×", f"{peak:.1f} GB"]


def approximate_table(rows: list[list[str]]) -> str:
    return table(["Input", "Recall", "Graph", "Whole method", "Exact, estimated", "Speed-up", "Peak memory"], rows)


def texts(data: Data) -> str:
    vectors = data.vectors(1_000_000)
    smaller = approximate_row("texts", vectors[:100_000])[:-1]  # its peak is that of making the million
    return approximate_table([[*smaller, ""], approximate_row("texts", vectors)])


def embeddings(data: Data) -> str:
    """Each is a real sentence's, moved part of the way toward one of its nearest."""
    real, random = minilm.sentence_embeddings(data.folder, SENTENCES), np.random.default_rng(0)
    nearest = gpusos.Similarity(1, device="cpu", approximate=True).fit(real).neighbors(50).indices
    mixed = np.tile(real, (5, 1))
    for rows in slices(len(mixed), len(real)):
        others = nearest[np.arange(len(real)), random.integers(50, size=len(real))]
        mixed[rows] += real[others] * random.random((len(real), 1), np.float32)
    return approximate_table([approximate_row("embeddings", mixed)])


def race(data: Data) -> str:
    """Each library makes more effort until its recall is ours. An index is built once, and counts in each time."""
    import faiss
    from pynndescent import NNDescent

    vectors, rows = minilm.sentence_embeddings(data.folder, SENTENCES), []
    sample = Sample.of(fitted(gpusos.Similarity(1, device="cpu").fit(vectors)).scores())

    def recall(indices: np.ndarray) -> float:
        scores = np.einsum("ij,ikj->ik", vectors[sample.rows], vectors[indices])
        return sample.recall(-np.sort(np.where(indices == sample.rows[:, None], 1, -scores)))

    def with_faiss(factory: str, knob: str, efforts: list[int]) -> Iterator[tuple[float, np.ndarray]]:
        """Searches are timed on a sample of rows."""
        index = faiss.index_factory(vectors.shape[1], factory, faiss.METRIC_INNER_PRODUCT)
        built = once(lambda: (index.train(vectors[::5]), index.add(vectors))).seconds
        for effort in efforts:
            faiss.ParameterSpace().set_index_parameter(index, knob, effort)
            searching = once(lambda: index.search(vectors[:2000], PLACES)).seconds * len(vectors) / 2000
            yield built + searching, index.search(vectors[sample.rows], PLACES)[1]

    def with_pynndescent() -> Iterator[tuple[float, np.ndarray]]:
        def graph(points: np.ndarray) -> np.ndarray:
            return NNDescent(points, "dot", n_neighbors=33, random_state=0, n_jobs=usable_cores()).neighbor_graph[0]

        graph(vectors[:1000])
        found = once(lambda: graph(vectors))
        yield found.seconds, found.answer[sample.rows]

    ours = once(lambda: gpusos.Similarity(1, device="cpu", approximate=True).fit(vectors).neighbors(PLACES - 1))
    whole = once(lambda: gpusos.Similarity(device="cpu", approximate=True).fit(vectors).neighbors(K))
    wanted = recall(ours.answer.indices[sample.rows])
    rows += [
        ["gpusos", f"{wanted:.3f}", duration(ours.seconds)],
        ["gpusos, with second order", "", duration(whole.seconds)],
    ]
    peers = {
        "FAISS IVF": with_faiss("IVF1024,Flat", "nprobe", [8, 12, 16, 24, 32, 48, 64, 96, 128, 192]),
        "FAISS HNSW": with_faiss("HNSW16,Flat", "efSearch", [32, 48, 64, 96, 128, 256, 512]),
        "pynndescent, only 32 neighbours": with_pynndescent(),
    }
    for name, runs in peers.items():
        for seconds, indices in runs:
            row = [name, f"{recall(indices):.3f}", duration(seconds)]
            if recall(indices) >= wanted and (indices >= 0).mean() > 0.99:
                break
        rows.append(row)
    return table([f"The graph of {len(vectors):,} sentence embeddings", "Recall", "Time"], rows)


PARTS: dict[str, Callable[[Data], str]] = {"last": last_product, "texts": texts, "embeddings": embeddings, "race": race}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    parser.add_argument("--only", choices=PARTS, required=True, help="one at a time, for the sake of peak memory")
    args = parser.parse_args()
    content = f"{PARTS[args.only](Data(args.data))}\n\n{machine.brief(usable_cores())}."
    print(content)
    fill(DOCS / "performance.md", f"growth-{args.only}", content)


if __name__ == "__main__":
    main()
