"""How the errors of forecasts hang together, across leads, targets and series: their copula.

Quantiles describe each step alone. This module draws standard normal scores, one for each step,
that are related as the history's own errors were. Looking each score up in its step's quantiles
then gives a path. Only the history before the origin is read, so the rule serves every model.
docs/decisions.md describes the method.
"""

from dataclasses import dataclass, fields

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

CONTEXT = 1024  # steps of history that are read

# The autoregression's inputs: the mean of the values from the first to the last of these lags.
_LAG_SPANS = ((1, 1), (2, 2), (1, 8), (1, 64))
_RIDGE = 2.0  # pulls the coefficients of a short history toward zero, which is independence
# Degrees of freedom of the Student copula. With few, some paths are calm throughout, and some
# stormy. A short history is taken to be like `_USUAL_DEGREES`, with the weight of a few horizons.
_FEWEST_DEGREES, _USUAL_DEGREES, _MOST_DEGREES, _USUAL_WEIGHT = 4, 5, 30, 3
_STORM_GAIN = 3.0  # errors far ahead vary more in size than the errors of one step do
_STORM_SCORES = np.linspace(0.002, 4.5, 48)
# The variance of an error in the level, as a share of that of the horizon's mean. It has a fixed
# part, and one that is divided by the number of horizons that the history holds.
_LEVEL_DOUBT, _SHORT_DOUBT = 0.3, 3.0
_LONGEST_GAP = 256  # steps before the origin whose unseen shocks are followed
_SURPRISE = 2.0  # after a surprising reading: the error common to all leads, over their own

_COMPARED = 512  # newest errors, by which series are compared with each other
_STRETCHES = 24  # sums of errors are compared over at least this many separate stretches
_LARGEST_ERROR = 4.0  # in standard deviations, so that one outlier does not tie two series
_POOL = 4096  # fewest random mixtures of past errors that the paths choose from
_DENSE_LEADS = 512  # up to here a matrix product is faster than a Fourier transform


