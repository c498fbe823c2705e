"""`gpusos demo`: first against second order on SciPy's docstrings, with each one's subpackage as its label."""

import inspect
import re
import time
from argparse import Namespace
from importlib import import_module
from pathlib import Path

import numpy as np
import pyarrow as pa

from gpusos.base.buffers import pack
from gpusos.base.errors import UserError
from gpusos.cli.job import device_of
from gpusos.cli.options import similarity
from gpusos.cli.terminal import console, draw_table
from gpusos.collection import Collection
from gpusos.evaluation.measures import evaluate
from gpusos.maps import writing

_SUBPACKAGES = (
    *("cluster.hierarchy", "fft", "integrate", "interpolate", "io", "linalg", "ndimage"),
    *("optimize", "signal", "sparse", "spatial", "special", "stats"),
)
_EXAMPLES = ("optimize.curve_fit", "interpolate.CubicSpline", "linalg.svd")
# SciPy writes these lines anew at each import, with random numbers or in the order of a set.
_UNSTEADY = re.compile(r"(?m)^.*(# may vary|Use of argument\(s\)).*$")
_MAP = Path("gpusos-demo.html")
_NEIGHBORS_SHOWN = 5
_ORDERS = {"first order": 1, "second order": 2}
_MEASURES = {
    "trustworthiness": "precision at 5",
    "precision_at_20": "precision at 20",
    "average_precision": "mean average precision",
}


def run_demo(args: Namespace) -> None:
    say = console().print
    docstrings = scipy_docstrings()
    names, texts = list(docstrings), list(docstrings.values())
    labels = np.array([name.rpartition(".")[0] for name in names])

    models = {title: similarity(args).set_params(order=order).fit(texts) for title, order in _ORDERS.items()}
    rankings = {title: model.neighbors(k=_NEIGHBORS_SHOWN).indices for title, model in models.items()}

    say(f"{len(texts):,} docstrings from {len(_SUBPACKAGES)} of SciPy's subpackages.\n", style="bold")
    say("First order compares their words; second order, which others they resemble.")
    for example in filter(docstrings.__contains__, _EXAMPLES):
        row = names.index(example)
        say(f"\nNearest to {example}", style="bold")
        draw_table(pa.table({title: np.take(names, ranks[row]) for title, ranks in rankings.items()}))

    say("\nHow well the neighbours of all documents stay within their subpackage", style="bold")
    first, second = (evaluate(model, labels).means for model in models.values())
    draw_table(
        pa.table(
            {
                "measure": list(_MEASURES.values()),
                "first order": [first[name] for name in _MEASURES],
                "second order": [second[name] for name in _MEASURES],
                "gain": [second[name] - first[name] for name in _MEASURES],
            }
        )
    )

    started = time.perf_counter()
    model = similarity(args).fit(texts)
    model.neighbors(k=10)
    seconds = time.perf_counter() - started
    say(f"\nFrom texts to 10 neighbours each: {seconds:.2f} s on {device_of(model)}.")
    if model.plan.fallback:
        say("No GPU is in use; 'gpusos info' says why.")
    say(_write_map(args, names, texts, labels.tolist()), markup=False)
    say("Try your own documents: gpusos neighbors FILE.csv")


def _write_map(args: Namespace, names: list[str], texts: list[str], subpackages: list[str]) -> str:
    """Returns what to tell the user. Only a map that was asked for by name is an error if it cannot be made."""
    path = args.output or _MAP
    try:
        writing.check([path], "auto", 1.0, 0)
    except UserError as reason:
        if args.output:
            raise
        return f"No map was written: {reason}"
    columns = pa.Table.from_arrays([pack(subpackages)], ["subpackage"])
    model = similarity(args).fit(Collection(names, pack(texts), pack(names), columns=columns))
    writing.write_map(model, path, name="SciPy's functions and classes")
    return f"Open {path} to see these documents as a map."


def scipy_docstrings() -> dict[str, str]:
    """Public functions and classes by name. An alias would be a duplicate, so each text comes once."""
    names: dict[str, str] = {}
    for subpackage in _SUBPACKAGES:
        module = import_module(f"scipy.{subpackage}")
        for name in module.__all__:
            member = vars(module).get(name)
            if callable(member) and (text := inspect.getdoc(member)):
                names.setdefault(_UNSTEADY.sub("", text), f"{subpackage}.{name}")
    return {name: text for text, name in names.items()}
