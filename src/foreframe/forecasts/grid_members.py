"""Members of a map forecast: whole futures, with the texture and the motion of the real field.

A member is a field of standard normal scores, read through each cell's quantiles, so members agree
with the quantiles whatever the model. The scores are noise with the spatial spectrum of the recent
frames. Each scale of it fades from lead to lead as fast as it did between those frames, and the
whole is carried along with the map's motion, as in STEPS (Bowler, Pierce and Seed, 2006).
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from foreframe.core.calendar import season
from foreframe.core.metrics import known_mean
from foreframe.core.quantiles import KNOTS, normal_scores
from foreframe.data.grid import Grid

MOST_VALUES = 1_000_000_000  # in the quantiles of one forecast, or in its paths

_MOVING_FRAMES, _STILL_FRAMES = 3, 48  # that the spectrum is measured on
_MEASURED_VALUES = 2**23  # bounds those frames on a large map
_MARGIN = 1.25  # the noise is periodic, so it is made larger than the map to part opposite edges
_MOST_LASTING = 0.998  # correlation over one step; every scale must leave room for an error
# Growth, decay and a wrong speed go on for several steps. So a wave is lost faster than its first
# step suggests, and its error is renewed more slowly. Independent steps would give 1 and 0.5.
_HASTENING, _RENEWAL = 1.4, 0.25
_SMOOTHING = 0.2  # steepens a moving map's spectrum, which speckle and the edges of rain flatten
_SCORE_STEPS, _SCORE_REACH = 512, 6  # entries of a look-up table to a standard deviation; its ends


@dataclass(frozen=True, eq=False)
class CellDistributions:
    """What chances and members are made from. The costly parts are worked out when first used."""

    make_knots: Callable[[], np.ndarray]
    low: np.ndarray  # (channel,) limits, given or implied; infinite where there is none
    high: np.ndarray
    make_shifts: Callable[[], np.ndarray | None]

    @cached_property
    def knots(self) -> np.ndarray:
        """(leads, y, x, channel, KNOTS) quantiles before the limits; NaN with no forecast."""
        return np.ascontiguousarray(self.make_knots())

    @cached_property
    def shifts(self) -> np.ndarray | None:
        """(1 + leads, 2, y, x) whole cells moved along x and y, in one step and then by each lead.

        None if the map stays put.
        """
        return self.make_shifts()


class _Texture(NamedTuple):
    """How errors go together. Spectra are (channel, y, x / 2 + 1), on the enlarged map."""

    size: tuple[int, int]
    amplitude: np.ndarray
    lasting: np.ndarray  # each wave's correlation with itself one step later
    mixing: np.ndarray  # (channel, channel) a square root of the channels' correlations


def draw_members(
    cells: CellDistributions,
    data: Grid,
    origin: int,
    channels: list[int],
    leads: tuple[int, ...],
    count: int,
    seed: int | None,
) -> Iterator[np.ndarray]:
    """`count` members, one at a time, each (leads, y, x, channel).

    They come in pairs whose scores are opposite, which halves the work and steadies their mean.
    """
    rng, knots, shifts = np.random.default_rng(seed), cells.knots, cells.shifts
    smoothing = 0 if shifts is None else _SMOOTHING
    texture = _texture(*_anomalies(data, origin, channels, shifts), smoothing)
    moves = np.zeros((1, 2, *data.shape[1:3]), int) if shifts is None else shifts[1:]
    sources = [_upstream(each, texture.size) for each in moves]
    filters = _filters(texture, leads)
    for first in range(0, count, 2):
        pair = np.empty((min(2, count - first), *knots.shape[:-1]), knots.dtype)
        errors = np.zeros(texture.amplitude.shape, np.complex64)
        for place, (kept, fresh, deviation) in enumerate(filters):
            white = rng.standard_normal((*errors.shape, 2), np.float32).view(np.complex64)[..., 0]
            white = np.tensordot(texture.mixing, white, 1) if len(channels) > 1 else white
            errors = kept * errors + fresh * white
            noise = np.fft.irfft2(errors, texture.size).reshape(len(channels), -1) / deviation
            scores = noise.take(sources[place % len(sources)], 1).T
            for member, sign in zip(pair, (1, -1), strict=False):
                member[place] = _values_at(knots[place], sign * scores)
        yield from np.clip(pair, cells.low, cells.high, out=pair)


def _anomalies(
    data: Grid, origin: int, channels: list[int], shifts: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Two (pairs, channel, y, x) stacks of what a forecast could miss, the second a step later."""
    known = origin - data.run_of(origin).start
    most = _STILL_FRAMES if shifts is None else _MOVING_FRAMES
    count = max(2, min(most, known, _MEASURED_VALUES // int(np.prod(data.shape[1:]))))
    frames = data.window(origin, range(-count, 0))[..., channels].transpose(0, 3, 1, 2)
    if shifts is not None:
        # On a moving map the pattern itself is what fades. The root keeps peaks from deciding it.
        fields = np.sqrt(frames - np.fmin.reduce(frames, (0, 2, 3), keepdims=True))
        fields = np.nan_to_num(fields - known_mean(fields, (0, 2, 3))[:, None, None])
        flat = fields[:-1].reshape(*fields[:-1].shape[:2], -1)
        return flat[..., _upstream(shifts[0], data.shape[1:3])].reshape(fields[1:].shape), fields[
            1:
        ]
    cycle = season(data.clock.seconds)
    if cycle > 1 and known >= count + cycle:
        before = data.window(origin, range(-count - cycle, -cycle))
        frames = frames - before[..., channels].transpose(0, 3, 1, 2)
    fields = frames - known_mean(frames, 0)
    fields = np.nan_to_num(fields / (np.sqrt(known_mean(fields**2, 0)) + 1e-300))
    return fields[:-1], fields[1:]


def _texture(earlier: np.ndarray, later: np.ndarray, smoothing: float) -> _Texture:
    height, width = later.shape[-2:]
    size = (_fast_length(height), _fast_length(width))
    # Fading the frames out toward their edges keeps those edges out of the spectrum.
    taper = np.outer(*(np.sin(np.pi * (np.arange(n) + 0.5) / n) ** 0.5 for n in (height, width)))
    scale = np.abs(later).max((0, 2, 3), keepdims=True) + 1e-300
    before, after = (
        np.fft.rfft2((fields / scale * taper).astype(np.float32), size)
        for fields in (earlier, later)
    )
    power = (np.abs(before) ** 2 + np.abs(after) ** 2).mean(0) / 2
    power += 1e-6 * power.mean((1, 2), keepdims=True) + 1e-12  # a flat history gives white noise
    shared = (before * after.conj()).real.mean(0)
    # Single waves are too noisy to say how long they last; bands half an octave wide are not.
    waves = np.hypot(np.fft.fftfreq(size[0])[:, None], np.fft.rfftfreq(size[1])) * max(size)
    bands = (2 * np.log2(waves.clip(2))).astype(int)
    lasting = [
        (np.bincount(bands.ravel(), a.ravel()) / np.bincount(bands.ravel(), b.ravel()).clip(1e-30))
        for a, b in zip(shared, power, strict=True)
    ]
    rows = (later / scale).swapaxes(0, 1).reshape(len(power), -1)
    products = rows @ rows.T + 1e-6 * np.eye(len(rows))
    mixing = np.linalg.cholesky(products + 1e-3 * np.diag(products.diagonal()))
    mixing /= np.linalg.norm(mixing, axis=1, keepdims=True)
    lasts = np.array(lasting, np.float32)[:, bands].clip(0, _MOST_LASTING)
    amplitude = np.sqrt(power) * waves.clip(2).astype(np.float32) ** -smoothing
    return _Texture(size, amplitude, lasts, mixing.astype(np.float32))


def _filters(
    texture: _Texture, leads: tuple[int, ...]
) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """For each lead: the share of each wave's error that is kept from the lead before, the
    amplitude of its new error, and the standard deviation that all waves then add up to.
    """
    # White noise is drawn as a spectrum. The transform keeps half the power of the columns that
    # are their own mirror image, so those get twice as much.
    filters, columns = [], np.arange(texture.amplitude.shape[-1])
    white = np.sqrt(np.prod(texture.size) / np.where(2 * columns % texture.size[1], 2, 1))
    white = white.astype(np.float32)
    before = np.zeros_like(texture.lasting)  # the share of each wave that had been lost by then
    for lead, steps in zip(leads, np.diff([0, *leads]).tolist(), strict=True):
        lost = 1 - texture.lasting ** (2 * lead**_HASTENING)
        alike = texture.lasting**steps * (before / lost) ** _RENEWAL  # its correlation with then
        kept = alike * np.sqrt(lost / before.clip(1e-9))
        fresh = white * texture.amplitude * np.sqrt(lost * (1 - alike**2))
        variance = np.fft.irfft2(texture.amplitude**2 * lost, texture.size)[:, 0, :1]
        filters.append((kept, fresh, np.sqrt(variance)))
        before = lost
    return filters


def _fast_length(cells: int) -> int:
    """A length with room for the margin, and with small factors for the Fourier transform."""
    wanted = int(cells * _MARGIN)
    unit = 1 << max(wanted.bit_length() - 3, 0)
    return -(-wanted // unit) * unit


def _upstream(shifts: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    """(cells,) where each cell's contents came from, as an index into a wrapped map of `size`."""
    rows, columns = np.arange(shifts.shape[1])[:, None], np.arange(shifts.shape[2])
    return np.ravel((rows - shifts[1]) % size[0] * size[1] + (columns - shifts[0]) % size[1])


def _score_table() -> tuple[np.ndarray, np.ndarray]:
    """For evenly spaced scores, the knot below each and its share of the way to the next."""
    known = normal_scores(KNOTS)
    scores = np.arange(2 * _SCORE_REACH * _SCORE_STEPS + 1) / _SCORE_STEPS - _SCORE_REACH
    left = np.clip(np.searchsorted(known, scores) - 1, 0, len(KNOTS) - 2)
    return left, ((scores - known[left]) / np.diff(known)[left]).astype(np.float32)


_LEFT, _SHARE = _score_table()


def _values_at(knots: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """`core.quantiles.interpolate` with a score of its own for each cell."""
    entries = (scores.ravel() * _SCORE_STEPS + (_SCORE_REACH * _SCORE_STEPS + 0.5)).astype(int)
    places = _LEFT.take(entries, mode="clip") + np.arange(0, knots.size, len(KNOTS))
    below, above = knots.take(places), knots.take(places + 1)
    values = below + _SHARE.take(entries, mode="clip") * (above - below)
    return np.reshape(values, knots.shape[:-1])
