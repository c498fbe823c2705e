"""Named entities and content words, as spaCy finds them."""

import re
import unicodedata
from functools import cache
from typing import Any

import pyarrow as pa

_NUMBERS = {"CARDINAL", "DATE", "MONEY", "ORDINAL", "PERCENT", "QUANTITY", "TIME"}  # say neither who nor where
# Each relation by its name in the English pipelines and in Universal Dependencies.
_SUBJECTS_AND_OBJECTS = {"nsubj", "nsubjpass", "nsubj:pass", "dobj", "obj"}
_MODIFIERS = {"amod", "compound", "nmod"}
_BATCH = 64  # spaCy's own size takes gigabytes with long texts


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
        raise ImportError(f"Multilevel needs spaCy and its model: pip install spacy, then {advice}") from error
    try:
        loaded = spacy.load(pipeline)
    except OSError as error:
        raise ImportError(f"Multilevel needs the spaCy model {pipeline}: {advice}") from error
    if missing := [part for part in ("parser", "ner") if not loaded.has_pipe(part)]:
        raise ValueError(f"Multilevel needs a parser and an entity recogniser; {pipeline} has no {missing[0]}")
    return loaded
