"""`gpusos index`: fit once, and save the model for the other commands."""

from argparse import Namespace
from pathlib import Path

from gpusos import saving
from gpusos.base.errors import InputError
from gpusos.cli.job import started
from gpusos.cli.messages import note
from gpusos.cli.options import files_read
from gpusos.saving.sharing import named_columns, without_texts


def run(args: Namespace) -> None:
    _check_destination(args.output, files_read(args))
    with started(args) as job:
        added = named_columns(job.documents, args.columns)  # a mistake must not wait for the fit
        model = job.model
        job.announce("saving")
        model.save(args.output, texts=args.texts, columns=args.columns)
    if not args.texts:
        note(f"{without_texts(job.documents, added).notes[-1]}; --column adds others")
    if not args.quiet:
        note(f"saved {args.output}; give it to the other commands as their input")


def _check_destination(path: Path, inputs: list[Path]) -> None:
    """Refuse a bad -o before the work, not after it."""
    target = path.expanduser().resolve()
    if any(target in (given, *given.parents) for given in (given.expanduser().resolve() for given in inputs)):
        raise InputError(f"cannot write {path}: it is or holds one of the inputs; choose another name")
    saving.check_model_output(path)
