"""Columns of numbers, however their decimals, thousands and missing values are written."""

import re
from collections.abc import Collection, Iterable
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foreframe.errors import InputError
from foreframe.tables.cells import NUMBER_WITH_UNIT, Kind, mostly
from foreframe.tables.table import Table, counted, decoded, distinct_cells, is_text, matches, sample
from foreframe.tables.vocabulary import BLANKS

_PLAIN = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_EITHER = r"^[-+]?[1-9]\d{{0,2}}[{mark}]\d{{3}}$"  # 1,234: a fraction, or over a thousand?
# Spellings in which the first mark can only be the decimal one.
_DECIDED = (
    r"^[-+]?(\d*[{0}](\d{{0,2}}|\d{{4,}}|\d+[eE][-+]?\d+)|(0?|\d{{4,}})[{0}]\d{{3}}"
    r"|\d{{1,3}}([{1}]\d{{2,3}})*[{1}]\d{{3}}[{0}]\d*|\d{{1,3}}([{1}]\d{{2,3}})+[{1}]\d{{3}})$"
)
_POINT, _COMMA = _DECIDED.format(".", ","), _DECIDED.format(",", ".")


class NumberReader:
    """Reads the columns of one table, which share a decimal mark unless they show otherwise."""

    def __init__(self, table: Table, missing: Collection[str] = (), decimal: str | None = None):
        self.table = table
        self.blanks = BLANKS | {word.strip().lower() for word in missing}
        self.decimal = decimal
        self.notes: dict[str, str] = {}  # by column, since only those in use are worth a note

    def read(self, name: str, insist: bool = False) -> np.ndarray | None:
        """Float64 with NaN where missing, perhaps a view of the source; None for other content.

        With `insist`, a column counts as numbers if any of its cells is one.
        """
        column = decoded(self.table.columns[name])
        kind = column.type
        if (
            pa.types.is_integer(kind)
            or pa.types.is_floating(kind)
            or (insist and kind == pa.bool_())
        ):
            return np.asarray(column.cast(pa.float64(), safe=False).to_numpy())
        if not is_text(column):
            return None
        cells = sample(column)
        if _casts(cells) and not self._points_may_group(cells):
            try:
                return np.asarray(column.cast(pa.float64()).to_numpy())
            except pa.ArrowInvalid:
                pass
        # A sensor may be out for long stretches, which are all the sample shows.
        filled = [cell for cell in cells if cell.lower() not in self.blanks]
        if insist or len(set(filled)) <= 3 or mostly(Kind.NUMBER, filled):
            return self._read_written(name, column, insist)
        return None

    def _points_may_group(self, cells: list[str]) -> bool:
        if self.decimal:
            return self.decimal == ","
        if any(re.match(_POINT, cell) for cell in cells):
            return False
        return self.table.delimiter == ";" or self._usual_mark == ","

    @cached_property
    def _usual_mark(self) -> str | None:
        """The decimal mark that the table's columns show, if they agree."""
        columns = filter(is_text, self.table.columns.values())
        marks = _marks(cell for column in columns for cell in sample(column))
        return marks.pop() if len(marks) == 1 else None

    def _read_written(self, name: str, column: pa.ChunkedArray, insist: bool) -> np.ndarray | None:
        cells, rows = distinct_cells(column)
        if not matches(cells, r"\pN").any():
            return None
        counts = np.bincount(rows, minlength=len(cells) + 1)[:-1]
        cells = pc.utf8_trim_whitespace(cells.cast(pa.string()))
        blank = _mask(pc.is_in(pc.utf8_lower(cells), pa.array(["", *self.blanks])))
        digits, units = _split_units(cells)
        found = _mask(digits.is_valid()) & ~blank
        words = ~found & ~blank
        # Words such as "offline" may outnumber the readings, but then they are few and repeat.
        outage = words.sum() <= 3 and found.sum() >= 10
        if counts[words].sum() > counts[found].sum() and not (insist or outage):
            return None
        values = self._values(name, digits, rows)
        values[blank] = np.nan
        if units is not None:
            bare = _mask(pc.equal(units, ""))
            kinds = sorted(units.filter(found & ~bare).unique().to_pylist())
            if counts[found & bare].sum() > counts[found & ~bare].sum():
                values[~bare] = np.nan
            elif len(kinds) > 1 and insist:
                raise InputError(f'column "{name}" mixes {kinds[0]} and {kinds[1]}; use one unit')
            elif len(kinds) > 1:
                return None
        if np.isnan(values).all():
            return None
        self._note(name, rows, np.isnan(values) & _mask(pc.not_equal(cells, "")), blank)
        return np.asarray(np.append(values, np.nan)[rows])

    def _note(self, name: str, rows: np.ndarray, lost: np.ndarray, blank: np.ndarray) -> None:
        if not lost.any():
            return
        affected = np.append(lost, False)[rows]
        shown = np.append(lost & ~blank, False)[rows] if (lost & ~blank).any() else affected
        self.notes[name] = (
            f'took {counted(affected.sum(), "cell")} of "{name}" with no number as missing '
            f"({self.table.cell(name, shown.argmax())})"
        )

    def _values(self, name: str, digits: pa.Array, rows: np.ndarray) -> np.ndarray:
        point, comma = matches(digits, _POINT), matches(digits, _COMMA)
        either = {mark: matches(digits, _EITHER.format(mark=mark)) for mark in ".,"}
        if (unsure := either["."] | either[","]).any():
            mark = self.decimal or self._mark(digits, point, comma, either)
            if mark is None:
                first = np.append(unsure, False)[rows].argmax()
                raise InputError(
                    f'in column "{name}" the comma could mark decimals or thousands '
                    f'({self.table.cell(name, first)}); pass --decimal "," or --decimal "."'
                )
            point, comma = (point | unsure, comma) if mark == "." else (point, comma | unsure)
        plain = pc.if_else(point, pc.replace_substring(digits, ",", ""), digits)
        swapped = pc.replace_substring(pc.replace_substring(digits, ".", ""), ",", ".")
        plain = pc.if_else(comma, swapped, plain)
        plain = pc.if_else(matches(plain, _PLAIN), plain, None)
        return np.array(plain.cast(pa.float64()).to_numpy(zero_copy_only=False))

    def _mark(
        self, digits: pa.Array, point: np.ndarray, comma: np.ndarray, either: dict[str, np.ndarray]
    ) -> str | None:
        """The decimal mark for cells like 1,234: by the column, its range, then the table."""
        if point.any() != comma.any():
            return "." if point.any() else ","
        seen = "," if either[","].any() else "."
        european = self.table.delimiter == ";" or self._usual_mark == ","
        # Readings that go from 987 to 1,012 have crossed a thousand.
        crosses = matches(digits, r"^[-+]?[1-9]\d\d$").any() and (
            matches(digits, r"^[-+]?\d[.,]\d{3}$").any()
        )
        if crosses and (seen == "," or european):
            return "." if seen == "," else ","
        if self._usual_mark:
            return self._usual_mark
        return "." if seen == "." else "," if european else None


