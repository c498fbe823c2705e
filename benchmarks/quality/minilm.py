"""Sentence embeddings of a corpus from all-MiniLM-L6-v2, cached outside the repository.

    python -m benchmarks.quality.minilm FOLDER NAME [NAME ...]

So that one core embeds a corpus in minutes, the model runs in bfloat16 and reads only the first 128 tokens of each
text, where it could read 256. Only computing needs sentence-transformers; reading the cache does not.
"""

import argparse
from pathlib import Path

import numpy as np

import gpusos

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
TOKENS = 128
CHARACTERS = 20 * TOKENS  # spares the tokenizer the rest of a long text


def cache_path(name: str) -> Path:
    return Path.home() / ".cache" / "gpusos" / f"minilm-{name}.npy"


def embeddings(folder: Path, name: str) -> np.ndarray:
    """A float32 unit row for each document of the corpus, in the order of `gpusos.read`."""
    path = cache_path(name)
    if not path.exists():
        vectors = _embed(gpusos.read(min(folder.glob(f"{name}.*"))).texts.to_pylist())
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(".partial.npy")
        np.save(partial, vectors)
        partial.replace(path)
    return np.load(path)


def _embed(texts: list[str]) -> np.ndarray:
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(MODEL, device="cpu").bfloat16()
    model.max_seq_length = TOKENS
    beginnings = [" ".join(text.split())[:CHARACTERS] for text in texts]
    vectors = model.encode(beginnings, batch_size=16, show_progress_bar=True).astype(np.float32)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="the folder that holds NAME.jsonl")
    parser.add_argument("names", nargs="+", metavar="name")
    arguments = parser.parse_args()
    for name in arguments.names:
        print(cache_path(name), embeddings(arguments.folder, name).shape, flush=True)


if __name__ == "__main__":
    main()
