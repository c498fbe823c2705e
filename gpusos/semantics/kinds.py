"""The vectorizers by the names that `--vectors` and `compare` know them by."""

from gpusos.semantics.glsa import Glsa
from gpusos.semantics.lpp import Lpp
from gpusos.semantics.lsa import Lsa
from gpusos.semantics.multilevel import Multilevel

VECTORIZERS: dict[str, type] = {"lsa": Lsa, "glsa": Glsa, "lpp": Lpp, "multilevel": Multilevel}
