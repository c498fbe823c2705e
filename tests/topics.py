"""Made-up texts whose topics are known."""

import numpy as np


def topics(seed=0):
    """60 texts and their labels. A text has eight of its topic's 20 words, and two that any topic may use."""
    random, labels = np.random.default_rng(seed), np.arange(60) % 3

    def words(stem, count):
        return [f"{stem}{number}" for number in random.choice(20, count, replace=False)]

    return [" ".join(words(["sea", "sky", "soil"][label], 8) + words("any", 2)) for label in labels], labels
