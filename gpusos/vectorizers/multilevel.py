"""Matveeva's multilevel similarity: two texts can be alike in who and where, or in what."""

import os
import re
import unicodedata
from collections.abc import Callable
from copy import copy
from functools import cache
from numbers import Real
from typing import Any

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from gpusos.base import checks
from gpusos.base.archive import Archive, require_shape
from gpusos.base.errors import InputError, MissingPackageError, Parameter
from gpusos.inputs import Texts, as_texts
from gpusos.results import Part
from gpusos.vectorizers.glsa import Glsa
from gpusos.vectorizers.protocol import Background, DeviceVectorizer, Shares
from gpusos.vectorizers.tfidf import LineTfidf
from gpusos.vectorizers.views import explained, joined, joined_queries

_NUMBERS = {"CARDINAL", "DATE", "MONEY", "ORDINAL", "PERCENT", "QUANTITY", "TIME"}  # say neither who nor where
# Each relation by its name in the English pipelines and in Universal Dependencies.
_SUBJECTS_AND_OBJECTS = {"nsubj", "nsubjpass", "nsubj:pass", "dobj", "obj"}
_MODIFIERS = {"amod", "compound", "nmod"}
_BATCH = 64  # spaCy's own size takes gigabytes with long texts


class Multilevel(DeviceVectorizer):
    """Turns texts into float32 sparse rows in two parts, whose cosine is the weighted mean of the parts' cosines.

    Named entities are matched as strings, and content words go through `Glsa`. A text that lacks one part consists
    of the other alone.

    Parameters
    ----------
    entity_weight : float
        The share of the entities, from 0 to 1.
    verbs : bool
        Whether verbs are content words too, beside nouns and adjectives.
    pipeline : str or path
        The name or the folder of a spaCy model with a parser and an entity recogniser.
    rank, background, device, threads, seed
        As for `Glsa`. The background is not parsed.

    Examples
    --------
    >>> texts = ["France sold red wine.", "Japan built fast trains."] * 2
    >>> gpusos.Multilevel().fit(texts).entities_.terms_.tolist()
    ['france', 'japan']
    """

    saved_settings = ("entity_weight", "verbs", "pipeline", "rank", "background", "seed")
    has_embeddings = True

    entities_: LineTfidf
    content_: Glsa

    def __init__(
        self,
        entity_weight: float = 0.5,
        *,
        verbs: bool = False,
        pipeline: str | os.PathLike[str] = "en_core_web_sm",
        rank: int = 200,
        background: Background | None = None,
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

    def fit_transform(self, texts: Texts, y: object = None) -> sp.csr_array:
        weights, content = self._weights(), self._new_glsa()
        self._open()  # parsing is slow, and a mistake in the settings must not wait for it
        names, words = self._parsed(texts)
        if not any(names):
            raise InputError(f"none of the {len(names):,} texts holds a named entity; use Glsa, which needs none")
        entities = LineTfidf(stop_words=None, threads=1)
        rows = joined(weights, [entities.fit_transform(names), content.fit_transform(words)])
        self.entities_, self.content_ = entities, content
        return rows

    def transform(self, texts: Texts) -> sp.csr_array:
        self._require_fitted()
        names, words = self._parsed(texts)
        return joined(self._weights(), [self.entities_.transform(names), self._content().transform(words)])

    def transform_queries(self, texts: Texts) -> tuple[sp.csr_array, np.ndarray]:
        self._require_fitted()
        return self._queries(*self._parsed(texts))

    def transform_keywords(self, query: str) -> tuple[sp.csr_array, np.ndarray]:
        """`transform_queries` for a few typed words. They have no subject or object, so each is a content word too."""
        self._require_fitted()
        names, [lemmas] = self._parsed([query])
        return self._queries(names, [f"{lemmas} {query}"])

    def write(self, archive: Archive) -> None:
        self.entities_.write(archive, "entities")
        self.content_.write(archive)

    def read(self, archive: Archive, width: int) -> None:
        checks.choice("verbs", self.verbs, (False, True))
        require_shape("pipeline", self.pipeline, str)
        self._weights()
        self.entities_, self.content_ = LineTfidf(stop_words=None), self._new_glsa()
        self.content_.read(archive, None)
        self.entities_.read(archive, width - len(self.content_.mean_), "entities")

    def _new_glsa(self) -> Glsa:
        rank, seed = checks.whole_number("rank", self.rank, least=1), self._checked_seed()
        return Glsa(rank, background=self.background, device=self.device, threads=self.threads, seed=seed)

    def explain(self, shared: Callable[[int, int], Shares], i: int, j: int) -> tuple[Shares, dict[str, Part]]:
        """The shared entities by name, and each part's figures."""
        names = {"entities": self.entities_.terms_, "content": None}
        return explained(names, [len(self.entities_.terms_), len(self.content_.mean_)], shared, i, j)

    def _content(self) -> Glsa:
        return copy(self.content_).set_params(device=self.device, threads=self.threads)

    def _queries(self, names: list[str], words: list[str]) -> tuple[sp.csr_array, np.ndarray]:
        parts = self.entities_.transform_queries(names), self._content().transform_queries(words)
        return joined_queries(self._weights(), parts)

    def _parsed(self, texts: Any) -> tuple[list[str], list[str]]:
        verbs = bool(checks.choice("verbs", self.verbs, (False, True)))
        return parse(as_texts(texts), os.fspath(self.pipeline), verbs)

    def _weights(self) -> tuple[float, float]:
        weight = self.entity_weight
        if isinstance(weight, bool) or not isinstance(weight, Real) or not 0 <= float(weight) <= 1:
            raise InputError(Parameter("entity_weight"), f" must be a number from 0 to 1; got {weight!r}")
        return float(weight), 1 - float(weight)


def parse(texts: pa.ChunkedArray, pipeline: str, verbs: bool) -> tuple[list[str], list[str]]:
    """For each text its entities, one to a line, and its content words."""
    entities, contents = [], []
    spaced = (" ".join(text.as_py().split()) for text in texts)  # the parser takes a line break for a word
    for document in _loaded(pipeline).pipe(spaced, batch_size=_BATCH):
        names = (normalised(entity.text) for entity in document.ents if entity.label_ not in _NUMBERS)
        entities.append("\n".join(filter(None, names)))
        contents.append(" ".join(word.lemma_ or word.text for word in document if _is_content(word, verbs)))
    return entities, contents


def normalised(name: str) -> str:
    """Without case, punctuation, a leading "the" or a closing "'s", so that "the U.S.'s" and "US" are one."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    return " ".join(re.findall(r"\w+", re.sub(r"^the\s|['’]s$|\.", "", folded)))


def _is_content(word: Any, verbs: bool) -> bool:
    if word.ent_type_ and word.ent_type_ not in _NUMBERS:
        return False
    if word.pos_ == "NOUN":
        return word.dep_ in _SUBJECTS_AND_OBJECTS or any(child.dep_ in _MODIFIERS for child in word.children)
    if word.pos_ == "ADJ":
        return word.dep_ == "amod"
    return verbs and word.pos_ == "VERB"


@cache
def _loaded(pipeline: str) -> Any:
    advice = f"python -m spacy download {pipeline} (or conda-forge's package spacy-model-{pipeline})"
    try:
        import spacy
    except ModuleNotFoundError as error:
        raise MissingPackageError(f"Multilevel needs spaCy and its model: pip install spacy, then {advice}") from error
    try:
        loaded = spacy.load(pipeline)
    except OSError as error:
        raise MissingPackageError(f"Multilevel needs the spaCy model {pipeline}: {advice}") from error
    if missing := [part for part in ("parser", "ner") if not loaded.has_pipe(part)]:
        raise InputError(f"Multilevel needs a parser and an entity recogniser; {pipeline} has no {missing[0]}")
    return loaded
