"""The libraries of the `maps` extra, which the rest of the package does without."""

from importlib.util import find_spec

_DISTRIBUTIONS = {
    "graspologic_native": "graspologic-native",
    "matplotlib": "matplotlib",
    "networkx": "networkx",
    "sklearn": "scikit-learn",
}


def require(*modules: str) -> None:
    """Raises ImportError unless these are installed; without names, all of them."""
    if missing := [_DISTRIBUTIONS[name] for name in modules or _DISTRIBUTIONS if find_spec(name) is None]:
        raise ImportError(f'maps need more libraries: pip install {" ".join(missing)}, or ".[maps]" in the clone')
