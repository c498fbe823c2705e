"""Sentence embeddings of the corpora from all-MiniLM-L6-v2, cached outside the repository.

So that one core embeds a corpus in minutes, the model runs in 8 bits and reads only the first 128 tokens of each text,
and the corpora of long texts are sampled. Computing needs onnxruntime, tokenizers and huggingface-hub; the cache none.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np

import gpusos
from benchmarks.quality.corpora import TITLES, corpus, sample
from gpusos.base.host import slices

MODEL = "Xenova/all-MiniLM-L6-v2"
WIDTH, TOKENS, BATCH_TOKENS = 384, 128, 512
CHARACTERS = 20 * TOKENS  # spares the tokenizer the rest of a long text
SAMPLED = {"20newsgroups": 5_000, "reuters21578": 4_000}


def cache_path(name: str) -> Path:
    return Path.home() / ".cache" / "gpusos" / f"minilm-int8-{name}.npy"


def documents(folder: Path, name: str) -> gpusos.Collection:
    """Those of a corpus that are embedded."""
    whole = corpus(folder, name)
    return whole.take(sample(len(whole), SAMPLED.get(name, len(whole))))


def embeddings(folder: Path, name: str) -> np.ndarray:
    """A float32 unit row for each of `documents`."""
    return _cached(name, lambda: documents(folder, name).texts.to_pylist())


def sentence_embeddings(folder: Path, size: int) -> np.ndarray:
    """Of distinct sentences from all the corpora: as many real embeddings as approximate search needs to be judged."""

    def sentences() -> list[str]:
        texts = (" ".join(text.split()) for name in TITLES for text in corpus(folder, name).texts.to_pylist())
        found = [*dict.fromkeys(part for text in texts for part in text.split(". ") if 25 <= len(part) <= 130)]
        return [found[row] for row in sample(len(found), size)]

    return _cached(f"sentences-{size}", sentences)


def _cached(name: str, texts: Callable[[], list[str]]) -> np.ndarray:
    path = cache_path(name)
    if not path.exists():
        vectors = _embed(texts())
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(".partial.npy")
        np.save(partial, vectors)
        partial.replace(path)
    return np.load(path)


def _embed(texts: list[str]) -> np.ndarray:
    from huggingface_hub import hf_hub_download
    from onnxruntime import InferenceSession
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(TOKENS)
    session = InferenceSession(hf_hub_download(MODEL, "onnx/model_quantized.onnx"))
    tokens = [tokenizer.encode(" ".join(text.split())[:CHARACTERS]).ids for text in texts]
    lengths, vectors = np.array([len(own) for own in tokens]), np.empty((len(texts), WIDTH), np.float32)
    for length in np.unique(lengths):  # a batch of one length needs no padding
        rows = np.flatnonzero(lengths == length)
        for batch in slices(len(rows), int(BATCH_TOKENS // length)):
            ids = np.array([tokens[row] for row in rows[batch]], np.int64)
            feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
            vectors[rows[batch]] = session.run(None, feed)[0].mean(axis=1)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
