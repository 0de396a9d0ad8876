"""The verb `watch`: read the sensors, check each one, and say which need attention."""

import sys
from dataclasses import dataclass, replace
from io import BytesIO
from typing import Unpack

import numpy as np
import pandas as pd

from foreframe.core import wording
from foreframe.core.bounds import Bounds, limits_of
from foreframe.core.settings import is_number
from foreframe.data.options import ReadArguments, ReadOptions
from foreframe.data.series import Cases, Series
from foreframe.errors import InputError
from foreframe.evaluation.watching import faults
from foreframe.evaluation.watching.faults import Reasons
from foreframe.evaluation.watching.levels import Level, level_of, with_levels
from foreframe.evaluation.watching.result import STATUSES, Watch
from foreframe.forecasts.crossing import Lasting, lasting_steps, series_crossings
from foreframe.forecasts.paths import PATHS, require_room
from foreframe.forecasts.series import SeriesForecast
from foreframe.forecasts.spans import count_steps
from foreframe.forecasts.tables import keyed
from foreframe.models.fitting import budget_of, name_for, ready_or_trained
from foreframe.models.forecaster import Job
from foreframe.models.leads import Horizon, leads_of, usual_leads
from foreframe.models.model import Model, ModelChoice, resolve
from foreframe.models.origins import Moment, known_before, moment, steps_before
from foreframe.models.series.covariates import require_future
from foreframe.models.series.forecasting import forecast_series
from foreframe.models.series.histories import RECENT, Record
from foreframe.reading.dispatch import read_with
from foreframe.reading.grids.sources import is_grid
from foreframe.reading.patterns import table_patterns
from foreframe.reading.series.paces import DifferentStepsError

CHANCE = 0.2

_PRECEDENCE = ("silent", "alarm", "stuck", "abnormal", "warning")


def watch(
    data: object,
    horizon: Horizon = None,
    model: ModelChoice = None,
    *,
    above: Level = None,
    below: Level = None,
    levels: object = None,
    chance: float = CHANCE,
    lasting: Lasting = None,
    origin: Moment = None,
    silence: Horizon = None,
    holidays: str | None = None,
    related: bool = False,
    bounds: Bounds = None,
    device: str | None = None,
    **options: Unpack[ReadArguments],
) -> Watch:
    """Give each sensor a status: silent, stuck, abnormal, alarm, warning or ok, and the reason.

    `above` and `below` are each a number, a column's name or a dictionary by sensor; `levels` is
    a table of them. A warning needs at least this `chance` of passing one within the horizon,
    and with `lasting` of staying past it that long.
    Silence is measured up to `origin`, such as "now", or else up to the table's newest row.
    """
    chosen, sides = resolve(model, device), {"above": above, "below": below}
    sensors = Sensors.read(data, chosen, ReadOptions.of(options), sides, levels, origin)
    return sensors.check(
        chosen, horizon, chance, silence, bounds, device, lasting, holidays, related
    )


