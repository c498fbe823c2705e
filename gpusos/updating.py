"""Adding and removing documents: what becomes of their ids, columns and texts, and of the vocabulary.

The model that is given stays as it is, so a failure loses nothing, and questions to it may go on meanwhile.
"""

from collections.abc import Callable
from dataclasses import replace
from pathlib import PurePath
from typing import Any

import numpy as np
import pyarrow as pa

from gpusos import inputs
from gpusos.base import checks
from gpusos.base.buffers import to_arrow
from gpusos.base.errors import InputError, InputTypeError, Parameter, counted, first_few
from gpusos.collection import Collection
from gpusos.engine.chunks import Runner
from gpusos.engine.state import Documents
from gpusos.io.columns import ID_NAMES
from gpusos.io.frames import as_documents
from gpusos.io.joining import join
from gpusos.io.source import plain_name
from gpusos.model import Model
from gpusos.saving.sharing import lacks_texts
from gpusos.vectorizers.protocol import reporting_to


def updated(
    model: Model, open_runner: Callable[[], Runner | None], added: Any = None, rows: Any = None, ids: Any = None
) -> Model:
    """Without the documents at `rows` or of `ids`, and with the `added` ones at the end."""
    if model.settings.precomputed or model.has_given_graph:
        raise InputError("a model of precomputed scores or of a given graph cannot be updated; fit it on the new ones")
    documents, catalog = model.documents, model.catalog
    gone = catalog.chosen(None if rows is None else catalog.subset("rows", rows), ids)
    kept = np.delete(np.arange(len(model)), [] if gone is None else gone)
    added = as_documents(added, model.collection, strict=True)
    if documents.collection is None and (ids is not None or isinstance(added, Collection)):
        # The positions were their ids, and must not shift.
        texts = documents.texts
        texts = texts.combine_chunks() if isinstance(texts, pa.ChunkedArray) else texts
        documents = replace(documents, collection=replace(Collection.numbered(len(model)), texts=texts))
    before, documents, matrix, columns = documents, _only(documents, kept, len(model)), None, None
    if added is not None:
        array = inputs.array_of(added)
        # An iterator could not be read twice.
        added = added if array is not None or isinstance(added, Collection) else inputs.as_texts(added)
        if count := len(added) if array is None else array.shape[0]:
            named = _named(added, count, before.collection, documents.collection)
            with reporting_to(model.space.progress):
                documents, matrix, columns = _vectors_of(documents, added, array, len(kept) + count)
            documents = _joined(documents, named, added, array)
    if matrix is None and len(kept) == len(model):
        return model
    if matrix is None and not len(kept):
        raise InputError("that would remove every document")
    return model.updated(documents, kept, matrix, columns, open_runner())


def _only(documents: Documents, kept: np.ndarray, count: int) -> Documents:
    if len(kept) == count:
        return documents
    if documents.collection is None:
        return replace(documents, texts=None if documents.texts is None else documents.texts.take(to_arrow(kept)))
    collection = documents.collection.take(kept)
    return replace(documents, collection=collection, texts=collection.texts)


def _vectors_of(documents: Documents, added: Any, array: Any, total: int) -> tuple[Documents, Any, np.ndarray | None]:
    """With a vectorizer that knows the new terms; the new rows; and where the old columns now are, if they moved."""
    vectorizer, width, columns = documents.vectorizer, documents.width, None
    if (array is None) != (vectorizer is not None and vectorizer.reads_texts):
        kind = "vectors, one in each row" if array is None else "texts"
        raise InputTypeError("the new documents must be what the model was fitted on, which is ", kind)
    if array is None:
        vectorizer, columns = vectorizer.extended(read := vectorizer.input_of(added), total)
    matrix = vectorizer.transform(read if array is None else array) if vectorizer else array
    shape = inputs.checked_shape("documents", matrix)
    if columns is None and shape[1] != width:
        raise InputError(Parameter("documents"), f" must have the width of the fitted data, {width:,}; got {shape}")
    return replace(documents, vectorizer=vectorizer, width=shape[1]), matrix, columns


def _named(added: Any, count: int, before: Collection | None, kept: Collection | None) -> Collection | None:
    """Documents without ids of their own are numbered on from the model's."""
    if before is None or kept is None:
        return None
    new = added if isinstance(added, Collection) else Collection.numbered(count)
    has_column = new.id_column or set(map(plain_name, new.columns.column_names)) & set(ID_NAMES)
    if not has_column and any(new.ids == list(map(str, range(first, first + count))) for first in (0, 1)):
        numbers = (int(one) for one in map(str, before.ids) if one.isdecimal() and len(one) < 20)
        first = max(numbers, default=len(before) - 1) + 1
        return replace(new, ids=list(map(str, range(first, first + count))))
    if taken := sorted(set(new.ids).intersection(kept.ids)):
        listed = first_few(list(map(repr, taken)))
        raise InputError(f"the model has {counted(len(taken), 'id')} already ({listed}); remove them to replace them")
    return new


def _joined(documents: Documents, new: Collection | None, added: Any, array: Any) -> Documents:
    """The new documents keep what the old ones have: a model that was saved without its texts gains none."""
    old, texts = documents.collection, None
    if documents.texts is not None:
        has_none = array is not None and getattr(added, "texts", None) is None
        texts = inputs.as_texts([""] * array.shape[0] if has_none else added)
    if old is None or new is None:
        joined = None if texts is None else pa.chunked_array([*inputs.as_texts(documents.texts).chunks, *texts.chunks])
        return replace(documents, texts=joined)
    new = replace(new, texts=texts, vectors=None if old.vectors is None else checks.on_host(array), notes=[])
    if lacks_texts(old) or (array is None and texts is None):
        held = set(map(plain_name, old.columns.column_names))
        shared = [at for at, name in enumerate(new.columns.column_names) if plain_name(name) in held]
        sources = [PurePath(source).name for source in new.sources]
        new = replace(new, columns=new.columns.select(shared).replace_schema_metadata(), sources=sources)
    collection = join([old, new])
    return replace(documents, collection=collection, texts=collection.texts)
