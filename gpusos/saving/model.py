"""A fitted model to a folder, and back."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from os import PathLike
from pathlib import Path
from typing import Any

from gpusos.backends.protocol import Csr
from gpusos.base.archive import FINITE, FLOAT32, INT32, UNIT, Archive, Entry, require
from gpusos.base.errors import InputError, InputTypeError, Parameter
from gpusos.engine.profiles import THRESHOLDED, Rule
from gpusos.engine.scores.matrix import DistinctRows
from gpusos.engine.state import Documents, Settings, State, StepState
from gpusos.saving import documents, manifest, matrices, vectorizers
from gpusos.saving.replacing import between_saves, replacing_folder
from gpusos.saving.sharing import named_columns, without_texts

_FIRST_ORDER, _FEATURES, _TERM_WEIGHTS = "order1", "features.npy", "term-weights.npy"


def write_model(
    path: str | PathLike[str], state: State, given_vectorizer: Any, texts: bool, columns: str | Sequence[str] | None
) -> None:
    """`given_vectorizer` is the parameter of `Similarity` when it was fitted."""
    fitted, settings, collection = state.documents, state.settings, state.documents.collection
    added = named_columns(collection, columns)
    if collection is not None and not texts:
        collection = without_texts(collection, added)
    with replacing_folder(path) as folder:
        archive = Archive(folder)
        if collection is None and fitted.texts is not None and texts:
            documents.write_texts(archive, fitted.texts)
        if fitted.features is not None:
            archive.write_array(_FEATURES, fitted.features, INT32)
        entries = {
            "settings": asdict(settings) | {"vectorizer": vectorizers.describe(given_vectorizer)},
            "documents": len(state.vectors),
            "width": fitted.width,
            "scale": fitted.scale if settings.precomputed else None,
            "kept_per_row": settings.rule(len(state.vectors)).k,
            "fixed_point": state.sums != "any",
            "vectorizer": vectorizers.write_vectorizer(archive, fitted.vectorizer),
            "first_order": matrices.write_rows(archive, _FIRST_ORDER, state.vectors),
            "steps": [_write_step(archive, order, step) for order, step in enumerate(state.steps, 2)],
            "collection": None if collection is None else documents.write_collection(archive, collection),
        }
        manifest.write_manifest(folder, entries | {"files": archive.listing})


def read_model(path: str | PathLike[str], vectorizer: Any) -> tuple[State, Any]:
    """The model, and the `vectorizer` parameter that it was fitted with. The argument stands in for a foreign one."""
    folder = Path(path).expanduser()
    is_there, is_model = between_saves(folder, lambda _: (folder.exists(), manifest.is_model(folder)))
    if not is_there:
        raise FileNotFoundError(f"there is no saved model at {path}")
    if not is_model:
        raise InputError(f"{path} is not a saved model, or only part of one: it is no folder with a {manifest.NAME}")
    if vectorizer is not None and not hasattr(vectorizer, "transform"):
        raise InputTypeError(Parameter("vectorizer"), f" must have transform; got {vectorizer!r}")
    try:
        state, given = _read(*between_saves(folder, _open), vectorizer)
    except manifest.NewerFormatError as error:
        raise InputError(f"the model {path} needs a newer gpusos: {error}") from error
    except KeyError as error:
        raise InputError(f"the model {path} is damaged: it has no entry {error}") from error
    except (ValueError, TypeError) as error:
        raise InputError(f"the model {path} is damaged: {error}") from error
    if vectorizer is not None and given is not vectorizer:
        reason = "was fitted on a matrix" if state.documents.vectorizer is None else "holds its own"
        raise InputError(f"the model {path} takes no vectorizer: it {reason}")
    return state, given


def _open(folder: Path) -> tuple[Entry, Archive]:
    entries = manifest.read_manifest(folder)
    return entries, Archive.opened(folder, entries["files"], entries["version"] == 1)


def _read(entries: Entry, archive: Archive, foreign: Any) -> tuple[State, Any]:
    settings, count, width = Settings.checked(entries["settings"]), entries["documents"], entries["width"]
    given = vectorizers.described(entries["settings"]["vectorizer"], foreign)
    matrices.require_size(count, width)
    rule, steps = settings.rule(count), entries["steps"]
    require(entries["kept_per_row"] == rule.k, f"its settings keep {rule.k:,} a row, not {entries['kept_per_row']:,}")
    require(len(steps) == settings.order - 1, f"order {settings.order} does not go with {len(steps)} step(s)")
    features = matrices.read_features(archive, _FEATURES, width) if _FEATURES in archive else None
    vectors = _read_vectors(archive, entries, settings, features)
    fitted = _read_documents(archive, entries, settings, features, foreign)
    read = [_read_step(archive, order, step, rule, count) for order, step in enumerate(steps, 2)]
    if _TERM_WEIGHTS in archive:
        is_due = read and rule.profile == "smooth" and isinstance(vectors.matrix, Csr) and not settings.precomputed
        require(is_due, f"{_TERM_WEIGHTS} goes only with smooth profiles of sparse vectors")
        weights = archive.read_array(_TERM_WEIGHTS, FLOAT32, vectors.matrix.shape[1], within=(1e-3, 1e3))
        read[0] = replace(read[0], term_weights=weights)
    return State(settings, fitted, vectors, settings.sums(entries["fixed_point"]), tuple(read)), given


def _read_documents(archive: Archive, entries: Entry, settings: Settings, features: Any, foreign: Any) -> Documents:
    count, width, scale = entries["documents"], entries["width"], entries["scale"]
    has_scale = scale is not None and 0 < scale <= FINITE[1]
    require(has_scale if settings.precomputed else scale is None, f"its scale cannot be {scale!r}")
    require(entries["vectorizer"] is None or not settings.precomputed, "precomputed scores have no vectorizer")
    collection = entries["collection"] and documents.read_collection(archive, entries["collection"], count, width)
    texts = documents.read_texts(archive, count) if collection is None else collection.texts
    vectorizer = vectorizers.read_vectorizer(archive, entries["vectorizer"], foreign, width, texts)
    return Documents(width, features, scale or 1.0, vectorizer, collection, texts)


def _read_vectors(archive: Archive, entries: Entry, settings: Settings, features: Any) -> DistinctRows:
    count, used = entries["documents"], entries["width"] if features is None else len(features)
    within = FINITE if settings.precomputed and settings.order == 1 else UNIT  # scores are scaled only for a step up
    rows = matrices.read_rows(archive, _FIRST_ORDER, entries["first_order"], count, used, within)
    matrices.require_narrow(_FIRST_ORDER, rows)
    require(features is None or isinstance(rows.matrix, Csr), f"{_FEATURES} does not go with dense vectors")
    is_square = rows.index is None and features is None and used == count
    require(is_square or not settings.precomputed, "its precomputed scores are not square")
    return rows


def _write_step(archive: Archive, order: int, step: StepState) -> Entry:
    if step.term_weights is not None:
        archive.write_array(_TERM_WEIGHTS, step.term_weights, FLOAT32)
    if step.graph:
        matrices.write_graph(archive, f"graph{order - 1}", step.graph)
    profiles = None if step.profiles is None else matrices.write_rows(archive, f"order{order}", step.profiles)
    places = step.graph and step.graph.indices.shape[1]
    numbers = {"threshold": step.threshold, "kept": float(step.kept), "recall": step.recall}
    return numbers | {"profiles": profiles, "graph": places}


def _read_step(archive: Archive, order: int, entry: Entry, rule: Rule, count: int) -> StepState:
    name, threshold, kept = f"order{order}", entry["threshold"], entry["kept"]
    require(0 <= kept <= 1, f"{name} cannot keep a share of {kept}")
    require(threshold is None or UNIT[0] <= threshold <= UNIT[1], f"{name} cannot have a threshold of {threshold}")
    has_cut = rule.profile in THRESHOLDED
    require(has_cut == (threshold is not None), f"a threshold of {threshold} does not go with {rule.profile} profiles")
    if entry["profiles"] is None:
        require(rule.profile in ("full", "pearson"), f"the profiles of {name} are missing")
        return StepState(threshold, kept, None)
    places = entry.get("graph")  # format 1 has none
    is_enough = (places is None and rule.profile != "smooth") or (
        type(places) is int and places >= min(rule.places, count)
    )
    require(is_enough, f"the graph of {name} cannot have {places!r} places")
    graph = places and matrices.read_graph(archive, f"graph{order - 1}", count, places)
    recall = entry.get("recall")
    require(recall is None or 0 <= recall <= 1, f"the graph of {name} cannot have a recall of {recall}")
    profiles = matrices.read_rows(archive, name, entry["profiles"], count, count, UNIT)
    return StepState(threshold, kept, profiles, graph, recall=recall)
