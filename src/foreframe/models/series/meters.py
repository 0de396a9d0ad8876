"""Running totals: meters that only rise, and counters that restart on the calendar.

A model is shown such a series as if it had never been reset. Coming restarts are put back after.
"""

from dataclasses import dataclass

import numpy as np

from foreframe.core.calendar import CYCLE_SECONDS, MONDAY
from foreframe.core.quantiles import MEDIAN
from foreframe.data.series import Cases, Series
from foreframe.models.series.histories import RECENT, SeriesRecord, whole_history

_FEWEST_READINGS, _FEWEST_RISES = 24, 10
_RISES_A_FALL = 2  # at the least, in a counter; the series that fall more often are not looked at
_MOST_RESETS = 2  # off the calendar, in `RECENT` steps; a tank emptied more often is a cycle
_FEWEST_PERIODS = 3  # that show a cycle
_RESET_SIZE = 5  # in usual rises
_RISES_A_SLIP = 100  # at the least; a price index or an economy dips more often
# The jumps down and back up. Where readings are averaged into steps, each edge may take two.
_DROPOUT_SHAPES = [(2, 1), (2, 2), (1, 1), (1, 2)]
_CYCLES = ("hour", "day", "week", "month", "year")


@dataclass(frozen=True)
class Meters:
    """Which forecasts are of running totals. Arrays are (cases, targets) unless marked."""

    found: np.ndarray
    fell: np.ndarray  # true where the history has falls, which `run_on` takes out
    seasonal: np.ndarray  # true for a counter whose history shows its period as a plain cycle
    cycle: np.ndarray  # the place in `_CYCLES` of a counter's period, or -1
    # By case and target: for each step after a counter's last reading, whether it restarts there.
    schedules: dict[tuple[int, int], np.ndarray]

    @classmethod
    def of(
        cls,
        data: Series,
        cases: Cases,
        record: SeriesRecord,
        made: np.ndarray,
        horizon: int,
        lifted: bool,
    ) -> "Meters":
        """With the limits `lifted`, only counters are found: their restarts are a cycle."""
        likely = made & (record.readings >= _FEWEST_READINGS) & (record.rises >= _FEWEST_RISES)
        found = likely & (record.falls == 0) & (not lifted)
        cycle, schedules = np.full(found.shape, -1, np.int8), {}
        likely &= (record.falls > 0) & (record.rises >= _RISES_A_FALL * record.falls)
        for case, target in np.argwhere(likely):
            history = whole_history(data, cases, case, target)
            places = np.flatnonzero(~np.isnan(history))
            readings = history[places]
            falls = np.flatnonzero(_changes(readings, counter=True) < 0)
            if len(falls) and _emptied(readings, falls).all() and data.clock.freq:
                one = cases[case : case + 1]
                local = data.clock.local(data.times(one, -one.origins[0], horizon)[0])
                cycle[case, target], periods = _periods(
                    local, places, readings, falls, data.clock.seconds
                )
            if cycle[case, target] >= 0:
                found[case, target] = True
                schedules[case, target] = np.diff(periods[places[-1] :]) > 0
            elif not lifted:
                found[case, target] = _is_meter(readings, int(record.falls[case, target]))
        # Months and years differ in length, so their restarts do not come every so many steps.
        lengths = np.array([CYCLE_SECONDS[one] for one in _CYCLES])[cycle] / data.clock.seconds
        seasonal = np.isin(cycle, range(_CYCLES.index("month"))) & (lengths <= RECENT)
        seasonal &= record.falls >= _FEWEST_PERIODS
        return cls(found, found & (record.falls > 0), seasonal, cycle, schedules)

    def restarts(self, horizon: int) -> np.ndarray:
        """(cases, leads, targets): where a counter restarts."""
        marks = np.zeros((len(self.found), horizon, self.found.shape[1]), bool)
        for (case, target), schedule in self.schedules.items():
            marks[case, :, target] = schedule[-horizon:]
        return marks

    def overdue(self, horizon: int) -> np.ndarray:
        """Where a counter restarted between its last reading and the origin."""
        marks = np.zeros_like(self.found)
        for one, schedule in self.schedules.items():
            marks[one] = schedule[:-horizon].any()
        return marks

    def names(self) -> dict[str, np.ndarray]:
        """Each kind that was found, in words, and where."""
        kinds = {
            f"a counter that rises from a floor of 0, and is reset each {name}": self.cycle == place
            for place, name in enumerate(_CYCLES)
        }
        return {"a meter, whose floor is its last reading": self.found & (self.cycle < 0), **kinds}


def only_rises(history: np.ndarray) -> np.ndarray:
    """Which of (time, ...) histories are meters with no reset in them."""
    before = np.fmax.accumulate(history[:-1], axis=0)
    return np.asarray(
        ((~np.isnan(history)).sum(axis=0) >= _FEWEST_READINGS)
        & ((history[1:] > before).sum(axis=0) >= _FEWEST_RISES)
        & ~(history[1:] < before).any(axis=0)
    )


def _changes(readings: np.ndarray, counter: bool) -> np.ndarray:
    """The changes between readings, without the falls that are faults of the record."""
    changes = np.diff(readings)
    large = _RESET_SIZE * _usual_rise(changes)
    # A counter's restart and two good rises would pass for a dropout that comes back in two jumps.
    for falls, backs in [(1, 1)] if counter else _DROPOUT_SHAPES:
        _mend_dropouts(changes, falls, backs, large)
    _mend_slips(changes, readings, large)
    return changes


