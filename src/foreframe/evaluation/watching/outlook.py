"""Where each sensor stands against its levels: past one now, or likely to pass one."""

from dataclasses import dataclass

import numpy as np

from foreframe.core import wording
from foreframe.data.series import Cases, Series
from foreframe.evaluation.watching.faults import Reasons
from foreframe.forecasts.crossing import series_crossings
from foreframe.forecasts.paths import PATHS
from foreframe.forecasts.series import SeriesForecast

_UNSET = {"above": 1e300, "below": -1e300}  # levels that no reading passes


def alarms(levels: dict[str, np.ndarray], last: np.ndarray) -> Reasons:
    """The sensors whose newest reading is past a level."""
    past = {"above": last > levels["above"], "below": last < levels["below"]}
    return {
        at: f"the last reading, {wording.reading(last[at])}, is {side} "
        f"{wording.reading(levels[side][at])}"
        for side, marks in past.items()
        for at in map(tuple, np.argwhere(marks).tolist())
    }


@dataclass(frozen=True)
class Outlook:
    """Each sensor's chance of passing its levels. Arrays are (series, targets)."""

    probability: np.ndarray  # NaN with no level, or no forecast
    crosses: np.ndarray  # whether any path passes a level
    times: np.ndarray  # the median first crossing, where there is one
    texts: Reasons  # each chance in words
    warnings: Reasons

    @classmethod
    def of(
        cls,
        data: Series,
        now: Cases,
        levels: dict[str, np.ndarray],
        forecast: SeriesForecast | None,
        spell: int,
        chance: float,
    ) -> "Outlook":
        """`forecast` is of the series that have a level. A crossing must last `spell` steps."""
        clock, wanted = data.clock, ~np.isnan(np.fmax(*levels.values()))
        probability, lead = np.full(wanted.shape, np.nan), np.full(wanted.shape, -1)
        within = ""
        if forecast is not None:
            some = forecast.cases.series
            above, below = (
                None if np.isnan(level).all() else np.nan_to_num(level[some], nan=_UNSET[side])
                for side, level in levels.items()
            )
            found = series_crossings(forecast, above, below, spell, PATHS, 0, wanted[some])
            probability[some], lead[some] = found.probability, found.lead
            within = f" for {wording.duration(spell, clock.seconds)} or more" * (spell > 1)
            within += f" within {wording.duration(forecast.horizon, clock.seconds)}"
        times = clock.advance(data.starts[:, None], now.origins[:, None] + lead)
        likely = (probability >= chance) & (lead >= 0)
        texts: Reasons = {}
        captions = iter(clock.captions(times[likely]))
        for at in map(tuple, np.argwhere(~np.isnan(probability)).tolist()):
            own = {side: level[at] for side, level in levels.items() if not np.isnan(level[at])}
            past = " or ".join(f"{side} {wording.reading(level)}" for side, level in own.items())
            texts[at] = f"{wording.chance(probability[at])} chance of going {past}{within}"
            if likely[at]:
                texts[at] += f", around {next(captions)}"
        warnings = {at: text for at, text in texts.items() if probability[at] >= chance}
        return cls(probability, lead >= 0, times, texts, warnings)
