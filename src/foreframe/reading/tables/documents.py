"""JSON and JSON lines as a table."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from foreframe.errors import InputError
from foreframe.reading.tables.cells import Kind, kind_of
from foreframe.reading.tables.counts import epoch_scale
from foreframe.reading.tables.frames import from_columns, from_object
from foreframe.reading.tables.table import Table
from foreframe.reading.tables.vocabulary import names_key, names_place, names_time

JsonObject = dict[str, Any]

_LOOKED_AT = 20  # items of a list, which show what it holds
_MOST_LABELS = 12  # that the readings take over from the record around them


def is_json(data: bytes) -> bool:
    """A title in brackets, such as `[Header]`, is not."""
    return re.match(rb'\s*(\{\s*["}]|\[\s*([-\d{\["\]]|null))', data) is not None


def read_json(data: bytes) -> Table:
    """Records, one record a line, or columns; also inside outer objects and lists."""
    lined = re.match(rb"\s*\{[^\r\n]*\}[ \t]*[\r\n]\s*\{", data)
    try:
        lines = filter(bytes.strip, data.splitlines()) if lined else ()
        content: Any = list(map(json.loads, lines)) or json.loads(data)
    except (ValueError, RecursionError) as error:
        raise InputError(f"the file is not valid JSON ({error})") from None
    try:
        content = _bulk(content)
        return from_columns(content) if isinstance(content, dict) else from_object(content)
    except RecursionError:
        raise InputError("the JSON is nested too deeply to be a table") from None


def _bulk(content: Any) -> Any:
    """The table that makes up most of the content: a list of rows, or an object of columns."""
    while isinstance(content, dict):
        inner = {name: one for name, one in content.items() if isinstance(one, list | dict)}
        if "columns" in content and isinstance(content.get("data", content.get("values")), list):
            return _split(content)
        if len(content) > 1 and all(kind_of(name) is Kind.TIME for name in content):
            return [
                {"time": time} | (one if isinstance(one, dict) else {"value": one})
                for time, one in content.items()
            ]
        if not inner:
            return [content]
        largest = max(inner.values(), key=lambda one: len(str(one)))
        if _is_flat(largest):
            return {name: one for name, one in inner.items() if _is_flat(one)}
        alike = [{"name": n, "rows": one} for n, one in inner.items() if _alike(one, largest)]
        content = alike if len(alike) > 1 else largest
    return _unnested(content) if isinstance(content, list) else content


def _is_flat(values: Any) -> bool:
    return isinstance(values, list) and not any(isinstance(one, list | dict) for one in values)


def _alike(one: Any, other: Any) -> bool:
    """Whether both are lists of timed records with the same names, as two sensors' are."""
    firsts = [each[0] for each in (one, other) if isinstance(each, list) and each]
    timed = [first.keys() for first in firsts if isinstance(first, dict) and _has_time(first)]
    return len(timed) == 2 and timed[0] == timed[1]


def _split(content: JsonObject) -> JsonObject:
    """Names in `columns` and rows in `data` or `values`, as pandas and many databases give them."""
    names, rows = content["columns"], content["data" if "data" in content else "values"]
    if not isinstance(names, list) or not all(
        isinstance(row, list) and len(row) == len(names) for row in rows
    ):
        raise InputError('each row of "data" must be a list with one value for each of "columns"')
    columns = {str(name): [row[at] for row in rows] for at, name in enumerate(names)}
    return {"index": content["index"]} | columns if "index" in content else columns


def _unnested(items: list[Any]) -> list[Any]:
    """If the items hold readings of their own, all of those, each with its item's labels."""
    looked_at = [_timed_records(item) for item in items[:_LOOKED_AT]]
    own_times = any(isinstance(item, dict) and _has_time(item) for item in items[:1])
    # Items with a time of their own are the readings, unless most hold several, as days hold hours.
    several = sum(len(group) > 1 for group in looked_at) * 2 > len(looked_at)
    if not (several if own_times else any(looked_at)):
        return items
    groups = looked_at + [_timed_records(item) for item in items[_LOOKED_AT:]]
    labels = [
        # In a plain list, the first record alone may say whose readings these are.
        {k: v for k, v in group[0].items() if isinstance(v, str) and kind_of(v) is Kind.WORD}
        if isinstance(item, list) and group
        else dict(islice(_labels(item), 200))
        for item, group in zip(items, groups, strict=True)
    ]
    telling = [
        name
        for name, first in next(filter(None, labels), {}).items()
        if names_place(name) or any(one.get(name) != first for one in labels)
    ][:_MOST_LABELS]
    records = []
    for item, group, own in zip(items, groups, labels, strict=True):
        inner = group[0] if group and isinstance(item, dict) else {}
        outer = {f"outer {name}" if name in inner else name: own.get(name) for name in telling}
        records += [outer | record for record in group]
    return records


def _timed_records(item: Any) -> list[JsonObject]:
    """The records with a time that are nested in one item of a list."""
    parts = item.values() if isinstance(item, dict) else item if isinstance(item, list) else ()
    if not any(isinstance(part, list | dict) for part in parts):
        return []
    rows = _bulk(item)
    if isinstance(rows, dict):
        even = all(map(_is_flat, rows.values())) and len(set(map(len, rows.values()))) == 1
        columns = rows.values() if even else ()
        rows = [dict(zip(rows, row, strict=True)) for row in zip(*columns, strict=True)]
    elif all(_is_flat(row) and len(row) == 2 for row in rows):  # a time and a value, in any order
        turned = bool(rows) and not _is_time(rows[0][0])
        pairs = [row[::-1] if turned else row for row in rows]
        rows = (
            [{"time": a, "value": b} for a, b in pairs] if pairs and _is_time(pairs[0][0]) else []
        )
    timed = rows and all(isinstance(row, dict) for row in rows) and _has_time(rows[0])
    return rows if timed else []


def _has_time(record: JsonObject) -> bool:
    return any(names_time(name) or _is_time(value) for name, value in record.items())


def _is_time(value: Any) -> bool:
    if isinstance(value, str):
        return kind_of(value) is Kind.TIME
    return isinstance(value, int | float) and abs(value) < 1e19 and bool(epoch_scale(value))


def _labels(item: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """The texts, ids and places in a record. Its other numbers describe it, and are no readings."""
    for name, value in item.items() if isinstance(item, dict) else ():
        if isinstance(value, dict) and len(value) <= _LOOKED_AT:
            yield from _labels(value, f"{path}{name}.")
        elif isinstance(value, int | float | str) and (
            names_place(name) or names_key(name) or kind_of(str(value)) is not Kind.NUMBER
        ):
            yield path + name, value