@dataclass(frozen=True)
class Sensors:
    """The data to watch. Each target of each series is one sensor."""

    data: Series
    levels: dict[str, np.ndarray]  # by side, (series, targets); NaN where there is none
    now: Cases  # for each series, the first step that is still to come

    @classmethod
    def read(
        cls,
        source: object,
        model: Model | str | None,
        options: ReadOptions,
        sides: dict[str, Level],
        table: object,
        origin: Moment,
        max_bytes: int | None = None,
    ) -> "Sensors":
        """With the arguments of `watch`. `max_bytes` limits an unpacked table."""
        sides = {side: level_of(side, level) for side, level in sides.items()}
        columns = tuple(one for one in sides.values() if isinstance(one, str))
        data = _read(source, model, options, columns, max_bytes)
        time = moment(data.clock, origin, "origin")
        # A reading that is stamped a little after the present is still the newest one.
        if time is not None and str(origin).strip().lower() != "now":
            data = known_before(data, time)
        data, levels = with_levels(data, sides, table, max_bytes)
        data = replace(data, sources=data.sources + table_patterns(table))
        time = _present(data) if time is None else time
        origins = data.lengths if time is None else steps_before(data.clock, data.starts, time)
        return cls(data, levels, Cases(np.arange(len(data)), np.maximum(origins, data.lengths)))

    def leads(self, model: Model | str | None, horizon: Horizon) -> tuple[int, ...]:
        """The steps ahead within which a crossing is looked for."""
        usual = model.leads if isinstance(model, Model) else usual_leads(self.data)
        return leads_of(self.data, horizon, None, usual)

    def check(
        self,
        model: Model | str | None,
        horizon: Horizon,
        chance: float,
        silence: Horizon,
        bounds: Bounds,
        device: str | None = None,
        lasting: Lasting = None,
        holidays: str | None = None,
        related: bool = False,
    ) -> Watch:
        """With the arguments of `watch`."""
        data, now, leads = self.data, self.now, self.leads(model, horizon)
        if not is_number(chance) or not 0 < chance <= 1:
            raise InputError(f"chance is {chance}; give a share above 0, up to 1, such as 0.2")
        allowed = None if silence is None else count_steps(data.clock, silence, "silence")
        spell = lasting_steps(data.clock, lasting, len(leads))
        limits, record = limits_of(bounds), Record.of(data, now)
        has_level = ~np.isnan(np.fmax(*self.levels.values())) & (record.age < RECENT)
        require_room(int(has_level.sum()), len(leads), PATHS)
        if not isinstance(model, Model):
            budget = budget_of(None, None, 0, device)
            model = ready_or_trained(
                data, Job(name_for(data, model), leads, {}, budget, holidays, related)
            )
        elif holidays or related:
            raise InputError("this model is already fitted; holidays and related belong to fit")
        forecaster, name, notes = model.forecaster, model.name, [*data.notes, *model.notes]

        def forecast(cases: Cases, steps: int) -> SeriesForecast:
            ahead = tuple(range(1, steps + 1))
            return forecast_series(forecaster, name, data, cases, ahead, (), limits)

        probability, lead = np.full(has_level.shape, np.nan), np.full(has_level.shape, -1)
        if len(some := np.flatnonzero(has_level.any(axis=1))):
            known = [name for name, role in model.schema.covariates.items() if role == "future"]
            try:
                require_future(data, known, now[some], len(leads))
            except InputError as error:  # one sensor's lack must not stop the others
                notes.append(f"{str(error).partition(';')[0]}; it is taken as unknown")
            made = forecast(now[some], len(leads))
            found = series_crossings(made, *self._sides(some), spell, PATHS, 0, has_level[some])
            probability[some], lead[some] = found.probability, found.lead
            notes += made.notes
        times = data.clock.advance(data.starts[:, None], now.origins[:, None] + lead)
        outlooks = self._outlooks(probability, chance, times, lead, len(leads), spell)
        reasons = {
            "silent": faults.silent(data, now, record, allowed),
            "alarm": self._alarms(record.last),
            "stuck": faults.stuck(data, now, record),
            "abnormal": faults.abnormal(data, now, record, forecast),
            "warning": {at: text for at, text in outlooks.items() if probability[at] >= chance},
        }
        table = self._table(record, reasons, outlooks, probability, times, lead)
        return Watch(table, tuple(dict.fromkeys(notes)), data.sources)

    def _sides(self, series: np.ndarray) -> list[np.ndarray | None]:
        """`above` and `below` for these series. Where one is unset, it is beyond any reading."""
        far = {"above": 1e300, "below": -1e300}
        return [
            None if np.isnan(level).all() else np.nan_to_num(level[series], nan=far[side])
            for side, level in self.levels.items()
        ]

    def _alarms(self, last: np.ndarray) -> Reasons:
        past = {"above": last > self.levels["above"], "below": last < self.levels["below"]}
        return {
            at: f"the last reading, {wording.reading(last[at])}, is {side} "
            f"{wording.reading(self.levels[side][at])}"
            for side, marks in past.items()
            for at in map(tuple, np.argwhere(marks).tolist())
        }

    def _outlooks(
        self,
        probability: np.ndarray,
        chance: float,
        times: np.ndarray,
        lead: np.ndarray,
        steps: int,
        spell: int,
    ) -> Reasons:
        """Each chance of crossing in words, with its likely time where it is a warning."""
        outlooks, clock = {}, self.data.clock
        likely = (probability >= chance) & (lead >= 0)
        captions = iter(clock.captions(times[likely]))
        for at in map(tuple, np.argwhere(~np.isnan(probability)).tolist()):
            levels = {side: one[at] for side, one in self.levels.items() if not np.isnan(one[at])}
            past = " or ".join(f"{side} {wording.reading(one)}" for side, one in levels.items())
            past += f" for {wording.duration(spell, clock.seconds)} or more" * (spell > 1)
            outlooks[at] = (
                f"{wording.chance(probability[at])} chance of going {past} within "
                f"{wording.duration(steps, clock.seconds)}"
            ) + (f", around {next(captions)}" if likely[at] else "")
        return outlooks

    def _table(
        self,
        record: Record,
        reasons: dict[str, Reasons],
        outlooks: Reasons,
        probability: np.ndarray,
        times: np.ndarray,
        lead: np.ndarray,
    ) -> pd.DataFrame:
        """A row for each sensor, the worst first."""
        data, clock, read = self.data, self.data.clock, record.readings > 0
        # Where the series measure different things, a target that one never had is no sensor.
        sensors = read | ~read.any(axis=1, keepdims=True) | ~read.any(axis=0)
        series, target = np.nonzero(sensors)
        statuses, texts = [], []
        for at in zip(series.tolist(), target.tolist(), strict=True):
            found = [status for status in _PRECEDENCE if at in reasons[status]]
            if "alarm" in found and "warning" in found:
                found.remove("warning")
            statuses.append(found[0] if found else "ok")
            parts = [reasons[one][at] for one in found[:1]]
            parts += [f"also {one}: {reasons[one][at]}" for one in found[1:]]
            texts.append("; ".join(parts) or outlooks.get(at, "reads as usual"))
        ages = np.where(read, record.age, 0).astype(int)
        lasts = clock.advance(data.starts[:, None], self.now.origins[:, None] - ages - 1)

        def shown(times: np.ndarray, known: np.ndarray) -> pd.Series:
            index = pd.Series(clock.index(times[sensors]))
            return (index if clock.freq else index.astype("Int64")).where(known[sensors])

        columns = {
            "status": statuses,
            "probability": probability[sensors],
            "time": shown(times, lead >= 0),
            "last_time": shown(lasts, read),
            "last_value": record.last[sensors],
            "reason": texts,
        }
        table = keyed(data, data.id_table, series, target, {}, columns)
        if data.id_columns is not None and len(data.id_columns) > len(data):
            # The reader leaves out the series whose rows are all blank.
            blank = data.id_columns.drop(index=list(data.ids))
            blank = blank.set_index(blank.columns[0]) if blank.shape[1] == 1 else blank
            series, target = np.indices((len(blank), len(data.targets))).reshape(2, -1)
            columns = dict.fromkeys(columns, None) | {
                "status": "silent",
                "reason": "has no reading",
            }
            rows = keyed(data, blank, series, target, {}, columns)
            rows = rows.reindex(columns=table.columns).astype(table.dtypes)
            table = pd.concat([table, rows], ignore_index=True)
        ranks = table["status"].map(STATUSES.index)
        return table.iloc[np.lexsort((-table["probability"], ranks))].reset_index(drop=True)


