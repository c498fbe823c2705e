"""`gpusos index`: fit once, and save the model for the other commands."""

from argparse import Namespace
from pathlib import Path

from gpusos import saving
from gpusos.cli.job import started


def run(args: Namespace) -> None:
    _check_destination(args.output, [*args.inputs, *getattr(args, "background", [])])
    with started(args) as job:
        job.model.save(args.output, texts=args.texts)


def _check_destination(path: Path, inputs: list[Path]) -> None:
    """Refuse a bad -o before the work, not after it."""
    target = path.expanduser().resolve()
    if any(target in (given, *given.parents) for given in (given.expanduser().resolve() for given in inputs)):
        raise ValueError(f"cannot write {path}: it is or holds one of the inputs; choose another name")
    saving.check_model_output(path)
