"""A backtest as one page that opens offline, and as a notebook's summary."""

from base64 import b64encode
from functools import cache
from hashlib import sha256
from importlib.resources import files
from typing import TYPE_CHECKING, Any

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
from foreframe.forecasts.series_plots import zone_of

if TYPE_CHECKING:
    from foreframe.evaluation.report.backtest import Backtest

_COVERAGE_SLACK = 0.07
_MOST_ANSWERS = 2000  # forecasts of each model whose paths are drawn, unless a level was given


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("foreframe.evaluation.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"number": number, "counted": counted}
    return environment


def report_html(result: "Backtest") -> str:
    """The whole page."""
    standings, leads = result.standings, result.leads
    leader, coverages = standings.outcomes[standings.leader], tables.coverages(standings)
    script = (files("foreframe.evaluation.report") / "templates" / "player.js").read_text("utf-8")
    facts = {
        "standings": standings,
        "metric": HEADINGS[standings.metric],
        "verdict": standings.verdict(),
        "on_intervals": _on_intervals(coverages[standings.leader][0]),
        "extent": _extent(result),
        "period": _period(result),
        "answers": _answers(result) if isinstance(leader, SeriesOutcome) else None,
        "lines": charts.lines_of(standings),
        "by_model": tables.by_model(standings),
        "by_lead": tables.by_lead(standings, leads),
        "by_threshold": tables.by_threshold(standings),
        "by_interval": tables.by_interval(standings),
        "by_part": tables.by_part(standings) if len(leader.parts) > 1 else None,
        "lead_chart": charts.lead_chart(standings, leads),
        "window_chart": charts.window_chart(standings, result.periods[:, 0]),
        "coverage_chart": charts.coverage_chart(standings, coverages),
        "notes": list(dict.fromkeys(result.notes)),
        "command": result.command,
        "version": __version__,
        "script": script,
        "script_hash": b64encode(sha256(script.encode()).digest()).decode(),
    }
    return _templates().get_template("report.html").render(facts | _examples(standings))


def notebook_summary(result: "Backtest") -> str:
    """The verdict, the scores and the errors by lead."""
    standings = result.standings
    picture = charts.lead_chart(standings, result.leads)
    picture.set_dpi(110)
    parts: Any = _templates().get_template("parts.html").module
    markup = parts.summary(
        standings.verdict(), tables.by_model(standings), charts.lines_of(standings)
    )
    return summary_html(f"Backtest: {_extent(result)}", picture, result.notes, markup)


def _answers(result: "Backtest") -> dict[str, object]:
    """On totals, peaks and crossings."""
    standings = result.standings
    # A level may be passed so seldom that a sample would miss it.
    answers = result.answers if result.crossing else result.answers_on(_MOST_ANSWERS)
    pair = {label: answers[label].reliability for label in (standings.leader, standings.baseline)}
    leader, made = answers[standings.leader], standings.outcomes[standings.leader].forecast.made
    return {
        "by_answer": tables.by_answer(standings, answers) if len(result.leads) > 1 else None,
        "by_crossing": tables.by_crossing(standings, answers),
        "chart": charts.reliability_chart(standings, pair),
        "lines": {
            label: line for label, line in charts.lines_of(standings).items() if label in pair
        },
        "crossing": result.crossing,
        "asked": len(leader.happened),
        "happened": int(leader.happened.sum()),
        "sample": None if result.crossing or made.sum() <= _MOST_ANSWERS else _MOST_ANSWERS,
    }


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


def _period(result: "Backtest") -> str:
    clock, periods = result.data.clock, result.periods[result.standings.scored]
    first, last = clock.captions(np.array([periods.min(), periods.max()]))
    zone = f" ({zone_of(clock)})" if zone_of(clock) else ""
    return f"from {first} to {last}{zone}"


def _extent(result: "Backtest") -> str:
    data, windows, leads = result.standings.data, result.windows, result.leads
    size = (
        f"{len(data):,} series"
        if isinstance(data, Series)
        else "{} x {} cells".format(*data.shape[1:])
    )
    step = f" of {data.clock.freq}" if data.clock.freq else ""
    step = step if step[4:5].isdigit() else step.replace("of ", "of 1")
    names = ", ".join(name if len(name) <= 40 else f"{name[:39]}…" for name in data.targets[:3])
    more = f" and {len(data.targets) - 3:,} more" * (len(data.targets) > 3)
    return (
        f"{names}{more} in {size}; {counted(windows, 'window')}, "
        f"{'each ' * (windows > 1)}{counted(leads[-1], 'step')}{step} ahead"
        + f", starting every {counted(result.stride, 'step')}"
        * (result.stride != leads[-1])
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
