"""Tables of results: the columns that say whose row it is, and other libraries' forms."""

from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from foreframe.core.quantiles import column_names
from foreframe.data.series import Series
from foreframe.errors import InputError

if TYPE_CHECKING:
    import polars as pl


def keyed(
    data: Series,
    ids: pd.DataFrame,
    rows: np.ndarray,
    targets: np.ndarray,
    times: Mapping[str, np.ndarray],
    columns: Mapping[str, object],
) -> pd.DataFrame:
    """Columns `id` and `target`, the `times`, the `columns`, and then each separate id column.

    `ids` is like `Series.id_table`, and `rows` are places in it. An id column that has the name
    of another column gets `id_` in front.
    """
    table = {
        "id": ids.index.array.take(rows),
        "target": pd.array(data.targets, "str").take(targets),
        **{name: data.clock.index(each) for name, each in times.items()},
        **columns,
    }
    for name, values in ids.items():
        while name in table:
            name = f"id_{name}"
        table[name] = values.array.take(rows)
    return pd.DataFrame(table, copy=False)


def nixtla_ids(data: Series, table: pd.DataFrame) -> pd.Series:
    """Nixtla's tables have one target, so each of several becomes a series: `id/target`."""
    ids = table["id"]
    return ids if len(data.targets) == 1 else ids.astype("str") + "/" + table["target"]


def nixtla_names(model: str, levels: Sequence[float]) -> dict[str, str]:
    """Nixtla's name for each column of values: `q0.1` is `MODEL-lo-80`, and the median `MODEL`."""
    names = {"forecast": model}
    for level, name in zip(levels, column_names(levels), strict=True):
        if level != 0.5:
            names[name] = f"{model}-{'lo' if level < 0.5 else 'hi'}-{abs(200 * level - 100):.10g}"
    return names


def to_polars(table: pd.DataFrame) -> "pl.DataFrame":
    """The same table in Polars, which is not among the dependencies."""
    if not find_spec("polars"):
        raise InputError("to_polars needs Polars; run pip install polars")
    import polars as pl

    return pl.from_pandas(table)
