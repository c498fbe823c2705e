"""`gpusos map`: a map of the collection, to explore, to print or to open in another program."""

from argparse import Namespace

from gpusos.base.errors import counted
from gpusos.cli.job import started
from gpusos.cli.messages import note
from gpusos.cli.options import files_read
from gpusos.io.writing import check_output
from gpusos.maps import writing
from gpusos.maps.atlas import UNCLUSTERED
from gpusos.saving import is_model
from gpusos.saving.sharing import named_columns


def run_map(args: Namespace) -> None:
    options = {"method": args.layout, "resolution": args.resolution, "seed": getattr(args, "seed", 0)}
    for file in args.outputs:
        check_output(file, files_read(args))
    writing.check(args.outputs, **options)
    if "seed" in args and len(args.inputs) == 1 and is_model(args.inputs[0]):
        del args.seed  # it is the map's alone: a saved model keeps the seed that it was fitted with
    with started(args) as job:
        name = args.name or ", ".join(path.name for path in args.inputs if path.name not in ("", "-")) or "Map"
        named_columns(job.documents, args.columns)  # a mistake must not wait for the fit
        atlas = writing.write_map(
            job.model, *args.outputs, titles_only=args.titles_only, columns=args.columns, name=name, **options
        )
    if not args.quiet:
        alone = int((atlas.view.clusters == UNCLUSTERED).sum())
        note(
            counted(len(atlas.view.cluster_names), "cluster") + f"; {counted(alone, 'document')} in none" * (alone > 0)
        )
    for file in args.outputs:
        if held := writing.contents(atlas, file):
            advice = "; --titles-only keeps to titles and bibliographic columns" * (not args.titles_only)
            note(f"{file} holds {held}{advice}")
