"""Amounts of memory, as people write them."""

import re

_UNITS = ("B", "KB", "MB", "GB", "TB", "PB")


class TooLargeError(MemoryError):
    """Work that was refused, where a plain `MemoryError` is an allocation that failed."""


def parse_size(text: str) -> int | None:
    """The bytes in "2GB", "512 MiB" or "1e9"; None if `text` is not a size."""
    match = re.fullmatch(r"\s*(\d+\.?\d*(?:E\d\d?)?)\s*(?:([KMGTP])(I?))?B?\s*", text.upper())
    if not match:
        return None
    number, prefix, binary = match.groups()
    return int(float(number) * (1024 if binary else 1000) ** _UNITS.index(f"{prefix or ''}B"))


def format_size(size: float) -> str:
    power = next((power for power in range(len(_UNITS)) if size < 999.5 * 1000**power), len(_UNITS) - 1)
    return f"{size / 1000**power:.3g} {_UNITS[power]}"


def require_room(needed: float, free: int, what: str, advice: str) -> None:
    if needed > free:
        raise TooLargeError(f"{what}: {format_size(needed)} needed, {format_size(free)} free; {advice}")
