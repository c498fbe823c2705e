"""Saved models: a versioned folder without pickle, which docs/saved-models.md specifies.

Every release must open every earlier version. So the names in the folder are spelled out here, and never taken from
those of classes, fields or parameters: renaming one of those must not change what is written.
"""

from gpusos.saving.manifest import is_model
from gpusos.saving.model import read_model, write_model
from gpusos.saving.replacing import check_model_output, sole_update

__all__ = ["check_model_output", "is_model", "read_model", "sole_update", "write_model"]
