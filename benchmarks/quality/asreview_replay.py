"""Replays reviews with ASReview's default model. It needs the package `asreview`, and nothing of gpusos.

Standard input is JSON with the `texts`, whether each was `included`, the `starts` of the runs and the `rounds`, which
are the numbers of records read at which to rank again. Standard output is each run's order of reading.
"""

import json
import sys

import numpy as np
import pandas as pd
from asreview import ActiveLearningCycle
from asreview.models.models import get_ai_config


def main() -> None:
    job = json.load(sys.stdin)
    cycle, included = ActiveLearningCycle.from_meta(get_ai_config()["value"]), np.array(job["included"], int)
    features = cycle.transform(pd.DataFrame({"title": "", "abstract": job["texts"]}))
    orders = []
    for order in job["starts"]:
        for end in job["rounds"]:
            if included[order].sum() < included.sum():
                cycle.fit(features[order], included[order])
                unread = np.setdiff1d(np.arange(len(included)), order)
                order = order + unread[cycle.rank(features[unread])][: end - len(order)].tolist()
        orders.append(order + np.setdiff1d(np.arange(len(included)), order).tolist())
    json.dump(orders, sys.stdout)


if __name__ == "__main__":
    main()
