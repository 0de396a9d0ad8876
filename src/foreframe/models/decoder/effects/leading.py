"""Whatever moves ahead of a series, be it a past covariate or another series.

For each of several leads, the series is regressed on what these indicators had done that many steps
earlier, beyond what its own past tells (local projections, Jordà 2005).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foreframe.core.metrics import known_mean
from foreframe.models.decoder.effects.effect import Effect, combined
from foreframe.models.decoder.effects.ridge import (
    Group,
    errors_of,
    least_squares,
    partialled,
    robust_weights,
    sparing_ridge,
)
from foreframe.models.decoder.effects.whitening import Lookback, filled_from, looked_back

COMPARED = 2048  # the newest steps
LONGEST_LAG = 96

_LEADS = (1, 2, 4, 8, 16, 32, 64, 128)  # regressed for; the others lie between
_PAST = [Lookback(1), Lookback(2), Lookback(1, 4), Lookback(1, 12), Lookback(1, 48)]
_SURE = 4.0  # standard errors by which an indicator must lead, since many lags are tried
_BLURRED = 8  # steps over which a slow response may be spread
_LEAST_GAIN, _DECISIVE = 0.01, 0.3  # of the squared error; from the second, the network has no say
_LEAST_NEW, _ALL_NEW = 0.2, 0.25  # the share of the smallest gain that is used, and its rise
_NEAR_MEDIAN = 0.5  # mean errors, beyond which an error counts less
_LEAST_LEFT = 0.02  # of the network's interval
_WILDEST = 25.0  # in mean deviations


def standardised(values: np.ndarray, period: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(..., steps) values less their mean cycle, in mean deviations, with gaps carried over.

    Also that cycle, (..., steps in it) starting at the step after the last, and the (..., 1) unit.
    """
    steps, seen = values.shape[-1], np.isfinite(values)
    week = 7 * period if period >= 24 else period
    period = week if 8 * week <= steps else period if 4 * period <= steps else 1
    filled = np.take_along_axis(values, filled_from(seen), -1)
    # The cycle is built from mean changes, since a drifting level would leave steps in mean values.
    changes = np.where(seen, np.diff(filled, prepend=filled[..., :1]), np.nan)
    changes = np.pad(
        changes, [(0, 0)] * (values.ndim - 1) + [(-steps % period, 0)], constant_values=np.nan
    )
    changes = np.nan_to_num(known_mean(changes.reshape(*values.shape[:-1], -1, period), -2))
    cycle = (changes - changes.mean(-1, keepdims=True)).cumsum(-1)
    left = values - cycle[..., np.arange(-steps, 0) % period]
    level = np.nan_to_num(known_mean(left, -1))[..., None]
    unit = np.nan_to_num(known_mean(np.abs(left - level), -1))[..., None]
    left = np.take_along_axis(left - level, filled_from(seen), -1)
    standard = np.nan_to_num(left / np.where(unit > 0, unit, 1)).clip(-_WILDEST, _WILDEST)
    return standard.astype(np.float32), cycle + level, unit


