"""The libraries of the `maps` extra, which the rest of the package does without."""

from importlib.util import find_spec

from gpusos.base.errors import MissingPackageError

_DISTRIBUTIONS = {
    "graspologic_native": "graspologic-native",
    "matplotlib": "matplotlib",
    "networkx": "networkx",
    "sklearn": "scikit-learn",
}


def require(module: str) -> None:
    if find_spec(module) is None:
        name = _DISTRIBUTIONS[module]
        raise MissingPackageError(f'this map needs {name}: pip install {name}, or pip install ".[maps]" in the clone')
