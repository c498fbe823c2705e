"""From the words of a command line to a namespace. Nothing here loads a library, so that --help is instant.

Ranges and choices are the library's to check, so that each rule has one home.
"""

from argparse import SUPPRESS, Namespace
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from gpusos import __version__
from gpusos.cli import values
from gpusos.cli.parser import Parser
from gpusos.vectorizers import KINDS

_TABLE_FILE = "a .csv, .tsv, .jsonl, .parquet or .xlsx file"
_TABLE = f"{_TABLE_FILE} (default: a table on a terminal, CSV in a pipe)"
_RECORDS = "records as .ris or .bib"
_SEARCH_METHODS = "bullseye (default), cosine, translation or lpp"
VECTORS = (*KINDS, "chars")
FOR_MATRICES_TOO = ("lsa", "lpp")
VECTOR_OPTIONS = {  # and the kinds of --vectors that take each
    "language": ("tfidf", "lsa", "lpp"),
    "stem": ("tfidf", "lsa", "lpp"),
    "stop_words": ("tfidf", "chars", "lsa", "glsa", "lpp"),
    "min_df": ("tfidf", "chars", "lsa", "lpp"),
    "max_df": ("tfidf", "chars", "lsa", "lpp"),
    "encoder": ("encoder",),
    "revision": ("encoder",),
    "prefix": ("encoder",),
    "query_prefix": ("encoder",),
    "batch_size": ("encoder",),
    "rank": ("lsa", "glsa", "lpp", "multilevel"),
    "background": ("glsa", "multilevel"),
    "window": ("glsa",),
    "max_terms": ("glsa",),
    "neighbors": ("lpp",),
    "entity_weight": ("multilevel",),
    "verbs": ("multilevel",),
    "pipeline": ("multilevel",),
}
SPECIALIST_OPTIONS = {  # listed by --help-all; every other option is in --help too
    *("--profile", "--keep", "--diagonal", "--min-keep", "--precomputed", "--paper", "--seed", "--graph", "--metric"),
    *("--min-df", "--max-df", "--rank", "--background", "--window", "--max-terms", "--neighbors"),
    *("--entity-weight", "--verbs", "--pipeline"),
    *("--revision", "--prefix", "--query-prefix", "--batch-size", "--trust-remote-code"),
    *("--feedback", "--novelty", "--max-sentences", "--precision", "--scheduler", "--plan"),
}
_INPUTS = "tables, database exports, embeddings, folders, patterns, - for standard input, or a saved model"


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
    args.as_given = dict(vars(args))  # for the record of the command
    for conflict in chain(_settle_views(args), _conflicts(args)):
        command.error(conflict)
    args.spellings = command.spellings()
    return args


def _settle_views(args: Namespace) -> Iterator[str]:
    """Leaves `by` as a name if citations alone are compared. Beside texts, they join the kinds in `vectors`."""
    by, vectors = dict(vars(args).pop("by", ())), getattr(args, "vectors", [])
    if "words" not in by and len(vectors) < 2 and all(kind in FOR_MATRICES_TOO for kind, _ in vectors):
        if len(by) == 1:
            (args.by,) = by
        elif by:
            yield "--by cocitation compares the cited works, and cannot be combined with --by coupling"
    elif "cocitation" in by:
        yield "--by cocitation compares the cited works, which have no texts; use --by coupling beside words"
    elif by.get("words") and (len(vectors) > 1 or any(weight for _, weight in vectors)):
        yield "give the weights to each of --vectors, and not to --by words"
    elif by:
        vectors = [(kind, weight or by.get("words")) for kind, weight in vectors or [("tfidf", None)]]
        args.vectors = [*vectors, ("references", by["coupling"])] if "coupling" in by else vectors


def _conflicts(args: Namespace) -> Iterator[str]:
    if "min_citations" in args and getattr(args, "by", None) != "cocitation":
        yield "--min-citations needs --by cocitation"
    if getattr(args, "relevant", None) and args.queries:
        yield "--relevant judges the hits of one query; use --query or --like, not --queries"
    for name in ("text", "id"):
        if f"query_{name}" in args and not args.queries:
            yield f"--query-{name} needs --queries"
    if "by" in args and args.queries:
        yield "--queries cannot be combined with --by; give those files as inputs too"
    for name, kinds in VECTOR_OPTIONS.items():
        if name in args and not any(kind in kinds for kind, _ in getattr(args, "vectors", [("tfidf", None)])):
            yield f"--{name.replace('_', '-')} needs --vectors {' or '.join(kinds)}"


# The commands, and the options that are each one's own. An option's second name is that of the Python parameter.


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
        command = commands.add_parser(name, help=summary, usage=usage, description=description, allow_abbrev=False)
        add_options(command)
        command.shorten_help(SPECIALIST_OPTIONS)
    return parser, commands.choices


