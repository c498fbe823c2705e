import pytest

from gpusos.cli.arguments import parse
from gpusos.cli.messages import inert
from gpusos.cli.wording import in_options

SPELLINGS = parse(["pairs", "a.csv", "--min-score", "1"]).spellings


@pytest.mark.parametrize(
    ("message", "reworded"),
    [
        ("keep must be a share", "--keep must be a share"),
        ("client must be an address", "--scheduler must be an address"),
        ("choose a higher min_score, or a smaller keep", "choose a higher --min-score, or a smaller --keep"),
        ('use profile="local", or stop_words=None', "use --profile local, or --stop-words none"),
        ("with precomputed=True, device='cuda' fails", "with --precomputed, --device cuda fails"),
        ("choose one with --text (text=): 'a'", "choose one with --text: 'a'"),
    ],
)
def test_parameters_become_options(message, reworded):
    assert in_options(message, SPELLINGS) == reworded


@pytest.mark.parametrize(
    "message",
    [
        "data must keep its order",
        "min_score.csv: no column 'a min_score b'",
        "parts/order=2/a.parquet is empty",
        "too few for Tfidf(smooth_idf=False, min_df=2, max_df=0.9)",
    ],
)
def test_other_words_and_the_users_own_stay(message):
    assert in_options(message, SPELLINGS) == message


def test_a_long_run_of_spaces_is_passed_once():
    spaces = " " * 1_000_000  # an hour's work, if each were tried as the start of a break
    assert inert(f"a{spaces}b{spaces}\n \tc") == f"a{spaces}b c"
