"""Collections whose topics are known."""

import numpy as np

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
