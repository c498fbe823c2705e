"""The commands, and the options that are each one's own. An option's second name is that of the Python parameter."""

from argparse import SUPPRESS
from pathlib import Path
from typing import Any

from gpusos import __version__
from gpusos.cli.arguments import groups
from gpusos.cli.arguments.parser import Parser

_TABLE_FILE = "a .csv, .tsv, .jsonl, .parquet or .xlsx file"
_TABLE = f"{_TABLE_FILE} (default: a table on a terminal, CSV in a pipe)"
_RECORDS = "records as .ris or .bib"
_SEARCH_METHODS = "bullseye (default), cosine, translation or lpp"


def build_parser() -> tuple[Parser, dict[str, Parser]]:
    """The program's parser, and that of each command."""
    parser = Parser(
        prog="gpusos",
        description="Second-order similarity: two documents are alike when they resemble the same others.",
        epilog="Start with 'gpusos demo', then 'gpusos neighbors FILE'. Each command has its own --help.",
    )
    parser.add_argument("-V", "--version", action="version", version=f"gpusos {__version__}")
    parser.set_defaults(queries=None)
    commands = parser.add_subparsers(dest="command", title="commands", metavar="COMMAND")
    for name, usage, summary, add_options in _COMMANDS:
        description, usage = f"{summary[0].upper()}{summary[1:]}.", f"%(prog)s {usage}"
        add_options(commands.add_parser(name, help=summary, usage=usage, description=description, allow_abbrev=False))
    return parser, commands.choices


def _demo(parser: Parser) -> None:
    _add_output(parser, "for its map (default: gpusos-demo.html)")
    groups.add_machine(parser)


def _neighbors(parser: Parser) -> None:
    parser.add_argument("-k", "--k", type=int, default=10, metavar="N", help="neighbours per document (default: 10)")
    _add_queries(parser)
    _add_output(parser, _TABLE)
    groups.add_fitting(parser)


def _pairs(parser: Parser) -> None:
    parser.add_argument("--min-score", type=float, required=True, metavar="S", help="the least score, such as 0.8")
    _add_queries(parser)
    _add_output(parser, _TABLE)
    groups.add_fitting(parser)


def _matrix(parser: Parser) -> None:
    _add_queries(parser)
    _add_output(parser, "a .npy file", required=True)
    groups.add_fitting(parser)


def _map(parser: Parser) -> None:
    add = parser.add_argument
    files = "a .html, .png, .svg, .csv, .json (VOSviewer) or .gexf (Gephi) file; may repeat"
    _add_output(parser, files, dest="outputs", action="append", required=True)
    add(
        "--layout", "--method", default="auto", metavar="NAME", help="auto (default), umap, mds, isomap, or tsne (cuML)"
    )
    add("--resolution", type=float, default=1.0, metavar="R", help="higher gives more clusters (default: 1)")
    add("--titles-only", action="store_true", help="leave out the texts, and all but the bibliographic columns")
    _add_columns(parser)
    add("--name", metavar="TEXT", help="the heading (default: the names of the inputs)")
    groups.add_fitting(parser)


def _duplicates(parser: Parser) -> None:
    _add_output(parser, _TABLE)
    _add_grouping(parser)


def _dedupe(parser: Parser) -> None:
    _add_output(parser, f"{_RECORDS}, or {_TABLE_FILE}", required=True)
    report = "also write the counts for a PRISMA diagram, and every removed id, as JSON"
    parser.add_argument("--report", type=Path, metavar="FILE", help=report)
    _add_grouping(parser)


def _add_grouping(parser: Parser) -> None:
    add = parser.add_argument
    add("--decisions", type=Path, metavar="FILE", help="the table from 'duplicates', with your verdicts in it")
    add("--against", action="append", type=Path, metavar="FILE", help="look only for copies of its records; may repeat")
    add("--min-score", type=float, metavar="S", help="plain texts with this cosine are the same (default: only equal)")
    groups.add_input(parser)
    groups.add_machine(parser)
    groups.add_long_runs(parser)
    groups.add_messages(parser, plan=False)


def _index(parser: Parser) -> None:
    _add_output(parser, "a folder", metavar="MODEL", required=True)
    parser.add_argument(
        "--no-texts",
        dest="texts",
        action="store_false",
        help="leave out the texts, and all but the bibliographic columns",
    )
    _add_columns(parser)
    groups.add_fitting(parser)


