"""The methods and the measures in plain words, for a reader of the report who has not seen the manual."""

import re
from collections.abc import Iterable

MEASURES = {
    "trustworthiness": "the share of a document's 5 nearest neighbours that are related",
    "continuity": "the share of a document's related documents that are among its 20 nearest",
    "f": (
        "the harmonic mean of two shares: of a document's 5 nearest neighbours that are related, and of its related "
        "documents that are among its 20 nearest. It is small where classes are large, so compare the methods with "
        "each other, not with 1"
    ),
    "precision_at_20": "the share of a document's 20 nearest neighbours that are related",
    "average_precision": "the share of related documents down to the rank of each related one, averaged",
}
_METHODS = {
    "first order": "The cosine of two documents' vectors: they are similar if they hold the same things.",
    "default": (
        "Second order: two documents are similar if they resemble the same others. A document's profile is its "
        "first-order scores with those others; the default's is the smooth one."
    ),
    "third order": "The step from first to second order, taken once more.",
    "smooth": "Second order, with profiles of a document's best scores, blended with those of its nearest neighbours.",
    "local": "Second order, with profiles of each document's best scores: the given share, or else a small number.",
    "global": (
        "Second order, with profiles of the scores above one threshold, set to keep the given share of all. Every "
        "document keeps a few scores in any case, so in a small collection more are kept."
    ),
    "hybrid": "Second order, as global, with the threshold at which an average document keeps the given share.",
    "mean": "Second order, with profiles of the scores that exceed the mean.",
    "full": "Second order, with profiles of all scores.",
    "pearson": "Second order, as the correlation of profiles of all scores.",
    "lsa": (
        "Latent semantic analysis: first order, on vectors reduced to few dimensions. The name gives their number, or "
        "the rule that chose it."
    ),
    "glsa": "Generalised LSA: first order, on vectors built from which words occur together.",
    "lpp": "Locality preserving projections: first order, on vectors reduced so as to keep neighbours close.",
    "multilevel": "First order, on named entities and on the meaning of the other words.",
}


def methods(names: Iterable[str]) -> dict[str, str]:
    """Of the kinds that these names mention."""
    kinds = dict.fromkeys(re.findall("|".join(rf"\b{kind}\b" for kind in _METHODS), ", ".join(names)))
    if "default" in kinds:
        kinds["smooth"] = None
    return {kind: meaning for kind, meaning in _METHODS.items() if kind in kinds}


def columns(measure: str) -> dict[str, str]:
    return {
        "trust": f"Trustworthiness: {MEASURES['trustworthiness']}.",
        "cont": f"Continuity: {MEASURES['continuity']}.",
        "F": "The harmonic mean of those two.",
        "P@20": f"Precision at 20: {MEASURES['precision_at_20']}.",
        "AP": f"Average precision: {MEASURES['average_precision']}.",
        "change": f"In the mean {measure}, from first order's.",
        "better, tied, worse": f"The documents whose {measure} is higher than at first order, the same, and lower.",
        "p": (
            "Of Wilcoxon's test against first order, with Holm's correction. It treats documents as independent, which "
            "neighbours are not, so it is optimistic: look at the size of the change too."
        ),
        "kept": "The share of all first-order scores that the profiles held.",
        "seconds": "Of one run from the vectors to all scores, with the code already loaded.",
        "parts": "The groups that the profiles leave unconnected. Documents in different ones score 0.",
    }
