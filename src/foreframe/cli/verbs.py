"""The commands `forecast`, `fit` and `backtest`."""

import atexit
import gc
import os
import runpy
import shlex
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Context, Option

import foreframe as ff
from foreframe.cli import flags
from foreframe.cli.flags import check_outputs, listed, reads_data, settings_of, source_of
from foreframe.cli.show import (
    records,
    show_answers,
    show_json,
    show_notes,
    show_scores,
    show_table,
    tell,
)
from foreframe.core.files import check_writable, path_of
from foreframe.core.overlap import SourcePattern, check_apart
from foreframe.errors import InputError

if TYPE_CHECKING:
    from foreframe.forecasts.asking import Asked

Level = float | None


@reads_data
def forecast(
    data: flags.Data,
    horizon: flags.Horizon = None,
    model: Annotated[
        str | None, Option(metavar="NAME|FOLDER", help="A model's name, or a folder from fit.")
    ] = None,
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
    above: Annotated[Level, Option(metavar="X", help="Add the chance of being above.")] = None,
    below: Annotated[Level, Option(metavar="X", help="Add the chance of being below.")] = None,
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
    if _check_formats(data, out, plot) is ff.GridForecast:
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
        settings=settings_of(settings),
        **_limits(time_limit, steps, seed, device),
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


@reads_data
def fit(
    data: flags.Data,
    out: Annotated[Path, Option(metavar="FOLDER", help="Where to save the model.")],
    horizon: flags.Horizon = None,
    model: Annotated[str | None, Option(metavar="NAME", help="The model to fit.")] = None,
    leads: flags.Leads = None,
    time_limit: flags.TimeLimit = None,
    steps: flags.Steps = None,
    seed: flags.Seed = 0,
    settings: flags.Settings = None,
    holidays: flags.Holidays = None,
    related: flags.Related = False,
    resume: Annotated[bool, Option("--resume", help="Go on from the last checkpoint.")] = False,
    pictures: Annotated[
        Path | None, Option(metavar="FOLDER", help="Draw the loss and the model's other pictures.")
    ] = None,
    device: flags.Device = None,
    **options: Any,
) -> None:
    """Train a model on the data and save it."""
    from foreframe.models.storage.folder import check_destination

    limits = _limits(time_limit, steps, seed, device)
    check_destination(out)
    if pictures is not None:
        check_writable(pictures / "loss.png")
        check_outputs(data, options, (), pictures / "loss.png")
    known = ff.read(source_of(data), **options)
    leads_team = os.environ.get("RANK", "0") == "0"  # under torchrun, one worker speaks
    show_notes(known.notes if leads_team else ())
    fitted = ff.fit(
        known,
        horizon,
        model,
        leads=listed(leads),
        settings=settings_of(settings),
        holidays=holidays,
        related=related,
        out=out,
        resume=resume,
        **limits,
    )
    if not leads_team:
        return
    history = fitted.forecaster.history
    show_notes(note for note in fitted.notes if note not in known.notes + history.notes)
    if history.records:
        last = history.records[-1]
        tell(
            f"trained {last.step:,} steps in {last.seconds:.1f} s; kept step {history.best_step:,}"
        )
    tell(f"wrote {out}")
    if pictures is not None:
        for name in fitted.pictures:
            fitted.plot(name, known, pictures / f"{name}.png")
            tell(f"wrote {pictures / name}.png")


@reads_data
def backtest(
    context: Context,
    data: flags.Data,
    horizon: flags.Horizon = None,
    model: Annotated[
        list[str] | None,
        Option(
            metavar="NAME|FOLDER", help="A model to score, or your own FILE.py:FUNCTION; repeats."
        ),
    ] = None,
    windows: Annotated[
        int | None,
        Option(metavar="N", help="Origins to score.  [default: the newest fifth, 20 at most]"),
    ] = None,
    stride: Annotated[
        str | None, Option(metavar="S", help="From one origin to the next.  [default: the horizon]")
    ] = None,
    answers: Annotated[
        bool, Option("--answers", help="Series: also score totals, peaks and crossings.")
    ] = False,
    above: Annotated[Level, Option(metavar="X", help="Score the chance of going above.")] = None,
    below: Annotated[Level, Option(metavar="X", help="Score the chance of going below.")] = None,
    lasting: flags.Lasting = None,
    thresholds: Annotated[
        str | None, Option(metavar="1,10", help="Grids: add CSI, FSS and Brier at these levels.")
    ] = None,
    fss_window: Annotated[
        int | None, Option(metavar="N", help="Cells along the side of FSS's square.  [default: 9]")
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Write every forecast beside its truth.")
    ] = None,
    nixtla: flags.Nixtla = False,
    report: Annotated[
        Path | None, Option(metavar="FILE.html", help="Write a page on how far to trust it.")
    ] = None,
    as_json: flags.Json = False,
    plot: flags.Plot = None,
    leads: flags.Leads = None,
    bounds: flags.Bounds = None,
    time_limit: flags.TimeLimit = None,
    steps: flags.Steps = None,
    seed: flags.Seed = 0,
    settings: flags.Settings = None,
    holidays: flags.Holidays = None,
    related: flags.Related = False,
    device: flags.Device = None,
    **options: Any,
) -> None:
    """Score models on the newest data, beside baselines."""
    from foreframe.forecasts.writing import TABLE_SUFFIXES

    check_outputs(data, options, model or (), out, report, plot)
    _check_formats(data, None, plot)
    if report is not None:
        check_writable(report, ff.Backtest.REPORT_SUFFIXES)
    if out is not None:
        check_writable(out, TABLE_SUFFIXES)
    elif nixtla:
        raise InputError("--nixtla needs --out, the file for the forecasts")
    result = ff.backtest(
        source_of(data),
        horizon,
        [_own_function(one) or one for one in model or ()],
        windows=windows,
        stride=stride,
        above=above,
        below=below,
        lasting=lasting,
        thresholds=listed(thresholds),
        fss_window=fss_window,
        leads=listed(leads),
        bounds=listed(bounds),
        settings=settings_of(settings),
        holidays=holidays,
        related=related,
        **_limits(time_limit, steps, seed, device),
        **options,
    )
    show_notes(result.notes)
    answers = answers or result.crossing is not None
    if as_json:
        names = ["scores", "by_lead", *["totals", "peaks", "crossings", "reliability"] * answers]
        facts = {"horizon": result.leads[-1], "windows": result.windows, "notes": result.notes}
        show_json(facts | {name: records(getattr(result, name)) for name in names})
    else:
        show_scores(result)
        if answers:
            show_answers(result)
        tell(result.verdict)
    if out is not None:
        show_table(result.to_pandas(nixtla=nixtla), out)
    if report is not None:
        replace(result, command=shlex.join(["foreframe", *context.obj])).report(report)
        tell(f"wrote {report}")
    if plot is not None:
        result.plot(plot)
        tell(f"wrote {plot}")


def _own_function(name: str) -> Callable[..., Any] | None:
    """The function that `FILE.py:FUNCTION` names; None for any other name."""
    file, _, function = name.rpartition(":")
    if not file.endswith(".py"):
        return None
    atexit.unregister(gc.freeze)  # a file that this code leaves open is flushed by the collector
    found: object = runpy.run_path(file).get(function)
    if not callable(found):
        raise InputError(f'"{file}" has no function "{function}"')
    return found


def _limits(
    time_limit: float | None, steps: int | None, seed: int, device: str | None
) -> dict[str, Any]:
    if time_limit is not None and steps is not None:
        raise InputError("give --time-limit or --steps, not both")
    return {"time_limit": time_limit, "steps": steps, "seed": seed, "device": device}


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


def _check_formats(data: list[str], out: Path | None, plot: Path | None) -> type:
    """Refuse outputs that cannot be written before the work starts; return the forecast's type."""
    from foreframe.reading.grids.sources import is_grid

    kind = ff.GridForecast if is_grid(source_of(data)) else ff.SeriesForecast
    for path, suffixes in ((out, kind.SUFFIXES), (plot, kind.PLOT_SUFFIXES)):
        if path is not None:
            check_writable(path, suffixes)
    return kind
