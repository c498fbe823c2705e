"""The parameters of a `Similarity`, checked before any work is done, and what follows from them."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from gpusos.backends.devices import device_of, open_backend
from gpusos.base import checks
from gpusos.engine.chunks import Runner
from gpusos.engine.planner import Route
from gpusos.engine.profiles import DIAGONALS, PROFILES, Rule, kept_per_row
from gpusos.engine.state import Method
from gpusos.engine.workspace import Workspace
from gpusos.intake.arrays import array_of
from gpusos.intake.vectorizing import new_vectorizer, takes_matrices, vectorized
from gpusos.runners import open_runner

RUNTIME = ("device", "memory", "threads", "progress", "client", "checkpoint")  # change no result, and are not saved


class Machine(NamedTuple):
    space: Workspace  # where this process works
    fallback: str | None  # why that is not a GPU, if "auto" found none
    runner: Runner | None  # who else works


class Settings:
    def __init__(self, params: Mapping[str, Any], forced_route: Route | None = None) -> None:
        self.params, self.forced_route = params, forced_route
        self.order = checks.choice("order", checks.whole_number("order", params["order"], least=1), (1, 2, 3))
        self.profile = checks.choice("profile", params["profile"], PROFILES)
        self.diagonal = checks.choice("diagonal", params["diagonal"], DIAGONALS)
        self.keep = checks.keep(params["keep"])
        self.min_keep = checks.whole_number("min_keep", params["min_keep"], least=0)
        self.precomputed = bool(checks.choice("precomputed", params["precomputed"], (False, True)))
        self.fast = checks.choice("precision", params["precision"], ("high", "fast")) == "fast"
        self.seed = checks.whole_number("seed", params["seed"], least=0)
        self.memory, self.threads = checks.memory(params["memory"]), checks.threads(params["threads"])
        self.vectorizer, self.progress = params["vectorizer"], params["progress"]
        if self.progress is not None and not callable(self.progress):
            raise TypeError(f"progress must be None, or a function of (stage, done, total); got {self.progress!r}")

    def method(self, documents: int, is_sparse: bool) -> Method:
        rule = Rule(self.profile, self.diagonal, kept_per_row(self.profile, self.keep, documents), self.min_keep)
        return Method(self.order, rule, self.precomputed, self.fast, self.seed, is_sparse and rule.is_small_cut)

    def beside(self, array: Any) -> "Settings":
        """Where no card is named, the one that holds the input does the work."""
        is_open = self.params["device"] in ("auto", "cuda") and self.params["client"] is None
        card = device_of(array) if is_open and array is not None else None
        return Settings({**self.params, "device": card}, self.forced_route) if card else self

    def open(self) -> Machine:
        backend, fallback = open_backend(own_device(self.params), self.threads)
        client, checkpoint, device = (self.params[name] for name in ("client", "checkpoint", "device"))
        runner = open_runner(client, checkpoint, device, self.memory, self.threads)
        return Machine(Workspace(backend, self.memory, self.progress, self.forced_route), fallback, runner)

    def vectors(self, data: Any) -> tuple[Any, Any]:
        """The matrix that stands for the data, and the fitted vectorizer that made it, if one did."""
        given = array_of(data)
        if given is not None and not takes_matrices(self.vectorizer):
            return given, None
        if self.precomputed:
            raise TypeError("with precomputed=True, data must be a square matrix of similarities, not texts or vectors")
        vectorizer = new_vectorizer(self.vectorizer, own_device(self.params), self.threads)
        array = vectorized(vectorizer, "fit_transform", data) if given is None else vectorizer.fit_transform(given)
        return array, vectorizer


def own_device(params: Mapping[str, Any]) -> str:
    """The device of this process. With a client, only the workers need a GPU."""
    device = "cuda" if params["device"] == "cuda:all" else params["device"]
    return "auto" if params["client"] is not None and device == "cuda" else device
