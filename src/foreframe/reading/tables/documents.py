"""JSON and JSON lines as a table."""

import json
import re
from typing import Any

from foreframe.errors import InputError
from foreframe.reading.tables.frames import from_columns, from_object
from foreframe.reading.tables.table import Table


def is_json(data: bytes) -> bool:
    """A title in brackets, such as `[Header]`, is not."""
    return re.match(rb'\s*(\{\s*["}]|\[\s*([-\d{\["\]]|null))', data) is not None


def read_json(data: bytes) -> Table:
    """Records, one record a line, columns, or an object with one of those inside."""
    lined = re.match(rb"\s*\{[^\r\n]*\}[ \t]*[\r\n]\s*\{", data)
    try:
        lines = filter(bytes.strip, data.splitlines()) if lined else ()
        content: Any = list(map(json.loads, lines)) or json.loads(data)
    except (ValueError, RecursionError) as error:
        raise InputError(f"the file is not valid JSON ({error})") from None
    while isinstance(content, dict):
        if {"columns", "data"} <= content.keys() and isinstance(content["data"], list):
            return _split(content)
        lists = {name: value for name, value in content.items() if isinstance(value, list)}
        if lists and all(_is_flat(value) for value in lists.values()):
            return from_columns(lists)
        inner = [value for value in content.values() if isinstance(value, list | dict)]
        content = max(inner, key=lambda value: len(str(value))) if inner else [content]
    return from_object(content)


def _is_flat(values: list[Any]) -> bool:
    return not any(isinstance(value, list | dict) for value in values)


def _split(content: dict[str, Any]) -> Table:
    """Names in `columns` and rows in `data`, as pandas and many databases give them."""
    names, rows = content["columns"], content["data"]
    if not isinstance(names, list) or not all(
        isinstance(row, list) and len(row) == len(names) for row in rows
    ):
        raise InputError('each row of "data" must be a list with one value for each of "columns"')
    columns = {str(name): [row[at] for row in rows] for at, name in enumerate(names)}
    return from_columns({"index": content["index"]} | columns if "index" in content else columns)
