"""A fitted model on its device: what `Similarity` asks, and what maps, search and evaluation build on."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from gpusos.backends import host
from gpusos.base.sizes import require_room
from gpusos.collection import Collection
from gpusos.engine.model import Model
from gpusos.engine.planner import Plan
from gpusos.fitting.question import Question
from gpusos.fitting.settings import Settings
from gpusos.intake.arrays import array_of, is_sparse
from gpusos.intake.intake import Intake
from gpusos.results import Explanation, Part
from gpusos.saving.snapshot import Snapshot
from gpusos.semantics.multilevel import Multilevel
from gpusos.vectors.texts import as_texts


@dataclass(frozen=True, eq=False)
class Fitted:
    engine: Model
    intake: Intake
    collection: Collection | None  # if one was fitted
    loose_texts: pa.ChunkedArray | None  # if texts were fitted without a collection
    fallback: str | None
    threads: int | None

    @classmethod
    def fit(cls, settings: Settings, data: Any) -> "Fitted":
        settings = settings.beside(array_of(data))
        space, fallback, runner = settings.open()
        texts = as_texts(data) if array_of(data) is None else None  # an iterator could not be read twice

        def fit() -> tuple[Model, Intake]:
            array, vectorizer = settings.vectors(data if texts is None else texts)
            intake = Intake.of(space, array, vectorizer, settings.precomputed, settings.order == 1, settings.diagonal)
            method = settings.method(intake.shape[0], is_sparse(array))
            array = intake.prepared(space, "data", array)  # lets go of the vectorizer's matrix
            return Model.fit(space, array, method, runner), intake

        engine, intake = space.retrying(fit)
        collection = data if isinstance(data, Collection) else None
        return cls(engine, intake, collection, texts if collection is None else None, fallback, settings.threads)

    @classmethod
    def restore(cls, settings: Settings, snapshot: Snapshot) -> "Fitted":
        space, fallback, runner = settings.open()
        engine = space.retrying(lambda: Model.restore(space, snapshot.state, runner))
        return cls(engine, snapshot.intake, snapshot.collection, snapshot.texts, fallback, settings.threads)

    def snapshot(self) -> Snapshot:
        return Snapshot(self.engine.space.retrying(self.engine.state), self.intake, self.collection, self.loose_texts)

    def first_order(self) -> "Fitted":
        """This model without its steps. It works in this process, since a checkpoint holds one model's rows."""
        space = self.engine.space
        return replace(self, engine=space.retrying(lambda: Model.restore(space, self.engine.state(order=1))))

    def __len__(self) -> int:
        return len(self.engine.data)

    @property
    def texts(self) -> pa.Array | pa.ChunkedArray | None:
        return self.loose_texts if self.collection is None else self.collection.texts

    @property
    def plan(self) -> Plan:
        return self.engine.space.retrying(lambda: self.engine.plan(self.fallback, self.intake.scale or 1.0))

    def ask(self, queries: Any = None, rows: Any = None) -> Question:
        return Question(self.engine, self.intake, self.collection, queries, rows)

    def profiles(self, step: int) -> sp.csr_array:
        steps = self.engine.steps
        if step >= len(steps):
            raise ValueError(f"a model of order {len(steps) + 1} has no profiles at step {step}")
        needed = 16 * steps[step].kept * len(self) ** 2
        require_room(needed, host.free_bytes(), "the profiles", "use explain to see those of two documents")
        return self.engine.space.retrying(steps[step].profiles.entries)

    def explain(self, i: int, j: int) -> Explanation:
        engine, vectorizer = self.engine, self.intake.vectorizer
        terms, neighbors = engine.space.retrying(lambda: engine.shared(i, j))
        parts: dict[str, Part] = {}
        if isinstance(vectorizer, Multilevel):
            own = engine.space.retrying(lambda: [engine.shared(row, row)[0] for row in (i, j)])
            terms, parts = vectorizer.explained(terms, *own)
        elif hasattr(vectorizer, "get_feature_names_out"):
            names = vectorizer.get_feature_names_out()
            terms = [(str(names[column]), share) for column, share in terms]
        score, cosine = self.ask(rows=[i]).matrix(None)[0, j], self.ask().cosines(np.array([i]), np.array([j]))[0]
        return Explanation(float(score), float(cosine), terms, neighbors, parts)
