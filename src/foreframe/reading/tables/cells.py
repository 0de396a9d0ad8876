"""A quick guess at what one cell of text holds. Whole columns are parsed elsewhere."""

import re
from enum import Enum

import pyarrow as pa

from foreframe.reading.tables.dates import date_fields
from foreframe.reading.tables.table import is_text, sample
from foreframe.reading.tables.vocabulary import BLANKS

NUMBER_WITH_UNIT = (
    r"(?P<number>[-+(]?[$€£]? ?[-+]?(?:\d[\d.,' ]*\d|\d|\d+[.,]|[.,]\d+)(?:[eE][-+]?\d+)?[-)]?)"
    r" ?(?P<unit>[%°º$€£µμA-Za-z][^\s:*#]{0,7})?"
    r" ?(?P<mark>[*#†‡|]{1,3}|\([a-z]\)|\[\w\])?"  # of a footnote
)
_NUMBER = re.compile(NUMBER_WITH_UNIT)
_PLAIN = re.compile(r"-?\d+([.,]\d+)?")
_ISO = re.compile(r"\d{4}-\d\d-\d\d|\d{8}[T_: -]\d\d")
_CLOCK = re.compile(r"(?<![\d:])\d{1,2}(:\d\d|h\d\d$|\.\d\d\.\d\d$| ?[AaPp]\.?[Mm]\.?$)")
_CLOCK_ALONE = re.compile(
    r"\d\d?(:\d\d?|h\d\d|\.\d\d\.\d\d$| ?[AaPp]\.?[Mm])(?!.*\d[-/.]\d+[-/.]\d)"
)
_DOTTED_DATE = re.compile(r"\d\d?\.(0[1-9]|1[0-2])\.\d\d")
_DIGITS = str.maketrans("\u2212\u00a0\u202f\u2019", "-  '")


class Kind(Enum):
    BLANK = "blank"
    NUMBER = "number"
    TIME = "time"
    WORD = "word"


def kind_of(cell: str) -> Kind:
    cell = cell.strip()
    if _PLAIN.fullmatch(cell):
        return Kind.NUMBER
    if not cell or cell.lower() in BLANKS:
        return Kind.BLANK
    if _ISO.match(cell):
        return Kind.TIME
    if len(cell) > 80:
        return Kind.WORD
    clock = _CLOCK.search(cell)
    if (clock and not clock.start()) or date_fields(cell[: clock.start()] if clock else cell):
        return Kind.TIME
    if clock and date_fields(f"{cell[: clock.start()]} {cell[-4:]}"):
        return Kind.TIME
    return Kind.NUMBER if _NUMBER.fullmatch(cell.translate(_DIGITS)) else Kind.WORD


def mostly(kind: Kind, cells: list[str]) -> bool:
    """Whether at least half of the filled cells are of this kind."""
    kinds: list[Kind] = [found for found in map(kind_of, cells) if found is not Kind.BLANK]
    return bool(kinds) and kinds.count(kind) * 2 >= len(kinds)


def holds_clocks(column: pa.ChunkedArray) -> bool:
    """Whether a column holds times of day and no dates."""
    cells = sample(column) if is_text(column) else []
    clocks = [cell for cell in cells if _CLOCK_ALONE.match(cell)]
    return len(clocks) * 2 > len(cells) and not all(map(_DOTTED_DATE.fullmatch, clocks))


def holds_meridiems(column: pa.ChunkedArray) -> bool:
    """Whether a column holds the AM and PM that belong to the one before it."""
    cells = sample(column[:8]) if is_text(column) else []
    return bool(cells) and all(cell.upper() in ("AM", "PM") for cell in cells)
