import numpy as np


def noisy_topics():
    """120 texts that share few words even within a topic, and their topics."""
    random, labels = np.random.default_rng(0), np.arange(120) % 4

    def words(stem, count):
        return [f"{stem}x{number}" for number in random.integers(50, size=count)]

    return [" ".join(words(f"t{label}", random.integers(4, 9)) + words("any", 4)) for label in labels], labels
