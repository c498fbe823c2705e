"""Python runs this at start-up, in child processes too. Nothing heavy is loaded until CuPy is imported."""

import sys
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from pathlib import Path

ADAPTERS = {  # a module of CuPy, and the function that is called on it as soon as it is loaded
    "cupy_backends.cuda.api.runtime": "device.adapt_runtime",
    "cupy_backends.cuda.api.driver": "kernels.adapt_driver",
    "cupy_backends.cuda.libs": "libraries.adapt_libraries",
    "cupy.cuda.compiler": "kernels.adapt_compiler",
    "cupy.cuda.cub": "libraries.adapt_cub",
    "cupy.cuda.thrust": "libraries.adapt_thrust",
    "cupyx": "libraries.adapt_cupyx",
    "cupy": "device.check_version",
}


class Finder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        if name not in ADAPTERS or not (spec := PathFinder.find_spec(name, path)):
            return None
        load, (file, function) = spec.loader.exec_module, ADAPTERS[name].split(".")

        def load_and_adapt(module):
            load(module)
            getattr(import_module(f"pretend_gpu.{file}"), function)(module)

        spec.loader.exec_module = load_and_adapt
        return spec


sys.meta_path.insert(0, Finder)

# Run the environment's own sitecustomize, which this file hides.
if hidden := PathFinder.find_spec("sitecustomize", [p for p in sys.path if not Path(p, "pretend_gpu").is_dir()]):
    hidden.loader.exec_module(module_from_spec(hidden))
