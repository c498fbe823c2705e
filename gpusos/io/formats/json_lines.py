"""JSON and JSON lines. Arrow parses a regular file, and Python one whose values Arrow would refuse or respell."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json

from gpusos.base.errors import InputError
from gpusos.io.source import Parsed, Source
from gpusos.io.strings import field_names, is_table, require_table

_DEEPEST = 32  # levels of nesting; Arrow has no limit of its own, and crashes
_END_OF_NAME = re.compile(rb'"(?<!\\")\s*:')
_STRING = re.compile(rb'"[^"\\]*+(?:\\.[^"\\]*+)*+"?')
_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")  # up and down, as int8
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[{]}"))


def read_json_lines(source: Source) -> Parsed:
    with suppress(pa.ArrowInvalid, pa.ArrowTypeError, UnicodeDecodeError):
        tables = (_parse_block(block, source) for block in _regular(source.blocks()))
        return Parsed(pa.concat_tables(tables, promote_options="permissive"))
    return _read_line_by_line(source.read_text(), source)


def read_json(source: Source) -> Parsed:
    """A list of objects or of texts, alone or as the only such member of an object."""
    text = source.read_text()
    try:
        content = _decode(text)
    except json.JSONDecodeError as error:
        if error.msg == "Extra data":  # JSON lines often go by this extension too
            return _read_line_by_line(text, source)
        raise InputError(f"is cut short or not JSON ({error})") from error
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
        raise InputError('is not a list of objects, such as [{"text": "..."}]; from pandas, use orient="records"')
    return _as_records(content, source)


def _are_all(kind: type, values: list[Any]) -> bool:
    return bool(values) and all(isinstance(value, kind) for value in values)


def _regular(blocks: Iterator[bytes]) -> Iterator[bytes]:
    """Stop before a block that would crash Arrow. Strings are slow to skip, so the counts look into them too."""
    names: set[bytes] = set()
    objects = values = 0
    for block in blocks:
        own = [before.rpartition(b'"')[2] for before in _END_OF_NAME.split(block)[:-1]]
        names.update(own)
        objects, values = objects + block.count(b"{"), values + len(own)
        if not is_table(objects, len(names), values) or (_is_deep(block) and _is_deep(_STRING.sub(b"", block))):
            raise pa.ArrowInvalid("too many names, or too deep")
        yield block


def _is_deep(block: bytes) -> bool:
    depths = np.frombuffer(block.translate(_STEPS, _NOT_BRACKETS), np.int8).cumsum()
    return bool((depths - np.minimum.accumulate(depths) > _DEEPEST).any())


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


def _decode(text: str) -> Any:
    try:
        return _DECODER.decode(text)
    except RecursionError:
        raise InputError("has lists or objects nested too deeply") from None


def _read_line_by_line(text: str, source: Source) -> Parsed:
    lines = text.split("\n")
    records: list[dict[str, Any]] = []
    for number, line in enumerate(lines, 1):
        if not (line := line.strip().lstrip("\ufeff")):
            continue
        try:
            record = _decode(line)
        except json.JSONDecodeError as error:
            if number < len(lines) or not records:  # only a line without its line break can have been cut off
                raise InputError(
                    f"line {number} is not a whole JSON object ({error.msg}: column {error.colno}); write one per line"
                ) from error
            source.note_cut(number)
            break
        if not isinstance(record, dict):
            raise InputError(f'line {number} is not a JSON object; write one per line, such as {{"text": "..."}}')
        records.append(record)
    return _as_records(records, source)


def _as_records(records: list[dict[str, Any]], source: Source) -> Parsed:
    names = field_names(records)
    require_table(len(records), len(names), sum(map(len, records)))
    columns = [_column([record.get(name) for record in records], source.seeks(name)) for name in names]
    return Parsed(pa.table(columns, names=[_utf8(name).decode() for name in names]))


def _column(values: list[Any], keep_spelling: bool) -> pa.Array:
    """Arrow's own type for the values if they share one, else their text."""
    with suppress(pa.ArrowException, OverflowError, UnicodeError):
        if _fit_one_type(values):
            column = pa.array(values)
            if not (keep_spelling and pa.types.is_floating(column.type)):
                return column
    return pa.array([None if value is None else _utf8(_spelling(value)) for value in values], pa.large_string())


def _fit_one_type(values: list[Any]) -> bool:
    """Not so if they nest deeply, or are objects whose names are data, such as the counts of a text's words."""
    for _ in range(_DEEPEST):
        nested = [value for value in values if isinstance(value, dict | list)]
        if not nested:
            return True
        objects = [value for value in nested if isinstance(value, dict)]
        if not is_table(len(values), len(field_names(objects)), len(values) + sum(map(len, objects))):
            return False
        values = [item for value in nested for item in (value.values() if isinstance(value, dict) else value)]
    return False


def _utf8(text: str) -> bytes:
    """JSON can spell half of a surrogate pair, as in a post cut within an emoji; UTF-8 cannot."""
    return text.encode(errors="replace")


def _spelling(value: Any) -> str:
    if isinstance(value, _Float):
        return value.spelling
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
