"""`gpusos.classify`: a label for every document, from the labels of a few."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpusos.base.buffers import pack, to_arrow
from gpusos.base.errors import InputError, InputTypeError
from gpusos.evaluation.labels import entries_of
from gpusos.labelling.ridge import Kernel
from gpusos.similarity import Similarity, fitted

SECOND_ORDER_SHARE, PENALTY = 0.5, 0.2
# Few labels are joined by guesses, from the surer half of each class, until there are this many.
ENOUGH_LABELS, SURE_SHARE, GUESS_PENALTY = 2000, 0.5, 2.0
LEAST_SCORE = 1e-4  # of the best class; a label would give 1
# A document gets no label below half of a weak score: this quantile of the collection's, but at most this.
WEAK_QUANTILE, WEAK_SCORE = 0.1, 0.25
NEAREST = 10  # neighbours, which show whether a document is a stray
FOLDS, MANY_LABELS, FOLDS_OF_MANY = 5, 20_000, 3
# A log-normal prior on the factor of the scores in the softmax, whose median is this plus log(classes).
USUAL_SHARPNESS, SHARPNESS_SPREAD = 4.0, 0.4
TRUST_IN_ONE = 0.85  # the only label of a class may be an odd example, and nothing can test it
CALIBRATED = 2000  # held-out labels are enough for that one number
SUSPECT = 1 / 3  # of the chance that a blind guess gives a label


def classify(model: Similarity, labels: str | Iterable[object]) -> pa.Table:
    """Give every document a label and a confidence, and mark the given labels that look wrong.

    Parameters
    ----------
    model : Similarity
        Fitted on all the documents, labelled or not.
    labels : sequence, or the name of a column
        One for each document. None, NaN and "" are unlabelled; -1 is a label like any other.

    Returns
    -------
    pyarrow.Table
        A row for each document. `label` is the given one, or else the likeliest; null if the document resembles
        nothing labelled. `confidence` estimates the chance that it is right, for a given label without seeing it.
        `suspect` marks given labels that look wrong, and `suggestion` has the likelier one. The schema's metadata has
        the cross-validated `accuracy`, and the number of labels `tested`: those of classes with more than one.

    Examples
    --------
    >>> model = gpusos.Similarity().fit(["owls hunt mice", "ships sail", "ships dock", "owls nest", "jazz"])
    >>> gpusos.classify(model, ["bird", "boat", None, None, None])["label"].to_pylist()
    ['bird', 'boat', 'boat', 'bird', None]
    """
    inner = fitted(model)
    classes, numbers = _numbered(entries_of(labels, len(inner), inner.collection, "labels"))
    known = np.flatnonzero(numbers >= 0)
    given, kernel = numbers[known], Kernel(inner, SECOND_ORDER_SHARE)
    folds, first_order, closeness = _folds(given, inner.settings.seed), Kernel(inner, 0), _closeness(kernel)

    # Each label is predicted from the others. Second order blurs a lone document into its topic, so a label is suspect
    # only if first order doubts it too.
    held_out, by_first_order = np.zeros((2, len(known), len(classes)), np.float32)
    for fold in range(rounds := folds.max() + 1):
        inner.space.report("cross-validating", fold, rounds)
        rest, asked = folds != fold, folds == fold
        held_out[asked] = _scores(kernel, closeness, known[rest], given[rest], len(classes), known[asked])
        by_first_order[asked] = _ridge(first_order, known[rest], given[rest], len(classes), known[asked])
    tested, truth = known[folds >= 0], given[folds >= 0]
    held_out, by_first_order = held_out[folds >= 0], by_first_order[folds >= 0]
    sharpness, each = _sharpness(held_out, truth), np.arange(len(tested))

    inner.space.report("classifying", 0, 0)
    confidence, suggested = np.ones(len(inner), np.float32), np.full(len(inner), -1)
    if len(unknown := np.flatnonzero(numbers < 0)):
        scores = _scores(kernel, closeness, known, given, len(classes), unknown)
        numbers[unknown] = _best(scores)
        ceiling = np.where(np.bincount(given) > 1, 1, TRUST_IN_ONE)[numbers[unknown]] * (numbers[unknown] >= 0)
        confidence[unknown] = np.minimum(_softmax(scores, sharpness).max(axis=1), ceiling)
    confidence[tested] = _softmax(held_out, sharpness)[each, truth]
    second_opinion = _softmax(by_first_order, _sharpness(by_first_order, truth))[each, truth]
    rarity = np.minimum(1, np.bincount(given)[truth] * len(classes) / len(given))  # a rare label is unlikely anyway
    is_suspect = np.maximum(confidence[tested], second_opinion) < SUSPECT / len(classes) * np.sqrt(rarity)
    suggested[tested[is_suspect]] = held_out[is_suspect].argmax(axis=1)

    columns = {"label": _named(classes, numbers), "confidence": to_arrow(confidence)}
    columns |= {"suspect": to_arrow((suggested >= 0).view(np.uint8)).cast(pa.bool_())}
    accuracy = np.mean(_best(held_out) == truth) if len(tested) else np.nan
    report = {"accuracy": f"{accuracy:.4f}", "tested": str(len(tested))}
    return pa.table(columns | {"suggestion": _named(classes, suggested)}, metadata=report)


def _scores(
    kernel: Kernel, closeness: np.ndarray, known: np.ndarray, given: np.ndarray, classes: int, asked: np.ndarray
) -> np.ndarray:
    """Of the documents `asked`, for each class; all 0 for one that resembles nothing labelled."""
    first = _ridge(kernel, known, given, classes, None)
    scores, best = first[asked], first.max(axis=1)
    if len(known) < ENOUGH_LABELS:
        scores = _self_trained(kernel, known, given, first, asked)
    # To resemble guesses is not enough: a topic without any label would confirm its own.
    scores *= np.clip(best[asked] / max(np.median(best), LEAST_SCORE), 0, 1)[:, None]

    # Second order puts even a stray document in the topic of its neighbours, however far away those are.
    of_class = np.bincount(given, closeness[known], classes) / np.maximum(np.bincount(given, minlength=classes), 1)

    def belonging(quantile: float) -> np.ndarray:
        expected = np.minimum(of_class, np.quantile(closeness, quantile))[scores.argmax(axis=1)]
        return np.minimum(1, (closeness[asked] + LEAST_SCORE) / (expected + LEAST_SCORE)).astype(np.float32)

    resembles = best[asked] * belonging(WEAK_QUANTILE) ** 2 >= min(np.quantile(best, WEAK_QUANTILE), WEAK_SCORE) / 2
    return scores * (belonging(0.5) * resembles)[:, None]


def _self_trained(
    kernel: Kernel, known: np.ndarray, given: np.ndarray, first: np.ndarray, asked: np.ndarray
) -> np.ndarray:
    """Fits again with the surest guesses of the `first` fit, which spreads few labels over their topics."""
    classes = first.shape[1]
    guesses, (second, best) = _best(first), np.partition(first, -2, axis=1)[:, -2:].T
    guesses[known] = -1
    surest = np.argsort(second - best, kind="stable")
    members = (surest[guesses[surest] == number] for number in range(classes))
    sure = np.concatenate([own[: int(SURE_SHARE * len(own))] for own in members])
    sure = np.random.default_rng(kernel.model.settings.seed).permutation(sure)[: ENOUGH_LABELS - len(known)]
    penalties = np.repeat([PENALTY, GUESS_PENALTY], [len(known), len(sure)])
    return kernel.predict(np.r_[known, sure], _one_hot(np.r_[given, guesses[sure]], classes), penalties, asked)


def _closeness(kernel: Kernel) -> np.ndarray:
    """Each document's mean cosine with its nearest neighbours."""
    return np.maximum(kernel.model.public_graph().scores[:, :NEAREST], 0).mean(axis=1)


