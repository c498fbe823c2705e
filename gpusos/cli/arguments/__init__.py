"""From the words of a command line to a namespace. Nothing here loads a library, so that --help is instant.

    commands    each command and its own options
    groups      the options that commands share
    values      how their values are read
    parser      what a mistyped command line is told

Ranges and choices are the library's to check, so that each rule has one home.
"""

from argparse import Namespace
from collections.abc import Iterator, Sequence

from gpusos.cli.arguments.commands import build_parser
from gpusos.cli.arguments.groups import VECTOR_OPTIONS


def parse(argv: Sequence[str] | None) -> Namespace:
    """Beside the options, `args.spellings` gives the command's option for each name of a Python parameter."""
    parser, commands = build_parser()
    args, extra = parser.parse_known_args(argv)
    command = commands.get(args.command, parser)
    if extra:
        command.refuse(extra[0])
    if args.command is None:
        parser.print_help()
        parser.exit()
    for conflict in _conflicts(args):
        command.error(conflict)
    args.spellings = command.spellings()
    return args


def _conflicts(args: Namespace) -> Iterator[str]:
    if "min_citations" in args and getattr(args, "by", None) != "cocitation":
        yield "--min-citations needs --by cocitation"
    if getattr(args, "relevant", None) and args.queries:
        yield "--relevant judges the hits of one query; use --query or --like, not --queries"
    if "by" in args and args.queries:
        yield "--queries cannot be combined with --by; give those files as inputs too"
    for name, kinds in VECTOR_OPTIONS.items():
        if name in args and getattr(args, "vectors", "tfidf") not in kinds:
            yield f"--{name.replace('_', '-')} needs --vectors {' or '.join(kinds)}"