def _casts(cells: list[str]) -> bool:
    try:
        list(map(float, cells))
    except ValueError:
        return False
    return True


def _marks(cells: Iterable[str]) -> set[str]:
    marked = [cell for cell in cells if ("," in cell or "." in cell) and cell[-1].isdigit()]
    patterns = {".": re.compile(_POINT), ",": re.compile(_COMMA)}
    return {mark for mark, pattern in patterns.items() if any(map(pattern.match, marked))}


def _split_units(cells: pa.Array) -> tuple[pa.Array, pa.Array | None]:
    """Each cell's sign, digits and marks, or null; and the unit after them, if any has one."""
    simple = matches(cells, r"^[-+]?[\d.,]*\d([eE][-+]?\d+)?$")
    if not matches(cells.filter(~simple), r"\pN").any():
        return pc.if_else(simple, cells, None), None
    cells = pc.replace_substring(pc.utf8_normalize(cells, "NFKC"), "\u2212", "-")
    parts = pc.extract_regex(pc.replace_substring(cells, "\u2019", "'"), f"^{NUMBER_WITH_UNIT}$")
    digits = pc.struct_field(parts, "number")
    digits = pc.replace_substring_regex(digits, r"[$€£] ?", "")
    digits = pc.replace_substring_regex(digits, r"[' ](\d{3})", r"\1")
    digits = pc.replace_substring_regex(digits, r"^\((.*)\)$|^(.*)-$", r"-\1\2")
    return digits, pc.struct_field(parts, "unit")


def _mask(flags: pa.Array) -> np.ndarray:
    return np.asarray(flags.fill_null(False))
