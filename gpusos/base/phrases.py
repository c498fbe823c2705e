"""Pieces of messages."""

from collections.abc import Sequence


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def first_few(items: Sequence[object], most: int = 3) -> str:
    return ", ".join(map(str, items[:most])) + (", ..." if len(items) > most else "")
