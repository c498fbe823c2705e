"""Small atlases whose geometry the tests know."""

import numpy as np
import pyarrow as pa

from gpusos.maps.atlas import UNCLUSTERED, Atlas, View


def view_of(coordinates, clusters, names, *, step=1, shared=1):
    """Each document has one neighbour, `step` places on, and shares with it the one after that."""
    count = len(clusters)
    positions = np.arange(count)
    filler = np.full(count, -1)
    return View(
        coordinates=np.float32(coordinates),
        clusters=np.array(clusters),
        cluster_names=names,
        neighbors=np.column_stack([(positions + step) % count, filler]),
        scores=np.tile(np.float32([0.75, 0]), (count, 1)),
        shared_terms=np.tile([[1, 0, -1], [-1, -1, -1]], (count, 1, 1)),
        shared_neighbors=np.column_stack([(positions + step + 1) % count, filler])[:, :, None][:, :, :shared],
    )


def islands():
    """Three documents on the left, two on the right and one in the very middle. First order mirrors them."""
    places = np.array([[-10, 5], [-9, 0], [-10, -5], [10, 5], [10, -5], [0, 0]])
    titles = ["Cats", "Kittens", "Café mice", "Ships", "Harbours", "The middle"]
    bodies = ["purr at a party", "are young cats", "eat blue cheese", "carry art", "shelter ships", "is cheese, blue"]
    columns = {"kind": ["pet", "pet", "pest", "sea", "sea", None], "year": [2001, 2001, 999, 2010, 2010, 2010]}
    return Atlas(
        ids=[f"d{number}" for number in range(6)],
        titles=titles,
        texts=[f"{title} {body}" for title, body in zip(titles, bodies, strict=True)],
        columns=pa.table(columns),
        terms=["whisker", "tail"],
        views={
            "second order": view_of(places, [0, 0, 0, 1, 1, UNCLUSTERED], ["animals", "sailing"]),
            "first order": view_of(-places, [0, 0, 1, 0, 0, 1], ["plurals", "cheeses"], step=3, shared=0),
        },
        name="Islands",
    )


def crowd(count=2500, clusters=80):
    """More documents than one block holds, in more clusters than there is room to name."""
    rng = np.random.default_rng(0)
    labels = np.arange(count) % clusters
    places = rng.uniform(0, 30, (clusters, 2))[labels] + rng.normal(size=(count, 2))
    names = [f"several long words, {cluster}" for cluster in range(clusters)]
    return Atlas(
        ids=list(map(str, range(count))),
        titles=[f"Title {number}" for number in range(count)],
        texts=[f"Body w{number}x" for number in range(count)],
        columns=pa.table({"label": [f"label {label}" for label in labels], "size": np.arange(count) ** 3}),
        terms=["whisker", "tail"],
        views={"second order": view_of(places, labels, names)},
    )
