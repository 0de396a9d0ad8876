"""The command `forecast`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import foreframe as ff
from foreframe.cli import flags
from foreframe.cli.flags import (
    budget_arguments,
    check_formats,
    check_outputs,
    listed,
    parsed_settings,
    reads_data,
    source_of,
)
from foreframe.cli.show import (
    show_notes,
    show_table,
    tell,
)
from foreframe.core.files import path_of
from foreframe.core.overlap import SourcePattern, check_apart
from foreframe.errors import InputError

if TYPE_CHECKING:
    from foreframe.forecasts.asking import Asked


@reads_data
def forecast(
    data: flags.Data,
    horizon: flags.Horizon = None,
    model: flags.Model = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Write here instead of printing CSV.")
    ] = None,
    plot: flags.Plot = None,
    leads: flags.Leads = None,
    origin: Annotated[
        str | None, Option(metavar="TIME", help="Start here: a time, now, today or tomorrow.")
    ] = None,
    until: Annotated[
        str | None, Option(metavar="TIME", help="Stop just before this time, with no horizon.")
    ] = None,
    quantiles: Annotated[
        str | None, Option(metavar="0.05,0.95", help="The quantiles.  [default: the deciles]")
    ] = None,
    bounds: flags.Bounds = None,
    holidays: flags.Holidays = None,
    related: flags.Related = False,
    above: Annotated[
        float | None, Option(metavar="X", help="Add the chance of being above.")
    ] = None,
    below: Annotated[
        float | None, Option(metavar="X", help="Add the chance of being below.")
    ] = None,
    mean: Annotated[bool, Option("--mean", help="Add each step's mean.")] = False,
    nixtla: flags.Nixtla = False,
    reduce: Annotated[
        str | None, Option(metavar="HOW", help="Give the sum, mean, max or min over the horizon.")
    ] = None,
    per: Annotated[
        str | None, Option(metavar="1D", help="Reduce over each day, week (W) or month (MS).")
    ] = None,
    by: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help='Reduce across series, keeping this id; repeats; "" is all.'),
    ] = None,
    region: Annotated[
        Path | None,
        Option(metavar="FILE", help="Grids: answer for these areas, from GeoJSON or a mask."),
    ] = None,
    crossing: Annotated[
        bool, Option("--crossing", help="Give the chance of passing the level at any time.")
    ] = False,
    lasting: flags.Lasting = None,
    paths: Annotated[
        int | None,
        Option(
            metavar="N", help="Give N sample paths, or use as many to reduce or for a crossing."
        ),
    ] = None,
    explain: Annotated[
        bool, Option("--explain", help="Give, and draw, the parts that add up to the median.")
    ] = False,
    plot_id: Annotated[
        list[str] | None, Option(metavar="ID", help="Draw this series in the plot; repeats.")
    ] = None,
    plot_target: Annotated[
        list[str] | None, Option(metavar="NAME", help="Draw this target in the plot; repeats.")
    ] = None,
    plot_paths: Annotated[int, Option(metavar="N", help="Draw N sample paths in the plot.")] = 0,
    time_limit: flags.TimeLimit = None,
    steps: flags.Steps = None,
    seed: flags.Seed = 0,
    settings: flags.Settings = None,
    device: flags.Device = None,
    **options: Any,
) -> None:
    """Forecast from the end of the data."""
    from foreframe.forecasts.asking import Asked

    source = source_of(data)
    asked = Asked(
        above, below, mean, nixtla, reduce, per, by, crossing, lasting, paths, seed, explain
    )
    drawn: dict[str, Any] = {"id": plot_id, "target": plot_target, "paths": plot_paths}
    drawn = {name: value for name, value in drawn.items() if value}
    if drawn and plot is None:
        raise InputError(f"--plot-{next(iter(drawn))} needs --plot, the picture's file")
    check_outputs(data, options, [model], out, plot)
    if check_formats(data, out, plot) is ff.GridForecast:
        drawn = _checked_for_maps(asked, drawn, region, out, plot)
    elif region is not None:
        raise InputError("--region is for maps; combine series with --by")
    result = ff.forecast(
        source,
        horizon,
        model,
        leads=listed(leads),
        origin=origin,
        until=until,
        quantiles=listed(quantiles),
        bounds=listed(bounds),
        holidays=holidays,
        related=related,
        settings=parsed_settings(settings),
        **budget_arguments(time_limit, steps, seed, device),
        **options,
    )
    show_notes(result.notes)
    if isinstance(result, ff.SeriesForecast):
        drawn["explain"] = explain
        show_table(asked.table(result), out)
    else:
        from foreframe.forecasts.grid_asking import GridAnswer

        answer = GridAnswer.to(asked, result, region)
        if out is None:
            show_table(answer.table())
        else:
            show_notes(answer.notes)
            answer.save(out)
            tell(f"wrote {out}")
    if plot is not None:
        result.plot(plot, above=above, below=below, **drawn)
        tell(f"wrote {plot}")


def _checked_for_maps(
    asked: "Asked", drawn: dict[str, Any], region: Path | None, out: Path | None, plot: Path | None
) -> dict[str, Any]:
    """Refuse what maps cannot answer before the work starts; return the plot's options."""
    from foreframe.forecasts.grid_asking import check_question

    check_question(asked, region is not None, out.suffix.lower() if out else None)
    if region is not None:
        if not path_of(region).exists():
            raise InputError(f'found no file of regions at "{region}"; check the path')
        for output in (out, plot):
            check_apart(output, [SourcePattern.of(region)])
    if "id" in drawn or len(drawn.get("target", ())) > 1:
        raise InputError("a picture of maps shows one channel; name it once, with --plot-target")
    return drawn | {"target": drawn.get("target", [0])[0]}
