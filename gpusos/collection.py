"""Documents in a fixed order, with what is needed to name them in results."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from gpusos.base.buffers import to_arrow
from gpusos.base.errors import InputTypeError, Parameter

if TYPE_CHECKING:
    from numpy.typing import ArrayLike
    from scipy import sparse


@dataclass(frozen=True, eq=False, repr=False)
class Collection:
    """What `gpusos.read` returns. Position `i` means the same document in every attribute.

    Attributes
    ----------
    ids : list of str
        As the files spell them. They may repeat, which `notes` then says.
    texts : pyarrow.Array or None
        The strings to compare, title and text together; None if the input is vectors.
    titles : pyarrow.Array or None
        None if no document has a title.
    vectors : array of shape (N, width), or None
        NumPy's or SciPy's; None if the input is texts.
    columns : pyarrow.Table
        Every column of the input, labels included.
    notes : list of str
        Sentences for the user: what was chosen, and what was left out.
    sources : list of str
        The file or folder that each document came from, as it was named; "" if there is none.
    text_columns, id_column : tuple of str, and str or None
        What `read` was given as `text` and `id`. A model reads later tables by the same columns.

    Examples
    --------
    >>> import pyarrow as pa
    >>> gpusos.Collection(["a", "b"], texts=pa.array(["Owls hunt", "Bees hum"]))
    <Collection of 2 texts; columns: none>
    """

    ids: list[str]
    texts: pa.Array | None = None
    titles: pa.Array | None = None
    vectors: np.ndarray | sparse.csr_array | None = None
    columns: pa.Table = field(default_factory=lambda: pa.table({}))
    notes: list[str] = field(default_factory=list)
    sources: list[str] = field(default_factory=list)
    text_columns: tuple[str, ...] = ()
    id_column: str | None = None

    def __post_init__(self) -> None:
        if not self.sources:
            object.__setattr__(self, "sources", [""] * len(self.ids))

    def take(self, positions: ArrayLike) -> Collection:
        """The documents at these positions, in this order, with the same notes.

        Parameters
        ----------
        positions : array-like of int
            Negative ones count from the end.

        Returns
        -------
        Collection

        Examples
        --------
        >>> gpusos.Collection(["a", "b", "c"]).take([2, 0]).ids
        ['c', 'a']
        """
        rows = np.asarray(positions)
        if rows.ndim != 1 or (rows.size and rows.dtype.kind not in "iu"):
            raise InputTypeError(
                Parameter("positions"), f" must be a list of integers, not {rows.dtype} of shape {rows.shape}"
            )
        rows = np.arange(len(self))[rows.astype(np.intp)]  # checks the range, and counts negatives from the end
        return replace(
            self,
            ids=[self.ids[row] for row in rows.tolist()],
            texts=None if self.texts is None else self.texts.take(to_arrow(rows)),
            titles=None if self.titles is None else self.titles.take(to_arrow(rows)),
            vectors=None if self.vectors is None else self.vectors[rows],
            columns=self.columns.take(to_arrow(rows)) if self.columns.num_columns else self.columns,
            notes=list(self.notes),
            sources=[self.sources[row] for row in rows.tolist()],
        )

    @classmethod
    def numbered(cls, count: int) -> Collection:
        """Documents of which nothing is known, named by their positions."""
        return cls(list(map(str, range(count))))

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        kind = (
            ("documents" if self.texts is None else "texts")
            if self.vectors is None
            else f"vectors of width {self.vectors.shape[1]:,}"
        )
        return f"<Collection of {len(self):,} {kind}; columns: {', '.join(self.columns.column_names) or 'none'}>"
