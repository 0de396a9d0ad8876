"""The step that times are on, despite gaps, jitter and changes of pace."""

import numpy as np
import pandas as pd

from foreframe.data.clock import Clock, canonical
from foreframe.errors import InputError
from foreframe.reading.tables.stamps import DAY_MICROS, SECOND_MICROS

_ROUND = np.array(
    [
        *(n * scale for scale in (1, 10, 100, 1000, 10_000, 100_000) for n in (1, 2, 5)),
        *(n * unit * SECOND_MICROS for unit in (1, 60) for n in (1, 2, 3, 5, 10, 15, 20, 30)),
        *(n * 3600 * SECOND_MICROS for n in (1, 2, 3, 4, 6, 8, 12)),
        *(n * DAY_MICROS for n in (1, 2, 3, 7, 14, 30, 91, 182, 365)),
    ]
)
_GRAINS = (1, 1000, SECOND_MICROS, 60 * SECOND_MICROS, DAY_MICROS)
_MOST_GAPS = 200_000
_RUN = 5  # this many equal gaps in a row are a pace, not chance


def gaps_within(times: np.ndarray, series: np.ndarray) -> np.ndarray:
    """Microseconds from each time to the next one of its series; the times are sorted."""
    gaps = np.diff(times.view(np.int64))
    return np.asarray(gaps[(gaps > 0) & (series[1:] == series[:-1])])


