"""A neighbour graph from a .npz file, as `--graph` or in place of the input."""

from argparse import Namespace
from pathlib import Path
from zipfile import ZipFile, is_zipfile

from gpusos.base.errors import InputError, UserError
from gpusos.io.formats.binary import read_arrays
from gpusos.neighbor_graph import NeighborGraph


def is_graph_alone(args: Namespace) -> bool:
    path, *others = (path.expanduser() for path in args.inputs)
    if others or "metric" not in args.spellings or not (path.is_file() and is_zipfile(path)):
        return False
    with ZipFile(path) as archive:
        names = set(archive.namelist())
    return "indices.npy" in names and bool(names & {"scores.npy", "distances.npy"})


def read_graph(args: Namespace) -> NeighborGraph | None:
    path: Path | None = getattr(args, "graph_file", args.inputs[0] if is_graph_alone(args) else None)
    if path is None:
        if "metric" in args:
            raise InputError("--metric needs a graph of distances")
        return None
    try:
        arrays = read_arrays(path.expanduser().read_bytes())
        values = "distances" if "metric" in args else "scores"
        if {"indices", values} <= set(arrays):
            lists = arrays["indices"], arrays[values]
            return NeighborGraph.from_distances(*lists, args.metric) if "metric" in args else NeighborGraph(*lists)
        if {"indices", "distances"} <= set(arrays):
            raise InputError("name its distances with --metric sqeuclidean (FAISS, cuVS), euclidean or cosine")
        raise InputError(f"must hold the arrays indices and {values}, but holds: {', '.join(arrays) or 'nothing'}")
    except UserError as error:
        raise InputError(f"{path}: ", error) from error
