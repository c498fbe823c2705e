"""Sets separate layouts side by side, in units such that each document has about one square unit."""

import numpy as np

_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))
_GAP = 1.2  # between parts; isolated documents keep half of it at most
_AMONG_COPIES = 0.25  # of the usual spacing
_BAND = 0.06  # of the other parts' area, for all isolated documents


def disc(count: int) -> np.ndarray:
    """Evenly spread points, like the seeds of a sunflower."""
    steps = np.arange(count)
    return np.sqrt((steps + 0.5) / np.pi) * np.exp(1j * _GOLDEN_ANGLE * steps)


def posed(points: np.ndarray, like: np.ndarray | None) -> np.ndarray:
    """Centred, scaled, and turned: to resemble `like`, or else to lie along the x axis, as screens do."""
    points = points - points.mean()
    spread = np.sqrt(np.mean(np.abs(points) ** 2))
    if not spread > 0:
        return disc(len(points))
    points = points * 0.7 * np.sqrt(len(points)) / spread
    if like is None:
        return points * np.exp(-0.5j * np.angle(np.sum(points**2)))
    points = max(points, points.conj(), key=lambda side: abs(np.vdot(side, like)))
    return points * np.exp(1j * np.angle(np.vdot(points, like)))


def packed(parts: list[np.ndarray], isolated: int) -> np.ndarray:
    """The points of the parts, and then of the isolated documents. Those show nothing, and so get little room."""
    if not parts:
        return disc(isolated)
    points = _shelved(parts)
    width, height = np.ptp([points.real, points.imag], axis=1) + _GAP
    step = min(_GAP / 2, np.sqrt(_BAND * width * height / max(isolated, 1)))
    rows, columns = np.divmod(np.arange(isolated), int((width - _GAP) / step) + 1)
    return np.concatenate([points, step * (columns - 1j * rows) + 1j * (points.imag.min() - _GAP)])


def _shelved(parts: list[np.ndarray]) -> np.ndarray:
    """The points of all parts, which run from left to right in rows that go downwards from the origin."""
    # A large part is sparse at its rim, whose points must still be nearer to each other than to the next part.
    gaps = [_GAP * len(part) ** 0.25 for part in parts]
    boxes = [np.ptp([part.real, part.imag], axis=1) + gap for part, gap in zip(parts, gaps, strict=True)]
    areas = [width * height for width, height in boxes]
    are_crumbs = len(parts) > 1 and len(parts[1]) < len(parts[0]) / 10  # they go below the main part, not beside it
    limit = max(boxes[0][0], 1.5 * np.sqrt(sum(areas[1:] if are_crumbs else areas)))
    placed, x, top, bottom = [], 0.0, 0.0, 0.0
    for part, (width, height) in zip(parts, boxes, strict=True):
        if x and x + width > limit:
            x, top = 0.0, bottom
        placed.append(part + complex(x - part.real.min(), top - part.imag.max()))
        x, bottom = x + width, min(bottom, top - height)
    return np.concatenate(placed)


def gathered(points: np.ndarray, copies: list[np.ndarray]) -> np.ndarray:
    """Each group of copies as a tight disc, around the one that lies nearest to their middle."""
    for members in copies:
        own = points[members]
        points[members] = own[np.abs(own - own.mean()).argmin()] + _AMONG_COPIES * disc(len(members))
    return points
