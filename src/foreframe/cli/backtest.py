"""The command `backtest`."""

import atexit
import gc
import runpy
import shlex
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Context, Option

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
    records,
    show_answers,
    show_json,
    show_notes,
    show_scores,
    show_table,
    tell,
)
from foreframe.core.files import check_writable
from foreframe.errors import InputError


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
    above: Annotated[
        float | None, Option(metavar="X", help="Score the chance of going above.")
    ] = None,
    below: Annotated[
        float | None, Option(metavar="X", help="Score the chance of going below.")
    ] = None,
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
    check_formats(data, None, plot)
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
        settings=parsed_settings(settings),
        holidays=holidays,
        related=related,
        **budget_arguments(time_limit, steps, seed, device),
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
