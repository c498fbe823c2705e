"""The cosines of unit vectors, by the route that suits them."""

import numpy as np

from gpusos.backends.protocol import Csr
from gpusos.engine import planner, sparse
from gpusos.engine.copies import distinct_rows, find_copies, repeated
from gpusos.engine.products import DenseProduct, PanelProduct, SparseProduct, needs_wide_sums
from gpusos.engine.rows import Matrix, Rows, Stored, as_dense
from gpusos.engine.workspace import Workspace


class Cosines:
    """Takes over `vectors`. With `fixed_point`, sparse ones take the sparse route even where another is faster."""

    def __init__(self, space: Workspace, vectors: Matrix, fixed_point: bool, fast: bool) -> None:
        xp = space.backend.xp
        self.groups = find_copies(space, vectors)
        if self.groups:
            vectors = distinct_rows(space, vectors, self.groups)
        route: planner.Route = "dense"
        if isinstance(vectors, Csr):
            frequencies = sparse.counts(xp, vectors.indices, vectors.width)
            products = float(xp.square(frequencies, dtype=np.float64).sum())
            options = planner.product_options(space.backend.rates, *vectors.shape, len(vectors.data), products)
            route = "sparse" if fixed_point else space.choose(options)
        filled = Stored(space, vectors).filled()

        self.product: SparseProduct | DenseProduct | PanelProduct
        if route == "sparse":
            shared = frequencies + (self.groups is not None)  # a copy shares every feature
            self.product = SparseProduct(space, vectors, needs_wide_sums(space, vectors, shared))
            self.product.time_per_score = options["sparse"].time
        elif route == "factored":
            self.product = PanelProduct(space, Stored(space, vectors), vectors, filled)
        else:
            vectors = as_dense(space, vectors)
            self.product = DenseProduct(space, vectors, vectors, filled, fast)
        self.vectors = Stored(space, vectors, self.groups and self.groups.of_row)
        self.rows = repeated(self.product, self.groups)

    def against(self, vectors: Matrix) -> Rows:
        """The cosines of other unit vectors with these."""
        return repeated(self.product.against(vectors), self.groups)