def surprises(standard: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """What the past of (..., steps) values leaves open of each, with length 1 and no extremes."""
    table = np.stack([standard, *looked_back(standard, _PAST)], -2)
    table = table.reshape(-1, *table.shape[-2:])
    weights = (seen & (seen.cumsum(-1) > 2)).reshape(len(table), -1).astype(np.float32)
    errors = errors_of(table, least_squares(table, weights)) * weights
    limit = 3 * np.sqrt((errors**2).sum(1, keepdims=True) / weights.sum(1, keepdims=True).clip(1))
    errors = errors.clip(-limit, limit)
    errors -= weights * errors.sum(1, keepdims=True) / weights.sum(1, keepdims=True).clip(1)
    return np.reshape(errors / (np.linalg.norm(errors, axis=1, keepdims=True) + 1e-9), seen.shape)


def leading_effects(
    values: np.ndarray, indicators: np.ndarray, names: list[str], period: int, ahead: int
) -> list[Effect]:
    """The effect at the leads, from (rows, steps) values and (rows, names, steps) indicators.

    As far as the indicators foretell a series, their forecast takes the place of the network's.
    """
    seen = np.isfinite(values)
    own, cycles, units = standardised(values, period)
    others, their_cycles, their_units = standardised(indicators, period)
    lags = _lags(surprises(own, seen), surprises(others, np.isfinite(indicators)))
    if not lags.any():
        return []
    shapes = np.concatenate([cycles[:, None], their_cycles], 1)
    sizes = np.concatenate([units[:, None], their_units], 1)
    shapes = (shapes - shapes.mean(2, keepdims=True)) / np.where(sizes > 0, sizes, np.inf)
    factors, shifts, spreads = combined([], (len(values), ahead))
    parts = {name: np.zeros(shifts.shape) for name in names}
    for row in np.flatnonzero(lags.any(1)):
        used, first = np.flatnonzero(lags[row]), seen[row].argmax()
        series = np.vstack([own[row], others[row, used]])[:, first:]
        lines = _Lines(
            series, shapes[row, [0, *used + 1]].astype(np.float32), lags[row, used], period
        )
        shares, left, alone, added = _projected(lines, seen[row, first:], ahead)
        reach = slice(len(shares))
        factors[row, reach], spreads[row, reach] = 1 - shares, left
        alone = np.resize(cycles[row], len(shares)) + units[row] * alone
        shifts[row, reach] = shares * alone + units[row] * added.sum(0)
        for place, part in zip(used, np.abs(added) + 1e-9, strict=True):
            parts[names[place]][row, reach] += part
    return [Effect(factors, shifts, parts, spreads)]


def _lags(own: np.ndarray, others: np.ndarray) -> np.ndarray:
    """(rows, indicators): by how many steps each clearly runs ahead, or else 0."""
    size = own.shape[1] + LONGEST_LAG
    size += -size % 128

    def products(power: int) -> np.ndarray:
        spectra = np.fft.rfft(own[:, None] ** power, size) * np.fft.rfft(others**power, size).conj()
        return np.fft.irfft(spectra, size)[..., 1 : min(LONGEST_LAG, own.shape[1] // 3) + 1]

    # Series that are unsteady at the same times meet by chance more often, which the squares show.
    together, variances = products(1), products(2).clip(0) + 0.1 / size
    blurred, blurred_variances = (
        looked_back(each, [Lookback(0, _BLURRED)])[0] for each in (together, variances)
    )
    sharp = np.abs(together) / np.sqrt(variances)
    slow = np.abs(blurred) * np.sqrt(_BLURRED / blurred_variances)
    return np.asarray((1 + sharp.argmax(2)) * (np.maximum(sharp, slow).max(2) > _SURE))


@dataclass(frozen=True)
class _Lines:
    """The features of one series, which comes first, and of its indicators."""

    series: np.ndarray  # (1 + indicators, steps) as `standardised` gives them
    cycles: np.ndarray  # (1 + indicators, steps in it) that were taken out, in the same units
    lags: np.ndarray  # (indicators,)
    period: int

    @cached_property
    def _past(self) -> np.ndarray:
        """(1 + indicators, lookbacks, origins), up to the origin after the last step."""
        return np.stack(looked_back(np.pad(self.series, ((0, 0), (0, 1))), _PAST), 1)

    def at(self, origins: np.ndarray, leads: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(leads, lines, origins) that the series knows by itself, and that the indicators add."""
        steps, (own, *_) = self.series.shape[1], self.series
        target = origins + leads[:, None] - 1
        newest = np.broadcast_to(origins - 1, target.shape)
        past = np.broadcast_to(
            self._past[..., origins], (len(leads), *self._past.shape[:2], len(origins))
        )
        ours, theirs, read = [np.ones(target.shape, np.float32)], [], [(0, target), (0, newest)]
        for cycle in (self.period, 7 * self.period):
            if (
                self.period > 1 and 4 * cycle <= steps
            ):  # the newest step at the target's place in it
                ours.append(own.take(target - cycle * -(-leads[:, None] // cycle), mode="clip"))
        for number, lag in enumerate(self.lags, 1):
            # What the indicator did one lag before the target, as far as that is known yet.
            places = [
                *(np.minimum(target - lag + shift, newest) for shift in (0, -1, 1)),
                newest - lag,
            ]
            theirs += [self.series[number].take(np.stack(places, 1), mode="clip"), past[:, number]]
            read += [(number, places[0]), (number, places[-1])]
        if self.cycles.shape[1] > 1:  # the cycles are estimates, and their errors can be undone
            ours += [
                self.cycles[number].take(places - steps, mode="wrap") for number, places in read
            ]
        return np.concatenate([past[:, 0], np.stack(ours, 1)], 1), np.concatenate(theirs, 1)


def _projected(lines: _Lines, seen: np.ndarray, ahead: int) -> tuple[np.ndarray, ...]:
    """At each lead that the indicators can reach: how far the regression takes the network's place,
    the share of the error that is left, the forecast from the series' own past, and what each
    indicator adds to that.
    """
    steps, lags = len(seen), lines.lags
    known = sorted({lead for lead in _LEADS if 8 * lead <= steps} | {1, *lags, *(lags + 1)})
    grid = np.array(known[: np.searchsorted(known, ahead) + 1])
    origins = np.arange(min(lags.max() + 1, steps // 3), steps)
    targets = origins + grid[:, None] - 1
    weights = np.float32(1) * (
        np.append(seen, False).take(targets, mode="clip") & seen[origins - 1]
    )
    ours, theirs = lines.at(origins, grid)
    table = np.concatenate([lines.series[0].take(targets, mode="clip")[:, None], theirs], 1)
    # The network gives a median, which rare large changes do not move. Nor should they move this.
    robust = weights
    for _ in range(2):
        robust = robust_weights(
            partialled(table[:, :1], ours, robust)[0][:, 0], weights, _NEAR_MEDIAN
        )
    table, explained = partialled(table, ours, robust)
    shapes = ((1, 1.0), (3, 0.1), (len(_PAST), 0.1))
    groups = [Group(*shape, number) for number in range(len(lags)) for shape in shapes]
    found, gains, optimism = sparing_ridge(table, weights, groups)
    after, before = (
        (np.abs(each) * weights).sum(1) for each in (errors_of(table, found), table[:, 0])
    )
    left = np.clip(optimism * after / (before + 1e-9), _LEAST_LEFT, 1)

    gains = np.minimum(gains, 1 - left**2)
    # The network sees more in a series' own past than a straight line does, and so has already
    # made part of a small gain.
    new = np.minimum(_LEAST_NEW + gains / _ALL_NEW, 1)
    found, left = found * new[:, None], 1 - (1 - left) * new
    leads = np.arange(1, min(ahead, 2 * known[-1]) + 1)
    knots, useful = np.log([*grid, 2 * grid[-1]]), np.diag(gains > _LEAST_GAIN)
    between = np.array([np.interp(np.log(leads), knots, [*one, 0]) for one in useful]).T
    ours, theirs = (each[..., 0] for each in lines.at(np.array([steps]), leads))
    expected = np.einsum("glo,ho->hgl", explained, ours)  # (leads, grid, lines of the table)
    added = ((theirs[:, None] - expected[..., 1:]) * found * between[..., None]).sum(1)
    alone = (expected[..., 0] * between).sum(1) / between.sum(1).clip(1e-9)
    shares, by_indicator = (
        between @ (gains / _DECISIVE).clip(0, 1),
        added.reshape(len(leads), len(lags), -1),
    )
    return shares, 1 - between @ (1 - left), alone, by_indicator.sum(2).T