def _ridge(kernel: Kernel, known: np.ndarray, given: np.ndarray, classes: int, asked: np.ndarray | None) -> np.ndarray:
    return kernel.predict(known, _one_hot(given, classes), np.full(len(known), PENALTY), asked)


def _one_hot(numbers: np.ndarray, classes: int) -> np.ndarray:
    return numbers[:, None] == np.arange(classes)


def _best(scores: np.ndarray) -> np.ndarray:
    return np.where(scores.max(axis=1) >= LEAST_SCORE, scores.argmax(axis=1), -1)


def _folds(given: np.ndarray, seed: int) -> np.ndarray:
    """Each class is dealt out evenly. The only label of its class cannot be held out, and is in fold -1."""
    order = np.lexsort((np.random.default_rng(seed).random(len(given)), given))
    order = order[np.bincount(given)[given[order]] > 1]
    folds = np.full(len(given), -1)
    folds[order] = np.arange(len(order)) % (FOLDS if len(given) < MANY_LABELS else FOLDS_OF_MANY)
    return folds


def _softmax(scores: np.ndarray, sharpness: float) -> np.ndarray:
    powers = np.exp(np.float32(sharpness) * (scores - scores.max(axis=1, keepdims=True)))
    return powers / powers.sum(axis=1, keepdims=True)


def _sharpness(held_out: np.ndarray, truth: np.ndarray) -> float:
    """Temperature scaling (Guo and others, 2017): the factor under which the held-out labels are likeliest."""
    some = slice(None, None, 1 + len(truth) // CALIBRATED)
    scores, truth, steps = held_out[some], truth[some], np.linspace(-2, 2, 41)
    usual = USUAL_SHARPNESS + np.log(held_out.shape[1])

    def likelihood(step: float) -> float:
        chances = _softmax(scores, usual * np.exp(step))[np.arange(len(truth)), truth]
        return float(np.log(chances + 1e-30).sum() - (step / SHARPNESS_SPREAD) ** 2 / 2)

    return float(usual * np.exp(max(steps, key=likelihood)))


def is_label(entry: object) -> bool:
    """NaN differs from NaN, and pandas' NA does not know."""
    return entry is not None and str(entry == entry) == "True" and bool(str(entry).strip())


def _numbered(entries: list[Any]) -> tuple[list[Any], np.ndarray]:
    """The distinct labels, and each document's place among them, or -1."""
    classes: dict[Hashable, int] = {}
    numbers = np.full(len(entries), -1)
    for position, label in enumerate(entries):
        if isinstance(label, list | tuple | set) and len(label) < 2:
            label = next(iter(label), None)
        if isinstance(label, tuple) or not isinstance(label, Hashable):
            raise InputTypeError(f"a document can have only one label here, a string or a number; got {label!r:.60}")
        if is_label(label):
            numbers[position] = classes.setdefault(label, len(classes))
    if len(classes) < 2:
        had = f"only {next(iter(classes))!r}" if classes else "none"
        raise InputError(f"classifying needs two different labels, and there is {had}; for one subject, use screen")
    if len({(isinstance(label, str), isinstance(label, bool)) for label in classes}) > 1:
        raise InputTypeError("the labels must be all strings or all numbers, or else True and False")
    return list(classes), numbers


def _named(classes: list[Any], numbers: np.ndarray) -> pa.Array:
    is_named = to_arrow((numbers >= 0).view(np.uint8)).cast(pa.bool_())
    places = pc.if_else(is_named, to_arrow(numbers), pa.nulls(len(numbers), pa.int64()))
    return (pack(classes) if isinstance(classes[0], str) else pa.array(classes)).take(places)
