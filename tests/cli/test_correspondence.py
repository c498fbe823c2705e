"""Names, defaults and values are the same in Python and on the command line. These tables hold every exception."""

import inspect
import re
from argparse import SUPPRESS

import pytest

import gpusos
from gpusos import Similarity, Tfidf
from gpusos.cli.arguments import VECTOR_OPTIONS, build_parser
from gpusos.vectorizers import KINDS, class_of
from tests.manual import DOCS

COMMANDS = build_parser()[1]
FITTING = (gpusos.read, gpusos.cocitation, Similarity, *map(class_of, KINDS))
FUNCTIONS = {
    "neighbors": (Similarity.neighbors, gpusos.Neighbors.to_table, *FITTING),
    "pairs": (Similarity.pairs, gpusos.Neighbors.to_table, *FITTING),
    "matrix": (Similarity.matrix, *FITTING),
    "map": (gpusos.write_map, *FITTING),
    "duplicates": (gpusos.duplicates, gpusos.read, Similarity),
    "dedupe": (gpusos.dedupe, gpusos.read, Similarity),
    "index": (Similarity.save, *FITTING),
    "search": (gpusos.search, *FITTING),
    "summarize": (gpusos.select, gpusos.sentences, *FITTING),
    "compare": (gpusos.compare, *FITTING),
}
AS_FILES = {"self", "model", "data", "documents", "collection", "path", "paths", "out", "options", "common"}
PYTHON_ONLY = {"progress", "rows", "graph", "sublinear_tf", "smooth_idf", "analyzer", "download"}
METHOD = {"order", "profile", "keep", "diagonal", "min_keep", "precomputed", "approximate", "vectorizer", "seed"}
NOT_FOR = {
    "duplicates": METHOD,
    "dedupe": METHOD,
    "compare": {"order", "profile", "keep", "approximate", "client", "checkpoint"},
}
COMMAND_LINE_ONLY = {"help", "help_all", "output", "quiet", "json"}
FOR_ANOTHER_CALL = {
    "dedupe",
    "by",
    "encoder",
    "graph",
    "metric",
    "paper",
    "plan",
    "unit",
    "queries",
    "query_text",
    "query_id",
}  # as docs/command-line.md says
# By the input; by --vectors, twice; a limit that Python need not have; none.
OWN_DEFAULTS = {"name", "rank", "stop_words", "max_sentences", "columns"}

every_command = pytest.mark.parametrize("command", FUNCTIONS)


def options_of(command):
    """Each option with its names, spelt as in Python."""
    return {
        action: {name.lstrip("-").removeprefix("no-").replace("-", "_") for name in action.option_strings}
        for action in COMMANDS[command]._actions
        if action.option_strings
    }


def parameters_of(command):
    return [each for function in FUNCTIONS[command] for each in inspect.signature(function).parameters.values()]


@every_command
def test_every_parameter_is_an_option(command):
    offered = set().union(*options_of(command).values())
    missing = {parameter.name for parameter in parameters_of(command)} - offered
    assert missing - AS_FILES - PYTHON_ONLY == NOT_FOR.get(command, set())


@every_command
def test_every_option_is_a_parameter(command):
    known = {parameter.name for parameter in parameters_of(command)} | COMMAND_LINE_ONLY | FOR_ANOTHER_CALL
    assert [names for names in options_of(command).values() if not names & known] == []


@every_command
def test_the_defaults_are_the_same_and_the_help_gives_them(command):
    for action, names in options_of(command).items():
        for parameter in parameters_of(command):
            if parameter.name not in names - OWN_DEFAULTS or parameter.default is parameter.empty:
                continue
            assert action.default in (SUPPRESS, parameter.default), names
            if not isinstance(parameter.default, bool | None):
                default = re.escape(str(parameter.default).removesuffix(".0"))
                assert re.search(rf"\b{default} \(default\)|default: {default}[);]", action.help), names


def test_each_kind_of_vectors_takes_the_options_of_its_class():
    def parameters(kind):
        own = inspect.signature(kind).parameters.keys()
        return own | parameters(Tfidf) if "vectorizer" in own else own

    classes = {kind: class_of(kind) for kind in KINDS}
    for option, kinds in VECTOR_OPTIONS.items():
        parameter = "model" if option == "encoder" else option
        assert set(kinds) - {"chars"} == {name for name, kind in classes.items() if parameter in parameters(kind)}


@pytest.mark.parametrize(
    "line",
    [
        *(f"neighbors {option}" for option in ("--profile", "--diagonal", "--precision", "--vectors lsa --rank")),
        "search --query cat --method",
        "summarize --method",
        "compare --label id --measure",
        "map -o map.csv --layout",
    ],
)
def test_the_help_lists_the_values_that_the_library_takes(cli, documents, monkeypatch, line):
    monkeypatch.chdir(documents.parent)
    command, *options = line.split()
    values = re.findall(r"'(\w+)'", re.search("one of (.*);", cli(command, documents, *options, "?").err)[1])
    told = COMMANDS[command]._option_string_actions[options[-1]].help
    assert len(values) > 1
    assert set(values) <= set(re.findall(r"\w+", told))


def test_the_manual_has_every_option_and_every_public_name():
    def words_of(page):
        return set(re.findall(r"[\w-]+", (DOCS / page).read_text(encoding="utf-8")))

    actions = (action for command in FUNCTIONS for action in options_of(command))
    assert {action.option_strings[0] for action in actions} - words_of("command-line.md") <= {"-h", "--help-all"}
    assert set(gpusos.__all__) - words_of("python.md") == set()
