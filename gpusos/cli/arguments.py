"""The commands and their options. Ranges and choices are the library's to check, so each rule has one home."""

from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NoReturn

from gpusos import __version__
from gpusos.cli.messages import inert

_INPUTS = "tables, database exports, embeddings, folders, patterns, - for standard input, or a saved model"
_SEARCH_METHODS = "bullseye (default), cosine, translation or lpp"
_MAP_OUTPUT = "a .html, .png, .svg, .csv, .json (VOSviewer) or .gexf (Gephi) file; may repeat"
_TABLE_OUTPUT = "a .csv, .tsv, .jsonl or .parquet file (default: a table on a terminal, CSV in a pipe)"
VECTOR_OPTIONS = {  # and the kinds of --vectors that take each
    "rank": ("lsa", "glsa", "lpp", "multilevel"),
    "background": ("glsa", "multilevel"),
    "entity_weight": ("multilevel",),
}


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"gpusos: error: {inert(message)} (see '{self.prog} --help')\n")


def parse(argv: Sequence[str] | None) -> Namespace:
    parser = _Parser(
        prog="gpusos",
        description="Second-order similarity: two documents are alike when they resemble the same others.",
        epilog="Start with 'gpusos demo', then 'gpusos neighbors FILE'. Each command has its own --help.",
    )
    parser.add_argument("--version", action="version", version=f"gpusos {__version__}")
    parser.set_defaults(queries=None)
    commands = parser.add_subparsers(dest="command", title="commands", metavar="COMMAND")

    def command(name: str, summary: str) -> ArgumentParser:
        return commands.add_parser(
            name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.", allow_abbrev=False
        )

    demo = command("demo", "compare first and second order on a corpus that is already installed")
    demo.add_argument("-o", "--output", type=Path, metavar="FILE", help="for its map (default: gpusos-demo.html)")
    _add_machine_options(demo)

    neighbors = command("neighbors", "list the nearest neighbours of every document")
    neighbors.add_argument("-k", type=int, default=10, help="neighbours per document (default: 10)")
    neighbors.add_argument("-o", "--output", type=Path, metavar="FILE", help=_TABLE_OUTPUT)
    _add_job_options(neighbors)

    pairs = command("pairs", "list every pair of documents that reaches a score")
    pairs.add_argument("--min-score", type=float, required=True, metavar="S", help="the least score; above 0")
    pairs.add_argument("-o", "--output", type=Path, metavar="FILE", help=_TABLE_OUTPUT)
    _add_job_options(pairs)

    matrix = command("matrix", "write the whole similarity matrix")
    matrix.add_argument("-o", "--output", type=Path, required=True, metavar="FILE", help="a .npy file")
    _add_job_options(matrix)

    _add_map_options(command("map", "draw the collection as a map with named clusters"))

    duplicates = command("duplicates", "group the records of one work, by accession number, DOI or text")
    duplicates.add_argument(
        "--min-score", type=float, default=SUPPRESS, metavar="S", help="the least cosine of two texts (default: 0.9)"
    )
    duplicates.add_argument("-o", "--output", type=Path, metavar="FILE", help=_TABLE_OUTPUT)
    _add_input_options(duplicates)
    _add_run_options(duplicates)

    index = command("index", "fit once and save the model, which other commands then take as their input")
    index.add_argument("-o", "--output", type=Path, required=True, metavar="MODEL", help="a folder")
    index.add_argument("--no-texts", dest="texts", action="store_false", help="leave the documents' texts out")
    _add_fitting_options(index)

    _add_search_options(command("search", "find the documents that answer a query, or that resemble some others"))
    _add_summary_options(command("summarize", "pick sentences or documents that are relevant and do not repeat"))

    compare = command("compare", "find the method whose neighbours agree best with your labels")
    _add_comparison_options(compare)

    command("info", "show versions, devices and memory")

    args = parser.parse_args(argv)
    if args.command is None:
        parser.print_help()
        parser.exit()
    if "min_citations" in args and getattr(args, "by", None) != "cocitation":
        parser.error("--min-citations needs --by cocitation")
    if getattr(args, "relevant", None) and args.queries:
        parser.error("--relevant judges the hits of one query; use --query or --like, not --queries")
    if "by" in args and args.queries:
        parser.error("--queries cannot be combined with --by; give those files as inputs too")
    for name, kinds in VECTOR_OPTIONS.items():
        if name in args and getattr(args, "vectors", None) not in kinds:
            parser.error(f"--{name.replace('_', '-')} needs --vectors {' or '.join(kinds)}")
    return args


