"""The command `classify`."""

from argparse import Namespace
from collections import defaultdict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpusos.base.buffers import flags, pack, to_arrow
from gpusos.base.errors import counted, first_few
from gpusos.cli.job import started
from gpusos.cli.messages import note
from gpusos.cli.output import check_destination, with_ids
from gpusos.evaluation.labels import entries_of
from gpusos.io.writing import TABLE_SUFFIXES
from gpusos.labelling.classifying import classify, is_label

_MISSING = ("NA", "N/A", "#N/A", "NaN", "nan", "NULL", "<NA>")  # as R, pandas, Excel and databases write an empty cell


def run_classify(args: Namespace) -> None:
    """A label for every document, and an account of how far to trust them."""
    check_destination(args, TABLE_SUFFIXES)
    with started(args) as job:
        documents = job.documents
        entries = entries_of(args.label, len(documents), documents, "labels")  # a mistake must not wait for the fit
        labels = _without_marks([label.strip() if isinstance(label, str) else label for label in entries])
        _note_spellings(labels)
        found = classify(job.model, labels)
        is_given = np.array([is_label(label) and label != [] for label in labels])
        columns = {"id": to_arrow(np.arange(len(found))), "label": found["label"], "confidence": found["confidence"]}
        columns["origin"] = pack(np.select([is_given, flags(found["label"].is_valid())], ["given", "predicted"], ""))
        columns |= {name: found[name] for name in ("suspect", "suggestion")}
        job.deliver(with_ids([pa.table(columns)], id=documents))
        if args.quiet:
            return
        given, left, report = int(is_given.sum()), found["label"].null_count, found.schema.metadata
        note(f"{counted(given, 'label')} given, and {len(found) - given - left:,} predicted")
        if left:
            note(f"no label for {counted(left, 'document')} that resemble{'s' * (left == 1)} nothing labelled")
        if tested := int(report[b"tested"]):
            note(f"cross-validated accuracy {float(report[b'accuracy']):.1%}, on {counted(tested, 'given label')}")
        else:
            note("no cross-validated accuracy, and a rough confidence: those need two labels of a class")
        if suspects := pc.sum(found["suspect"]).as_py():
            note(f"{counted(suspects, 'given label')} may be wrong: see the columns 'suspect' and 'suggestion'")


def _without_marks(labels: list[object]) -> list[object]:
    """A program writes all missing values alike. So beside an empty cell, NA is a label, and may be North America."""
    if not (marks := [mark for mark in _MISSING if mark in labels]):
        return labels
    if not all(map(is_label, labels)):
        note(f"{first_few(list(map(repr, marks)))} counts as a label; empty those cells if it means none")
        return labels
    note(f"no cell is empty, so {first_few(list(map(repr, marks)))} counts as no label")
    return [None if label in marks else label for label in labels]


def _note_spellings(labels: list[object]) -> None:
    """Whether "Sport" and "sport" are one class is for the user to say."""
    spellings = defaultdict(list)
    for label in dict.fromkeys(label for label in labels if isinstance(label, str)):
        spellings[label.casefold().removesuffix(".0")].append(repr(label))
    if alike := [" and ".join(own) for own in spellings.values() if len(own) > 1]:
        note(f"labels that differ only in case or a final .0 are separate classes: {first_few(alike)}")
