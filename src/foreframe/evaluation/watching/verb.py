"""The verb `watch`: read the sensors, check each one, and say which need attention."""

from dataclasses import dataclass, replace
from typing import Unpack

import numpy as np

from foreframe.core.bounds import Bounds, limits_of
from foreframe.core.settings import is_number
from foreframe.data.options import ReadArguments, ReadOptions
from foreframe.data.series import Cases, Series
from foreframe.errors import InputError
from foreframe.evaluation.watching import faults
from foreframe.evaluation.watching.levels import Level, level_of, with_levels
from foreframe.evaluation.watching.outlook import Outlook, alarms
from foreframe.evaluation.watching.reading import present, read_sensors
from foreframe.evaluation.watching.result import Watch
from foreframe.evaluation.watching.statuses import status_table
from foreframe.forecasts.crossing import Lasting, lasting_steps
from foreframe.forecasts.paths import PATHS, require_room_for_paths
from foreframe.forecasts.series import SeriesForecast
from foreframe.forecasts.spans import count_steps
from foreframe.models.fitting import budget_of, name_for, ready_or_trained, require_unset
from foreframe.models.forecaster import Job
from foreframe.models.leads import Horizon, leads_of, usual_leads
from foreframe.models.model import Model, ModelChoice, resolve
from foreframe.models.origins import Moment, known_before, moment, steps_before
from foreframe.models.series.covariates import require_future
from foreframe.models.series.forecasting import forecast_series
from foreframe.models.series.histories import RECENT, SeriesRecord
from foreframe.reading.patterns import table_patterns

CHANCE = 0.2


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
    bounds: Bounds = None,
    holidays: str | None = None,
    related: bool = False,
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
        data = read_sensors(source, model, options, columns, max_bytes)
        time = moment(data.clock, origin, "origin")
        # A reading that is stamped a little after the present is still the newest one.
        if time is not None and str(origin).strip().lower() != "now":
            data = known_before(data, time)
        # A fitted model watches the targets of its fit, and no others.
        blank = () if isinstance(model, Model) else data.summary.blank
        data, levels = with_levels(data, sides, table, max_bytes, blank)
        data = replace(data, sources=data.sources + table_patterns(table))
        time = present(data) if time is None else time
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
        limits, record = limits_of(bounds), SeriesRecord.of(data, now)
        has_level = ~np.isnan(np.fmax(*self.levels.values())) & (record.age < RECENT)
        require_room_for_paths(int(has_level.sum()), len(leads), PATHS)
        if not isinstance(model, Model):
            budget = budget_of(None, None, 0, device)
            model = ready_or_trained(
                data, Job(name_for(data, model), leads, {}, budget, holidays, related)
            )
        else:
            require_unset(holidays=holidays, related=related)
        forecaster, name, notes = model.forecaster, model.name, [*data.notes, *model.notes]

        def forecast(cases: Cases, steps: int) -> SeriesForecast:
            ahead = tuple(range(1, steps + 1))
            return forecast_series(forecaster, name, data, cases, ahead, (), limits)

        made = None
        if len(some := np.flatnonzero(has_level.any(axis=1))):
            known = [name for name, role in model.schema.covariates.items() if role == "future"]
            try:
                notes += require_future(data, known, now[some], len(leads))
            except InputError as error:  # one sensor's lack must not stop the others
                notes.append(f"{str(error).partition(';')[0]}; it is taken as unknown")
            made = forecast(now[some], len(leads))
            notes += made.notes
        outlook = Outlook.of(data, now, self.levels, made, spell, chance)
        reasons = {
            "silent": faults.silent(data, now, record, allowed),
            "alarm": alarms(self.levels, record.last),
            "stuck": faults.stuck(data, now, record),
            "abnormal": faults.abnormal(data, now, record, forecast),
            "warning": outlook.warnings,
        }
        table = status_table(data, now, record, reasons, outlook)
        return Watch(table, tuple(dict.fromkeys(notes)), data.sources)
