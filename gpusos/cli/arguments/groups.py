"""The options that several commands share, under the headings of their --help.

An option of a `_group` stays out of the namespace unless it is given, and the library's default holds.
"""

from argparse import SUPPRESS, ArgumentParser
from collections.abc import Callable
from pathlib import Path

from gpusos.cli.arguments import values
from gpusos.vectorizers import KINDS

VECTOR_OPTIONS = {  # and the kinds of --vectors that take each
    "stop_words": ("tfidf", "lsa", "glsa", "lpp"),
    "min_df": ("tfidf", "lsa", "lpp"),
    "max_df": ("tfidf", "lsa", "lpp"),
    "rank": ("lsa", "glsa", "lpp", "multilevel"),
    "background": ("glsa", "multilevel"),
    "window": ("glsa",),
    "max_terms": ("glsa",),
    "neighbors": ("lpp",),
    "entity_weight": ("multilevel",),
    "verbs": ("multilevel",),
    "pipeline": ("multilevel",),
}
_INPUTS = "tables, database exports, embeddings, folders, patterns, - for standard input, or a saved model"


def add_fitting(parser: ArgumentParser) -> None:
    """All that a command takes if it fits one model."""
    add_input(parser)
    add_records(parser)
    add_method(parser)
    add_vectors(parser)
    add_machine(parser)
    add_long_runs(parser)
    add_messages(parser)


def add_input(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("input").add_argument
    add("inputs", nargs="+", type=Path, metavar="INPUT", help=_INPUTS)
    add("--text", action="append", metavar="COLUMN", help="the column of text; may repeat (default: title and text)")
    add("--id", metavar="COLUMN", help="the column of ids (default: id)")
    add("--encoding", metavar="NAME", help="of text files that are not UTF-8 or UTF-16, such as cp1251")


def add_records(parser: ArgumentParser) -> None:
    add = _group(parser, "bibliographic records")
    add("--dedupe", action="store_true", help="merge the records that are the same work")
    add("--by", choices=["coupling", "cocitation"], help="compare cited references in place of words")
    add("--min-citations", type=int, metavar="N", help="for cocitation: leave out works cited less often (default: 2)")


def add_method(parser: ArgumentParser, *, one_method: bool = True) -> None:
    add = _group(parser, "method" if one_method else "all methods")
    if one_method:
        add("--order", type=int, metavar="N", help="1 (plain cosine), 2 (default) or 3")
        add("--profile", metavar="RULE", help="local (default), global, hybrid, mean, full or pearson")
        add("--keep", type=values.keep, metavar="K", help="per profile: auto (default), a count, or a share (25%%)")
    add("--diagonal", metavar="RULE", help="a document's score with itself: nearest (default), keep or zero")
    add("--min-keep", type=int, metavar="N", help="least values per profile under a shared threshold (default: 10)")
    add("--precomputed", action="store_true", help="the input is a square matrix of first-order scores")
    add("--paper", action="store_true", help="start from the settings of Cribbin's paper")
    add("--seed", type=int, metavar="N", help="for --vectors, maps, and the rows that hybrid samples (default: 0)")


def add_vectors(parser: ArgumentParser) -> None:
    add = _group(parser, "from texts to vectors")
    kinds = f"{', '.join(KINDS)} (default: tfidf)"
    rank = "dimensions (default: 100; 200 for glsa and multilevel); for lsa also elbow, variance, percentile or mean"
    add("--vectors", "--vectorizer", choices=KINDS, metavar="KIND", help=kinds)
    add("--stop-words", type=values.stop_words, metavar="FILE", help="english (default), none, or a file of words")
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


def add_machine(parser: ArgumentParser) -> None:
    add = _group(parser, "machine")
    memory = "for working tiles, such as 2GB; the documents and the model come on top (default: half of what is free)"
    add("--device", metavar="NAME", help="auto (default), cpu, cuda, cuda:N, or cuda:all for every GPU")
    add("--memory", type=values.memory, metavar="SIZE", help=memory)
    add("--threads", type=int, metavar="N", help="CPU threads (default: all cores)")
    add("--precision", metavar="LEVEL", help="high (default), or fast for a rougher last product")


def add_long_runs(parser: ArgumentParser) -> None:
    add = _group(parser, "long runs")
    add("--checkpoint", type=Path, metavar="DIR", help="keep finished rows here; the same command goes on from them")
    add("--scheduler", "--client", dest="client", metavar="ADDRESS", help="a Dask scheduler, to share out the rows")


def add_messages(parser: ArgumentParser, *, plan: bool = True) -> None:
    add = parser.add_argument_group("messages").add_argument
    add("-q", "--quiet", action="store_true", help="no progress or summary; notes on the input remain")
    if plan:
        add("--plan", action="store_true", help="show the device, routes and tile size that were chosen")


def _group(parser: ArgumentParser, heading: str) -> Callable[..., object]:
    return parser.add_argument_group(heading, argument_default=SUPPRESS).add_argument
