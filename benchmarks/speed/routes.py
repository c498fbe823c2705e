"""The planner's choice beside every route that it could have taken.

A forced route applies to every step, so the cuts start from precomputed cosines, which leaves only their own step to
choose. The default method on sparse input is absent: it promises the same bits everywhere, and so has one route.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from benchmarks.harness.data import Data, count
from benchmarks.harness.timing import WARM_UP_DOCUMENTS, Timing, repeated
from benchmarks.speed.cases import NEIGHBORS, Bench, Case, Result, Rival

ROUTES = ("sparse", "dense", "factored")
SIZES = {"cpu": (1000, 4000), "cuda": (4000, 20_000)}  # the worst route is cubic, and must be waited for


def compare_routes(bench: Bench, *, load: Callable[[Data, int], Any], size: int, settings: dict[str, Any]) -> Result:
    few, documents = load(bench.data, WARM_UP_DOCUMENTS), load(bench.data, size)

    def run(documents: Any, route: str | None) -> str:
        model = bench.model(**settings)
        model._route = route
        model.fit(documents).neighbors(k=NEIGHBORS)
        return ", ".join(model.plan.routes)

    def timed(route: str | None) -> Timing:
        run(few, route)
        return repeated(partial(run, documents, route), bench.patience / 2)

    chosen = timed(None)
    others: dict[str, float] = {}
    for forced in map(timed, ROUTES):
        if forced.answer != chosen.answer:
            others.setdefault(forced.answer, forced.seconds)
    rivals = [Rival(name, seconds) for name, seconds in others.items()]
    return Result(count(documents), chosen.seconds, rivals=rivals, route=chosen.answer)


def cases(device: str) -> list[Case]:
    def cut(**settings: Any) -> dict[str, Any]:
        return {"precomputed": True, **settings}

    rows: list[tuple[str, str, Callable[[Data, int], Any], dict[str, Any]]] = [
        ("full", "Full profiles", Data.vectors, {"profile": "full"}),
        ("hybrid-2", "Hybrid 2% cut", Data.cosines, cut(profile="hybrid", keep=0.02)),
        ("hybrid-10", "Hybrid 10% cut", Data.cosines, cut(profile="hybrid", keep=0.1)),
        ("global", "Global 25% cut", Data.cosines, cut(profile="global")),
        ("local-500", "Local cut of 500", Data.cosines, cut(profile="local", keep=500)),
        ("titles-full", "Titles, full profiles", partial(Data.vectors, titles=True), {"profile": "full"}),
        ("titles-global", "Titles, global 25% cut", partial(Data.cosines, titles=True), cut(profile="global")),
        ("embeddings", "Embeddings, default method", Data.embeddings, {}),
        ("embeddings-pearson", "Embeddings, Pearson profiles", Data.embeddings, {"profile": "pearson"}),
    ]
    return [
        Case(
            f"route-{name}-{size}",
            "routes",
            title,
            partial(compare_routes, load=load, size=size, settings=settings),
            target="1.3×",
            cost=100 * size**2,
        )
        for name, title, load, settings in rows
        for size in SIZES[device]
    ]
