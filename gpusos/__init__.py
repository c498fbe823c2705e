"""Second-order similarity: two documents are alike when they resemble the same others."""

import re
from importlib import import_module
from pkgutil import get_data
from typing import Any

__version__ = "0.3.0"

# Names load on first use, so that importing the package is instant and touches no device.
_STUB = (get_data(__name__, "__init__.pyi") or b"").decode()
_HOMES = {name: module for module, name in re.findall(r"from (\S+) import (\w+) as", _STUB)}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'gpusos' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
