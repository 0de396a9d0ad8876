"""Where the table lies among the titles, metadata and unit rows of a file or sheet."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice, pairwise, zip_longest
from statistics import median
from typing import TypeVar

from foreframe.core.wording import counted
from foreframe.errors import InputError
from foreframe.reading.tables.cells import Kind, kind_of
from foreframe.reading.tables.table import distinct_names
from foreframe.reading.tables.vocabulary import LINKING_WORDS, PARTS, TIME_WORDS, names_time, words

HEAD_ROWS = 600  # the table must begin within these
_BODY_ROWS = 12
_UNIT = re.compile(
    r"[(\[].*[)\]]|[^\s(\[]{0,3}[°%/µ²³]\S{0,4}|TS|RN|UTC|[kmM]?(Wh?|V|A|Pa)|[kcm]?[mgs]|\d+[sdn]|-+"
    r"|(?i:deg ?[cft]?|units?|hpa|mbar|bar|psi|pp[mb]|volts?|avg|smp|tot|(yyyy|dd|hh)[-/.:].*)"
)

Row = Sequence[str]
T = TypeVar("T")


@dataclass(frozen=True)
class Layout:
    names: list[str]
    start: int  # the position of the first data row
    notes: list[str]
    dated: bool = False  # whether a column holds dates or times of day
    captions: dict[str, str] = field(default_factory=dict)  # names with the units below them


def find_layout(rows: Sequence[Row]) -> Layout:
    """Take the last rows as a pattern, find the first row like them, and the names above it."""
    filled = [position for position, row in enumerate(rows) if "".join(row).strip()]
    if not filled:
        raise InputError("the file is empty")
    last = rows[filled[-1]]
    widest = all(len(rows[at]) < len(last) for at in filled[:-1])
    if widest and {Kind.NUMBER, Kind.TIME}.isdisjoint(map(kind_of, last)):
        raise InputError("the file has a header but no rows below it")
    body = _body([rows[position] for position in filled])
    kinds = [_usual_kind(cells) for cells in zip_longest(*body, fillvalue="")]
    width = Counter(map(len, body)).most_common(1)[0][0]
    # Where the rows open with a year, a line of figures that opens with a word is none of them.
    yearly = bool(body) and all(re.fullmatch(r"\s*(1[6-9]|20)\d\d\s*", row[0]) for row in body)
    opening = (at for at in filled if not yearly or kind_of(rows[at][0]) is not Kind.WORD)
    data = list(islice((at for at in opening if _is_data(rows[at], kinds, width)), _BODY_ROWS))
    if not data:
        return Layout(distinct_names(rows[filled[0]]), filled[0] + 1, [])
    start = _after_small_tables(rows, data)
    above = [at for at in filled if at < start]
    header = _header(rows, above, kinds)
    if header is None and _numbers_are_names(rows[start], body, kinds):
        header, start = start, start + 1
    notes = []
    if skipped := len(set(above) - {header}):
        notes.append(f"skipped {counted(skipped, 'row')} of titles, metadata or units")
    if header is None:
        notes.append('found no header; the columns are named "column 1" and so on')
        names = [""] * len(kinds)
    else:
        names = _aligned(_qualified(rows, header), body, kinds, start)
        if Kind.TIME not in kinds and _all_missing(rows[header + 1 : start]):
            start = header + 1  # with no times, even a row of blanks is a step
    names = distinct_names(names)
    below = zip_longest(*rows[start if header is None else header + 1 : start][:3], fillvalue="")
    units = {name: " ".join(cells).strip() for name, cells in zip(names, below, strict=False)}
    captions = {name: f"{name} ({unit})" for name, unit in units.items() if unit.strip("-")}
    return Layout(names, start, notes, Kind.TIME in kinds, captions)


def late_sample(items: Sequence[T]) -> list[T]:
    """Items from the later half, spread out so that a footer is few of them, and the last ones."""
    half, count = len(items) // 2, len(items)
    spread = range(half, count, max(1, half // _BODY_ROWS))
    return [items[at] for at in sorted({*spread, *range(max(half, count - 4), count)})]


def _body(rows: list[Row]) -> list[Row]:
    """Typical data rows: those with a time and a number, or failing that with a number."""
    few = late_sample(rows)[:: 1 + len(rows[-1]) // 300]
    late = [(row, set(map(kind_of, row[:100]))) for row in few]
    numbered = [row for row, kinds in late if Kind.NUMBER in kinds]
    timed = [row for row, kinds in late if {Kind.NUMBER, Kind.TIME} <= kinds]
    stamped = [row for row, kinds in late if Kind.TIME in kinds]
    if len(timed) > min(1, len(numbered) - 1):
        return timed or stamped or [row for row, _ in late]
    return numbered


def _after_small_tables(rows: Sequence[Row], data: list[int]) -> int:
    """The first of the `data` rows, past any small table of metadata whose rows look like them.

    The readings then follow a blank row, and a header of their own that names the time.
    """
    for count, (before, at) in enumerate(pairwise(data), start=1):
        apart = any(not "".join(row).strip() for row in rows[before + 1 : at - 1])
        header = rows[at - 1]
        named = len(header) > 1 and any(map(names_time, header[:9])) and header not in rows[:before]
        if apart and named and data[0] > 0 and count * 2 < len(data):
            return at
    return data[0]


def _all_missing(rows: Sequence[Row]) -> bool:
    return all(kind_of(cell) is Kind.BLANK and len(cell) != 1 for row in rows for cell in row)


def _usual_kind(cells: Row) -> Kind:
    found = list(map(kind_of, cells))
    best = max((Kind.TIME, Kind.NUMBER, Kind.WORD), key=found.count)
    if best is Kind.TIME and 0 < found.count(best) * 2 < len(cells):
        return Kind.WORD  # a column of occasional times says nothing about a row
    return best if best in found else Kind.BLANK


def _is_data(row: Row, kinds: list[Kind], width: int) -> bool:
    found = Counter(zip(kinds, map(kind_of, row), strict=False))  # by the usual kind and its own
    numbers, timed = found[Kind.NUMBER, Kind.NUMBER], found[Kind.TIME, Kind.TIME]
    misfits = found[Kind.NUMBER, Kind.WORD] + found[Kind.NUMBER, Kind.TIME]
    if Kind.TIME not in kinds:
        named = kinds[0] is Kind.NUMBER and names_time(row[0])
        return numbers > misfits and len(row) * 2 > width and not named
    if timed <= found[Kind.TIME, Kind.WORD]:
        return False
    # A line of metadata may hold a date too, but not the rest of a row.
    whole = timed >= min(2, kinds.count(Kind.TIME)) and (len(row) >= width or not misfits)
    return numbers > 0 or whole


def _header(rows: Sequence[Row], above: list[int], kinds: list[Kind]) -> int | None:
    """The row that names the most columns, unlike titles, units and metadata."""
    used = [position for position, kind in enumerate(kinds) if kind is not Kind.BLANK]
    filled = {at: sum(bool(cell.strip()) for cell in rows[at]) for at in above}
    candidates = [
        at
        for at in above
        if filled[at] * 2 >= len(used)
        and not _is_title(rows[at], kinds)
        and not _all_missing([rows[at]])
    ]
    if not candidates:
        return None
    top = candidates[-1]  # a blank row closes the metadata
    while top - 1 in filled:
        top -= 1

    def merit(at: int) -> tuple[bool, bool, bool, int, int]:
        cells = {p: rows[at][p].strip() for p in used if p < len(rows[at])}
        names = {p: cell for p, cell in cells.items() if cell and not _UNIT.fullmatch(cell)}
        timed = any(
            names_time(cell)
            or cell.lower() in PARTS["year"]
            or (kinds[p] is Kind.TIME and TIME_WORDS.intersection(words(cell)))
            for p, cell in names.items()
        )
        worded = sum(kind_of(cell) is Kind.WORD for cell in cells.values())
        count = len(set(names.values())) + sum(map(bool, cells.values())) + worded
        return filled[at] >= max(len(used) - 1, 2), timed, at >= top, count, at

    return candidates[0] if len(candidates) == 1 else max(candidates, key=merit)


def _is_title(row: Row, kinds: list[Kind]) -> bool:
    """A sentence; or a lone phrase above several columns, where their first name would be."""
    text = " ".join(row[:100]).lower().split()
    if sum(cell.lower() in LINKING_WORDS for cell in row) > 1 or (
        text and text[-1].endswith(".") and not LINKING_WORDS.isdisjoint(text)
    ):
        return True
    lone = bool(row[0].strip()) and not "".join(row[1:]).strip()
    phrase = kinds[0] is Kind.TIME or (len(text) > 2 and len(row) == 1)
    return lone and len(kinds) > 1 and phrase and not names_time(row[0])


def _numbers_are_names(row: Row, body: list[Row], kinds: list[Kind]) -> bool:
    """Whether a first row of whole numbers is sensor numbers, being nothing like the readings."""
    cells = {at: cell.strip().removesuffix(".0") for at, cell in enumerate(row) if cell.strip()}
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
    first_is_time = not (TIME_WORDS | PARTS["year"]).isdisjoint(words(names[0]))
    if used == len(names) + 1 and labelled and not (first_is_time and kinds[1] is not Kind.TIME):
        return ["", *names]
    if kinds[len(names) - 1 : len(names) + 1] == [Kind.NUMBER, Kind.WORD] and first_is_time:
        return names  # the rest is a remark
    raise InputError(
        f"the header names {counted(len(names), 'column')}, but the rows from row {start + 1} on "
        f"have {used}; name every column, and put numbers with a decimal comma in quotes"
    )
