"""JSON lines: Arrow parses a regular file, and Python one whose values Arrow would refuse or respell."""

import json
from typing import Any

import pyarrow as pa
import pyarrow.json

from gpusos.io.source import BLOCK_BYTES, Records, Source


def read_json_lines(source: Source) -> Records:
    text = source.read_text()
    try:
        table = pa.json.read_json(pa.BufferReader(text.encode()), pa.json.ReadOptions(block_size=BLOCK_BYTES))
        table.validate(full=True)
    except pa.ArrowInvalid:
        return _read_line_by_line(text, source)
    # Arrow takes "2024-01-31" for a time, and the ids 1.10 and 2**64 for floats.
    if any(
        pa.types.is_timestamp(f.type) or (pa.types.is_floating(f.type) and source.seeks(f.name)) for f in table.schema
    ):
        return _read_line_by_line(text, source)
    return Records(table)


class _Float(float):
    """A number that remembers how the file spells it."""

    def __init__(self, spelling: str) -> None:
        self.spelling = spelling


def _read_line_by_line(text: str, source: Source) -> Records:
    # NaN is how Python's json module writes a missing value from pandas.
    decoder = json.JSONDecoder(parse_float=_Float, parse_constant=lambda _: None, strict=False)
    lines = text.split("\n")
    records: list[dict[str, Any]] = []
    for number, line in enumerate(lines, 1):
        if not (line := line.strip().lstrip("\ufeff")):
            continue
        try:
            record = decoder.decode(line)
        except json.JSONDecodeError as error:
            if number < len(lines) or not records:  # only a line without its line break can have been cut off
                raise ValueError(
                    f"line {number} is not a whole JSON object ({error.msg}: column {error.colno}); write one per line"
                ) from error
            source.notes.append(f"left out the last record (line {number}), which is cut off")
            break
        if not isinstance(record, dict):
            raise ValueError(f'line {number} is not a JSON object; write one per line, such as {{"text": "..."}}')
        records.append(record)

    names = dict.fromkeys(name for record in records for name in record)
    return Records(pa.table({name: _column([r.get(name) for r in records], source.seeks(name)) for name in names}))


def _column(values: list[Any], keep_spelling: bool) -> pa.Array:
    """Arrow's own type for the values if they share one, else their text."""
    try:
        column = pa.array(values)
        if not (keep_spelling and pa.types.is_floating(column.type)):
            return column
    except (pa.ArrowException, OverflowError, UnicodeError):
        pass
    # JSON can spell half of a surrogate pair, as in a post cut within an emoji; UTF-8 cannot.
    return pa.array([None if v is None else _spelling(v).encode(errors="replace") for v in values], pa.large_string())


def _spelling(value: Any) -> str:
    if isinstance(value, _Float):
        return value.spelling
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
