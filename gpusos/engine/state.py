"""The settings of a model, and a fitted one as plain values and host arrays: what is saved, pickled and sent away."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from gpusos.base import checks
from gpusos.base.errors import InputError, Parameter
from gpusos.collection import Collection
from gpusos.engine.graph import Graph
from gpusos.engine.profiles import DIAGONALS, NEAREST, PROFILES, Rule, kept_per_row
from gpusos.engine.scores.cosines import Sums
from gpusos.engine.scores.matrix import DistinctRows

ORDERS = ("first order", "second order", "third order")


@dataclass(frozen=True)
class Settings:
    """The parameters of `Similarity` that decide its scores."""

    order: int = 1
    profile: str = "local"
    keep: int | float | str = "auto"
    diagonal: str = "nearest"
    min_keep: int = 0
    precomputed: bool = False
    precision: str = "high"
    seed: int = 0
    approximate: bool = False

    @classmethod
    def checked(cls, given: Mapping[str, Any]) -> "Settings":
        settings = cls(
            order=checks.choice("order", checks.whole_number("order", given["order"], least=1), (1, 2, 3)),
            profile=checks.choice("profile", given["profile"], PROFILES),
            keep=checks.keep(given["keep"]),
            diagonal=checks.choice("diagonal", given["diagonal"], DIAGONALS),
            min_keep=checks.whole_number("min_keep", given["min_keep"], least=0),
            precomputed=bool(checks.choice("precomputed", given["precomputed"], (False, True))),
            precision=checks.choice("precision", given["precision"], ("high", "fast")),
            seed=checks.whole_number("seed", given["seed"], least=0),
            approximate=bool(checks.choice("approximate", given.get("approximate", False), (False, True))),
        )
        if settings.approximate and (settings.precomputed or (settings.order > 1 and settings.profile not in NEAREST)):
            raise InputError(
                Parameter("approximate", True),
                " finds each vector's nearest neighbours, so it goes only with the smooth"
                " and local profiles, and not with precomputed scores",
            )
        return settings

    def rule(self, documents: int) -> Rule:
        """Without a threshold: each step fits its own."""
        return Rule(self.profile, self.diagonal, kept_per_row(self.profile, self.keep, documents), self.min_keep)

    def sums(self, fixed_point: bool) -> Sums:
        """Of first order."""
        return "any" if not fixed_point else "coarse" if self.order > 1 and self.profile == "smooth" else "fixed"

    def is_fast(self, order: int) -> bool:
        """Only the last product may be rough, since a cut follows the others."""
        return self.precision == "fast" and order == self.order


@dataclass(frozen=True)
class Documents:
    """What was fitted, and what it takes to treat new documents alike."""

    width: int  # of their matrix
    features: np.ndarray | None = None  # its columns that the model's vectors have, if not all
    scale: float = 1.0  # what precomputed scores were multiplied by
    vectorizer: Any = None  # the fitted `Vectorizer` that made the matrix, if one did
    collection: Collection | None = None
    texts: pa.Array | pa.ChunkedArray | None = None  # the collection's, or those that were fitted without one


@dataclass(frozen=True)
class StepState:
    threshold: float | None
    kept: float
    profiles: DistinctRows | None  # None on the factored route, which holds none
    graph: Graph | None = None  # that the profiles were made from, if they were
    term_weights: np.ndarray | None = None  # under which that graph's scores are the cosines
    recall: float | None = None  # of that graph, if it was given or is approximate


@dataclass(frozen=True)
class State:
    settings: Settings
    documents: Documents
    vectors: DistinctRows  # at unit length; or the precomputed scores
    sums: Sums
    steps: tuple[StepState, ...] = ()