def _search(parser: Parser) -> None:
    add = parser.add_mutually_exclusive_group(required=True).add_argument
    add("--query", metavar="TEXT", help="the words to look for, in quotes")
    add("--like", action="append", metavar="ID", help="a seed's id, DOI or title; may repeat")
    add("--queries", action="append", type=Path, metavar="FILE", help="one query per record; may repeat")
    add = parser.add_argument
    add("--method", default="bullseye", metavar="NAME", help=_SEARCH_METHODS)
    add("--relevant", action="append", metavar="ID", help="a document that you judged relevant; may repeat")
    add("--feedback", default="rocchio", choices=["rocchio", "edges", "none"], help="for lpp (default: rocchio)")
    add("-k", "--k", type=int, default=SUPPRESS, metavar="N", help="hits per query (default: 10; 1000 in a TREC run)")
    _add_output(parser, f"a TREC run as .trec or .run, {_RECORDS}, or {_TABLE}")
    groups.add_fitting(parser)


def _summarize(parser: Parser) -> None:
    add = parser.add_argument
    add("--query", metavar="TEXT", help="what to be relevant to (default: the collection as a whole)")
    add("-n", "--n", type=int, default=5, help="how many to pick (default: 5)")
    add("--unit", default="sentence", choices=["sentence", "document"], help="what to pick (default: sentence)")
    add("--method", default="bullseye", metavar="NAME", help=f"for the query: {_SEARCH_METHODS}")
    add("--novelty", type=float, default=SUPPRESS, metavar="W", help="the cost of resembling a pick (default: 1)")
    add("--max-sentences", type=int, default=50_000, metavar="N", help="the most to pick from (default: 50000)")
    _add_output(parser, _TABLE)
    groups.add_fitting(parser)


def _compare(parser: Parser) -> None:
    add = parser.add_argument
    methods = "run only these, such as default or 'global 25%%'; may repeat"
    measures = "what is tested: f (default), trustworthiness, continuity, precision_at_20 or average_precision"
    add("--label", "--labels", action="append", required=True, metavar="COLUMN", help="holds the labels; may repeat")
    add("--separator", metavar="TEXT", help="what parts several labels in one cell, such as ';'")
    add("--method", "--methods", dest="methods", action="append", default=SUPPRESS, metavar="NAME", help=methods)
    add("--measure", default=SUPPRESS, metavar="NAME", help=measures)
    add("--json", action="store_true", help="print JSON in place of the table")
    _add_output(parser, "also write a report with charts, as an .html file")
    groups.add_input(parser)
    groups.add_records(parser)
    groups.add_method(parser, one_method=False)
    groups.add_vectors(parser)
    groups.add_machine(parser)
    groups.add_messages(parser, plan=False)


def _info(parser: Parser) -> None:
    parser.add_argument("--check", action="store_true", help="also compare each GPU's answers with the CPU's")


def _add_columns(parser: Parser) -> None:
    names = "--column", "--columns"
    parser.add_argument(*names, dest="columns", action="append", metavar="NAME", help="also include this; may repeat")


def _add_queries(parser: Parser) -> None:
    parser.add_argument("--queries", action="append", type=Path, metavar="FILE", help="new documents; may repeat")


def _add_output(parser: Parser, kinds: str, metavar: str = "FILE", **others: Any) -> None:
    parser.add_argument("-o", "--output", type=Path, metavar=metavar, help=kinds, **others)


_COMMANDS = (
    ("demo", "[options]", "compare first and second order on SciPy's docstrings", _demo),
    ("neighbors", "INPUT... [options]", "list the nearest neighbours of every document", _neighbors),
    ("pairs", "INPUT... --min-score S [options]", "list every pair of documents that reaches a score", _pairs),
    ("matrix", "INPUT... -o FILE.npy [options]", "write the whole similarity matrix", _matrix),
    ("map", "INPUT... -o FILE [options]", "draw the collection as a map with named clusters", _map),
    ("duplicates", "INPUT... [options]", "list the pairs that are, or may be, the same work", _duplicates),
    ("dedupe", "INPUT... -o FILE [options]", "merge the inputs into one file without duplicates", _dedupe),
    ("index", "INPUT... -o MODEL [options]", "fit once and save a model, as input for other commands", _index),
    ("search", "INPUT... (--query TEXT | --like ID) [options]", "find documents by words or by examples", _search),
    ("summarize", "INPUT... [options]", "pick relevant sentences or documents that do not repeat", _summarize),
    ("compare", "INPUT... --label COLUMN [options]", "find the method that agrees best with your labels", _compare),
    ("info", "[--check]", "show versions, devices and memory", _info),
)
