"""LSA under every rank rule from one decomposition."""

from copy import copy
from functools import cached_property
from time import perf_counter
from typing import Any

import numpy as np

from gpusos.semantics.lsa import Lsa
from gpusos.semantics.ranks import RULES
from gpusos.semantics.svd import refusal_of_rules


class SharedSvd:
    def __init__(self, matrix: Any, device: str, threads: int | None, seed: int) -> None:
        self.matrix, self.lsa = matrix, Lsa(device=device, threads=threads, seed=seed)
        self.device = device

    def refusal(self, rank: int | str) -> str | None:
        return refusal_of_rules(self.matrix.shape, self.device) if rank in RULES else None

    def vectors(self, rank: int | str) -> tuple[np.ndarray, float]:
        """The documents, and the seconds of their decomposition."""
        if isinstance(rank, int):
            start = perf_counter()
            return copy(self.lsa).set_params(rank=rank).fit_transform(self.matrix), perf_counter() - start
        whole, seconds = self._whole
        kept, truncated = RULES[rank](whole.singular_values_), copy(whole)
        truncated.singular_values_ = whole.singular_values_[:kept]
        truncated.directions_ = np.ascontiguousarray(whole.directions_[:, :kept])
        return truncated.transform(self.matrix), seconds

    @cached_property
    def _whole(self) -> tuple[Lsa, float]:
        start = perf_counter()
        return copy(self.lsa).set_params(rank=min(self.matrix.shape)).fit(self.matrix), perf_counter() - start
