"""Columns of numbers, however their decimals, thousands and missing values are written."""

import re
from collections.abc import Collection
from functools import cached_property
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foreframe.core.wording import counted
from foreframe.errors import InputError
from foreframe.reading.tables.cells import NUMBER_WITH_UNIT, Kind, kind_of
from foreframe.reading.tables.table import (
    Table,
    distinct_cells,
    is_text,
    matches,
    parsed_by_arrow,
    plain_values,
    sample,
)
from foreframe.reading.tables.vocabulary import BLANKS

_PLAIN = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_EITHER = r"^[-+]?[1-9]\d{{0,2}}[{mark}]\d{{3}}$"  # 1,234: a fraction, or over a thousand?
# Spellings in which the first mark can only be the decimal one.
_DECIDED = (
    r"^[-+]?(\d*[{0}](\d{{0,2}}|\d{{4,}}|\d+[eE][-+]?\d+)|(0?|\d{{4,}})[{0}]\d{{3}}"
    r"|\d{{1,3}}([{1}]\d{{2,3}})*[{1}]\d{{3}}[{0}]\d*|\d{{1,3}}([{1}]\d{{2,3}})+[{1}]\d{{3}})$"
)
_FLAGS = list("EePRrs$")  # after a few of the numbers: estimated, provisional, revised, suspect
_POINT, _COMMA = _DECIDED.format(".", ","), _DECIDED.format(",", ".")


class NumberReader:
    """Reads the columns of one table, which share a decimal mark unless they show otherwise."""

    def __init__(self, table: Table, missing: Collection[str] = (), decimal: str | None = None):
        self.table = table
        self.blanks = BLANKS | {word.strip().lower() for word in missing}
        self.decimal = decimal
        self.notes: dict[str, str] = {}  # by column, since only those in use are worth a note
        self.mixed: set[str] = set()  # columns passed over for holding several units

    def read(self, name: str, insist: bool = False) -> np.ndarray | None:
        """Float64 with NaN where missing, perhaps a view of the source; None for other content.

        With `insist`, a column counts as numbers if any of its cells is one, and so do flags.
        """
        column = plain_values(self.table.columns[name])
        if is_text(column):
            plain = None if self._points_may_group(name) else parsed_by_arrow(column, pa.float64())
            if plain is not None or not (insist or self._might_hold_numbers(column)):
                return plain
            return self._read_written(name, column, insist)
        kind = column.type
        if (
            pa.types.is_integer(kind)
            or pa.types.is_floating(kind)
            or (insist and kind == pa.bool_())
        ):
            return np.asarray(column.cast(pa.float64(), safe=False).to_numpy())
        return None

    def read_if_clear(self, name: str) -> np.ndarray | None:
        """`read`, for a column that is only being looked at; whoever uses it reports its faults."""
        try:
            return self.read(name)
        except InputError:
            return None

    def _might_hold_numbers(self, column: pa.ChunkedArray) -> bool:
        """A sensor may be out for long stretches, so that a sample shows only a word or two."""
        cells = [cell for cell in sample(column) if cell.lower() not in self.blanks]
        if cells and kind_of(cells[0]) is kind_of(cells[-1]) is Kind.TIME:
            return False
        words = {cell for cell in set(cells) if kind_of(cell) is not Kind.NUMBER}
        return len(words) <= 3 or sum(cell in words for cell in cells) * 2 <= len(cells)

    def _points_may_group(self, name: str) -> bool:
        if mark := self.decimal or self._earlier_mark(name):
            return mark == ","
        if self.table.delimiter != ";" and not self._has_commas:
            return False
        return not any(re.match(_POINT, cell) for cell in sample(self.table.columns[name]))

    def _earlier_mark(self, name: str) -> str | None:
        """This column's mark in an earlier table, unless this one is plainly in another locale."""
        mark = self.table.conventions.decimals.get(name)
        return None if mark == self.table.delimiter == "," and not self._has_commas else mark

    @cached_property
    def _evidence(self) -> list[str]:
        columns = islice(filter(is_text, self.table.columns.values()), 50)
        return [cell for column in columns for cell in sample(column) if cell[-1].isdigit()]

    @cached_property
    def _has_commas(self) -> bool:
        return any("," in cell for cell in self._evidence)

    @cached_property
    def _usual_mark(self) -> str | None:
        """The decimal mark that the table's columns show, if they agree."""
        patterns = {".": re.compile(_POINT), ",": re.compile(_COMMA)}
        marks = [mark for mark, one in patterns.items() if any(map(one.match, self._evidence))]
        return marks[0] if len(marks) == 1 else None

    def _read_written(self, name: str, column: pa.ChunkedArray, insist: bool) -> np.ndarray | None:
        cells, rows = distinct_cells(column)
        if not matches(cells, r"\pN").any():
            return None
        counts = np.bincount(rows, minlength=len(cells) + 1)[:-1]
        cells = pc.utf8_trim_whitespace(cells.cast(pa.string()))
        blank = _mask(pc.is_in(pc.utf8_lower(cells), pa.array(["", *self.blanks])))
        digits, units = _split_units(cells)
        found = _mask(digits.is_valid()) & ~blank & ~_lists(cells)
        words = ~found & ~blank
        # Words such as "offline" may outnumber the readings, but then they are few and repeat.
        outage = words.sum() <= 3 and found.sum() >= 10
        if counts[words].sum() > counts[found].sum() and not (insist or outage):
            return None
        values = self._values(name, pc.if_else(found, digits, None), rows)
        if units is not None:
            bare = _mask(pc.equal(units, ""))
            kinds = sorted(units.filter(found & ~bare).unique().to_pylist())
            if counts[found & bare].sum() > counts[found & ~bare].sum():
                values[~bare & ~_mask(pc.is_in(units, pa.array(_FLAGS)))] = np.nan
            elif len(kinds) > 1 and insist:
                raise InputError(f'column "{name}" mixes {kinds[0]} and {kinds[1]}; use one unit')
            elif len(kinds) > 1:
                self.mixed.add(name)
                return None
            elif kinds:
                self.table.captions[name] = f"{self.table.caption(name)} ({kinds[0]})"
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
        marks = self.table.conventions.decimals
        shown = None if point.any() == comma.any() else "." if point.any() else ","
        if shown:
            marks[name] = shown
        if (unsure := either["."] | either[","]).any():
            mark = self.decimal or shown or self._earlier_mark(name) or self._mark(digits, either)
            if mark is None:
                first = np.append(unsure, False)[rows].argmax()
                raise InputError(
                    f'in column "{name}" the comma could mark decimals or thousands '
                    f'({self.table.cell(name, first)}); pass --decimal "," or --decimal "."'
                )
            marks[name] = mark
            point, comma = (point | unsure, comma) if mark == "." else (point, comma | unsure)
        plain = pc.if_else(point, pc.replace_substring(digits, ",", ""), digits)
        swapped = pc.replace_substring(pc.replace_substring(digits, ".", ""), ",", ".")
        plain = pc.if_else(comma, swapped, plain)
        plain = pc.if_else(matches(plain, _PLAIN), plain, None)
        return np.array(plain.cast(pa.float64()).to_numpy(zero_copy_only=False))

    def _mark(self, digits: pa.Array, either: dict[str, np.ndarray]) -> str | None:
        """The decimal mark for a column of cells like 1,234: by its range, then by the table."""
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