@dataclass(frozen=True)
class Noise:
    """The random numbers behind one set of paths.

    Every series uses the same ones. That is what ties series together, and it makes the paths of
    one series independent of which others are drawn with it.
    """

    count: int  # of paths
    mixtures: np.ndarray  # (_COMPARED, pool) a weight for each past step
    private: np.ndarray  # (pool,) each series reads this from a place of its own
    picks: np.ndarray  # (leads + 4, pairs of paths) places in the pool

    @classmethod
    def of(cls, count: int, horizon: int, seed: int | None) -> "Noise":
        random, pool = np.random.default_rng(seed), max(_POOL, count)
        return cls(
            count,
            random.standard_normal((_COMPARED, pool), np.float32),
            random.standard_normal(pool, np.float32),
            random.integers(pool, size=(horizon + 4, (count + 1) // 2)),
        )


@dataclass(frozen=True)
class Histories:
    """What is known before the origin of some rows, each one target of one series."""

    values: np.ndarray  # (rows, steps) with NaN gaps
    periods: np.ndarray  # (rows, 2) the steps in the main cycle, and in a multiple of that
    gaps: np.ndarray  # (rows,) steps between the last reading and the origin
    surprised: np.ndarray  # (rows,) true where the last reading widened the interval
    keys: np.ndarray  # (rows,) a number of each row's own


@dataclass(frozen=True)
class Dependence:
    """What is needed to draw the scores of some rows."""

    response: np.ndarray  # (rows, leads) how much of a shock is left after 0, 1, 2 ... steps
    carried: np.ndarray  # (rows, leads) the size of an error that is there before the origin
    doubt: np.ndarray  # (rows,) see `_LEVEL_DOUBT`
    degrees: np.ndarray  # (rows,) of freedom
    shocks: np.ndarray  # (rows, pool) standard normal; correlated across rows as single errors
    slow_shocks: np.ndarray  # the same, correlated as sums of errors over many steps

    def __getitem__(self, rows: slice) -> "Dependence":
        return Dependence(*(getattr(self, one.name)[rows] for one in fields(self)))

    @classmethod
    def of(cls, histories: Histories, horizon: int, noise: Noise) -> "Dependence":
        """Fit each row by itself."""
        history = histories.values
        coefficients, errors = _autoregression(_anomalies(history, histories.periods))
        horizons = np.maximum(np.count_nonzero(~np.isnan(history), axis=1) / horizon, 1)
        doubt = (_LEVEL_DOUBT + _SHORT_DOUBT / horizons).astype(np.float32)
        errors = errors[:, ::-1][:, :_COMPARED]  # newest first, so that all rows line up
        readings = np.count_nonzero(errors, axis=1)
        errors = np.clip(_unit(errors, readings), -_LARGEST_ERROR, _LARGEST_ERROR)
        sums = _moving_sums(errors, np.clip(readings // _STRETCHES, 1, horizon))
        pool = len(noise.private)
        private = sliding_window_view(np.tile(noise.private, 2), pool)[histories.keys % pool]

        def mixed(past: np.ndarray) -> np.ndarray:
            # A series' own random draws weigh as much as one past error. A constant series has no
            # errors, so it gets only those draws.
            shocks = past.astype(np.float32) @ noise.mixtures[: past.shape[1]] + private
            shocks -= shocks.mean(axis=1, keepdims=True)
            return np.asarray(shocks / shocks.std(axis=1, keepdims=True))

        gaps = np.minimum(histories.gaps, _LONGEST_GAP)[:, None]
        response = _response(coefficients, horizon + int(gaps.max()))
        variances = np.cumsum(response.astype(float) ** 2, axis=1)
        own = variances[:, :horizon]
        carried = np.sqrt(np.take_along_axis(variances, np.arange(horizon) + gaps, axis=1) - own)
        # Whether a surprising level lasts is one event, which all leads share.
        carried = np.maximum(carried, _SURPRISE * np.sqrt(own) * histories.surprised[:, None])
        shocks = mixed(errors), mixed(_unit(sums, readings))
        degrees = _degrees(errors, horizon)
        return cls(response[:, :horizon], carried.astype(np.float32), doubt, degrees, *shocks)

    def scores(self, noise: Noise) -> np.ndarray:
        """(rows, leads, paths) standard normal scores. Every second path mirrors the one before."""
        rows, horizon = self.response.shape
        shocks = self.shocks.take(noise.picks[:-3], axis=1)
        shocks, storm = shocks[:, :horizon], shocks[:, horizon]
        slow = self.slow_shocks.take(noise.picks[-3:], axis=1)
        drift, level, earlier = slow.swapaxes(0, 1)[:, :, None]
        # Series can share their slow swings and not their single steps. Replacing the mean of the
        # shocks gives them that, and leaves each series' own shocks independent normal draws.
        shocks += drift / np.float32(np.sqrt(horizon)) - shocks.mean(axis=1, keepdims=True)

        # The standard deviation of each lead's error.
        spread = np.sqrt(np.cumsum(self.response**2, axis=1) + self.carried**2)[..., None]
        in_mean = _convolved(self.response, 1 / spread[:, ::-1]) / horizon  # each shock's part
        doubt = self.doubt[:, None, None] * (in_mean**2).sum(axis=1, keepdims=True)
        errors = _convolved(self.response, shocks)
        if self.carried.any():
            errors += self.carried[..., None] * earlier
        errors /= spread
        errors += np.sqrt(doubt) * level
        errors /= np.sqrt((1 + doubt) * _chi_squares(storm, self.degrees)[:, None])

        scores = np.empty((rows, horizon, noise.count), np.float32)
        scores[..., ::2] = errors = normal_of_student(errors, self.degrees[:, None, None])
        np.negative(errors[..., : noise.count // 2], out=scores[..., 1::2])
        return scores


def normal_of_student(values: np.ndarray, degrees: np.ndarray | float) -> np.ndarray:
    """The normal scores of Student's t values, by a formula that is right to 0.01 out to 99.5%."""
    logs = np.log(1 + values**2 / (degrees + 1 / 12))
    factor = ((8 * degrees + 1) / (8 * degrees + 9)) ** 2 * (degrees + 19 / 12)
    return np.asarray(np.copysign(np.sqrt(factor * logs), values))


def _chi_squares(shocks: np.ndarray, degrees: np.ndarray) -> np.ndarray:
    """(rows, paths) chi-square values over their degrees of freedom, from normal shocks.

    Only a shock's size counts, so series that move against each other still share their storms.
    """
    from scipy.special import chdtri, erf  # slow to import, and a plain forecast needs none

    tables = chdtri(degrees[:, None], erf(_STORM_SCORES / np.sqrt(2))) / degrees[:, None]
    pairs = zip(np.abs(shocks), tables, strict=True)
    return np.array([np.interp(sizes, _STORM_SCORES, table) for sizes, table in pairs], np.float32)


def _degrees(errors: np.ndarray, horizon: int) -> np.ndarray:
    """(rows,) from how much more the errors' size varied between horizons than by chance."""
    sizes, known = np.abs(errors), errors != 0
    readings = np.maximum(known.sum(axis=1), 1)
    sizes = np.where(known, sizes / (sizes.sum(axis=1) / readings + 1e-9)[:, None] - 1, 0)
    widths = np.clip(readings // 4, 2, max(horizon, 2))
    # The mean product of two errors' sizes in one stretch estimates the variance of the factor that
    # they share.
    sums, counts = (_moving_sums(each, widths) for each in (sizes, known))
    shared = (sizes * (sums - sizes)).sum(axis=1) / np.maximum((counts - known).sum(axis=1), 1)
    shared, weight = _STORM_GAIN * shared, readings / widths
    shared = (weight * shared + _USUAL_WEIGHT / (2 * _USUAL_DEGREES - 2)) / (weight + _USUAL_WEIGHT)
    degrees = 1 + 1 / (2 * np.maximum(shared, 1e-3))
    return np.asarray(np.clip(degrees, _FEWEST_DEGREES, _MOST_DEGREES), np.float32)


def _anomalies(history: np.ndarray, periods: np.ndarray) -> np.ndarray:
    """Each history less its mean cycle, which any forecast knows; NaN in the gaps.

    The longer cycle is taken where it would also forecast better, by Akaike's final prediction
    error: a week for an office's load, but not for the weather.
    """
    size = np.fmax.reduce(np.abs(history), axis=1, keepdims=True)
    history = history / np.where(size > 0, size, 1)  # so that no square overflows
    readings = np.count_nonzero(~np.isnan(history), axis=1)
    main = np.where(3 * periods[:, 0] <= readings, periods[:, 0], 1)
    long = np.where(3 * periods[:, 1] <= readings, periods[:, 1], main)
    anomalies = _less_cycle(history, main)
    if (rows := np.flatnonzero(long > main)).size:
        other, count = _less_cycle(history[rows], long[rows]), readings[rows]
        before, after = (
            np.nansum(left**2, axis=1) * (count + period) / (count - period)
            for left, period in ((anomalies[rows], main[rows]), (other, long[rows]))
        )
        anomalies[rows[after < before]] = other[after < before]
    return np.where(np.abs(anomalies) < 1e-13, 0, anomalies)  # rounding is no error


def _less_cycle(history: np.ndarray, periods: np.ndarray) -> np.ndarray:
    (rows, steps), known = history.shape, ~np.isnan(history)
    phases = (np.arange(steps)[::-1] % periods[:, None]).astype(int)
    phases += steps * np.arange(rows)[:, None]
    sums, counts = (
        np.bincount(phases.ravel(), each.ravel()) for each in (np.where(known, history, 0), known)
    )
    return np.asarray(history - (sums / np.maximum(counts, 1))[phases])


def _autoregression(anomalies: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(rows, lags) coefficients from lag 1 on, and (rows, steps) one-step errors, zero in gaps."""
    known, (rows, steps) = ~np.isnan(anomalies), anomalies.shape
    readings, longest = known.sum(axis=1), _LAG_SPANS[-1][1]
    values = _unit(np.where(known, anomalies, 0), readings)
    # A step after a gap, or the very first one, has nothing to be forecast from.
    usable = known & np.pad(known[:, :-1], ((0, 0), (1, 0)))
    before = np.pad(values, ((0, 0), (longest + 1, 0))).cumsum(axis=1)
    inputs, weights = np.empty((rows, len(_LAG_SPANS), steps)), np.zeros((len(_LAG_SPANS), longest))
    for place, (first, last) in enumerate(_LAG_SPANS):
        newest, oldest = (before[:, longest - lag :][:, :steps] for lag in (first - 1, last))
        weights[place, first - 1 : last] = weight = 1 / (last - first + 1)
        inputs[:, place] = (newest - oldest) * (weight * usable)
    values *= usable
    gram, moments = inputs @ inputs.swapaxes(1, 2), inputs @ values[..., None]

    def fitted(penalty: np.ndarray) -> np.ndarray:
        return np.linalg.solve(gram + penalty * np.eye(len(_LAG_SPANS)), moments)

    # The penalty scales with the unexplained variance, so a smooth series is hardly held back.
    left = (values**2).sum(axis=1) - (fitted(np.array(1e-3)) * moments).sum(axis=(1, 2))
    found = fitted(_RIDGE * (left / np.maximum(readings, 1) + 1e-6)[:, None, None]).swapaxes(1, 2)
    return found[:, 0] @ weights, values - (found @ inputs)[:, 0]


def _response(coefficients: np.ndarray, horizon: int) -> np.ndarray:
    """(rows, leads): the autoregression run on from a single shock of 1."""
    lags = coefficients.shape[1]
    response = np.zeros((len(coefficients), lags + horizon))
    response[:, lags] = 1
    for lead in range(1, horizon):
        following = np.einsum("ij,ij->i", coefficients[:, ::-1], response[:, lead : lead + lags])
        response[:, lags + lead] = np.clip(following, -lead - 1, lead + 1)  # at most a trend
    return np.where(np.abs(response) < 1e-9, 0, response)[:, lags:].astype(np.float32)


def _convolved(response: np.ndarray, shocks: np.ndarray) -> np.ndarray:
    """(rows, leads, paths): at each lead, the sum of what is left of the shocks so far."""
    horizon = response.shape[1]
    if horizon > _DENSE_LEADS:
        size = 1 << (2 * horizon - 1).bit_length()
        spectrum = np.fft.rfft(response, size)[..., None] * np.fft.rfft(shocks, size, axis=1)
        return np.fft.irfft(spectrum, size, axis=1)[:, :horizon]
    padded = np.pad(response, ((0, 0), (horizon - 1, 0)))
    matrix = sliding_window_view(padded, horizon, axis=1)[..., ::-1]
    return np.asarray(np.ascontiguousarray(matrix) @ shocks)


def _moving_sums(values: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """At each step of (rows, steps) values, the sum of the row's `width` values that end there."""
    totals = np.pad(values, ((0, 0), (1, 0))).cumsum(axis=1)
    starts = np.maximum(np.arange(1, totals.shape[1]) - widths[:, None], 0)
    return np.where(values == 0, 0, totals[:, 1:] - np.take_along_axis(totals, starts, axis=1))


def _unit(values: np.ndarray, readings: np.ndarray) -> np.ndarray:
    """(rows, steps) values scaled to a mean square of 1 over each row's count of readings."""
    power = (values**2).sum(axis=1) / np.maximum(readings, 1)
    return np.asarray(values / np.sqrt(np.where(power > 0, power, 1))[:, None])
