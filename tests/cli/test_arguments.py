import re

import pytest

import gpusos
from gpusos.cli.arguments import SPECIALIST_OPTIONS, build_parser, parse


@pytest.mark.parametrize(("text", "value"), [("auto", "auto"), ("40", 40), ("1.0", 1.0), (".5", 0.5), ("25%", 0.25)])
def test_keep_is_a_count_or_a_share(text, value):
    keep = parse(["neighbors", "a.csv", "--keep", text]).keep
    assert (keep, type(keep)) == (value, type(value))


@pytest.mark.parametrize(
    ("line", "usual", "in_python"),
    [
        ("neighbors a.csv {} lsa", "--vectors", "--vectorizer"),
        ("neighbors a.csv {} 3", "-k", "--k"),
        ("neighbors a.csv {} address", "--scheduler", "--client"),
        ("compare a.csv {} topic", "--label", "--labels"),
        ("compare a.csv --label topic {} full", "--method", "--methods"),
        ("map a.csv -o a.png {} mds", "--layout", "--method"),
    ],
)
def test_the_python_name_works_as_the_option(line, usual, in_python):
    assert parse(line.format(in_python).split()) == parse(line.format(usual).split())


def test_version(cli):
    assert cli("--version").out == f"gpusos {gpusos.__version__}\n"


def test_help_leaves_the_specialist_options_to_help_all(cli):
    def listed(*words):
        return set(re.findall(r"(?m)^  (-[\w-]+)", cli(*words).out))

    left_out = set()
    for name, command in build_parser()[1].items():
        options = {action.option_strings[0] for action in command._actions if action.option_strings}
        assert listed(name, "--help") == options - SPECIALIST_OPTIONS
        if options & SPECIALIST_OPTIONS:
            assert listed(name, "--help-all") == options
        left_out |= options & SPECIALIST_OPTIONS
    assert left_out == SPECIALIST_OPTIONS