def _read(
    source: object,
    model: Model | str | None,
    options: ReadOptions,
    columns: tuple[str, ...],
    max_bytes: int | None,
) -> Series:
    """The data, with the `columns` of levels among its covariates."""
    reader = model.schema.read if isinstance(model, Model) else read_with
    if columns and not isinstance(source, Series):
        own = options.past or (
            model.schema.options.get("past", ()) if isinstance(model, Model) else ()
        )
        extra = [name for name in columns if name not in (*options.static, *options.future)]
        options = replace(options, past=(*own, *extra))
    if isinstance(source, str) and source == "-":
        source = BytesIO(sys.stdin.buffer.read())  # it may have to be read twice
    if is_grid(source):
        raise InputError("watch is for tables of sensors, and this data is maps")
    try:
        data = reader(source, options, max_bytes)
    except DifferentStepsError as error:  # a sensor that keeps its own pace stops no other
        for file in source if isinstance(source, list) else [source]:
            if hasattr(file, "seek"):
                file.seek(0)
        data = reader(source, replace(options, freq=error.usual, aggregate="last"), max_bytes)
    if not isinstance(data, Series):
        raise InputError("watch is for tables of sensors, and this data is maps")
    return data


def _present(data: Series) -> np.ndarray | None:
    """The moment after the table's newest row; None where the series' ends cannot be compared."""
    if data.table_end is None and data.clock.freq is None and len(data) > 1:
        return None
    ends = data.times(data.ends(), -1, 0)[:, 0]
    # Rows of known-future values are no sign of the time.
    planned = data.table_end is None or any(one.role == "future" for one in data.covariates)
    last_row = ends.max() if planned else data.table_end
    if data.clock.freq:
        # Nor are blank rows for days to come, or one sensor whose clock is far ahead.
        now = moment(data.clock, "now", "origin")
        if (past := ends <= now + np.timedelta64(1, "D")).any():
            newest = ends[past].max()
            last_row = max(newest, min(last_row, now)) if past.all() else newest
    return np.asarray(last_row + 1)
