"""A fitted model to a folder, and back."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from gpusos.backends.protocol import Csr
from gpusos.base import checks
from gpusos.engine.profiles import DIAGONALS, PROFILES, THRESHOLDED, Rule
from gpusos.engine.state import Method, State, StepState
from gpusos.intake.intake import Intake
from gpusos.saving import documents, learnt, manifest, matrices, vectorizers
from gpusos.saving.files import FINITE, INT32, UNIT, Files
from gpusos.saving.manifest import Entry, require
from gpusos.saving.replacing import between_saves, replacing_folder
from gpusos.saving.sharing import named_columns, without_texts
from gpusos.saving.snapshot import Snapshot

_SETTINGS = ("order", "profile", "keep", "diagonal", "min_keep", "precomputed", "precision", "seed")
_FIRST_ORDER, _FEATURES = "order1", "features.npy"


def write_model(
    path: str | PathLike[str],
    params: dict[str, Any],
    snapshot: Snapshot,
    texts: bool,
    columns: str | Sequence[str] | None,
) -> None:
    """`params` are those of `Similarity` when it was fitted."""
    state, intake, collection = snapshot.state, snapshot.intake, snapshot.collection
    added = named_columns(collection, columns)
    if collection is not None and not texts:
        collection = without_texts(collection, added)
    with replacing_folder(path) as folder:
        files = Files(folder)
        if snapshot.texts is not None and texts:
            documents.write_texts(files, snapshot.texts)
        if state.features is not None:
            files.write_array(_FEATURES, state.features, INT32)
        entries = {
            "settings": {name: params[name] for name in _SETTINGS}
            | {"vectorizer": vectorizers.describe(params["vectorizer"])},
            "documents": intake.shape[0],
            "width": intake.shape[1],
            "scale": intake.scale,
            "kept_per_row": state.method.rule.k,
            "fixed_point": state.method.fixed_point,
            "vectorizer": vectorizers.write_vectorizer(files, intake.vectorizer),
            "first_order": matrices.write_rows(files, _FIRST_ORDER, state.data),
            "steps": [_write_step(files, f"order{order}", step) for order, step in enumerate(state.steps, 2)],
            "collection": None if collection is None else documents.write_collection(files, collection),
        }
        manifest.write_manifest(folder, entries | {"files": files.listing})


def read_model(path: str | PathLike[str], vectorizer: Any) -> tuple[dict[str, Any], Snapshot]:
    """The parameters of `Similarity`, and what fitting left. `vectorizer` stands in for a foreign one."""
    folder = Path(path).expanduser()
    is_there, is_model = between_saves(folder, lambda _: (folder.exists(), manifest.is_model(folder)))
    if not is_there:
        raise FileNotFoundError(f"there is no saved model at {path}")
    if not is_model:
        raise ValueError(f"{path} is not a saved model, or only part of one: it is no folder with a {manifest.NAME}")
    if vectorizer is not None and not hasattr(vectorizer, "transform"):
        raise TypeError(f"vectorizer must have transform; got {vectorizer!r}")
    try:
        params, snapshot = _read(*between_saves(folder, _open), vectorizer)
    except manifest.NewerFormatError as error:
        raise ValueError(f"the model {path} needs a newer gpusos: {error}") from error
    except KeyError as error:
        raise ValueError(f"the model {path} is damaged: it has no entry {error}") from error
    except (ValueError, TypeError) as error:
        raise ValueError(f"the model {path} is damaged: {error}") from error
    if vectorizer is not None and params["vectorizer"] is not vectorizer:
        reason = "was fitted on a matrix" if snapshot.intake.vectorizer is None else "holds its own"
        raise ValueError(f"the model {path} takes no vectorizer: it {reason}")
    return params, snapshot


def _open(folder: Path) -> tuple[Entry, Files]:
    entries = manifest.read_manifest(folder)
    return entries, Files.opened(folder, entries["files"], entries["version"])


def _read(entries: Entry, files: Files, foreign: Any) -> tuple[dict[str, Any], Snapshot]:
    params = {name: entries["settings"][name] for name in _SETTINGS}
    params["vectorizer"] = vectorizers.described(entries["settings"]["vectorizer"], foreign)
    count, width = entries["documents"], entries["width"]
    matrices.require_size(count, width)
    state, scale = _read_state(files, entries, count, width), entries["scale"]
    has_scale = scale is not None and 0 < scale <= FINITE[1]
    require(has_scale if state.method.precomputed else scale is None, f"its scale cannot be {scale!r}")
    require(entries["vectorizer"] is None or not state.method.precomputed, "precomputed scores have no vectorizer")
    vectorizer = vectorizers.read_vectorizer(files, entries["vectorizer"], foreign, width)
    collection, texts = None, None
    if entries["collection"] is None:
        texts = documents.read_texts(files, count)
    else:
        collection = documents.read_collection(files, entries["collection"], count, width)
    if vectorizer is not foreign:
        learnt.recover_pruned(vectorizer, texts if collection is None else collection.texts)
    return params, Snapshot(state, Intake(vectorizer, (count, width), scale), collection, texts)


def _read_state(files: Files, entries: Entry, count: int, width: int) -> State:
    method, steps = _read_method(entries, count), entries["steps"]
    require(len(steps) == method.order - 1, f"order {method.order} does not go with {len(steps)} step(s)")
    features = matrices.read_features(files, _FEATURES, width) if _FEATURES in files else None
    used = width if features is None else len(features)
    within = FINITE if method.precomputed and not steps else UNIT  # scores are scaled only for a step up
    data = matrices.read_rows(files, _FIRST_ORDER, entries["first_order"], count, used, within)
    matrices.require_narrow(_FIRST_ORDER, data)
    require(features is None or isinstance(data.matrix, Csr), f"{_FEATURES} does not go with dense vectors")
    is_square = data.index is None and features is None and width == count
    require(is_square or not method.precomputed, "its precomputed scores are not square")
    read = (_read_step(files, f"order{order}", step, method.rule, count) for order, step in enumerate(steps, 2))
    return State(method, data, features, tuple(read))


def _read_method(entries: Entry, count: int) -> Method:
    given = entries["settings"]
    checks.keep(given["keep"])
    rule = Rule(
        profile=checks.choice("profile", given["profile"], PROFILES),
        diagonal=checks.choice("diagonal", given["diagonal"], DIAGONALS),
        k=checks.whole_number("kept_per_row", entries["kept_per_row"], least=1),
        min_keep=checks.whole_number("min_keep", given["min_keep"], least=0),
    )
    require(rule.k <= count, f"a row cannot keep {rule.k:,} of {count:,} documents")
    return Method(
        order=checks.choice("order", checks.whole_number("order", given["order"], least=1), (1, 2, 3)),
        rule=rule,
        precomputed=bool(checks.choice("precomputed", given["precomputed"], (False, True))),
        fast=checks.choice("precision", given["precision"], ("high", "fast")) == "fast",
        seed=checks.whole_number("seed", given["seed"], least=0),
        fixed_point=entries["fixed_point"],
    )


def _write_step(files: Files, name: str, step: StepState) -> Entry:
    return {
        "threshold": step.threshold,
        "kept": float(step.kept),
        "profiles": None if step.profiles is None else matrices.write_rows(files, name, step.profiles),
    }


def _read_step(files: Files, name: str, entry: Entry, rule: Rule, count: int) -> StepState:
    threshold, kept = entry["threshold"], entry["kept"]
    require(0 <= kept <= 1, f"{name} cannot keep a share of {kept}")
    require(threshold is None or UNIT[0] <= threshold <= UNIT[1], f"{name} cannot have a threshold of {threshold}")
    has_cut = rule.profile in THRESHOLDED
    require(has_cut == (threshold is not None), f"a threshold of {threshold} does not go with {rule.profile} profiles")
    if entry["profiles"] is None:
        require(rule.profile in ("full", "pearson"), f"the profiles of {name} are missing")
        return StepState(threshold, kept, None)
    return StepState(threshold, kept, matrices.read_rows(files, name, entry["profiles"], count, count, UNIT))