def _lists(cells: pa.Array) -> np.ndarray:
    """Which cells are lists, such as 118,118,119. The groups of a large number are not alike."""
    long = matches(cells, r"^\d{1,3}(,\d{1,3}){2,}$")
    some = [[int(group) for group in cell.split(",")] for cell in cells.filter(long)[:99].tolist()]
    filled = [[group for group in groups if group] for groups in some]
    alike = sum(len(set(one)) < len(one) or (len(one) > 2 and np.ptp(one) < 20) for one in filled)
    if alike * 2 <= len(some):
        return np.zeros(len(cells), bool)
    return np.asarray(long | matches(cells, r"^\d{3},\d{3}$"))


def _split_units(cells: pa.Array) -> tuple[pa.Array, pa.Array | None]:
    """Each cell's sign, digits and marks, or null; and the unit after them, if any has one."""
    simple = matches(cells, r"^[-+]?[\d.,]*\d([eE][-+]?\d+)?$")
    if not matches(cells.filter(~simple), r"\pN").any():
        return pc.if_else(simple, cells, None), None
    cells = pc.replace_substring_regex(cells, r"(^|[\d.,-])\p{No}", r"\1?")  # 1² is not 12
    cells = pc.replace_substring(pc.utf8_normalize(cells, "NFKC"), "\u2212", "-")
    parts = pc.extract_regex(pc.replace_substring(cells, "\u2019", "'"), f"^{NUMBER_WITH_UNIT}$")
    digits = pc.struct_field(parts, "number")
    digits = pc.replace_substring_regex(digits, r"[$€£] ?", "")
    digits = pc.replace_substring_regex(digits, r"[' ](\d{3})", r"\1")
    digits = pc.replace_substring_regex(digits, r"^\((.*)\)$|^(.*)-$", r"-\1\2")
    return digits, pc.struct_field(parts, "unit")


def _mask(flags: pa.Array) -> np.ndarray:
    return np.asarray(flags.fill_null(False))