def _mend_dropouts(changes: np.ndarray, falls: int, backs: int, large: float) -> None:
    """A dropout is a large fall in `falls` jumps, which the next `backs` jumps make good."""
    moves = np.flatnonzero(changes)
    starts = np.flatnonzero(changes[moves[: 1 - falls - backs]] < 0)
    spans = moves[starts[:, None] + np.arange(falls + backs)]
    down, up = changes[spans[:, :falls]], changes[spans[:, falls:]]
    gains = down.sum(axis=1) + up.sum(axis=1)
    dropped = (down < 0).all(axis=1) & (up > 0).all(axis=1)
    dropped &= (down.sum(axis=1) < -large) & (gains >= 0)
    changes[spans[dropped]] = 0
    changes[spans[dropped, -1]] = gains[dropped]


def _mend_slips(changes: np.ndarray, readings: np.ndarray, large: float) -> None:
    """A slip is one small fall before a rise, as from rounding or a moment's dropout in a mean.

    Small falls that are not rare, or that come in a row, are real and stay.
    """
    moves = np.flatnonzero(changes)
    falls, backs = moves[:-1], moves[1:]
    slipped = (changes[falls] < 0) & (changes[falls] >= -large) & (changes[backs] > 0)
    slipped &= ~_emptied(readings, falls)
    if np.count_nonzero(changes > 0) >= _RISES_A_SLIP * np.count_nonzero(slipped):
        falls, backs = falls[slipped], backs[slipped]
        changes[backs] = np.maximum(changes[backs] + changes[falls], 0)
        changes[falls] = 0


def _emptied(readings: np.ndarray, falls: np.ndarray) -> np.ndarray:
    """Which falls go at least halfway to zero, as a counter's restart does."""
    return np.asarray((readings[falls + 1] >= 0) & (readings[falls + 1] <= readings[falls] / 2))


def _usual_rise(changes: np.ndarray) -> float:
    """The mean rise, without the largest, which may be the way back from each fall."""
    rises = np.sort(changes[changes > 0])
    kept = max(len(rises) - int(np.count_nonzero(changes < 0)), 1)
    return float(rises[:kept].sum()) / kept


def _is_meter(readings: np.ndarray, falls_and_dropouts: int) -> bool:
    """Whether the falls are rare resets. One at the very end may as well be a dropout."""
    changes = _changes(readings, counter=False)
    falls, moves = changes[changes < 0], changes[changes != 0]
    return bool(
        len(moves) - len(falls) >= _FEWEST_RISES * falls_and_dropouts
        and len(falls) <= _MOST_RESETS * max(len(changes) / RECENT, 1)
        and (falls < -_RESET_SIZE * _usual_rise(changes)).all()
        and changes[-1] >= 0
    )


def _periods(
    local: np.ndarray, places: np.ndarray, readings: np.ndarray, falls: np.ndarray, step: float
) -> tuple[int, np.ndarray]:
    """The cycle whose periods begin just where the readings fall, and each time's period in it.

    Periods may begin at any point of the cycle, such as 06:00 or the 15th, if two falls show it.
    """
    for place, cycle in enumerate(_CYCLES):
        if CYCLE_SECONDS[cycle] < 3 * step:
            continue
        since = local[places[falls + 1]] - _period_start(local[places[falls + 1]], cycle)
        # A reading that is stamped at the end of its step shows a restart one step late.
        if len(falls) < 2 and since.min() > np.timedelta64(round(step * 1e6), "us"):
            continue
        starts = _period_start(local - since.min(), cycle)
        periods = np.append(0, np.cumsum(starts[1:] > np.maximum.accumulate(starts[:-1])))
        begins = np.diff(periods[places]) > 0
        # After an idle period or a gap, the counter may restart without its readings falling.
        shown = begins & (np.diff(places) == 1) & (readings[1:] > readings[:-1] / 2)
        shown &= readings[:-1] > np.median(readings[falls]) / 4
        if begins[falls].all() and not shown.any():
            return place, periods
    return -1, np.zeros(0)


def _period_start(local: np.ndarray, cycle: str) -> np.ndarray:
    if cycle == "week":
        return np.asarray(local - (local - MONDAY) % np.timedelta64(7, "D"))
    unit = {"hour": "h", "day": "D", "month": "M", "year": "Y"}[cycle]
    return local.astype(f"datetime64[{unit}]").astype(local.dtype)


def run_on(history: np.ndarray, counter: bool) -> None:
    """Rewrite a history as if it had never fallen, in place. Its last reading stays as it is."""
    places = np.flatnonzero(~np.isnan(history))
    readings = history[places]
    changes = _changes(readings, counter)
    # A counter shows what it gained since its restart. A replaced meter may begin anywhere.
    gained = readings[1:] if counter else max(float(np.median(changes)), 0)
    changes = np.where(changes < 0, gained, changes)
    history[places[:-1]] = readings[-1] - np.cumsum(changes[::-1])[::-1]


def restart(knots: np.ndarray, restarts: np.ndarray, before: float) -> None:
    """Turn (leads, KNOTS) quantiles of a running total into those of its counter, in place.

    `before` is the total just before the first lead. The doubt about what came before a restart
    goes with it, so the spread begins again as it did at the first lead.
    """
    medians = np.append(before, knots[:, MEDIAN])
    spreads = knots - medians[1:, None]
    latest = np.maximum.accumulate(np.where(restarts, np.arange(len(knots)), -1))
    after = np.flatnonzero(latest >= 0)
    gained = medians[after + 1] - medians[latest[after]]
    knots[after] = gained[:, None] + spreads[after - latest[after]]
