"""The kernels' source files, and the variants in which they are compiled."""

import re
from pathlib import Path
from typing import NamedTuple

_PACKAGE = Path(__file__).resolve().parents[2]
FOLDER = _PACKAGE / "kernels" if (_PACKAGE / "kernels").is_dir() else _PACKAGE.parent / "kernels"  # or a checkout
BLOCK_SIZES = (256, 512, 1024)


class Program(NamedTuple):
    """One source file, as compiled for one size of block."""

    file: str
    threads: int = 256
    wide: bool = False

    @property
    def shared_bytes(self) -> int:
        """No kernel declares more shared memory; a band of sums may have the rest."""
        return 16 * self.threads + 512

    def options(self, resident_threads: int) -> tuple[str, ...]:
        resident = self.threads if self.wide else resident_threads  # wide sums would spill from so few registers
        return "-std=c++17", f"-DTHREADS={self.threads}", f"-DRESIDENT={resident}", f"-DWIDE={self.wide:d}"

    def source(self) -> str:
        """With our headers pasted in, because CuPy's cache of compiled kernels would not notice a change in one."""
        text = (FOLDER / self.file).read_text(encoding="utf-8")
        return re.sub(r'#include "(.+)"', lambda include: Program(include[1]).source(), text)


CSR = Program("csr.cu")
RADIX = Program("radix.cu", 1024)
SUMS = Program("sums.cu", 512)
TILES = Program("tiles.cu")
TOP = Program("top.cu")
SELECT = {threads: Program("select.cu", threads) for threads in BLOCK_SIZES}
PRODUCTS = {
    (threads, wide): Program("products.cu", threads, wide) for threads in BLOCK_SIZES[1:] for wide in (False, True)
}
LINEAR = {variant: program._replace(file="linear.cu") for variant, program in PRODUCTS.items()}
PROGRAMS = (CSR, RADIX, SUMS, TILES, TOP, *SELECT.values(), *PRODUCTS.values(), *LINEAR.values())