def _demo(parser: Parser) -> None:
    _add_output(parser, "for its map (default: gpusos-demo.html)")
    parser.add_argument("--sample", type=Path, metavar="DIR", help="only copy two invented exports into a new folder")
    _add_machine(parser)


def _neighbors(parser: Parser) -> None:
    parser.add_argument("-k", "--k", type=int, default=10, metavar="N", help="neighbours per document (default: 10)")
    _add_queries(parser)
    _add_output(parser, _TABLE)
    _add_links(parser)
    _add_fitting(parser)


def _pairs(parser: Parser) -> None:
    parser.add_argument("--min-score", type=float, required=True, metavar="S", help="the least score, such as 0.8")
    _add_queries(parser)
    _add_output(parser, _TABLE)
    _add_links(parser)
    _add_fitting(parser)


def _matrix(parser: Parser) -> None:
    _add_queries(parser)
    _add_output(parser, "a .npy file", required=True)
    _add_fitting(parser)


def _map(parser: Parser) -> None:
    add = parser.add_argument
    files = "a .html page, a .png, .svg or .pdf picture, a table, .json (VOSviewer) or .gexf (Gephi); may repeat"
    _add_output(parser, files, dest="outputs", action="append", required=True)
    add(
        "--layout", "--method", default="auto", metavar="NAME", help="auto (default), umap, mds, isomap, or tsne (cuML)"
    )
    add("--resolution", type=float, default=1.0, metavar="R", help="higher gives more clusters (default: 1)")
    add("--titles-only", action="store_true", help="leave out the texts, and all but the bibliographic columns")
    _add_columns(parser)
    add("--name", metavar="TEXT", help="the heading; '' for none (default: the names of the inputs)")
    add("--cluster-table", type=Path, metavar="FILE", help="also write a table of the clusters")
    add("--cluster-names", type=Path, metavar="FILE", help="your own names: a table with the columns cluster and name")
    add("--size", metavar="SIZE", help="of pictures, such as 85mm, 17x12cm or 7x5in (default: 135x102mm)")
    add("--dpi", type=int, default=300, metavar="N", help="the pixels per inch of pictures (default: 300)")
    _add_fitting(parser)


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
    _add_input(parser)
    _add_machine(parser)
    _add_long_runs(parser)
    _add_messages(parser, plan=False)


def _index(parser: Parser) -> None:
    _add_output(parser, "a folder", metavar="MODEL", required=True)
    parser.add_argument(
        "--no-texts",
        dest="texts",
        action="store_false",
        help="leave out the texts, and all but the bibliographic columns",
    )
    _add_columns(parser)
    _add_fitting(parser)


def _update(parser: Parser) -> None:
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL", help="a folder from 'index', which is replaced in one step")
    add("--add", action="extend", nargs="+", type=Path, metavar="FILE", help="new documents, whose ids must be new")
    add("--remove", "--ids", action="extend", nargs="+", metavar="ID", help="the documents to remove first")
    add("--text", action="append", metavar="COLUMN", help="the column of text; may repeat (default: as for the model)")
    add("--id", metavar="COLUMN", help="the column of ids (default: as for the model)")
    add("--encoding", metavar="NAME", help="of text files that are not UTF-8 or UTF-16, such as cp1251")
    add("--trust-remote-code", action="store_true", default=SUPPRESS, help="let its encoder run code of its own")
    _add_machine(parser, precision=False)
    _add_messages(parser, plan=False)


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
    _add_fitting(parser)


def _summarize(parser: Parser) -> None:
    add = parser.add_argument
    add("--query", metavar="TEXT", help="what to be relevant to (default: the collection as a whole)")
    add("-n", "--n", type=int, default=5, help="how many to pick (default: 5)")
    add("--unit", default="sentence", choices=["sentence", "document"], help="what to pick (default: sentence)")
    add("--method", default="bullseye", metavar="NAME", help=f"for the query: {_SEARCH_METHODS}")
    add("--novelty", type=float, default=SUPPRESS, metavar="W", help="the cost of resembling a pick (default: 1)")
    add("--max-sentences", type=int, default=50_000, metavar="N", help="the most to pick from (default: 50000)")
    _add_output(parser, _TABLE)
    _add_fitting(parser)


