"""Where the table lies among the titles, metadata and unit rows of a file or sheet."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from statistics import median

from foreframe.errors import InputError
from foreframe.tables.cells import Kind, kind_of
from foreframe.tables.table import counted, distinct_names
from foreframe.tables.vocabulary import TIME_WORDS, names_time, words

HEAD_ROWS = 600  # the table must begin in the first half of these
_BODY_ROWS = 12
_UNIT = re.compile(
    r"[(\[].*[)\]]|.{0,6}[°%/µ²³].{0,6}|(?i:deg ?[cf]?|units?|[km]?(wh?|v|a|pa|m|g|s)|hpa|mbar"
    r"|bar|psi|pp[mb]|volts?|utc|avg|smp|tot|ts|rn|\d+[sdn]|.*(yyyy|hh:mm).*|-+)"
)

Row = Sequence[str]


@dataclass(frozen=True)
class Layout:
    names: list[str]
    start: int  # the position of the first data row
    notes: list[str]


def find_layout(rows: Sequence[Row]) -> Layout:
    """Take the last rows as a pattern, find the first row like them, and the names above it."""
    filled = [position for position, row in enumerate(rows) if "".join(row).strip()]
    if not filled:
        raise InputError("the file is empty")
    body = _body([rows[position] for position in filled])
    kinds = [_usual_kind(cells) for cells in zip_longest(*body, fillvalue="")]
    width = Counter(map(len, body)).most_common(1)[0][0]
    start = next((at for at in filled if _is_data(rows[at], kinds, width)), None)
    if start is None:
        if len(filled) == 1:
            raise InputError("the file has a header but no rows below it")
        return Layout(distinct_names(rows[filled[0]]), filled[0] + 1, [])
    above = [at for at in filled if at < start]
    header = _header(rows, above, kinds)
    if header is None and _numbers_are_names(rows[start], body, kinds):
        header, start = start, start + 1
    notes = []
    if skipped := len(set(above) - {header}):
        notes.append(f"skipped {counted(skipped, 'row')} of titles, metadata or units")
    if header is None:
        notes.append('found no header; the columns are named "column 1" and so on')
        return Layout(distinct_names([""] * len(kinds)), start, notes)
    names = _aligned(_qualified(rows, header), body, kinds, start)
    return Layout(distinct_names(names), start, notes)


def _body(rows: list[Row]) -> list[Row]:
    """Rows from the later half, spread out so that a footer is few of them."""
    later = rows[len(rows) // 2 :]
    spread = later[:: max(1, len(later) // _BODY_ROWS)]
    return [row for row in spread if Kind.NUMBER in map(kind_of, row)] or spread


def _usual_kind(cells: Row) -> Kind:
    counts = Counter(map(kind_of, cells))
    order = (Kind.TIME, Kind.NUMBER, Kind.WORD)
    best = max(order, key=counts.__getitem__)
    if best is Kind.TIME and counts[best] * 2 < len(cells):
        return Kind.WORD  # a column of occasional times says nothing about a row
    return best if counts[best] else Kind.BLANK


def _is_data(row: Row, kinds: list[Kind], width: int) -> bool:
    found = Counter(zip_longest(kinds, map(kind_of, row[: len(kinds)]), fillvalue=Kind.BLANK))
    numbers = found[Kind.NUMBER, Kind.NUMBER]
    if Kind.TIME in kinds:
        timed = found[Kind.TIME, Kind.TIME]
        return (
            timed > found[Kind.TIME, Kind.WORD]
            and (numbers > 0 or timed >= min(2, kinds.count(Kind.TIME)))
            and not (found[Kind.NUMBER, Kind.WORD] and not numbers and len(row) < width)
        )
    misfits = found[Kind.NUMBER, Kind.WORD] + found[Kind.NUMBER, Kind.TIME]
    return numbers > misfits and len(row) * 2 > width


def _header(rows: Sequence[Row], above: list[int], kinds: list[Kind]) -> int | None:
    used = [position for position, kind in enumerate(kinds) if kind is not Kind.BLANK]

    def merit(at: int) -> tuple[bool, bool, float, int]:
        cells = [rows[at][position].strip() for position in used if position < len(rows[at])]
        named = {cell for cell in cells if cell and not _UNIT.fullmatch(cell)}
        timed = any(
            kind is not Kind.WORD and (names_time(cell) or TIME_WORDS.intersection(words(cell)))
            for cell, kind in zip(rows[at], kinds, strict=False)
        )
        share = (
            len(named) + sum(map(bool, cells)) - sum(kind_of(c) is Kind.NUMBER for c in cells) / 2
        )
        return covers(at, len(used) - 1), timed and Kind.TIME in kinds, share, at

    def covers(at: int, least: float) -> bool:
        return sum(bool(cell.strip()) for cell in rows[at]) >= least

    candidates = [at for at in above if covers(at, max(len(used) / 2, 1))]
    candidates = [at for at in candidates if not _is_title(rows[at], kinds)]
    if not candidates:
        return None
    # A blank row closes the metadata, so look no higher than the block nearest the data.
    top = candidates[-1]
    while top and "".join(rows[top - 1]).strip():
        top -= 1
    return max((at for at in candidates if at >= top), key=merit)


def _is_title(row: Row, kinds: list[Kind]) -> bool:
    """A lone phrase where the name of the time column would be."""
    lone = bool(row[0].strip()) and not "".join(row[1:]).strip()
    return lone and len(kinds) > 1 and kinds[0] is Kind.TIME and len(words(row[0])) > 2


def _numbers_are_names(row: Row, body: list[Row], kinds: list[Kind]) -> bool:
    """Whether a first row of whole numbers is sensor numbers, being nothing like the readings."""
    cells = {at: cell.strip() for at, cell in enumerate(row) if cell.strip()}
    names = list(cells.values())
    if Kind.TIME in kinds or not all(map(str.isdecimal, names)) or len(set(names)) < len(names):
        return False
    below = [other for other in body if other is not row and len(other) == len(row)]
    far = fractional = 0
    for at, name in cells.items():
        values = [float(r[at]) for r in below if re.fullmatch(r"\s*-?\d+(\.\d*)?\s*", r[at])]
        if len(values) > 2:
            reach = 20 * (max(values) - min(values)) + 3 * abs(median(values))
            far += abs(int(name) - median(values)) > reach
            fractional += not any(value.is_integer() for value in values)
    in_order = names in ([str(n + first) for n in range(len(names))] for first in (0, 1))
    if len(names) == 1:
        return names == ["0"] and len(row) > 1 and not row[0].strip()
    return far * 2 > len(names) or (in_order and (len(names) > 3 or fractional == len(names)))


def _qualified(rows: Sequence[Row], header: int) -> list[str]:
    """The header's names; repeated ones are told apart by the group names above or below."""
    names = [cell.strip() for cell in rows[header]]
    names[0] = re.sub(r"^(#+|//)\s*(?=\w)", "", names[0])
    repeated = {name for name, count in Counter(names).items() if name and count > 1}
    if not repeated or not header or len(rows[header - 1]) != len(names):
        return names
    group, qualified = "", []
    for name, cell in zip(names, rows[header - 1], strict=True):
        group = cell.strip() or group
        qualified.append(f"{group} {name}" if name in repeated else name)
    return qualified


def _aligned(names: list[str], body: list[Row], kinds: list[Kind], start: int) -> list[str]:
    """Names for every field of a row. R writes no name above its row labels."""
    used = max(position for position, kind in enumerate(kinds) if kind is not Kind.BLANK) + 1
    longer = sum(bool("".join(row[len(names) :]).strip()) for row in body)
    if used <= len(names) or longer * 2 <= len(body):
        return names + [""] * (min(map(len, body)) - len(names))
    labels = [row[0].strip() for row in body]
    numbered = all(map(str.isdecimal, labels)) and int(labels[-1]) >= len(labels)
    labelled = len(set(labels)) == len(labels) and (kinds[0] is not Kind.NUMBER or numbered)
    first_is_time = bool(TIME_WORDS.intersection(words(names[0]))) and kinds[1] is not Kind.TIME
    if used == len(names) + 1 and labelled and not first_is_time:
        return ["", *names]
    raise InputError(
        f"the header names {counted(len(names), 'column')}, but the rows from row {start + 1} on "
        f"have {used}; name every column, and put numbers with a decimal comma in quotes"
    )
