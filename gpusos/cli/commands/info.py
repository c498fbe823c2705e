"""`gpusos info`: what is installed and which device is in use, in a form to paste into a bug report."""

import platform
from argparse import Namespace
from importlib.metadata import version

import psutil

from gpusos import __version__
from gpusos.backends import devices

_LIBRARIES = ("NumPy", "SciPy", "Numba", "PyArrow")


def run(args: Namespace) -> None:
    facts = {
        "gpusos": __version__,
        "Python": f"{platform.python_version()} on {platform.system()} {platform.machine()}",
        **{name: version(name) for name in _LIBRARIES},
        "Memory": f"{psutil.virtual_memory().total / 1e9:.1f} GB",
        **devices.describe(),
    }
    width = max(map(len, facts))
    for label, fact in facts.items():
        print(f"{label:{width}}  {fact}")
