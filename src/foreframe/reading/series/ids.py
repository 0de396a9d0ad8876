"""Each series' id in the columns and types of its table, so that results can be joined to it."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.extensions import ExtensionArray

from foreframe.reading.series.rows import SortedRows
from foreframe.reading.tables.labels import read_labels
from foreframe.reading.tables.table import Table, is_text, plain_values, taken

# As a number is written, so not "007"; and short enough for JSON's and a spreadsheet's numbers.
_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,14}")


def id_columns(table: Table, names: tuple[str, ...], rows: SortedRows) -> pd.DataFrame | None:
    """A row for each of `rows.ids`, with its cell in each of the named columns."""
    if not names:
        return None
    firsts = rows.positions(rows.bounds[:-1])
    columns = {name: _typed(table, taken(table.columns[name], firsts)) for name in names}
    return pd.DataFrame(columns, pd.Index(rows.ids, dtype="str"), copy=False)


def _typed(table: Table, cells: pa.ChunkedArray) -> ExtensionArray | np.ndarray:
    """A text file has no types, so there a column of whole numbers is taken as integers."""
    plain, from_text = plain_values(cells), table.delimiter is not None
    if not is_text(plain) or (pa.types.is_dictionary(cells.type) and not from_text):
        return cells.to_pandas().array
    labels = read_labels(Table({"id": plain}), "id")
    texts = np.array([*labels.names, None])[labels.codes()]
    whole = from_text and labels.runs.min() >= 0 and all(map(_WHOLE.fullmatch, labels.names))
    return texts.astype(np.int64) if whole else pd.array(texts, "str")
