"""JSON and JSON lines. Arrow parses a regular file, and Python one whose values Arrow would refuse or respell."""

import json
from contextlib import suppress
from typing import Any

import pyarrow as pa
import pyarrow.json

from gpusos.io.source import Records, Source


def read_json_lines(source: Source) -> Records:
    with suppress(pa.ArrowInvalid, pa.ArrowTypeError):
        tables = (_parse_block(block, source) for block in source.blocks())
        return Records(pa.concat_tables(tables, promote_options="permissive"))
    return _read_line_by_line(source.read_text(), source)


def read_json(source: Source) -> Records:
    """A list of objects or of texts, alone or as the only such member of an object."""
    text = source.read_text()
    try:
        content = _DECODER.decode(text)
    except json.JSONDecodeError as error:
        if error.msg == "Extra data":  # JSON lines often go by this extension too
            return _read_line_by_line(text, source)
        raise ValueError(f"is cut short or not JSON ({error})") from error
    if isinstance(content, dict):
        lists = [name for name, value in content.items() if isinstance(value, list) and _are_all(dict, value)]
        if len(lists) == 1 and not any(map(source.seeks, content)):
            source.notes.append(f"read the list {lists[0]!r}")
            content = content[lists[0]]
        elif not any(isinstance(value, dict | list) and source.seeks(name) for name, value in content.items()):
            content = [content]
    if isinstance(content, list) and _are_all(str, content):
        content = [{"text": item} for item in content]
    if not isinstance(content, list) or (content and not _are_all(dict, content)):
        raise ValueError('is not a list of objects, such as [{"text": "..."}]; from pandas, use orient="records"')
    return _as_records(content, source)


def _are_all(kind: type, values: list[Any]) -> bool:
    return bool(values) and all(isinstance(value, kind) for value in values)


def _parse_block(block: bytes, source: Source) -> pa.Table:
    reading = pa.json.ReadOptions(block_size=len(block) + 1, use_threads=False)
    table = pa.json.read_json(pa.BufferReader(block), reading)
    # Arrow takes "2024-01-31" for a time.
    if dates := [(field.name, pa.string()) for field in table.schema if pa.types.is_timestamp(field.type)]:
        parsing = pa.json.ParseOptions(explicit_schema=pa.schema(dates))
        table = pa.json.read_json(pa.BufferReader(block), reading, parsing).select(table.column_names)
    if any(pa.types.is_floating(field.type) and source.seeks(field.name) for field in table.schema):
        raise pa.ArrowInvalid("ids such as 1.10 and 2**64 would lose their spelling")
    table.validate(full=True)
    return table


class _Float(float):
    """A number that remembers how the file spells it."""

    def __init__(self, spelling: str) -> None:
        self.spelling = spelling


# NaN is how Python's json module writes a missing value from pandas.
_DECODER = json.JSONDecoder(parse_float=_Float, parse_constant=lambda _: None, strict=False)


def _read_line_by_line(text: str, source: Source) -> Records:
    lines = text.split("\n")
    records: list[dict[str, Any]] = []
    for number, line in enumerate(lines, 1):
        if not (line := line.strip().lstrip("\ufeff")):
            continue
        try:
            record = _DECODER.decode(line)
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
    return _as_records(records, source)


def _as_records(records: list[dict[str, Any]], source: Source) -> Records:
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
