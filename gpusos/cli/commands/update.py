"""`gpusos update`: documents into and out of a saved model."""

from argparse import Namespace

from gpusos import saving
from gpusos.base.errors import InputError, counted
from gpusos.cli.documents import of_model, opened
from gpusos.cli.job import started
from gpusos.cli.messages import note
from gpusos.cli.options import tell
from gpusos.reading import read
from gpusos.similarity import update


def run_update(args: Namespace) -> None:
    """Removals come first, so that one command can replace a document."""
    if not args.add and not args.remove:
        raise InputError("there is nothing to do: give --add FILE, --remove ID, or both")
    with started(args) as job, saving.sole_update(args.model):
        model = opened(args, args.model, job.runtime)
        saving.check_model_output(args.model)
        before, added = of_model(model), None
        if args.add:
            text, id = args.text or before.text_columns, args.id or before.id_column
            added = read(args.add, text=text, id=id, encoding=args.encoding)
            tell(args, added.notes)
        job.announce("updating")
        update(model, added, ids=args.remove)
        job.announce("saving")
        model.save(args.model)
        job.documents = of_model(model)
    if not args.quiet:
        gained = 0 if added is None else len(added)
        lost = len(before) + gained - len(job.documents)
        note(f"updated {args.model}: added {counted(gained, 'document')} and removed {lost:,}")
