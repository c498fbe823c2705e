"""The cosines of unit vectors, by the route that suits them."""

from gpusos.backends.protocol import Csr
from gpusos.engine import planner
from gpusos.engine.copies import Groups, repeated
from gpusos.engine.fixed_point import SparseProduct, needs_wide_sums
from gpusos.engine.products import DenseProduct, PanelProduct
from gpusos.engine.rows import Rows
from gpusos.engine.stored import Matrix, Stored, as_dense

FEW_COPIES = 0.9  # the share of rows that are distinct


class Cosines:
    """With `fixed_point`, sparse vectors take the sparse route even where another is faster."""

    def __init__(self, held: Stored, fixed_point: bool, fast: bool) -> None:
        space, vectors = held.space, held.matrix
        self.groups = None if held.index is None else Groups.of(held.backend, held.index)
        route: planner.Route = "dense"
        if isinstance(vectors, Csr):
            counts = space.backend.statistics(vectors, count=True)
            options = planner.product_options(space.backend.rates, *vectors.shape, len(vectors.data), counts.products)
            route = "sparse" if fixed_point else space.choose(options)

        self.product: SparseProduct | DenseProduct | PanelProduct
        if route == "sparse":
            wide = needs_wide_sums(space, vectors, counts.frequencies, has_copies=self.groups is not None)
            self.product = SparseProduct(space, vectors, counts, wide)
            self.product.time_per_score = options["sparse"].time
        elif route == "factored":
            self.product = PanelProduct(space, Stored(space, vectors), vectors, Stored(space, vectors).filled())
        else:
            dense = as_dense(space, vectors)
            self.product = DenseProduct(space, dense, dense, Stored(space, vectors).filled(), fast)
        self.vectors = held
        self.rows = repeated(self.product, self.groups)

    def against(self, vectors: Matrix) -> Rows:
        """The cosines of other unit vectors with these."""
        return repeated(self.product.against(vectors), self.groups)

    def for_tiles(self) -> Rows:
        """`rows`, for reading whole tiles. A few copies cost less to work than to spread scores to."""
        if self.groups and isinstance(self.product, SparseProduct) and len(self.product) > FEW_COPIES * len(self.rows):
            right = self.product.right
            product = SparseProduct(right.space, self.vectors.with_copies(), right.counts, right.wide)
            product.time_per_score = self.product.time_per_score
            return product
        return self.rows