def _add_search_options(parser: ArgumentParser) -> None:
    add = parser.add_mutually_exclusive_group(required=True).add_argument
    add("--query", metavar="TEXT", help="the words to look for")
    add("--like", action="append", metavar="ID", help="a seed document; may repeat")
    add("--queries", action="append", type=Path, metavar="FILE", help="one query per record; may repeat")
    add = parser.add_argument
    add("--method", default="bullseye", metavar="NAME", help=_SEARCH_METHODS)
    add("--relevant", action="append", metavar="ID", help="a document that you judged relevant; may repeat")
    add("--feedback", default="rocchio", choices=["rocchio", "edges", "none"], help="for lpp (default: rocchio)")
    add("-k", type=int, default=SUPPRESS, help="hits per query (default: 10, and 1000 in a TREC run)")
    add("-o", "--output", type=Path, metavar="FILE", help=f"a TREC run as .trec or .run, or {_TABLE_OUTPUT}")
    _add_fitting_options(parser)


def _add_summary_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--query", metavar="TEXT", help="what to be relevant to (default: the collection as a whole)")
    add("-n", type=int, default=5, help="how many to pick (default: 5)")
    add("--unit", default="sentence", choices=["sentence", "document"], help="what to pick (default: sentence)")
    add("--method", default="bullseye", metavar="NAME", help=f"for the query: {_SEARCH_METHODS}")
    add("--novelty", type=float, default=SUPPRESS, metavar="W", help="the cost of resembling a pick (default: 1)")
    add("-o", "--output", type=Path, metavar="FILE", help=_TABLE_OUTPUT)
    _add_fitting_options(parser)


def _add_comparison_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--label", action="append", required=True, metavar="COLUMN", help="the column of labels; may repeat")
    add("--separator", metavar="TEXT", help="what parts several labels in one cell, such as ';'")
    add("--json", action="store_true", help="print JSON in place of the table")
    add("-o", "--output", type=Path, metavar="FILE", help="also write a report with charts, as an .html file")
    _add_input_options(parser)
    _add_record_options(parser)
    add = parser.add_argument_group("comparison", argument_default=SUPPRESS).add_argument
    add("--method", dest="methods", action="append", metavar="NAME", help="run only these, such as 'global 25%%'")
    add("--measure", metavar="NAME", help="the one that is tested: f (default), average_precision and others")
    _add_common_method_options(parser.add_argument_group("all methods", argument_default=SUPPRESS).add_argument)
    _add_quiet_option(parser)
    _add_machine_options(parser)


def _add_map_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("-o", "--output", dest="outputs", action="append", type=Path, required=True, metavar="FILE", help=_MAP_OUTPUT)
    add("--layout", default="auto", metavar="METHOD", help="auto (default), umap, mds, isomap, or tsne with cuML")
    add("--resolution", type=float, default=1.0, metavar="R", help="higher gives more clusters (default: 1)")
    add("--titles-only", action="store_true", help="leave the documents' texts out")
    add("--name", metavar="TEXT", help="the heading (default: the names of the inputs)")
    _add_fitting_options(parser)


def _add_job_options(parser: ArgumentParser) -> None:
    parser.add_argument("--queries", action="append", type=Path, metavar="FILE", help="new documents; may repeat")
    _add_fitting_options(parser)


