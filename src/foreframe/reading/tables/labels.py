"""A column as labels, such as ids and categories, which stay text."""

import unicodedata
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foreframe.errors import InputError
from foreframe.reading.tables.table import Table, distinct_cells, taken, unpadded

_FIRST_ROWS = 1 << 14


@dataclass(frozen=True)
class Labels:
    """Runs of rows with the same label. A long table has far fewer runs than rows."""

    names: tuple[str, ...]  # in order of first appearance
    runs: np.ndarray  # (runs,) the position of each run's label in `names`; -1 where blank
    bounds: np.ndarray  # (runs + 1,) the row at which each run begins

    def codes(self) -> np.ndarray:
        """(rows,) the position of each row's label."""
        if len(self.runs) == self.bounds[-1]:
            return self.runs
        return np.repeat(self.runs, np.diff(self.bounds))


def read_labels(table: Table, name: str) -> Labels:
    column, words = table.columns[name], pa.array([])
    if pa.types.is_nested(column.type):
        raise InputError(f'column "{name}" holds lists or objects; give it plain values')
    if pa.types.is_dictionary(column.type):
        merged = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
        column, words = pa.chunked_array([merged.indices]), merged.dictionary
    if _changes(column[:_FIRST_ROWS]).size * 2 > _FIRST_ROWS:  # then each row is a run
        bounds, heads = np.arange(len(column) + 1), column
    else:
        bounds = np.concatenate([[0], _changes(column), [len(column)]])
        heads = taken(column, bounds[:-1])
    distinct = heads[:_FIRST_ROWS].unique() if len(words) and not heads.null_count else None
    if distinct is not None and distinct.tolist() == [*range(len(words))]:
        places = heads.to_numpy().astype(np.int32, copy=False)  # they are numbered in order already
    else:
        distinct, places = distinct_cells(heads)
    names: dict[str, int] = {}
    texts = map(_text, (words.take(distinct) if len(words) else distinct).to_pylist())
    codes = [names.setdefault(text, len(names)) if text else -1 for text in texts]
    as_they_are = len(names) == len(codes) and not heads.null_count
    runs = places if as_they_are else np.array([*codes, -1], np.int32)[places]
    return Labels(tuple(names), runs, bounds)


def _changes(column: pa.ChunkedArray) -> np.ndarray:
    """The rows that differ from the one before."""
    if len(column) < 2:
        return np.empty(0, np.int64)
    changes = pc.indices_nonzero(pc.not_equal(column[1:], column[:-1]).fill_null(True))
    return np.asarray(changes.to_numpy().view(np.int64) + 1)


def _text(value: object) -> str:
    if isinstance(value, float):
        return "" if value != value else f"{value:.0f}" if value.is_integer() else str(value)
    text = "" if value is None else unpadded(unicodedata.normalize("NFC", str(value)))
    # Spreadsheets are told to keep leading zeros by ="007".
    return text[2:-1] if text.startswith('="') and text.endswith('"') else text


def joined_labels(table: Table, names: tuple[str, ...]) -> Labels:
    """One label for each combination of the columns' labels, such as `north/3`."""
    parts = [read_labels(table, name) for name in names]
    if len(parts) == 1:
        return parts[0]
    bounds = np.unique(np.concatenate([part.bounds for part in parts]))
    codes = np.array([p.runs[np.searchsorted(p.bounds, bounds[:-1], "right") - 1] for p in parts])
    keys = np.zeros(codes.shape[1], np.int64)
    for part, own in zip(parts, codes, strict=True):
        _, firsts, keys = np.unique(
            keys * (len(part.names) + 1) + own + 1, return_index=True, return_inverse=True
        )
    places: dict[str, int] = {}
    ranks = np.full(len(firsts), -1, np.int32)
    for key in np.argsort(firsts):
        own = codes[:, firsts[key]]
        if own.max() >= 0:
            texts = [p.names[c] if c >= 0 else "" for p, c in zip(parts, own, strict=True)]
            label = "/".join(text.replace("\\", "\\\\").replace("/", "\\/") for text in texts)
            ranks[key] = places.setdefault(label, len(places))
    return Labels(tuple(places), ranks[keys], bounds)
