"""The command `demo`: the main job, on simulated data."""

from pathlib import Path
from typing import Annotated

import typer

import foreframe as ff
from foreframe.cli.show import show_scores
from foreframe.core.files import replacing, write_netcdf
from foreframe.errors import InputError

_MARK = "ABOUT.txt"
_ABOUT = "Made by `foreframe demo` from simulated data. The next demo writes over these files.\n"
_LEVEL = 85  # percent of humidity


def demo(
    out: Annotated[Path, typer.Option(metavar="FOLDER", help="Where to leave the files.")] = Path(
        "foreframe-demo"
    ),
    time_limit: Annotated[
        float, typer.Option(metavar="S", help="Seconds for fitting the city's model.")
    ] = 20,
) -> None:
    """Forecast simulated sensors and a simulated city, score both, and catch a leak."""
    from foreframe import simulated

    if out.is_dir() and any(out.iterdir()) and not (out / _MARK).exists():
        raise InputError(f'"{out}" holds other files; choose a new folder with --out')
    with replacing(out / _MARK) as scratch:
        scratch.write_text(_ABOUT)
    with replacing(out / "sensors.csv") as scratch:
        simulated.sensors().to_csv(scratch, index=False)
    write_netcdf(simulated.city(), out / "city.nc")

    typer.echo("Humidity at 4 simulated sensors, two days ahead")
    sensors = ff.read(out / "sensors.csv", id="sensor")
    scored = ff.backtest(sensors, "2d")
    show_scores(scored)
    scored.plot(out / "sensors-backtest.png")
    scored.report(out / "sensors-report.html")
    _keep(ff.forecast(sensors, "2d", bounds=(0, 100)), out / "sensors-forecast.csv")

    with replacing(out / "leak.csv") as scratch:
        simulated.leak().to_csv(scratch, index=False)
    _watch_the_leak(out / "leak.csv")

    typer.echo("\nTrips in a simulated city, three hours ahead")
    city = ff.read(out / "city.nc")
    assert isinstance(city, ff.Grid)
    windows, horizon = 18, 3
    before = city.until(len(city) - windows * horizon)
    model = ff.fit(before, horizon, time_limit=time_limit, out=out / "city.model")
    scored = ff.backtest(city, models=[model], windows=windows)
    show_scores(scored)
    scored.plot(out / "city-backtest.png")
    scored.report(out / "city-report.html")
    _keep(model.forecast(city), out / "city-forecast.nc")
    typer.echo(f"\nThe data, forecasts, pictures and reports are in {out.resolve()}")


def _watch_the_leak(path: Path) -> None:
    """Run `watch` as an hourly job would have, and show each time that a status changes."""
    import pandas as pd

    typer.echo(f"\nA simulated leak at beam-2, watched each hour for humidity above {_LEVEL}")
    sensors, before = ff.read(path, id="sensor"), None
    for now in pd.date_range("2025-04-11 05:00", "2025-04-11 12:00", freq="h"):
        worst = ff.watch(sensors, "1d", above=_LEVEL, origin=now).to_pandas().iloc[0]
        if worst.status != before:
            typer.echo(f"{now:%H:%M}  {worst.status:<8}  {worst.id}  {worst.reason.split(';')[0]}")
        before = worst.status


def _keep(forecast: "ff.SeriesForecast | ff.GridForecast", path: Path) -> None:
    forecast.save(path)
    forecast.plot(path.with_suffix(".png"))
