"""`gpusos map`: a map of the collection, to explore, to print or to open in another program."""

from argparse import Namespace

from gpusos.base.errors import counted
from gpusos.cli.command_line import command_line
from gpusos.cli.job import started
from gpusos.cli.messages import note
from gpusos.cli.options import files_read
from gpusos.io.writing import check_output
from gpusos.maps.atlas import UNCLUSTERED
from gpusos.maps.writing import MapWriter
from gpusos.provenance import CITED_WORK
from gpusos.saving import is_model
from gpusos.saving.sharing import named_columns


def run_map(args: Namespace) -> None:
    for file in filter(None, [*args.outputs, args.cluster_table]):
        check_output(file, files_read(args))
    seed, command = getattr(args, "seed", 0), command_line(args)
    writer = MapWriter(
        args.outputs, args.layout, args.resolution, seed, args.cluster_names, args.cluster_table, args.size, args.dpi
    )
    if "seed" in args and len(args.inputs) == 1 and is_model(args.inputs[0]):
        del args.seed  # it is the map's alone: a saved model keeps the seed that it was fitted with
    inputs = ", ".join(path.name for path in args.inputs if path.name not in ("", "-")) or "Map"
    with started(args) as job:
        named_columns(job.documents, args.columns)  # a mistake must not wait for the fit
        name = inputs if args.name is None else args.name
        atlas = writer.write(job.model, args.titles_only, args.columns, name, command)
    if not args.quiet:
        alone = int((atlas.view.clusters == UNCLUSTERED).sum())
        clusters = counted(len(atlas.view.cluster_names), "cluster")
        note(clusters + f"; {counted(alone, atlas.unit)} in none" * (alone > 0))
        if atlas.unit == CITED_WORK:
            note(f"each dot is a cited work, not a record of the input. {atlas.naming}")
    for file in writer.outputs:
        if held := writer.contents(atlas, file):
            is_private = atlas.has_openings or file.suffix.lower() == ".html"
            advice = "; --titles-only keeps to titles and bibliographic columns" * (is_private and not args.titles_only)
            note(f"{file} holds {held}{advice}")
