"""Results to standard output, notes to standard error."""

import json
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import typer

from foreframe.core.wording import number

if TYPE_CHECKING:
    import pandas as pd

    from foreframe.evaluation.report.backtest import Backtest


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
    from foreframe.evaluation.report.standings import HEADINGS

    table = result.scores.rename(columns=HEADINGS).rename_axis(None)
    typer.echo(f"{result.windows} window(s) of {result.leads[-1]} step(s); lower is better")
    typer.echo(printable(table.to_string(float_format=number, na_rep="-")))
