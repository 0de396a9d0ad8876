"""Running any series forecaster, with the rules that hold for all of them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from foreframe.core.quantiles import DECILES, KNOTS
from foreframe.data.series import Cases, Series
from foreframe.errors import InputError
from foreframe.forecasts.limits import SeriesLimits, least_spread
from foreframe.forecasts.series import SeriesForecast
from foreframe.models.forecaster import Forecaster
from foreframe.models.leads import MOST_STEPS
from foreframe.models.series import surprises
from foreframe.models.series.absences import absent_steps
from foreframe.models.series.directions import close, cut_open
from foreframe.models.series.histories import BATCH_VALUES, RECENT, SeriesRecord, whole_history
from foreframe.models.series.limits import directions, implied_range
from foreframe.models.series.meters import Meters, restart, run_on
from foreframe.models.series.notes import notes_on

MOST_VALUES = 300_000_000  # cases x targets x leads x (1 + levels), at about 20 bytes each


def forecast_series(
    forecaster: Forecaster[Series, Cases],
    name: str,
    data: Series,
    cases: Cases,
    leads: tuple[int, ...],
    levels: tuple[float, ...],
    bounds: tuple[float, float] | None,
) -> SeriesForecast:
    """Forecast each case at leads 1, 2, ... An origin may lie later than its series' history.

    `bounds` replaces every limit that the histories imply.
    """
    horizon = len(leads)
    _require_room(len(cases) * len(data.targets) * horizon, levels)
    record = SeriesRecord.of(data, cases)
    delays = np.maximum(cases.origins - data.lengths[cases.series], 0)[:, None]
    made = (record.age - delays < RECENT) & (delays <= MOST_STEPS)
    meters = Meters.of(data, cases, record, made, horizon, lifted=bounds is not None)
    circular = directions(data, cases, record) & ~meters.found
    # A network follows a plain cycle better than it does the same cycle on a rising total.
    mended = meters.fell & ~(meters.seasonal & (forecaster.network is not None))
    run = _Run(forecaster, cases, horizon, record, made, meters, mended, circular)
    knots, surprised = run.predict(data)

    low, high = (
        implied_range(data, cases, record)
        if bounds is None
        else (np.full(made.shape, side) for side in bounds)
    )
    counter, restarts = meters.cycle >= 0, meters.restarts(horizon)
    if bounds is None:
        low = np.where(counter, 0.0, low)
    start = np.where(meters.overdue(horizon), 0.0, record.last)
    with np.errstate(over="ignore"):
        extent = np.where(record.highest > record.lowest, record.highest - record.lowest, 0)
    limits = SeriesLimits(
        low=low,
        high=high,
        start=np.where(meters.found & (bounds is None), start, -np.inf),
        restarts=restarts,
        circular=circular,
        whole=record.fractional == 0,
        least_spread=least_spread(extent, record.last),
    )
    limits.keep_rising(knots)
    absent = absent_steps(data, cases, record, horizon)
    forecast = SeriesForecast(data, cases, knots, levels, limits, made, absent, surprised, name, ())
    notes = data.notes + notes_on(forecast, meters.names(), bounds is None)
    return replace(forecast, notes=notes, causes=forecaster.causes)


def _require_room(steps: int, levels: tuple[float, ...]) -> None:
    # The knots are kept however few levels are asked for, so those count as the deciles do.
    size = steps * (1 + max(len(levels), len(DECILES)))
    if size > MOST_VALUES:
        raise InputError(
            f"{size:,} forecast values are more than the limit of {MOST_VALUES:,}; "
            "shorten the horizon, or ask for fewer quantiles or fewer series at a time"
        )


@dataclass(frozen=True)
class _Run:
    """Shows a forecaster each history in the form that it can continue, and undoes that after."""

    forecaster: Forecaster[Series, Cases]
    cases: Cases
    horizon: int
    record: SeriesRecord
    made: np.ndarray
    meters: Meters
    mended: np.ndarray  # the meters that are shown without their falls
    circular: np.ndarray

    def predict(self, data: Series) -> tuple[np.ndarray, np.ndarray]:
        """(cases, leads, targets, KNOTS), and the (cases, targets) whose last reading surprised."""
        cases, rewritten = self.cases, (self.mended | self.circular) & self.made
        everything = np.arange(len(cases))
        if not rewritten.any():
            return self._part(data, everything)
        knots = np.empty((len(cases), self.horizon, len(data.targets), len(KNOTS)))
        surprised, values = np.zeros_like(self.made), data.values.copy()
        for places in _rounds(cases.series, rewritten.any(axis=1)):
            shown = replace(data, values=values)
            changed = [(places[i], target) for i, target in np.argwhere(rewritten[places])]
            for case, target in changed:
                history = whole_history(shown, cases, case, target)
                if self.circular[case, target]:
                    cut_open(history)
                else:
                    run_on(history, counter=self.meters.cycle[case, target] >= 0)
            knots[places], surprised[places] = self._part(shown, places)
            for one in changed:
                whole_history(shown, cases, *one)[:] = whole_history(data, cases, *one)
        case, target = np.nonzero(self.circular)
        knots[case, :, target] = close(knots[case, :, target])
        return knots, surprised

    def _part(self, shown: Series, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        cases, ages = self.cases[places], self.record.age[places]
        knots = self._knots(shown, cases, self.horizon)
        for case, target in np.argwhere((self.mended & (self.meters.cycle >= 0))[places]):
            # A restart may lie between the last reading and the origin, so begin at that reading.
            age, totals = int(ages[case, target]), knots[case, :, target]
            if age:
                earlier = Cases(cases.series[[case]], cases.origins[[case]] - age)
                totals = self._knots(shown, earlier, age + self.horizon)[0, :, target]
            one = places[case], target
            restart(totals, self.meters.schedules[one], self.record.last[one])
            knots[case, :, target] = totals[age:]
        jumped = (surprises.jumps(self.record) & self.made & ~self.meters.found)[places]
        return knots, surprises.widen(
            knots,
            shown,
            cases,
            np.where(jumped, ages, -1).astype(int),
            lambda earlier, horizon: self._knots(shown, earlier, horizon),
        )

    def _knots(self, data: Series, cases: Cases, horizon: int) -> np.ndarray:
        """The forecaster's own quantiles. To reach a later origin, it is given a longer horizon."""
        own = Cases(cases.series, np.minimum(cases.origins, data.lengths[cases.series]))
        delays = cases.origins - own.origins

        def predict(some: Cases, steps: int) -> np.ndarray:
            return self.forecaster.predict(data, some, tuple(range(1, steps + 1)), KNOTS).quantiles

        if not delays.any():
            return predict(cases, horizon)
        knots = np.zeros((len(cases), horizon, len(data.targets), len(KNOTS)))
        for delay in np.unique(delays[(delays <= MOST_STEPS) & (own.origins > 0)]).tolist():
            group = np.flatnonzero((delays == delay) & (own.origins > 0))
            for place, some in own[group].batches(
                4 * BATCH_VALUES // ((delay + horizon) * len(data.targets))
            ):
                knots[group[place]] = predict(some, delay + horizon)[:, delay:]
        return knots


def _rounds(series: np.ndarray, rewritten: np.ndarray) -> Iterator[np.ndarray]:
    """Places of cases to forecast together. A rewritten history serves one origin of its series."""
    waiting = np.arange(len(series))
    if len(np.unique(series)) < len(series) and not rewritten.all():
        yield waiting[~rewritten]
        waiting = waiting[rewritten]
    while len(waiting):
        now = waiting[np.unique(series[waiting], return_index=True)[1]]
        yield now
        waiting = np.setdiff1d(waiting, now)
