"""Saved models: a versioned folder without pickle."""

from os import PathLike
from typing import Any

from gpusos.fitted import Fitted


def write_model(path: str | PathLike[str], params: dict[str, Any], fitted: Fitted, texts: bool) -> None:
    raise NotImplementedError


def read_model(path: str | PathLike[str], vectorizer: Any) -> tuple[dict[str, Any], Fitted]:
    raise NotImplementedError
