"""The cosines of unit vectors, by the route that suits them."""

import numpy as np

from gpusos.backends.protocol import Csr
from gpusos.engine import planner
from gpusos.engine.copies import Groups, distinct_rows, find_copies, repeated
from gpusos.engine.fixed_point import SparseProduct, needs_wide_sums
from gpusos.engine.products import DenseProduct, PanelProduct
from gpusos.engine.rows import Rows
from gpusos.engine.stored import Matrix, Stored, as_dense, column_counts
from gpusos.engine.workspace import Workspace

FEW_COPIES = 0.9  # the share of rows that are distinct


def held_once(space: Workspace, vectors: Matrix) -> Stored:
    """Takes over `vectors`, and keeps one of each set of identical rows."""
    groups = find_copies(space, vectors)
    return Stored(space, distinct_rows(space, vectors, groups), groups.of_row) if groups else Stored(space, vectors)


class Cosines:
    """With `fixed_point`, sparse vectors take the sparse route even where another is faster."""

    def __init__(self, held: Stored, fixed_point: bool, fast: bool) -> None:
        space, vectors, xp = held.space, held.matrix, held.backend.xp
        self.groups = None if held.index is None else Groups.of(held.backend, held.index)
        route: planner.Route = "dense"
        if isinstance(vectors, Csr):
            frequencies = column_counts(space, vectors)
            products = float(xp.square(frequencies, dtype=np.float64).sum())
            options = planner.product_options(space.backend.rates, *vectors.shape, len(vectors.data), products)
            route = "sparse" if fixed_point else space.choose(options)
        filled = Stored(space, vectors).filled()

        self.product: SparseProduct | DenseProduct | PanelProduct
        if route == "sparse":
            shared = frequencies + (self.groups is not None)  # a copy shares every feature
            self.product = SparseProduct(space, vectors, frequencies, needs_wide_sums(space, vectors, shared))
            self.product.time_per_score = options["sparse"].time
        elif route == "factored":
            self.product = PanelProduct(space, Stored(space, vectors), vectors, filled)
        else:
            dense = as_dense(space, vectors)
            self.product = DenseProduct(space, dense, dense, filled, fast)
        self.vectors = held
        self.rows = repeated(self.product, self.groups)

    def against(self, vectors: Matrix) -> Rows:
        """The cosines of other unit vectors with these."""
        return repeated(self.product.against(vectors), self.groups)

    def for_tiles(self) -> Rows:
        """`rows`, for reading whole tiles. A few copies cost less to work than to spread scores to."""
        if self.groups and isinstance(self.product, SparseProduct) and len(self.product) > FEW_COPIES * len(self.rows):
            right = self.product.right
            product = SparseProduct(right.space, self.vectors.with_copies(), right.frequencies, right.wide)
            product.time_per_score = self.product.time_per_score
            return product
        return self.rows
