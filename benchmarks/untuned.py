"""Input files of any size, unlike the Usenet posts that the code was tuned on."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

import gpusos
from benchmarks.data import EMBEDDING_WIDTH, accented, from_halves, halves_of, tfidf

KINDS = ("titles", "accented", "citations", "embeddings")
CORPORA = ("reuters21578", "cranfield", "med", "bbc")
REFERENCES = 30  # per paper
FIELD = 200  # papers that cite much the same works


def write(kind: str, size: int, corpora: Path, folder: Path) -> Path:
    """A file of `size` documents. Each has a label, in the column `topic`."""
    real = gpusos.read([corpora / f"{name}.jsonl.xz" for name in CORPORA])
    topics = [topic or source for topic, source in zip(real.columns["topic"].to_pylist(), real.sources, strict=True)]
    titles = from_halves([title or "" for title in real.titles.to_pylist()], size)
    table = {"id": [f"d{row}" for row in range(size)], "title": titles}
    table["topic"] = [topics[row] for row in halves_of(len(real), size)[0][::2]]
    path = folder / f"{kind}-{size}.{'parquet' if kind == 'embeddings' else 'csv'}"
    if kind == "citations":
        path = path.with_suffix(".txt")
        with path.open("w", encoding="utf-8") as file:
            file.writelines(_export(titles, table["topic"]))
    elif kind == "embeddings":
        vectors = _embedded(from_halves(real.texts.to_pylist(), size))
        table["embedding"] = pa.FixedSizeListArray.from_arrays(vectors.ravel(), EMBEDDING_WIDTH)
        pyarrow.parquet.write_table(pa.table(table), path)
    else:
        if kind == "accented":
            table |= {"title": accented(titles), "text": accented(from_halves(real.texts.to_pylist(), size))}
        pyarrow.csv.write_csv(pa.table(table), path)
    return path


def _embedded(texts: list[str]) -> np.ndarray:
    """A random projection, plus the common direction that makes a real encoder's cosines positive."""
    vectors, random = tfidf(texts), np.random.default_rng(0)
    directions = random.standard_normal((vectors.shape[1], EMBEDDING_WIDTH), dtype=np.float32)
    return vectors @ directions + random.standard_normal(EMBEDDING_WIDTH, dtype=np.float32) / 2


def _export(titles: list[str], topics: list[str]) -> Iterator[str]:
    """Web of Science's plain text. A paper cites works of its own field and some classics, by Zipf's law."""
    random, works = np.random.default_rng(0), 20 * FIELD
    yield "FN Clarivate Analytics Web of Science\nVR 1.0\n"
    for paper, (title, topic) in enumerate(zip(titles, topics, strict=True)):
        fields = np.where(random.random(REFERENCES) < 0.2, 0, 1 + paper % (len(titles) // FIELD + 1))
        cited = np.unique(fields * works + (works ** random.random(REFERENCES)).astype(int))
        references = "\n   ".join(map(_reference, cited.tolist()))
        yield f"PT J\nAU Author, A\nTI {title}\nSC {topic}\nCR {references}\nPY 2020\nUT WOS:{paper:015}\nER\n\n"
    yield "EF\n"


def _reference(work: int) -> str:
    surname = "".join("bdfgklmnprstvz"[int(digit)] + "aeiou"[int(digit) % 5] for digit in str(work // 3)).title()
    cited = f"{surname} J, {1970 + work % 50}, J STUD {'ABCDEFG'[work % 7]}, V{1 + work % 89}, P{1 + work % 997}"
    return f"{cited}, DOI 10.1000/w{work}" if work % 3 else cited
