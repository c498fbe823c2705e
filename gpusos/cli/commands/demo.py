"""`gpusos demo`: first against second order on SciPy's docstrings, with each one's subpackage as its label."""

import inspect
import re
import shlex
import shutil
import sys
import time
from argparse import Namespace
from functools import partial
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
from gpusos.evaluation.measures import Evaluation, evaluate
from gpusos.maps import writing

_SUBPACKAGES = (
    *("cluster.hierarchy", "fft", "integrate", "interpolate", "io", "linalg", "ndimage"),
    *("optimize", "signal", "sparse", "spatial", "special", "stats"),
)
# SciPy writes these lines anew at each import, with random numbers or in the order of a set.
_UNSTEADY = re.compile(r"(?m)^.*(# may vary|Use of argument\(s\)).*$")
_MAP = Path("gpusos-demo.html")
_SAMPLE = Path(__file__).parents[2] / "sample"
_NEIGHBORS_SHOWN = 5  # as many as precision at 5 counts
_ORDERS = {"first order": 1, "second order": 2}
_MEASURES = {
    "trustworthiness": "precision at 5",
    "precision_at_20": "precision at 20",
    "average_precision": "mean average precision",
}


def run_demo(args: Namespace) -> None:
    if args.sample:
        _copy_sample(args.sample)
    else:
        _compare_orders(args)


def _copy_sample(folder: Path) -> None:
    folder.mkdir()
    for file in _SAMPLE.iterdir():
        shutil.copyfile(file, folder / file.name)
    console().print(f"{folder} has two exports of invented papers, for the first walkthrough of the manual.")


def _compare_orders(args: Namespace) -> None:
    say = partial(console().print, soft_wrap=True)  # so that a command can be copied whole
    docstrings = scipy_docstrings()
    names, texts = list(docstrings), list(docstrings.values())
    labels = np.array([name.rpartition(".")[0] for name in names])

    models = {title: similarity(args).set_params(order=order).fit(texts) for title, order in _ORDERS.items()}
    rankings = {title: model.neighbors(k=_NEIGHBORS_SHOWN).indices for title, model in models.items()}

    say(f"{len(texts):,} docstrings from {len(_SUBPACKAGES)} of SciPy's subpackages.\n", style="bold")
    say("First order compares their words; second order, which others they resemble.")
    say("A neighbour counts as right if it is from the same subpackage.")
    evaluations = [evaluate(model, labels) for model in models.values()]
    for row, why in _examples(*evaluations):
        say(f"\nNearest to {names[row]}, where second order {why}", style="bold")
        draw_table(pa.table({title: np.take(names, ranks[row]) for title, ranks in rankings.items()}))

    say("\nHow well the neighbours of all documents stay within their subpackage", style="bold")
    first, second = (evaluation.means for evaluation in evaluations)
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
    program = ["gpusos"] if shutil.which("gpusos") else [sys.executable, "-m", "gpusos"]  # as after `make demo`
    say("\nNext, try a file of invented papers, and then put your own in its place:")
    say(shlex.join([*program, "neighbors", str(_SAMPLE / "savedrecs.txt"), "-k", "2"]), style="bold")


def _examples(first: Evaluation, second: Evaluation) -> list[tuple[int, str]]:
    """By the change in precision at 5, and among equals by that in average precision."""
    nearest = (second.trustworthiness - first.trustworthiness).round(3)
    by_gain = np.lexsort((second.average_precision - first.average_precision, nearest))
    return [(by_gain[-1], "gains most"), (by_gain[-2], "gains next most"), (by_gain[0], "loses most")]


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
