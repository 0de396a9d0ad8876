"""Named columns of cells, as they stood in the source."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foreframe.data.conventions import Conventions
from foreframe.errors import InputError, quoted, unknown

_SAMPLE = 48
_LONG = 1 << 16


@dataclass
class Table:
    """Columns of equal length. Those of a text file are all text until someone asks for more."""

    columns: dict[str, pa.ChunkedArray]
    notes: list[str] = field(default_factory=list)  # each reader adds its repairs
    parts: tuple[tuple[int, int, str], ...] = ((0, 1, ""),)  # first position, its row, its file
    delimiter: str | None = None
    id: tuple[str, ...] = ()  # the columns that name series, as far as is known
    spread: int = 1  # how many rows each row of the source became
    conventions: Conventions = field(default_factory=Conventions)
    captions: dict[str, str] = field(default_factory=dict)  # see `caption`

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def row(self, position: int | np.integer) -> str:
        """Where the user finds this row: `row 7`, or `row 7 of "a.csv"` among several files."""
        position = position // self.spread
        first, number, file = max(part for part in self.parts if part[0] <= position)
        return f"row {number + position - first}" + (f' of "{file}"' if file else "")

    def cell(self, name: str, position: int | np.integer) -> str:
        """A cell for a message: `row 7: 03/04/2024`."""
        return f"{self.row(position)}: {str(self.columns[name][int(position)].as_py())[:60]}"

    def filled(
        self, positions: np.ndarray, ignoring: Collection[str] = (), pattern: str = r"\S"
    ) -> np.ndarray:
        """Those of these rows with a cell that is not blank and, if text, has the pattern."""
        filled = np.zeros(len(positions), bool)
        for name in self.columns.keys() - set(ignoring) if len(positions) else ():
            cells = plain_values(taken(self.columns[name], positions))
            filled |= (
                matches(cells, pattern)
                if is_text(cells)
                else ~cells.is_null(nan_is_null=True).to_numpy()
            )
        return np.asarray(positions[filled])

    def find(self, wanted: str) -> str:
        """The column of this name, in any case or spacing, and with or without its unit."""
        if wanted in self.columns:
            return wanted
        found = self._spellings.get(folded(wanted), [])
        if len(found) > 1:
            raise InputError(f'"{wanted}" could be the column {quoted(found)}; give its full name')
        if not found:
            raise unknown("column", wanted, self.columns)
        return found[0]

    def present(self, wanted: Iterable[str]) -> tuple[str, ...]:
        """Those of these names that `find` knows."""
        return tuple(n for n in wanted if n in self.columns or folded(n) in self._spellings)

    def caption(self, name: str) -> str:
        """A column's name in the source, with any unit that stood below it or in its cells."""
        return self.captions.get(name, name)

    def rename(self, names: dict[str, str]) -> None:
        self.captions |= {new: self.caption(old) for old, new in names.items()}
        self.columns = {names.get(name, name): cells for name, cells in self.columns.items()}
        self.id = tuple(names.get(name, name) for name in self.id)
        vars(self).pop("_spellings", None)

    def is_spelled_once(self, name: str) -> bool:
        """Whether no other column's name differs from this one's only in case or spacing."""
        return len(self._spellings[folded(name)]) == 1

    @cached_property
    def _spellings(self) -> dict[str, list[str]]:
        whole: dict[str, list[str]] = {}
        unitless: dict[str, list[str]] = {}
        for name in self.columns:
            whole.setdefault(folded(name), []).append(name)
            unitless.setdefault(bare(name), []).append(name)
        return unitless | whole


def folded(name: str) -> str:
    """A name without the differences that people do not mean."""
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", name).casefold())


def bare(name: str) -> str:
    """A name, folded, without its unit."""
    return folded(re.split(r"[(\[,°%]", name)[0])


def as_text(value: object) -> str:
    """JSON and Python can hold half of a character, which no file can."""
    return str(value).encode(errors="replace").decode()


def unpadded(text: str) -> str:
    """A name or label with single spaces between its words. Fixed-width exports pad with NUL."""
    return " ".join(text.strip("\0").split())


def distinct_names(names: Iterable[object]) -> list[str]:
    """Names without spaces around them; blank ones become `column 3` and repeats `name (2)`."""
    taken: dict[str, int] = {}
    for position, given in enumerate(names, start=1):
        name = first = unpadded(as_text(given)) or f"column {position}"
        while name in taken:
            taken[first] += 1
            name = f"{first} ({taken[first]})"
        taken[name] = 1
    return list(taken)


def is_text(column: pa.ChunkedArray) -> bool:
    return bool(pa.types.is_string(column.type) or pa.types.is_large_string(column.type))


def sample(column: pa.ChunkedArray) -> list[str]:
    """A few filled cells, as text, from the start, the middle and the end of a column."""
    if column.null_count * 2 > len(column):
        column = column.drop_null()
    size = _SAMPLE // 3
    starts = (0, len(column) // 2, len(column) - size)
    pieces = [column.slice(at, size) for at in starts] if len(column) > _SAMPLE else [column]
    cells = (
        str(cell).strip() for piece in pieces for cell in piece.to_pylist() if cell is not None
    )
    return [cell for cell in cells if cell]


def text_column(cells: Iterable[str]) -> pa.ChunkedArray:
    return pa.chunked_array([pa.array([cell or None for cell in cells], pa.string())])


def parsed_by_arrow(column: pa.ChunkedArray, kind: pa.DataType) -> np.ndarray | None:
    """Text as numbers or times, if Arrow can parse every cell as it stands."""
    try:
        first = column[:8].cast(kind)  # a cast is slow to fail on many rows
        if len(column) < _LONG:
            return np.asarray(column.cast(kind).to_numpy())
        values = np.empty(len(column), first.to_numpy().dtype)

        def fill(start: int) -> None:
            values[start : start + _LONG] = column.slice(start, _LONG).cast(kind).to_numpy()

        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            list(pool.map(fill, range(0, len(column), _LONG)))
    except pa.ArrowInvalid:
        return None
    return values


def taken(column: pa.ChunkedArray, positions: np.ndarray) -> pa.ChunkedArray:
    """The cells at these positions. Arrow's own `take` first copies all the chunks into one."""
    if column.num_chunks < 2 or (positions[1:] < positions[:-1]).any():
        return column.take(positions)
    edges = np.cumsum([0, *map(len, column.chunks)])
    groups = np.split(positions, np.searchsorted(positions, edges[1:-1]))
    pieces = zip(column.chunks, groups, edges, strict=False)
    picked = [chunk.take(group - edge) for chunk, group, edge in pieces if len(group)]
    return pa.chunked_array(picked, column.type)


def plain_values(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """A categorical column as its plain values."""
    return column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column


def distinct_cells(column: pa.ChunkedArray) -> tuple[pa.Array, np.ndarray]:
    """The distinct cells, and each row's position among them; blank rows point past the end."""
    encoded = column.dictionary_encode().combine_chunks()
    return encoded.dictionary, encoded.indices.fill_null(len(encoded.dictionary)).to_numpy()


def matches(cells: pa.Array | pa.ChunkedArray, pattern: str) -> np.ndarray:
    """Which cells contain a regular expression."""
    return np.asarray(pc.match_substring_regex(cells, pattern).fill_null(False))
