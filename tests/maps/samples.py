"""Collections whose topics are known."""

import numpy as np
import pyarrow as pa

import gpusos

TOPICS = ("harbour", "orchard", "violin")


def topical(each, *, linked=True):
    """Texts and their topics. Each holds its topic's name and words; `linked` adds words that all topics use."""
    random, texts = np.random.default_rng(0), []
    for topic in TOPICS:
        for _ in range(each):
            own = [f"{topic[0]}{number}w" for number in random.integers(30, size=8)]
            common = [f"c{number}w" for number in random.integers(30, size=8 * linked)]
            texts.append(" ".join([topic, topic, *own, *common]))
    return texts, np.repeat(range(len(TOPICS)), each)


def papers():
    """Ten papers on each topic. Paper n is cited 10 n times, and is from 2000 or, if n is odd, from 2001."""
    texts, numbers = topical(10, linked=False)[0], range(30)
    columns = {
        "authors": [f"Author{number // 2}, A.; Other, B." for number in numbers],
        "year": [2000 + number % 2 for number in numbers],
        "citations": [10 * number for number in numbers],
        "doi": [f"10.1234/<{number}>" for number in numbers],
    }
    ids, titles = [f"p{number}" for number in numbers], pa.array(f"Paper {number}" for number in numbers)
    return gpusos.Collection(ids, pa.array(texts), titles, columns=pa.table(columns))
