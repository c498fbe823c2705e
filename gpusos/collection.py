"""Documents in a fixed order, with what is needed to name them in results."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import pyarrow as pa

if TYPE_CHECKING:
    import numpy as np
    from scipy import sparse


@dataclass(frozen=True, eq=False, repr=False)
class Collection:
    """What `gpusos.read` returns. Position `i` means the same document in every attribute.

    Attributes:
        ids: As the files spell them. They may repeat, which `notes` then says.
        texts: Arrow strings to compare, title and text together; None if the input is vectors.
        titles: Arrow strings, or None if no document has a title.
        vectors: (N, width) NumPy or SciPy array; None if the input is texts.
        columns: Every column of the input, labels included.
        notes: Sentences for the user: what was chosen, and what was left out.
    """

    ids: list[str]
    texts: pa.Array | None = None
    titles: pa.Array | None = None
    vectors: np.ndarray | sparse.csr_array | None = None
    columns: pa.Table = field(default_factory=lambda: pa.table({}))
    notes: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        kind = "texts" if self.vectors is None else f"vectors of width {self.vectors.shape[1]:,}"
        return f"<Collection of {len(self):,} {kind}; columns: {', '.join(self.columns.column_names) or 'none'}>"