def _screen(parser: Parser) -> None:
    add = parser.add_argument
    add("--decision", required=True, metavar="COLUMN", help="where you type 1 or 0, yes or no, include or exclude")
    add("-k", "--k", type=int, metavar="N", help="records a round (default: 50; from 10 in a simulation)")
    add("--query", metavar="TEXT", help="words to start from, in quotes")
    add("--known", action="append", type=Path, metavar="FILE", help="relevant papers to start from; may repeat")
    add("--earlier", action="append", type=Path, metavar="FILE", help="another sheet of decisions; may repeat")
    add("--export", type=Path, metavar="FILE", help=f"also write the included {_RECORDS}, or as a table")
    add("--simulate", action="store_true", help="replay a finished review, and report the reading saved")
    _add_output(parser, f"the sheet to fill, {_TABLE_FILE}; or {_RECORDS}; with --simulate, a chart as .html")
    _add_fitting(parser)


def _classify(parser: Parser) -> None:
    parser.add_argument("--label", required=True, metavar="COLUMN", help="holds a label for some of the documents")
    _add_output(parser, _TABLE)
    _add_fitting(parser)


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
    _add_input(parser)
    _add_records(parser)
    _add_method(parser, one_method=False)
    _add_vectors(parser)
    _add_machine(parser)
    _add_messages(parser, plan=False)


def _info(parser: Parser) -> None:
    parser.add_argument("--check", action="store_true", help="also compare each GPU's answers with the CPU's")


def _add_columns(parser: Parser) -> None:
    names = "--column", "--columns"
    parser.add_argument(*names, dest="columns", action="append", metavar="NAME", help="also include this; may repeat")


def _add_queries(parser: Parser) -> None:
    add = parser.add_mutually_exclusive_group().add_argument
    add("--of", "--ids", action="append", metavar="ID", help="only this document's results; may repeat")
    add("--queries", action="append", type=Path, metavar="FILE", help="new documents; may repeat")
    add = parser.add_argument
    add("--query-text", action="append", default=SUPPRESS, metavar="COLUMN", help="as --text, for --queries alone")
    add("--query-id", default=SUPPRESS, metavar="COLUMN", help="as --id, for --queries alone")


def _add_links(parser: Parser) -> None:
    _add_columns(parser)
    parser.add_argument("--keep-unmatched", action="store_true", help="give a document without any match an empty row")
    add = parser.add_argument_group("filters, which may repeat").add_argument
    add("--where", "--among", action="append", metavar="CONDITION", help="only such neighbours, as in 'year>=2020'")
    add("--same", action="append", metavar="COLUMN", help="only neighbours with the document's own value there")
    add("--different", action="append", metavar="COLUMN", help="only neighbours with another value there")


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
    ("update", "MODEL [--add FILE...] [--remove ID...] [options]", "add to a saved model, or remove from it", _update),
    ("search", "INPUT... (--query TEXT | --like ID) [options]", "find documents by words or by examples", _search),
    ("summarize", "INPUT... [options]", "pick relevant sentences or documents that do not repeat", _summarize),
    ("screen", "INPUT... --decision COLUMN [options]", "list the next records to read in a review", _screen),
    ("classify", "INPUT... --label COLUMN [options]", "label every document, from the labels of a few", _classify),
    ("compare", "INPUT... --label COLUMN [options]", "find the method that agrees best with your labels", _compare),
    ("info", "[--check]", "show versions, devices and memory", _info),
)


# The options that several commands share, under the headings of their --help.


def _add_fitting(parser: Parser) -> None:
    """All that a command takes if it fits one model."""
    _add_input(parser)
    _add_records(parser)
    _add_method(parser)
    _add_vectors(parser)
    _add_machine(parser)
    _add_long_runs(parser)
    _add_messages(parser)


def _add_input(parser: Parser) -> None:
    add = parser.add_argument_group("input").add_argument
    add("inputs", nargs="+", type=Path, metavar="INPUT", help=_INPUTS)
    add("--text", action="append", metavar="COLUMN", help="the column of text; may repeat (default: title and text)")
    add("--id", metavar="COLUMN", help="the column of ids (default: id)")
    add("--encoding", metavar="NAME", help="of text files that are not UTF-8 or UTF-16, such as cp1251")


def _add_records(parser: Parser) -> None:
    add = _group(parser, "bibliographic records")
    add("--dedupe", action="store_true", help="merge the records that are the same work")
    by = "words (default), or cited references: coupling or cocitation; may repeat, with weights as in coupling:2"
    add("--by", action="append", type=values.weighted(["words", "coupling", "cocitation"]), metavar="WHAT", help=by)
    add("--min-citations", type=int, metavar="N", help="for cocitation: leave out works cited less often (default: 2)")


