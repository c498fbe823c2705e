"""The planner's choice beside every route that it could have taken.

The default method on sparse input is absent: it promises the same bits everywhere, which leaves it one route.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from benchmarks.case import NEIGHBORS, Bench, Case, Result, Rival
from benchmarks.data import Data, count
from benchmarks.timing import warmed

ROUTES = ("sparse", "dense", "factored")
SIZES = {"cpu": (1000, 4000), "cuda": (4000, 20_000)}  # the worst route is cubic, and must be waited for


def compare_routes(bench: Bench, *, load: Callable[[Data, int], Any], size: int, settings: dict[str, Any]) -> Result:
    documents = load(bench.data, size)

    def run(documents: Any, route: str | None) -> str:
        model = bench.model(**settings)
        model._route = route
        model.fit(documents).neighbors(k=NEIGHBORS)
        return ", ".join(model.plan.routes)

    chosen = warmed(partial(run, route=None), documents, bench.patience / 2)
    others: dict[str, float] = {}
    for route in ROUTES:
        forced = warmed(partial(run, route=route), documents, bench.patience / 2)
        if forced.answer != chosen.answer:
            others.setdefault(forced.answer, forced.seconds)
    rivals = [Rival(name, seconds) for name, seconds in others.items()]
    return Result(count(documents), chosen.seconds, rivals=rivals, route=chosen.answer)


def cases(device: str) -> list[Case]:
    titles = partial(Data.vectors, titles=True)
    rows: list[tuple[str, str, Callable[[Data, int], Any], dict[str, Any]]] = [
        ("full", "Full profiles", Data.vectors, {"profile": "full"}),
        ("hybrid-2", "Hybrid 2% cut", Data.vectors, {"profile": "hybrid", "keep": 0.02}),
        ("hybrid-10", "Hybrid 10% cut", Data.vectors, {"profile": "hybrid", "keep": 0.1}),
        ("global", "Global 25% cut", Data.vectors, {"profile": "global"}),
        ("local-500", "Local cut of 500", Data.vectors, {"keep": 500}),
        ("titles-full", "Titles, full profiles", titles, {"profile": "full"}),
        ("titles-global", "Titles, global 25% cut", titles, {"profile": "global"}),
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
