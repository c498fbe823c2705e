"""Times trigrams and the matching of names beside their peers, and each kind of vectors through both interfaces.

"names" needs string-grouper, which asks for an older pandas than the tests use, and "encoder" the extra `encoders`.
"""

import argparse
import re
import subprocess
import sys
import warnings
from collections import Counter
from functools import partial
from importlib.metadata import version
from pathlib import Path
from string import ascii_lowercase
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet
from sklearn.feature_extraction.text import TfidfVectorizer

from benchmarks.harness import machine
from benchmarks.harness.data import Data
from benchmarks.harness.pages import DOCS, duration, fill, table
from benchmarks.harness.timing import once, repeated, warmed
from gpusos import Encoder, Similarity, Tfidf, Views
from gpusos.base.host import usable_cores

PAGE = DOCS / "performance.md"
SIZES, ENCODED_SIZES = (200, 20_000, 200_000), (200, 2_000)
NAMES, MISSPELT_SHARE = (4_000, 100_000), 4
SUFFIXES = ("", "", "", " Inc", " Ltd", " Group")
OPENING = 30  # words of each text, as in a short abstract


def names_of(texts: list[str], count: int) -> list[str]:
    """Distinct names of two capitalised words from the texts. As among real names, the commoner words recur."""
    found = Counter(word for text in texts for word in re.findall(r"(?<=[a-z] )[A-Z][a-z]{2,}\b", text))
    words, random = np.array([word for word, _ in found.most_common()], object), np.random.default_rng(0)
    ranks = (30 * ((len(words) + 30) / 30) ** random.random((2 * count, 2))).astype(int) - 30
    pairs = list(dict.fromkeys(" ".join(pair) for pair in words[ranks]))[:count]
    return [pair + SUFFIXES[random.integers(len(SUFFIXES))] for pair in pairs]


def misspelt(names: list[str]) -> list[str]:
    """Each with a character dropped, added, changed, or swapped with the next."""
    random = np.random.default_rng(1)

    def with_typo(name: str) -> str:
        at, letter = random.integers(len(name) - 1), random.choice(list(ascii_lowercase))
        one, other = name[at : at + 2]
        typos = other, letter + one + other, letter + other, other + one
        return name[:at] + typos[random.integers(4)] + name[at + 2 :]

    return [*map(with_typo, names)]


def names(data: Data) -> str:
    import pandas as pd
    from string_grouper import match_most_similar

    def ours(known: list[str], asked: list[str]) -> np.ndarray:
        model = Similarity(1, vectorizer=Tfidf(analyzer="char"), device="cpu").fit(known)
        return model.neighbors(1, queries=asked).indices[:, 0]

    def theirs(known: list[str], asked: list[str]) -> np.ndarray:
        found = match_most_similar(pd.Series(known), pd.Series(asked), min_similarity=0.1)
        return found["most_similar_index"].to_numpy()

    rows = []
    for size in NAMES:
        known = names_of(data.texts(), size)
        asked, cells = misspelt(known[: len(known) // MISSPELT_SHARE]), []
        for match in ours, theirs:
            match(known[:500], asked[:100])
            seconds, found = repeated(partial(match, known, asked), patience=8)
            cells.append(f"{duration(seconds)}, {np.mean(found == np.arange(len(asked))):.1%} right")
        rows.append([f"{len(asked):,} against {len(known):,}", *cells])
    return table(["Names with one typo", "gpusos", f"string_grouper {version('string-grouper')}"], rows)


def trigrams(data: Data) -> str:
    peer = TfidfVectorizer(analyzer="char", ngram_range=(3, 3), sublinear_tf=True, dtype=np.float32)
    rows = []
    for title, texts in ("names", names_of(data.texts(), NAMES[-1])), ("posts", data.texts()):
        mine, other = (warmed(each.fit_transform, texts, 2).seconds for each in (Tfidf(analyzer="char"), peer))
        rows.append([f"{len(texts):,} {title}", duration(mine), duration(other), f"**{other / mine:.1f}×**"])
    return table(["Texts to trigrams", "gpusos", "scikit-learn", "Speed-up"], rows)


def _fits(data: Data, kinds: dict[str, Any], sizes: tuple[int, ...]) -> str:
    """`fit` and `save` in Python, and `gpusos index` in a new process. At first order, so as to time the vectors."""
    rows = {options: [f"`{options}`"] for options in kinds}
    with TemporaryDirectory() as folder:
        source, model = Path(folder, "texts.parquet"), Path(folder, "model")
        for size in (sizes[0], *sizes):  # the first run loads libraries and models
            texts = [" ".join(text.split(maxsplit=OPENING)[:OPENING]) for text in data.texts(size)]
            pyarrow.parquet.write_table(pa.table({"text": texts}), source)
            for options, vectorizer in kinds.items():
                fit = Similarity(1, vectorizer=vectorizer, device="cpu").fit
                line = [sys.executable, "-m", "gpusos", "index", source, *options.split(), "--order=1", "--device=cpu"]
                call = once(lambda: fit(texts).save(model))  # noqa: B023
                command = once(partial(subprocess.run, [*line, "-o", model], check=True, capture_output=True))
                rows[options].append(f"{duration(call.seconds)} / {duration(command.seconds)}")
    header = ["Python / command", *(f"{size:,} texts" for size in sizes)]
    return table(header, ([name, *cells] for name, _, *cells in rows.values()))


def kinds(data: Data) -> str:
    chars = Tfidf(analyzer="char")
    each = {
        "--vectors tfidf": Tfidf(),
        "--language german --stem": Tfidf(language="german", stem=True),
        "--vectors chars": chars,
        "--vectors tfidf --vectors chars": Views([Tfidf(), chars]),
    }
    with warnings.catch_warnings(action="ignore"):  # the texts are English
        return _fits(data, each, SIZES)


def encoder(data: Data) -> str:
    each = {"--vectors encoder": Encoder(), "--vectors tfidf --vectors encoder": Views([Tfidf(), Encoder()])}
    return _fits(data, each, ENCODED_SIZES)


PARTS = {part.__name__: part for part in (trigrams, names, kinds, encoder)}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed.vectors", description=__doc__)
    parser.add_argument("--data", type=Path, metavar="DIR", help="holds 20newsgroups.jsonl (default: fetch)")
    parser.add_argument("--only", action="append", choices=PARTS, help="may repeat")
    parser.add_argument("--page", type=Path, default=PAGE, metavar="FILE", help="the page to fill")
    args = parser.parse_args()
    data = Data(args.data)
    for name in args.only or PARTS:
        content = f"{PARTS[name](data)}\n\nWith {machine.brief(usable_cores())}."
        print(content, end="\n\n", flush=True)
        fill(args.page, f"vectors-{name}", content)


if __name__ == "__main__":
    main()
