import pytest

from gpusos.backends.protocol import Rates
from gpusos.engine import workspace

RATES = Rates(
    sparse=0.3, spmm=0.04, banded=0.02, gemm=0.01, scan=0.4, visit=0.4, mirror=0, panel=64, tile_bytes=8 << 20
)
GB = 10**9


def profiles(rows, share):
    entries = int(share * rows**2)
    return workspace.product_options(RATES, rows, rows, entries, entries**2 / rows)


@pytest.mark.parametrize(("share", "route"), [(0.005, "sparse"), (0.2, "factored"), (0.9, "dense")])
def test_fuller_profiles_take_denser_routes(share, route):
    assert workspace.choose(profiles(20_000, share), 8 * GB) == route


def test_a_small_budget_rules_out_only_the_dense_route():
    texts = workspace.product_options(RATES, 20_000, 60_000, 1_800_000, 8e8)
    assert workspace.choose(texts, 1000) == "sparse"
    slow = workspace.whole_profile_options(RATES, 1000, factored=1e6)
    assert (workspace.choose(slow, GB), workspace.choose(slow, 1000)) == ("dense", "factored")


@pytest.mark.parametrize("workers", [1, 2, 64])
@pytest.mark.parametrize("memory", [10**7, GB])
def test_the_tiles_under_way_take_half_the_budget_at_most(memory, workers):
    rows = workspace.tile_rows(RATES, memory, workers, 10**6, row_bytes=50_000, at_least=256)
    side = workspace.block_side(RATES, memory, workers, 10**6, 384)
    assert 0 < rows * 50_000 * (workers + 1) <= memory / 2
    assert 0 < side**2 * workspace.BYTES_PER_SCORE * (workers + 1) <= memory / 2
