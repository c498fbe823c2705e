"""Where each cluster lies on the map, and a colour that tells it from the clusters around it."""

import numpy as np
from scipy.spatial.distance import cdist

from gpusos.maps.atlas import View, members_of

# Paul Tol's "muted" scheme, which colour-blind readers can tell apart.
COLORS = ("#332288", "#cc6677", "#44aa99", "#ddcc77", "#882255", "#88ccee", "#117733", "#aa4499", "#999933")
_BODY = 0.8  # the share of a cluster that is not counted as strays
_POINTS_COMPARED = 60  # of each cluster
_MOST_COMPARED = 300  # clusters; smaller ones are specks, and take the colours in turn


def bodies(view: View) -> list[np.ndarray]:
    """The members of each cluster without its strays, from its middle outwards.

    The middle is the member nearest to the median, which lies on the cluster even when that is curved or in pieces.
    """
    found = []
    for members in members_of(view.clusters):
        points = view.coordinates[members]
        middle = points[np.linalg.norm(points - np.median(points, axis=0), axis=1).argmin()]
        outwards = np.argsort(np.linalg.norm(points - middle, axis=1), kind="stable")
        found.append(members[outwards[: int(np.ceil(_BODY * len(members)))]])
    return found


def colors(view: View) -> list[str]:
    """Colours must repeat, so each cluster, from the largest on, takes the one whose nearest use is farthest away."""
    used, chosen = [np.empty((0, 2))] * len(COLORS), []
    for body in bodies(view)[:_MOST_COMPARED]:
        points = view.coordinates[body[:: -(-len(body) // _POINTS_COMPARED)]]
        choice = int(np.argmax([cdist(points, others).min(initial=np.inf) for others in used]))
        used[choice] = np.concatenate([used[choice], points])
        chosen.append(choice)
    return [COLORS[choice % len(COLORS)] for choice in [*chosen, *range(len(chosen), len(view.cluster_names))]]


def least_extent(count: int) -> float:
    """The width that a map is shown at, if it has less. Copies alone would otherwise be spread over all of it."""
    return float(np.sqrt(count))
