"""The syntax that RIS, PubMed and Web of Science share: a tag starts a field, which runs on to the next tag."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from gpusos.io.source import Source

Fields = dict[str, str]  # under each tag, its lines as the file has them


@dataclass(frozen=True)
class Dialect:
    tag: str  # a pattern without groups, for the start of a line
    separator: str  # a pattern for what stands between a tag and its value
    opening: str  # the start of a record's first line
    closing: str | None  # the tag that follows a record
    lists: frozenset[str]  # under these tags a line is an item; under the others, lines are one wrapped text

    def records(
        self, text: str, source: Source, is_whole: Callable[[Fields], bool] = lambda fields: False
    ) -> Iterator[Fields]:
        """`is_whole` judges a last record that no tag closes."""
        pattern = re.compile(rf"(?m)^({self.tag}){self.separator}(.*+(?:\n(?!{self.tag}).*+)*+)")
        first_tag = self.opening.rstrip(" -")
        pairs: list[tuple[str, str]] = []
        for field in pattern.finditer(text):
            tag, value = field.groups()
            if tag == first_tag:
                if pairs:
                    yield _fields(pairs)
                pairs = [(tag, value)]
            elif tag == self.closing:
                if not pairs:
                    line = text.count("\n", 0, field.start()) + 1
                    raise ValueError(f"the record that ends on line {line} does not start with {self.opening!r}")
                yield _fields(pairs)
                pairs = []
            elif pairs:
                pairs.append((tag, value))
        if pairs and is_whole(_fields(pairs)):
            yield _fields(pairs)
        elif pairs:
            source.note_cut()

    def unwrapped(self, fields: Fields) -> dict[str, str]:
        """Each value on one line."""
        return {tag: self._joined(tag, value) if "\n" in value else value.strip() for tag, value in fields.items()}

    def _joined(self, tag: str, value: str) -> str:
        return ("; " if tag in self.lists else " ").join(filter(None, map(str.strip, value.split("\n"))))


def _fields(pairs: list[tuple[str, str]]) -> Fields:
    fields = dict(pairs)
    if len(fields) == len(pairs):
        return fields
    repeated: dict[str, list[str]] = {}
    for tag, value in pairs:
        repeated.setdefault(tag, []).append(value)
    return {tag: "\n".join(values) for tag, values in repeated.items()}
