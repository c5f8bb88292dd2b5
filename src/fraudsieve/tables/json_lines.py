"""JSON Lines, and a JSON array of objects."""

import io
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

import msgspec
import polars as pl

from fraudsieve.schema.errors import InputError
from fraudsieve.tables.cells import column_of
from fraudsieve.tables.layout import Page
from fraudsieve.tables.limits import check_shape
from fraudsieve.tables.names import FAULT, ROW, headings
from fraudsieve.tables.stacking import stack

DEEPEST = 4
"""Objects nested deeper than this are left as single values."""

_OPENING = re.compile(rb'\s*(?:(?:```|//|#).*\n\s*)*(?:\[\s*)?\{\s*"')
_BATCH = 50_000
_NOT_JSON = (msgspec.DecodeError, RecursionError, UnicodeError)


def is_json(data: bytes) -> bool:
    return bool(_OPENING.match(data[:4096]))


def read_json(name: str, data: bytes) -> Page:
    rows = iter(_document(name, data) if _is_document(data) else _lines(data))
    batches = []
    while batch := list(islice(rows, _BATCH)):
        objects = [flatten(row) if isinstance(row, dict) else {} for row in batch]
        keys = list({key: None for row in objects for key in row})
        check_shape(name, len(keys))
        faults = [None if isinstance(row, dict) else "the row is no JSON object" for row in batch]
        columns = [
            column_of(heading, [row.get(key) for row in objects])
            for key, heading in zip(keys, headings(keys), strict=True)
        ]
        batches.append(pl.DataFrame([*columns, pl.Series(FAULT, faults, dtype=pl.String)]))
    if not any(batch.width > 1 for batch in batches):
        raise InputError(f"{name} holds no JSON objects; write one transaction on each line.")
    return Page(name, stack(batches).fill_nan(None).with_row_index(ROW, 1))


def flatten(row: Mapping[str, Any], depth: int = DEEPEST) -> dict[str, Any]:
    """`{"card": {"bin": 4}}` becomes `{"card.bin": 4}`."""
    flat: dict[str, Any] = {}
    for name, value in row.items():
        if type(value) is dict and depth:
            flat |= {f"{name}.{key}": inner for key, inner in flatten(value, depth - 1).items()}
        else:
            flat[name] = value
    return flat


def _is_document(data: bytes) -> bool:
    start = data[:4096].lstrip()
    return start.startswith(b"[") or start.split(b"\n")[0].strip() == b"{"


def _document(name: str, data: bytes) -> Iterable[Any]:
    try:
        whole = msgspec.json.decode(data)
    except _NOT_JSON as error:
        raise InputError(
            f"{name} is not valid JSON ({error}); write one transaction on each line."
        ) from None
    if isinstance(whole, list):
        return whole
    lists = [value for value in whole.values() if isinstance(value, list) and value]
    return lists[0] if len(lists) == 1 and isinstance(lists[0][0], dict) else [whole]


def _lines(data: bytes) -> Iterator[Any]:
    # The standard library also takes the NaN that Python programs write for a blank.
    decode = msgspec.json.Decoder().decode
    for line in io.TextIOWrapper(io.BytesIO(data), encoding="utf-8"):
        try:
            yield decode(line)
        except _NOT_JSON:
            if not line.strip() or line.startswith(("```", "//", "#")):
                yield {}
                continue
            try:
                yield json.loads(line.rstrip().removesuffix(","))
            except (ValueError, RecursionError):
                yield None
