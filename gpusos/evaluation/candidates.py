"""The methods that can be compared, by name."""

import re
from dataclasses import dataclass
from typing import Any

from gpusos.base.errors import InputError, InputTypeError, Parameter
from gpusos.vectorizers.lsa import RULES

SHARES = (50, 25, 15, 10, 5)
BASELINE, DEFAULT = "first order", "default"
STANDARD = (
    *(BASELINE, DEFAULT, "local", "full", "pearson", "third order"),
    *(f"{cut} {share}%" for cut in ("local", "global") for share in SHARES),
    *(f"lsa {rank}" for rank in (100, *RULES)),
)
_STEP = r"(?:(?P<whole>local|full|pearson|mean)|(?P<cut>smooth|local|global|hybrid) (?P<share>\d+(?:\.\d+)?)%)"


@dataclass(frozen=True)
class Candidate:
    """`order`, `profile` and `keep` are those of `Similarity`; `rank` is that of `Lsa`, and None without it."""

    name: str
    order: int = 2
    profile: str = "smooth"
    keep: float | str = "auto"
    rank: int | str | None = None
    vectors: str | None = None  # the name of a vectorizer other than `Lsa`, which then starts from the data itself

    @classmethod
    def named(cls, name: str) -> "Candidate":
        if not isinstance(name, str):
            raise InputTypeError(Parameter("methods"), f" must be names, such as 'global 25%'; got {name!r}")
        if order := {BASELINE: 1, DEFAULT: 2, "third order": 3}.get(name):
            return cls(name, order)
        if found := re.fullmatch(rf"lsa ([1-9]\d*|{'|'.join(RULES)})", name):
            return cls(name, 1, rank=int(found[1]) if found[1].isdecimal() else found[1])
        if name in ("glsa", "lpp", "multilevel"):
            return cls(name, 1, vectors=name)
        found = re.fullmatch(rf"(?P<third>third order )?{_STEP}", name)
        if found and 0 < float(found["share"] or 100) <= 100:
            keep = float(found["share"]) / 100 if found["share"] else "auto"
            return cls(name, 3 if found["third"] else 2, found["whole"] or found["cut"], keep)
        examples = "default, local, full, pearson, mean, smooth 10%, global 25%, third order, lsa elbow, glsa"
        raise InputError(f"there is no method {name!r}; names are like these: {examples}")

    @property
    def is_cut(self) -> bool:
        return self.order > 1 and not self.is_uncut

    @property
    def is_uncut(self) -> bool:
        return self.profile in ("full", "pearson")

    @property
    def is_cubic(self) -> bool:
        """Whether its profiles hold a share of all documents, so that the time grows with the cube of their number."""
        return self.is_cut and (self.keep != "auto" or self.profile == "mean")

    def settings(self, paper: bool) -> dict[str, Any]:
        """What differs from the defaults, under the names of the command line's options."""
        start = {"paper": True} if paper else {}
        if self.rank is not None:
            return start | {"order": 1, "vectors": "lsa", "rank": self.rank}
        if self.vectors:
            return (start if self.vectors == "lpp" else {}) | {"order": 1, "vectors": self.vectors}
        values = {name: getattr(self, name) for name in ("order", "profile", "keep")}
        usual = Candidate(DEFAULT)
        # The paper's setting brings a cut of its own, so ours must be named even where it is the usual one.
        named = ("profile", "keep") if paper and self.order > 1 else ()
        return start | {name: own for name, own in values.items() if name in named or own != getattr(usual, name)}
