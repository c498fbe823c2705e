"""Peers in PyTorch, host to host. They are meant for a GPU, and run on the CPU for testing."""

from collections.abc import Iterable, Iterator
from math import ceil

import numpy as np
import scipy.sparse as sp
import torch
from torch.nn.functional import normalize

from benchmarks.speed.peers import MIN_KEEP, SHARE_KEPT, Top, local_keep, without_self

TILE_ROWS = 2048


def sparse_first_order(vectors: sp.csr_array, k: int, device: str) -> Top:
    return _neighbors(_spmm_tiles(_upload(vectors, device)), k)


def sparse_second_order(vectors: sp.csr_array, k: int, device: str) -> Top:
    size = vectors.shape[0]
    keep = local_keep(size)
    values, columns = _top(_spmm_tiles(_upload(vectors, device)), keep)
    values[:, 0] = torch.maximum(values[:, 1], values[:, 0] / 4)  # a ranked row starts with its diagonal
    columns, order = columns.int().sort(dim=1)
    starts = torch.arange(0, size * keep + 1, keep, dtype=torch.int32, device=device)
    profiles = _csr(starts, columns.ravel(), normalize(values).gather(1, order).ravel(), (size, size))
    return _neighbors(_spmm_tiles(profiles), k)


def dense_second_order(vectors: sp.csr_array, k: int, device: str, *, profile: str, tf32: bool) -> Top:
    torch.backends.cuda.matmul.allow_tf32 = tf32
    cosines = torch.cat(list(_spmm_tiles(_upload(vectors, device))))
    cosines.diagonal().div_(4)
    cosines.diagonal().copy_(cosines.amax(dim=1))
    if profile == "hybrid":
        floors = cosines.topk(MIN_KEEP).values[:, -1:]
        cosines *= cosines >= torch.minimum(floors, _sampled_threshold(cosines))
    profiles = normalize(cosines)
    return _neighbors([profiles @ profiles.T], k)


def dense_first_order(vectors: np.ndarray, k: int, device: str, *, half: bool) -> Top:
    torch.backends.cuda.matmul.allow_tf32 = False
    rows = torch.from_numpy(vectors).to(device).to(torch.float16 if half else torch.float32)
    return _neighbors((tile @ rows.T for tile in rows.split(TILE_ROWS)), k)


def reaches(device: str) -> bool:
    return device == "cpu" or torch.cuda.is_available()


def release_memory() -> None:
    """Hand cached blocks back, or gpusos would plan for a smaller card."""
    torch.cuda.empty_cache()


def _sampled_threshold(cosines: torch.Tensor) -> torch.Tensor:
    size = len(cosines)
    sample = np.random.default_rng(0).choice(size, min(4096, ceil(size / 5)), replace=False)
    rows = cosines[torch.from_numpy(sample).to(cosines.device)]
    return rows.kthvalue(size - ceil(SHARE_KEPT * size) + 1, dim=1).values.mean()


def _upload(vectors: sp.csr_array, device: str) -> torch.Tensor:
    starts, columns, values = (torch.from_numpy(a).to(device) for a in (vectors.indptr, vectors.indices, vectors.data))
    return _csr(starts, columns, values, vectors.shape)


def _csr(starts: torch.Tensor, columns: torch.Tensor, values: torch.Tensor, shape: tuple[int, int]) -> torch.Tensor:
    return torch.sparse_csr_tensor(starts, columns, values, shape, check_invariants=False)


def _spmm_tiles(matrix: torch.Tensor) -> Iterator[torch.Tensor]:
    """Row tiles of `matrix @ matrix.T`. The dense operand is row-major, which is cuSPARSE's fast path."""
    size, width = matrix.shape
    starts = matrix.crow_indices().cpu().numpy()
    rows = torch.repeat_interleave(matrix.crow_indices().diff())
    for first in range(0, size, TILE_ROWS):
        last = min(first + TILE_ROWS, size)
        entries = slice(starts[first], starts[last])
        operand = torch.zeros(width, last - first, device=matrix.device)
        operand[matrix.col_indices()[entries], rows[entries] - first] = matrix.values()[entries]
        yield (matrix @ operand).T.contiguous()


def _top(tiles: Iterable[torch.Tensor], k: int) -> tuple[torch.Tensor, torch.Tensor]:
    values, columns = zip(*(tile.topk(k) for tile in tiles), strict=True)
    return torch.cat(values), torch.cat(columns)


def _neighbors(tiles: Iterable[torch.Tensor], k: int) -> Top:
    scores, indices = _top(tiles, k + 1)
    return without_self(indices.cpu().numpy(), scores.float().cpu().numpy())
