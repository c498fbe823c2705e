"""Matveeva's multilevel similarity: two texts can be alike in who and where, or in what."""

import math
import os
from copy import copy
from numbers import Real
from typing import Any

import numpy as np
import scipy.sparse as sp

from gpusos.base import checks
from gpusos.results import Part
from gpusos.semantics.glsa import Glsa
from gpusos.semantics.parsing import parse
from gpusos.semantics.vectorizer import Vectorizer
from gpusos.vectors.texts import as_texts
from gpusos.vectors.tfidf import LineTfidf

Shares = list[tuple[int, float]]  # what each column adds to a cosine


class Multilevel(Vectorizer):
    """Turns texts into float32 sparse rows in two parts, whose cosine is the weighted mean of the parts' cosines.

    Named entities are matched as strings, and content words go through `Glsa`. A text that lacks one part consists
    of the other alone.

    entity_weight  The share of the entities, from 0 to 1.
    verbs          Whether verbs are content words too, beside nouns and adjectives.
    pipeline       The name or the folder of a spaCy model with a parser and an entity recogniser.
    rank, background, device, threads, seed   As in `Glsa`. The background is not parsed.
    """

    entities_: LineTfidf
    content_: Glsa

    def __init__(
        self,
        entity_weight: float = 0.5,
        *,
        verbs: bool = False,
        pipeline: str | os.PathLike[str] = "en_core_web_sm",
        rank: int = 200,
        background: Any = None,
        device: str | None = None,
        threads: int | None = None,
        seed: int = 0,
    ) -> None:
        self.entity_weight = entity_weight
        self.verbs = verbs
        self.pipeline = pipeline
        self.rank = rank
        self.background = background
        self.device = device
        self.threads = threads
        self.seed = seed

    def fit_transform(self, texts: Any, y: object = None) -> sp.csr_array:
        weights, content = self._weights(), self.new_glsa()
        self._open()  # parsing is slow, and a mistake in the settings must not wait for it
        names, words = self._parsed(texts)
        if not any(names):
            raise ValueError(f"none of the {len(names):,} texts holds a named entity; use Glsa, which needs none")
        entities = LineTfidf(stop_words=None, threads=1)
        rows = _joined(weights, entities.fit_transform(names), content.fit_transform(words))
        self.entities_, self.content_ = entities, content
        return rows

    def transform(self, texts: Any) -> sp.csr_array:
        self._require_fitted()
        names, words = self._parsed(texts)
        return _joined(self._weights(), self.entities_.transform(names), self._content().transform(words))

    def transform_queries(self, texts: Any) -> tuple[sp.csr_array, np.ndarray]:
        """As `Tfidf.transform_queries`. Each part of a row is shortened by its own unknown names or words."""
        self._require_fitted()
        return self._queries(*self._parsed(texts))

    def of_keywords(self, query: str) -> tuple[sp.csr_array, np.ndarray]:
        """`transform_queries` for a few typed words. They have no subject or object, so each is a content word too."""
        self._require_fitted()
        names, [lemmas] = self._parsed([query])
        return self._queries(names, [f"{lemmas} {query}"])

    def new_glsa(self) -> Glsa:
        """What `content_` is before fitting."""
        rank, seed = checks.whole_number("rank", self.rank, least=1), self._checked_seed()
        return Glsa(rank, background=self.background, device=self.device, threads=self.threads, seed=seed)

    def explained(self, shared: Shares, *own: Shares) -> tuple[list[tuple[str | int, float]], dict[str, Part]]:
        """The shared entities by name, and each part's figures. `own` is what each document shares with itself."""
        names = self.entities_.terms_

        def by_part(shares: Shares) -> np.ndarray:
            return np.bincount([column >= len(names) for column, _ in shares], [share for _, share in shares], 2)

        totals, lengths = by_part(shared), np.sqrt(math.prod(map(by_part, own)))
        parts = {
            name: Part(float(total / length) if length else 0.0, float(total))
            for name, total, length in zip(("entities", "content"), totals, lengths, strict=True)
        }
        return [(names[column], share) for column, share in shared if column < len(names)], parts

    def _content(self) -> Glsa:
        return copy(self.content_).set_params(device=self.device, threads=self.threads)

    def _queries(self, names: list[str], words: list[str]) -> tuple[sp.csr_array, np.ndarray]:
        weights, parts = self._weights(), []
        inside, outside = np.zeros((2, len(names)))  # squared lengths
        both = self.entities_.transform_queries(names), self._content().transform_queries(words)
        for weight, (rows, known) in zip(weights, both, strict=True):
            parts.append(sp.diags_array(known) @ rows)
            inside += weight * known**2 * (abs(rows).sum(axis=1) > 0)
            outside += weight * (1 - known**2)
        shares = np.divide(inside, inside + outside, out=np.ones_like(inside), where=outside > 0)
        return _joined(weights, *parts), np.sqrt(shares).astype(np.float32)

    def _parsed(self, texts: Any) -> tuple[list[str], list[str]]:
        verbs = bool(checks.choice("verbs", self.verbs, (False, True)))
        return parse(as_texts(texts), os.fspath(self.pipeline), verbs)

    def _weights(self) -> tuple[float, float]:
        weight = self.entity_weight
        if isinstance(weight, bool) or not isinstance(weight, Real) or not 0 <= float(weight) <= 1:
            raise ValueError(f"entity_weight must be a number from 0 to 1; got {weight!r}")
        return float(weight), 1 - float(weight)


def _joined(weights: tuple[float, float], *parts: Any) -> sp.csr_array:
    scaled = [sp.csr_array(part * math.sqrt(weight)) for weight, part in zip(weights, parts, strict=True)]
    return sp.hstack(scaled, format="csr", dtype=np.float32)
