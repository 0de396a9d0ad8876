"""What a forecast of series tells its reader: each guess that shaped it, and what it left out."""

import numpy as np

from foreframe.core.wording import counted
from foreframe.data.series import Cases, Series
from foreframe.errors import quoted
from foreframe.forecasts.series import SeriesForecast
from foreframe.models.leads import MOST_STEPS
from foreframe.models.series.histories import RECENT

_MOST_NAMED = 5


def notes_on(
    forecast: SeriesForecast, meters: dict[str, np.ndarray], implied: bool
) -> tuple[str, ...]:
    """`meters` says where each kind was found, and `implied` that the limits are not `bounds`."""
    data, cases, limits, made = forecast.data, forecast.cases, forecast.limits, forecast.made
    late = (cases.origins - data.lengths[cases.series] > MOST_STEPS)[:, None] & ~made
    lifted = " (bounds lifts this limit)" * implied
    remarks = {
        f"not forecast, with no reading in the last {RECENT:,} steps": ~made & ~late,
        f"not forecast, with no reading in the {MOST_STEPS:,} steps before the origin": late,
        f"a floor of 0 holds, as no reading was negative{lifted}": (
            made & (limits.low == 0) & ~limits.meter & implied
        ),
        f"a ceiling holds at saturation, as for any relative humidity{lifted}": (
            made & (limits.high < np.inf) & implied
        ),
        **{f"taken for {kind}{lifted}": made & marks for kind, marks in meters.items()},
        "forecast on the circle, so an interval across north runs below 0 or above 360": (
            made & limits.circular
        ),
        "the last reading is a surprising jump, so the interval spans the old level and the new": (
            made & forecast.surprised
        ),
        "no forecast for the hours or weekdays that are regularly without a reading": (
            made & forecast.absent.any(axis=1)
        ),
    }
    notes = [f"{text}: {_named(data, cases, at)}" for text, at in remarks.items() if at.any()]
    return (*notes, *_early_start(data, cases))


def _named(data: Series, cases: Cases, marks: np.ndarray) -> str:
    """The marked (cases, targets), by their targets alone if that says as much."""
    columns = marks.any(axis=0)
    if marks[:, columns].all():
        return quoted(np.array(data.targets)[columns], _MOST_NAMED)
    found = np.argwhere(marks)
    shown = quoted(data.label(cases.series[i], j) for i, j in found[:_MOST_NAMED])
    return shown if len(found) <= _MOST_NAMED else f"{shown} and {len(found) - _MOST_NAMED:,} more"


def _early_start(data: Series, cases: Cases) -> list[str]:
    """A note on the forecasts that start from a last reading which is not the table's last row."""
    if data.table_end is None:
        return []
    starts = data.times(cases, 0, 1)[:, 0]
    early = (starts <= data.table_end) & (cases.origins == data.lengths[cases.series])
    if not early.any():
        return []
    first, last = data.clock.captions(np.array([starts[early].min(), data.table_end]))
    if len(data) == 1:
        return [f"the forecast starts at {first}, before the table's last row at {last}"]
    names = quoted((data.ids[one] for one in cases.series[early]), _MOST_NAMED)
    return [
        f"{counted(early.sum(), 'forecast')} of {len(cases):,} will start before the table's last "
        f"row at {last}, the earliest at {first}: {names}"
    ]