def _add_fitting_options(parser: ArgumentParser) -> None:
    parser.add_argument("--plan", action="store_true", help="show the device, routes and tile size that were chosen")
    _add_input_options(parser)
    _add_record_options(parser)
    _add_method_options(parser)
    _add_run_options(parser)


def _add_input_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("input").add_argument
    add("inputs", nargs="+", type=Path, metavar="INPUT", help=_INPUTS)
    add("--text", action="append", metavar="COLUMN", help="the column of text; may repeat (default: title and text)")
    add("--id", metavar="COLUMN", help="the column of ids (default: id)")


def _add_record_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("bibliographic records", argument_default=SUPPRESS).add_argument
    add("--dedupe", action="store_true", help="keep one record of each group of duplicates")
    add("--by", choices=["coupling", "cocitation"], help="compare cited references in place of words")
    add("--min-citations", type=int, metavar="N", help="for cocitation: leave out works cited less often (default: 2)")


def _add_quiet_option(parser: ArgumentParser) -> None:
    parser.add_argument("-q", "--quiet", action="store_true", help="no progress or summary; notes on the input remain")


def _add_run_options(parser: ArgumentParser) -> None:
    _add_quiet_option(parser)
    _add_machine_options(parser)
    add = parser.add_argument_group("long runs", argument_default=SUPPRESS).add_argument
    add("--scheduler", dest="client", metavar="ADDRESS", help="share the rows among the workers of this Dask scheduler")
    add("--checkpoint", type=Path, metavar="DIR", help="keep finished rows here, and go on from them")


def _add_method_options(parser: ArgumentParser) -> None:
    # An option that is not given stays out of the namespace, and the library's default holds.
    add = parser.add_argument_group("method", argument_default=SUPPRESS).add_argument
    add("--order", type=int, metavar="N", help="1 (plain cosine), 2 (default) or 3")
    add("--profile", metavar="RULE", help="local (default), global, hybrid, mean, full or pearson")
    add("--keep", type=_keep, metavar="K", help="values kept per profile: auto (default), a count, or a share (25%%)")
    _add_common_method_options(add)


def _add_common_method_options(add: Callable[..., object]) -> None:
    add("--vectors", choices=["tfidf", *VECTOR_OPTIONS["rank"]], help="how texts become vectors (default: tfidf)")
    add("--rank", type=_or_int, metavar="R", help="their dimensions; for lsa also elbow, variance, percentile or mean")
    add("--background", action="append", type=Path, metavar="FILE", help="more texts to learn words from; may repeat")
    add("--entity-weight", type=float, metavar="W", help="for multilevel: the share of named entities, from 0 to 1")
    add("--diagonal", metavar="RULE", help="a document's score with itself: nearest (default), keep or zero")
    add("--min-keep", type=int, metavar="N", help="least values per profile under a shared threshold (default: 10)")
    add("--precomputed", action="store_true", help="the input is a square matrix of first-order scores")
    add("--paper", action="store_true", help="start from the settings of Cribbin's paper")
    add("--seed", type=int, metavar="N", help="for --vectors, maps, and the rows that hybrid samples (default: 0)")


def _add_machine_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("machine", argument_default=SUPPRESS).add_argument
    add("--device", metavar="NAME", help="auto (default), cpu, cuda, cuda:N, or cuda:all for every GPU")
    add("--memory", type=_or_int, metavar="SIZE", help="for working tiles, such as 2GB (default: a share of the free)")
    add("--threads", type=int, metavar="N", help="CPU threads (default: all cores)")
    add("--precision", metavar="LEVEL", help="high (default), or fast for a rougher last product")


def _keep(text: str) -> str | int | float:
    if text == "auto":
        return text
    try:
        if text.endswith("%"):
            return float(text[:-1]) / 100
        return int(text) if text.isdecimal() else float(text)
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not auto, a count (100) or a share (0.25 or 25%)") from None


def _or_int(text: str) -> int | str:
    return int(text) if text.isdecimal() else text
