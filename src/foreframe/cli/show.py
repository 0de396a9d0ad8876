"""Results to standard output, notes to standard error."""

import json
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from foreframe.core.wording import counted, number

if TYPE_CHECKING:
    import pandas as pd

    from foreframe.evaluation.report.backtest import Backtest
    from foreframe.evaluation.watching.result import Watch

_VALUES = r"^(forecast|mean|value|q[\d.e-]+)$"
_CHANCES = r"^(probability$|p_above_|p_below_)"


def tell(text: str) -> None:
    """A line for the person, apart from the result."""
    typer.echo(printable(text), err=True)


def show_notes(notes: Iterable[str]) -> None:
    """Each repair or caution, once."""
    for note in dict.fromkeys(notes):
        tell(f"note: {note}")


def printable(text: str) -> str:
    """A user's text, with nothing left in it that a terminal would act on."""
    return "".join(letter if letter.isprintable() or letter == "\n" else "?" for letter in text)


def show_table(table: "pd.DataFrame", out: Path | None = None) -> None:
    """A table with its notes, into a file or as CSV. Only a terminal gets rounded numbers."""
    from foreframe.forecasts.geojson import write_located
    from foreframe.forecasts.writing import csv_text

    show_notes(table.attrs.get("notes", ()))
    if out is not None:
        write_located(table, out)
        tell(f"wrote {out}")
    elif sys.stdout.isatty():
        typer.echo(printable(csv_text(rounded(table))), nl=False)
    else:
        typer.echo(csv_text(table).encode(), nl=False)  # UTF-8 in any locale


def rounded(table: "pd.DataFrame") -> "pd.DataFrame":
    """Chances to four decimals, and each row's values to the digits that tell them apart.

    That is four significant digits, or more where the row's interval is narrower than those.
    """
    import numpy as np

    floats = table.select_dtypes("float")
    figures, chances = floats.filter(regex=_VALUES).astype(float), floats.filter(regex=_CHANCES)
    size = figures.abs().max(axis=1).fillna(0)
    width = figures.max(axis=1) - figures.min(axis=1)
    finest = np.minimum(size / 1000, (width / 10).where(width > 1e-12 * size, np.inf))
    for decimals, rows in figures.groupby(-np.floor(np.log10(finest.clip(1e-300, 1)))):
        figures.loc[rows.index] = rows.round(int(decimals)) + 0.0  # adding zero turns -0 into 0
    return table.assign(**figures, **chances.astype(float).round(4))


def show_json(value: object) -> None:
    """One JSON document."""
    typer.echo(json.dumps(value, indent=1, allow_nan=False))


def records(table: "pd.DataFrame") -> list[dict[str, Any]]:
    """A table's rows with their index, and None for NaN."""
    flat = table.reset_index().astype(object)
    rows: list[dict[str, Any]] = flat.where(flat.notna(), None).to_dict("records")
    return rows


def show_scores(result: "Backtest") -> None:
    """A row for each model."""
    extent = f"{counted(result.windows, 'window')} of {counted(result.leads[-1], 'step')}"
    passes = result.scores.filter(regex="^(csi|fss|brier)_")
    _show_models(f"{extent}; lower errors are better", result.scores.drop(columns=passes.columns))
    if not passes.empty:
        _show_models("\nat each threshold; higher CSI and FSS are better, and lower Brier", passes)


def show_answers(result: "Backtest") -> None:
    """The same for totals, peaks and crossings."""
    _show_models("\nthe total of each window", result.totals)
    _show_models("\nthe peak of each window", result.peaks)
    _show_models(
        f"\nthe chance of going {result.crossing or 'above a usual peak'}", result.crossings
    )


def _show_models(title: str, table: "pd.DataFrame") -> None:
    from foreframe.evaluation.report.standings import HEADINGS

    table = table.rename(columns=HEADINGS | {"brier": "Brier score"}).rename_axis(None)
    typer.echo(title)
    typer.echo(printable(table.to_string(float_format=number, na_rep="-")))


def show_watch(result: "Watch") -> None:
    """A line for each sensor, the worst first, and then the counts."""
    table = result.table
    names = table["id"].astype("str") + ": " + table["target"]
    if table["id"].nunique() == 1:
        names = table["target"]
    width = min(names.str.len().max(), 40)
    for status, name, reason in zip(table["status"], names, table["reason"], strict=True):
        typer.echo(printable(f"{status:<8}  {name:<{width}}  {reason}"))
    tell(result.summary)
