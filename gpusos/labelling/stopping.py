"""When a review may stop: the test of Callaghan and Müller-Hansen (Systematic Reviews 9:273, 2020).

If recall were still below the target, the unread records would hold a certain number of relevant ones. The test asks
how likely the latest records would then be to hold as few as they did, had they been drawn at random. A ranking that
is no worse than chance makes that an overestimate. It is repeated each round without a correction.
"""

import numpy as np

RECALL_PERCENT, SIGNIFICANCE = 95, 0.05
RULE = "Callaghan and Müller-Hansen's test"
ASSUMPTIONS = "records were read in the order given, judged correctly, and ranked no worse than at random"


def chance_of_missing(found: np.ndarray, unread: int) -> float:
    """The p-value of "recall is below 95%". `found` says of each record read, in order, whether it was relevant."""
    relevant = int(found.sum())
    missed = 100 * relevant // RECALL_PERCENT + 1 - relevant  # the fewest that put recall below the target
    if missed > unread:
        return 0.0
    log_factorials = np.concatenate([[0], np.cumsum(np.log(np.arange(1, unread + len(found) + 1)))])

    def log_choices(of: int, taken: np.ndarray | int) -> np.ndarray:
        return log_factorials[of] - log_factorials[taken] - log_factorials[of - taken]

    def chance(drawn: int, hits: int) -> float:
        """The hypergeometric tail, by the number of relevant records that the draws leave: at least `missed`."""
        left = np.arange(missed, min(missed + hits, unread) + 1)
        ways = log_choices(unread, left) + log_choices(drawn, missed + hits - left)
        return float(np.exp(ways - log_choices(unread + drawn, missed + hits)).sum())

    # Of the runs of latest records with the same number of hits, the longest says most.
    lengths = [*np.flatnonzero(found[::-1]).tolist(), len(found)]
    return min(1.0, *(chance(drawn, hits) for hits, drawn in enumerate(lengths)))
