"""Imports point one way, and heavy libraries load only when they are used."""

import ast
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

import gpusos

PACKAGE = Path(gpusos.__file__).parent
# A part of the package may import only from itself and from the parts before it.
LAYERS = [
    *("base", "collection", "inputs", "neighbor_graph", "backends", "io", "engine", "results", "vectorizers"),
    *("catalog", "questions", "model", "saving", "updating", "reading", "runners", "similarity", "transformer"),
    *(APPLICATIONS := ("bibliography", "provenance", "evaluation", "retrieval", "labelling", "maps", "cli")),
    "__main__",
]
DEVICE_LIBRARIES = {"cupy", "cupyx", "cupy_backends", "numba", "llvmlite", "pynvml"}
MODULES = sorted(str(path.relative_to(PACKAGE)) for path in PACKAGE.rglob("*.py") if path != PACKAGE / "__init__.py")


def part_of(module):
    return Path(module).parts[0].removesuffix(".py")


def imported_by(module):
    """The dotted names that a file imports, inside its functions too."""
    for node in ast.walk(ast.parse((PACKAGE / module).read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{module} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def loaded_by(code):
    """The top-level packages that a fresh interpreter holds after running the code."""
    script = f"import atexit, sys; atexit.register(lambda: print(*sys.modules)); {code}"
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    return {name.partition(".")[0] for name in output.splitlines()[-1].split()}


def test_every_part_has_a_layer():
    assert {part_of(module) for module in MODULES} == set(LAYERS)


def test_imports_point_one_way():
    backwards = [
        (module, name)
        for module in MODULES
        for name in imported_by(module)
        if name.startswith("gpusos.")
        and name.split(".")[1] not in ["__version__", *LAYERS[: LAYERS.index(part_of(module)) + 1]]
    ]
    assert backwards == []


def test_applications_use_the_model_and_not_the_engine():
    insides = ("gpusos.engine", "gpusos.backends.cpu", "gpusos.backends.cuda")
    modules = [module for module in MODULES if part_of(module) in APPLICATIONS]
    assert [(module, name) for module in modules for name in imported_by(module) if name.startswith(insides)] == []


def test_no_two_classes_share_a_name():
    """But for what each backend has a kind of."""
    trees = (ast.parse((PACKAGE / module).read_text(encoding="utf-8")) for module in MODULES)
    names = Counter(node.name for tree in trees for node in tree.body if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == ["Postings"]


def test_only_backends_import_device_libraries():
    users = {
        part_of(module)
        for module in MODULES
        for name in imported_by(module)
        if name.partition(".")[0] in DEVICE_LIBRARIES
    }
    assert users == {"backends"}


@pytest.mark.parametrize("code", ["import gpusos", "from gpusos.cli import main; main(['neighbors', '--help'])"])
def test_importing_and_asking_for_help_load_no_library(code):
    assert not loaded_by(code) & {*DEVICE_LIBRARIES, "numpy", "scipy", "pyarrow", "rich", "sklearn", "pandas"}


def test_the_public_names_load_no_device_library():
    assert loaded_by("from gpusos import *") & {*DEVICE_LIBRARIES, "sklearn", "pandas", "torch"} == set()


def test_a_job_on_the_cpu_loads_no_optional_library():
    code = "import gpusos; gpusos.Similarity(device='cpu').fit(['red apple', 'green apple']).neighbors(k=1)"
    assert not loaded_by(code) & {"cupy", "pynvml", "sklearn", "torch"}


def test_an_unknown_name_is_an_attribute_error():
    with pytest.raises(AttributeError, match="Similarty"):
        _ = gpusos.Similarty