def usual_gap(gaps: np.ndarray) -> int:
    """The commonest gap, unless the data spends most of its time, or ends, at a slower pace."""
    if len(gaps) > _MOST_GAPS:
        blocks = gaps[len(gaps) % 1000 :].reshape(-1, 1000)
        gaps = blocks[np.linspace(0, len(blocks) - 1, _MOST_GAPS // 1000).astype(int)].ravel()
    common = _commonest(gaps)
    alike = np.abs(np.diff(gaps)) <= 0.1 * gaps[1:]
    if len(alike) < _RUN:
        return common
    steady = np.convolve(alike, np.ones(_RUN - 1, int), "valid") == _RUN - 1
    paced = gaps[_RUN - 1 :][steady]
    slow = paced[paced > 1.5 * common]
    if len(slow) < 3:
        return common
    ends_slow = len(steady) > 20 and steady[-20:].all() and gaps[-1] > 1.5 * common
    if ends_slow:
        return _commonest(gaps[-20:])
    outlasts = slow.sum() > max(gaps[gaps <= 1.5 * common].sum(), gaps.sum() / 10)
    return _commonest(gaps[near(gaps, np.median(slow), 0.2)]) if outlasts else common


def near(gaps: np.ndarray, step: float, share: float = 0.1) -> np.ndarray:
    return np.asarray(np.abs(gaps - step) <= share * step)


def _commonest(gaps: np.ndarray) -> int:
    lengths, counts = np.unique(gaps, return_counts=True)
    middle = float(lengths[np.searchsorted(counts.cumsum(), len(gaps) / 2)])
    for exact in (lengths[np.argmax(counts * 2 >= counts.max())], lengths[counts.argmax()]):
        share = counts[lengths % exact == 0].sum() / len(gaps)
        # Gaps in whole seconds all fit a step of one second, however far apart they are.
        dense = middle <= (4 if exact <= 60 * SECOND_MICROS else 16) * exact
        if dense and share >= (0.7 if exact in _ROUND else 0.98):
            return int(exact)
    return _despite_jitter(gaps) or _rounded(middle)


def _despite_jitter(gaps: np.ndarray) -> int | None:
    """The centre of the gaps, as a round figure if it could be one; None if they have none."""
    centre = float(np.quantile(gaps, 0.35, method="lower"))
    for _ in range(2):
        close = gaps[near(gaps, centre, 0.5)]
        centre = float(close.mean())
    if len(close) * 2 < len(gaps):
        return None
    doubt = 2 * close.std() / np.sqrt(len(close))
    if abs(_rounded(centre) - centre) <= 0.03 * centre + doubt:
        return _rounded(centre)
    # Any error here adds up along the series, so the figure is rounded only as far as is safe.
    figures = (round(centre / unit) * unit for unit in _GRAINS[::-1])
    return next(one for one in figures if abs(one - centre) <= 0.002 * centre + doubt + 0.5)


def grain(most: float) -> int:
    """The largest customary unit, in microseconds, that is no longer than this."""
    return max(unit for unit in _GRAINS if unit <= max(most, 1))


def _rounded(gap: float) -> int:
    return (
        int(_ROUND[np.abs(np.log(_ROUND / gap)).argmin()]) if gap < 500 * DAY_MICROS else round(gap)
    )


def clock_of(gap: int, times: np.ndarray, zone: str | None) -> Clock:
    """The clock for this usual gap. From a day up, the dates show which calendar they keep."""
    days = round(gap / DAY_MICROS)
    if days < 1 or (abs(gap - days * DAY_MICROS) > 3600 * SECOND_MICROS and days < 28):
        return Clock(canonical(f"{gap}us"), zone)
    picked = times[:: 1 + len(times) // _MOST_GAPS]
    dates = np.unique(Clock("D", zone).local(picked).astype("datetime64[D]"))
    return Clock(_calendar_step(days, dates), zone)


def _calendar_step(days: int, dates: np.ndarray) -> str:
    if days == 1:
        weekends = np.count_nonzero(np.diff(dates) >= np.timedelta64(3, "D"))
        return "B" if weekends >= 2 and np.is_busday(dates).all() else "D"
    index = pd.DatetimeIndex(dates)
    if 13 <= days <= 17 and len(dates) > 3:
        if np.isin(index.day, (1, 15, 16)).all():
            return "SMS"
        if ((index.day == 15) | index.is_month_end).all():
            return "SME"
    months = round(days / 30.44)
    on_weekday = (index.day_of_week == index.day_of_week[-1]).mean() > 0.7
    same_day = (index.day == index.day[-1]).all() or index.is_month_end.all()
    if days % 7 == 0 and (days < 28 or (on_weekday and not same_day)):
        return canonical(f"{days // 7}W-{index[-1].day_name()[:3]}")
    if not months or abs(days - months * 30.44) > 3:
        return f"{days}D"
    return _monthly_step(months, dates, index)


def _monthly_step(months: int, dates: np.ndarray, index: pd.DatetimeIndex) -> str:
    firsts = dates.astype("datetime64[M]").astype("datetime64[D]")
    nexts = (dates.astype("datetime64[M]") + 1).astype("datetime64[D]")
    if index.is_month_end.all():
        form = "{}E"
    elif (dates == np.busday_offset(nexts - 1, 0, "backward")).all():
        form = "B{}E"
    elif (dates != firsts).any() and (dates == np.busday_offset(firsts, 0, "forward")).all():
        form = "B{}S"
    else:
        form = "{}S"
    month = index[-1].month
    if months % 3:
        return canonical(f"{months}{form.format('M')}")
    if months % 12:
        month = (month - 1) % 3 + (10 if form.endswith("E") else 1)
    unit, count = ("Q", months // 3) if months % 12 else ("Y", months // 12)
    anchor = pd.Timestamp(2000, month, 1).month_name()[:3]
    return canonical(f"{count}{form.format(unit)}-{anchor}")


def asserted(found: Clock | None, freq: str | None, gaps: np.ndarray, zone: str | None) -> Clock:
    """The data's own clock, if it agrees with `freq`. `found` is None for single times."""
    if freq is None:
        if found is None:
            raise InputError("no series has two different times to show the step; pass --freq")
        return found
    wanted = Clock(canonical(freq), zone)
    if found is None:
        return wanted
    if wanted.freq == "B" and found.freq in ("D", "2D", "3D"):  # as from Friday to Monday
        return wanted
    if abs(wanted.seconds / found.seconds - 1) < (0.02 if found.seconds >= 86_400 else 1e-9):
        return found
    # With many rows missing or much jitter, the user knows the step better than the gaps do.
    fitting = near(gaps, wanted.seconds * SECOND_MICROS).mean()
    if fitting >= (0.1 if wanted.seconds < found.seconds else 0.8):
        return wanted
    raise InputError(
        f"--freq is {wanted.freq}, but the times are {found.freq} apart; "
        "leave it out, or add --aggregate mean, sum or last to resample"
    )