def _add_method(parser: Parser, *, one_method: bool = True) -> None:
    add = _group(parser, "method" if one_method else "all methods")
    if one_method:
        add("--order", type=int, metavar="N", help="1 (plain cosine), 2 (default) or 3")
        add("--profile", metavar="RULE", help="smooth (default), local, global, hybrid, mean, full or pearson")
        add("--keep", type=values.keep, metavar="K", help="per profile: auto (default), a count, or a share (25%%)")
        add("--approximate", action="store_true", help="for large collections: search among a few candidates")
        graph = "first-order neighbours from elsewhere: a .npz file of indices, and scores or distances"
        add("--graph", dest="graph_file", type=Path, metavar="FILE", help=graph)
        add("--metric", metavar="NAME", help="of a graph's distances: sqeuclidean, euclidean or cosine")
    add("--diagonal", metavar="RULE", help="a document's score with itself: nearest (default), keep or zero")
    add("--min-keep", type=int, metavar="N", help="least values per profile under a shared threshold (default: 10)")
    add("--precomputed", action="store_true", help="the input is a square matrix of first-order scores")
    add("--paper", action="store_true", help="start from the settings of Cribbin's paper")
    add("--seed", type=int, metavar="N", help="for --vectors, maps, and the rows that hybrid samples (default: 0)")


def _add_vectors(parser: Parser) -> None:
    add = _group(parser, "from texts to vectors")
    kinds = f"{', '.join(VECTORS)} (default: tfidf); may repeat, with weights as in tfidf:2"
    rank = "dimensions (default: 100; 200 for glsa and multilevel); for lsa also elbow, variance, percentile or mean"
    add("--vectors", "--vectorizer", action="append", type=values.weighted(VECTORS), metavar="KIND", help=kinds)
    add("--encoder", metavar="NAME", help="a sentence-transformers model, or its folder (default: all-MiniLM-L6-v2)")
    add("--revision", metavar="COMMIT", help="of the encoder (default: its newest)")
    add("--prefix", metavar="TEXT", help="what the encoder reads before a document (default: its own)")
    add("--query-prefix", metavar="TEXT", help="what it reads before the words of a search (default: its own)")
    add("--batch-size", type=int, metavar="N", help="the texts that it takes at a time (default: 32)")
    add("--trust-remote-code", action="store_true", help="let it run code of its own")
    add("--language", metavar="NAME", help="of the stop words and stems, such as german or de (default: english)")
    add("--stem", action="store_true", help="count the forms of a word as one")
    stop_words = "a language, none, or a file of words (default: those of --language)"
    add("--stop-words", type=values.stop_words, metavar="FILE", help=stop_words)
    add("--min-df", type=int, metavar="N", help="drop the terms of fewer documents (default: 1)")
    add(
        "--max-df", type=values.share, metavar="SHARE", help="drop the terms of more documents, as in 50%% (default: 1)"
    )
    add("--rank", type=values.number_or_name, metavar="R", help=rank)
    add("--background", action="append", type=Path, metavar="FILE", help="more texts to learn words from; may repeat")
    add("--window", type=int, metavar="N", help="for glsa: how far apart two words still meet (default: 8)")
    add("--max-terms", type=int, metavar="N", help="for glsa: the size of its vocabulary (default: 20000)")
    add("--neighbors", type=int, metavar="N", help="for lpp: the links of each document (default: 15)")
    add("--entity-weight", type=float, metavar="W", help="for multilevel: the share of named entities (default: 0.5)")
    add("--verbs", action="store_true", help="for multilevel: verbs are content words too")
    add("--pipeline", metavar="NAME", help="for multilevel: the spaCy model (default: en_core_web_sm)")


def _add_machine(parser: Parser, *, precision: bool = True) -> None:
    add = _group(parser, "machine")
    memory = "for working tiles, such as 2GB; the documents and the model come on top (default: half of what is free)"
    add("--device", metavar="NAME", help="auto (default), cpu, cuda, cuda:N, or cuda:all for every GPU")
    add("--memory", type=values.memory, metavar="SIZE", help=memory)
    add("--threads", type=int, metavar="N", help="CPU threads (default: all cores)")
    if precision:
        add("--precision", metavar="LEVEL", help="high (default), or fast for a rougher last product")


def _add_long_runs(parser: Parser) -> None:
    add = _group(parser, "long runs")
    add("--checkpoint", type=Path, metavar="DIR", help="keep finished rows here; the same command goes on from them")
    add("--scheduler", "--client", dest="client", metavar="ADDRESS", help="a Dask scheduler, to share out the rows")


def _add_messages(parser: Parser, *, plan: bool = True) -> None:
    add = parser.add_argument_group("messages").add_argument
    add("-q", "--quiet", action="store_true", help="no progress or summary; notes on the input remain")
    if plan:
        add("--plan", action="store_true", help="show the device, routes and tile size that were chosen")


def _group(parser: Parser, heading: str) -> Callable[..., object]:
    """Its options stay out of the namespace unless they are given, and the library's defaults hold."""
    return parser.add_argument_group(heading, argument_default=SUPPRESS).add_argument
