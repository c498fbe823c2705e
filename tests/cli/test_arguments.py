import pytest

import gpusos
from gpusos.cli.arguments import parse


@pytest.mark.parametrize(("text", "value"), [("auto", "auto"), ("40", 40), ("1.0", 1.0), (".5", 0.5), ("25%", 0.25)])
def test_keep_is_a_count_or_a_share(text, value):
    keep = parse(["neighbors", "a.csv", "--keep", text]).keep
    assert (keep, type(keep)) == (value, type(value))


@pytest.mark.parametrize("command", ["neighbors", "pairs", "matrix", "index"])
def test_every_parameter_of_the_model_is_an_option(cli, command):
    offered = cli(command, "--help").out
    parameters = gpusos.Similarity().get_params().keys() - {"vectorizer", "progress", "client"}
    assert [name for name in parameters if f"--{name.replace('_', '-')} " not in offered] == []


def test_version(cli):
    assert cli("--version").out == f"gpusos {gpusos.__version__}\n"
