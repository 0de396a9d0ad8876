"""The command `watch`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Exit, Option, echo

import foreframe as ff
from foreframe.cli import flags
from foreframe.cli.flags import check_outputs, listed, reads_data, source_of
from foreframe.cli.show import show_notes, show_watch, tell
from foreframe.core.files import check_writable


class Format(StrEnum):
    """What is printed."""

    text = "text"
    csv = "csv"
    json = "json"
    prometheus = "prometheus"


@reads_data
def watch(
    data: flags.Data,
    horizon: flags.Horizon = None,
    model: flags.Model = None,
    above: Annotated[
        str | None, Option(metavar="X|COLUMN", help="The level that no reading should exceed.")
    ] = None,
    below: Annotated[
        str | None, Option(metavar="X|COLUMN", help="The level that no reading should fall under.")
    ] = None,
    levels: Annotated[
        Path | None, Option(metavar="FILE", help="A table of sensors, with above or below.")
    ] = None,
    chance: Annotated[
        float, Option(metavar="P", help="Warn from this chance of passing a level.")
    ] = 0.2,
    lasting: flags.Lasting = None,
    origin: Annotated[
        str | None,
        Option(metavar="TIME", help="The present: a time, or now.  [default: the last row]"),
    ] = None,
    silence: Annotated[
        str | None,
        Option(metavar="2h", help="This long with no reading is silent.  [default: 3 gaps]"),
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Also write .csv, .json, .prom or another table.")
    ] = None,
    form: Annotated[Format, Option("--format", help="What to print.")] = Format.text,
    as_json: flags.Json = False,
    bounds: flags.Bounds = None,
    holidays: flags.Holidays = None,
    related: flags.Related = False,
    device: flags.Device = None,
    **options: Any,
) -> None:
    """Give each sensor a status. Exits with 0 if all are ok, and with 1 if not."""
    from foreframe.core.overlap import check_apart
    from foreframe.forecasts.writing import csv_text
    from foreframe.reading.patterns import table_patterns

    check_outputs(data, options, [model], out)
    check_apart(out, table_patterns(levels))
    if out is not None:
        check_writable(out, ff.Watch.SUFFIXES)
    result = ff.watch(
        source_of(data),
        horizon,
        model,
        above=above,
        below=below,
        levels=levels,
        chance=chance,
        lasting=lasting,
        origin=origin,
        silence=silence,
        bounds=listed(bounds),
        holidays=holidays,
        related=related,
        device=device,
        **options,
    )
    show_notes(result.notes)
    if out is not None:
        result.save(out)
        tell(f"wrote {out}")
    if as_json or form is Format.json:
        echo(result.to_json().encode(), nl=False)
    elif form is Format.text:
        show_watch(result)
    else:
        text = csv_text(result.table) if form is Format.csv else result.to_prometheus()
        echo(text.encode(), nl=False)  # UTF-8 in any locale
    raise Exit(0 if result.ok else 1)
