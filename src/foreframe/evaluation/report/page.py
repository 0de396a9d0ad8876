"""A backtest as one page that needs no network, and as a notebook's summary."""

from base64 import b64encode
from functools import cache
from hashlib import sha256
from importlib.resources import files
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from foreframe.core.notebook import summary_html
from foreframe.core.version import __version__
from foreframe.core.wording import counted, number
from foreframe.data.series import Series
from foreframe.evaluation.grids import GridOutcome
from foreframe.evaluation.report import cases, charts, maps, tables
from foreframe.evaluation.report.standings import HEADINGS, Standings
from foreframe.evaluation.series import SeriesOutcome

_COVERAGE_SLACK = 0.07


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("foreframe.evaluation.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["number"] = number
    return environment


def report_html(
    standings: Standings, leads: tuple[int, ...], notes: tuple[str, ...], command: str
) -> str:
    """The whole page."""
    leader = standings.outcomes[standings.leader]
    windows, coverages = range(1, len(leader.by_window) + 1), tables.coverages(standings)
    script = (files("foreframe.evaluation.report") / "templates" / "player.js").read_text("utf-8")
    facts = {
        "standings": standings,
        "metric": HEADINGS[standings.metric],
        "verdict": standings.verdict(),
        "on_intervals": _on_intervals(coverages[standings.leader][0]),
        "extent": _extent(standings, leads),
        "lines": charts.lines_of(standings),
        "by_model": tables.by_model(standings),
        "by_lead": tables.by_lead(standings, leads),
        "by_interval": tables.by_interval(standings),
        "by_part": tables.by_part(standings) if len(leader.parts) > 1 else None,
        "lead_chart": charts.error_chart(standings, "by_lead", leads, "lead (steps ahead)"),
        "window_chart": charts.error_chart(standings, "by_window", windows, "window, oldest first"),
        "coverage_chart": charts.coverage_chart(standings, coverages),
        "notes": list(dict.fromkeys(notes)),
        "command": command,
        "version": __version__,
        "script": script,
        "script_hash": b64encode(sha256(script.encode()).digest()).decode(),
    }
    return _templates().get_template("report.html").render(facts | _examples(standings))


def notebook_summary(standings: Standings, leads: tuple[int, ...], notes: tuple[str, ...]) -> str:
    """The verdict, the scores and the errors by lead."""
    picture = charts.error_chart(standings, "by_lead", leads, "lead (steps ahead)")
    picture.set_dpi(110)
    parts: Any = _templates().get_template("parts.html").module
    markup = parts.summary(
        standings.verdict(), tables.by_model(standings), charts.lines_of(standings)
    )
    return summary_html(f"Backtest: {_extent(standings, leads)}", picture, notes, markup)


def _examples(standings: Standings) -> dict[str, object]:
    leader, baseline = (standings.outcomes[k] for k in (standings.leader, standings.baseline))
    if isinstance(leader, SeriesOutcome):
        return {"examples": cases.telling_examples(leader, standings.metric)}
    assert isinstance(leader, GridOutcome)
    assert isinstance(baseline, GridOutcome)
    errors = standings.score(leader.by_window)
    return {
        "shape": maps.shape_of(leader.forecast),
        "channels": leader.forecast.targets,
        "error_maps": maps.error_maps(leader, baseline),
        "films": {
            name: (maps.film_of(leader.replay(window)), window + 1, errors[window])
            for name, window in cases.telling(errors).items()
        },
    }


def _extent(standings: Standings, leads: tuple[int, ...]) -> str:
    data, windows = standings.data, len(standings.outcomes[standings.leader].by_window)
    size = (
        f"{len(data):,} series"
        if isinstance(data, Series)
        else "{} x {} cells".format(*data.shape[1:])
    )
    step = f" of {data.clock.freq}" if data.clock.freq else ""
    step = step if step[4:5].isdigit() else step.replace("of ", "of 1")
    names = ", ".join(name[:40] for name in data.targets[:3])
    more = f" and {len(data.targets) - 3:,} more" * (len(data.targets) > 3)
    return (
        f"{names}{more} in {size}; {counted(windows, 'window')}, "
        f"{'each ' * (windows > 1)}{counted(leads[-1], 'step')}{step} ahead"
    )


def _on_intervals(covered: float) -> str:
    """What the coverage of the leader's 80% interval means."""
    if np.isnan(covered):
        return "The data never changed, so the intervals were not put to a test."
    found = f"Its 80% intervals held {covered:.0%} of the actual values"
    if covered < 0.8 - _COVERAGE_SLACK:
        return f"{found}: they were too narrow here, so allow for more."
    if covered > 0.8 + _COVERAGE_SLACK:
        return f"{found}: they erred on the safe side."
    return f"{found}, about as promised."
