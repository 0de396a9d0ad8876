"""Text whose columns are set apart by spaces, as text with tabs.

Spaces also stand between the words of a title, so a line is split only where it lines up with the
rows of readings: by the number of its cells, or by standing over their columns.
"""

import re
from collections import Counter

from foreframe.reading.tables.cells import Kind, kind_of
from foreframe.reading.tables.layout import late_sample
from foreframe.reading.tables.vocabulary import names_time

Span = tuple[int, int]  # from a column's first character to just past its last

_WORD = r'"[^"]*"|\S+'
_DATE_AND_TIME = r"(?:\w{1,4}[-/.]\w{1,9}[-/.]\d{1,4}|\d{8}) \d\d?:\d\d\S*"
_CELL = re.compile(rf"(?:{_DATE_AND_TIME}|{_WORD})(?: [AP]M\b)?")
_CELL_OF_SPLIT_TIMES = re.compile(rf"(?:{_WORD})(?: [AP]M\b)?")
_DATE_THEN_TIME = re.compile(r"(?i)(dat|day|yy|dd)\S{0,9} +\S{0,9}(time|zeit|hour|hh|heure|hora)")
_NAME_WITH_UNIT = re.compile(r"\S+(?: [(\[][^)\]]{0,20}[)\]])?")
_PHRASE = re.compile(r"\S+(?: \S+)*")
_COMMENT = re.compile(r" *(#+|%+|//)(?= )")


def spaces_as_tabs(text: str, head: list[str]) -> str:
    """`head` has the first lines of the text."""
    late = [line for line in late_sample(head) if line.strip()]
    if not any(len(line.split()) > 1 for line in late):
        return text
    cell = _CELL_OF_SPLIT_TIMES if _DATE_THEN_TIME.search("".join(head)) else _CELL
    rows = [list(cell.finditer(line)) for line in late]
    counts = [_readings([one[0] for one in row[:100]]) for row in rows]
    rows = [row for row, count in zip(rows, counts, strict=True) if count * 2 > max(counts)] or rows
    width = Counter(map(len, rows)).most_common(1)[0][0]
    spans = _spans([row for row in rows if len(row) == width])
    # A header need not name a remark after the readings, nor labels that differ on each row.
    fewest = min(map(_without_remark, rows))
    named = range(max(fewest, width - 3), max(map(len, rows)) + 1)
    labelled = len({row[0][0] for row in rows}) == len(rows)

    def cells_of(line: str) -> list[str]:
        if comment := _COMMENT.match(line):
            line = " " * comment.end() + line[comment.end() :]
            if spans[1:] and line[: spans[1][0]].isspace():  # titles for the later columns only
                return [line.strip()]
        cells = cell.findall(line)
        if not cells:
            return []
        if spans and line[: spans[0][1]].isspace() and not comment:  # units, or names after labels
            return _under(spans, _PHRASE, line) or _under(spans, cell, line) or cells
        if len(cells) == width and not comment:
            return cells
        opens_alike = _readings(cells[:1]) >= _readings([rows[0][0][0]])
        if (
            opens_alike
            and _readings(cells[: min(width, 100)]) * 2 >= max(counts) > 0
            and not comment
        ):
            return (len(cells) < width and _under(spans, cell, line)) or cells
        for pattern in (_PHRASE, _NAME_WITH_UNIT, cell):
            if len(names := pattern.findall(line)) == width and (not comment or _worded(names)):
                return names
        if comment:
            return [line.strip()]
        fits = len(cells) in named or (labelled and len(cells) == width - 1)
        fits |= names_time(cells[0]) and width < len(cells) <= width + 2  # some are never filled
        placed = _under(spans, _PHRASE, line) or _under(spans, cell, line)
        return placed or (cells if fits else [line.strip()])

    return "\n".join("\t".join(cells_of(line)) for line in re.split(r"\r\n?|\n", text))


def _readings(cells: list[str]) -> int:
    return sum(kind_of(cell) is not Kind.WORD for cell in cells)


def _worded(cells: list[str]) -> bool:
    """A row that was commented out is no header, and no reading either."""
    return _readings(cells) * 2 < len(cells)


def _without_remark(row: list[re.Match[str]]) -> int:
    count = len(row)
    while count > 1 and kind_of(row[count - 1][0]) is Kind.WORD:
        count -= 1
    return count


def _spans(rows: list[list[re.Match[str]]]) -> list[Span]:
    """Where the columns stand; none unless each keeps to its place, by its left or right end."""
    spans: list[Span] = []
    for cells in zip(*rows, strict=True):
        starts, ends = zip(*(cell.span() for cell in cells), strict=True)
        if spans and min(starts) <= spans[-1][1]:
            return []
        spans.append((min(starts), max(ends)))
    return spans if any("  " in row[0].string for row in rows) else []


def _under(spans: list[Span], pattern: re.Pattern[str], line: str) -> list[str]:
    """The line's cells, with blanks between them, if each stands over a column of its own."""
    cells: list[str] = []
    column = 0
    for cell in pattern.finditer(line) if spans else ():
        while column < len(spans) and spans[column][1] <= cell.start():
            column += 1
        over = [start < cell.end() for start, _ in spans[column : column + 2]]
        if over[:1] == [False] or over[1:] == [True] or (over and column < len(cells)):
            return []
        cells += [""] * (column - len(cells)) + [cell[0]]
    return cells + [""] * (len(spans) - len(cells)) if cells else []
