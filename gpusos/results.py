"""What a model returns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
import scipy.sparse as sp

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True, eq=False)
class Neighbors:
    """The nearest documents of each row, best first. A score of 0 or less is filler, not a match."""

    indices: np.ndarray  # (rows, k) positions in the collection
    scores: np.ndarray  # (rows, k) float32
    rows: np.ndarray  # the position of each row: in the collection, or among the queries
    documents: int  # the size of the collection
    _cosines: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = field(repr=False)  # None at first order

    def __len__(self) -> int:
        return len(self.indices)

    def to_sparse(self) -> sp.csr_array:
        """The matches, as a matrix with one row per row of this result and one column per document."""
        rows, places = np.nonzero(self.scores > 0)
        entries = self.scores[rows, places], (rows.astype(np.int32), self.indices[rows, places].astype(np.int32))
        return sp.csr_array(entries, shape=(len(self), self.documents))

    def to_table(self) -> "pa.Table":
        """One line per match: row, rank (from 1), neighbor, score, and the first-order cosine."""
        import pyarrow as pa

        lines, places = np.nonzero(self.scores > 0)
        rows, neighbors, scores = self.rows[lines], self.indices[lines, places], self.scores[lines, places]
        cosines = self._cosines(rows, neighbors) if self._cosines else scores
        return pa.table({"row": rows, "rank": places + 1, "neighbor": neighbors, "score": scores, "cosine": cosines})


@dataclass(frozen=True)
class Explanation:
    """Why two documents are alike. Contributions come largest first."""

    score: float
    cosine: float
    terms: list[tuple[str | int, float]]  # shared terms, or columns; they add up to `cosine`
    neighbors: list[tuple[int, float]]  # documents that both resemble; above first order, they add up to `score`

    def __str__(self) -> str:
        lines = [f"score {self.score:.3f}, cosine {self.cosine:.3f}"]
        for name, parts in (("terms", self.terms), ("neighbours", self.neighbors)):
            if parts:
                shown = ", ".join(f"{key} ({share:.3f})" for key, share in parts[:8])
                lines.append(f"{len(parts):,} shared {name}: {shown}{', …' if len(parts) > 8 else ''}")
        return "\n".join(lines)
