"""Taking out of a regression what a series' own past already tells.

A covariate that merely shares a series' cycle or trend would pass for its cause. So the filter that
best predicts the series' errors from their past is applied to both sides, and only surprises are
compared (prewhitening, as in Cochrane and Orcutt's method).
"""

from typing import NamedTuple

import numpy as np

from foreframe.models.decoder.effects.ridge import errors_of, least_squares, robust_weights


class Lookback(NamedTuple):
    """The mean of `length` earlier values, `stride` steps apart, the newest `lag` steps back."""

    lag: int
    length: int = 1
    stride: int = 1


def looked_back(values: np.ndarray, lookbacks: list[Lookback]) -> list[np.ndarray]:
    """Each of these means at every step of (..., steps) values; zero stands before them."""
    steps, room = values.shape[-1], max(lag + count * stride for lag, count, stride in lookbacks)
    padded = np.zeros((*values.shape[:-1], room + steps), values.dtype)
    padded[..., room:] = values
    sums = {stride: _running(padded, stride) for _, count, stride in lookbacks if count > 1}

    def earlier(source: np.ndarray, lag: int) -> np.ndarray:
        return source[..., room - lag : room - lag + steps]

    return [
        (earlier(sums[stride], lag) - earlier(sums[stride], lag + count * stride)) / count
        if count > 1
        else earlier(padded, lag)
        for lag, count, stride in lookbacks
    ]


def filled_from(seen: np.ndarray, period: int = 1) -> np.ndarray:
    """For (..., steps) marks, the step that stands in for each: itself, or else an earlier one.

    That is the newest seen at its place in the cycle, or else the newest seen, or else the first.
    """
    steps = np.where(seen, np.arange(seen.shape[-1]), -1)
    newest = np.maximum(np.maximum.accumulate(steps, -1), seen.argmax(-1)[..., None])
    if period == 1:
        return np.asarray(newest)
    in_cycle = _running(steps, period, np.maximum)
    return np.where(in_cycle >= np.maximum(newest - 2 * period, 0), in_cycle, newest)


def stand_ins(seen: np.ndarray, period: int) -> np.ndarray:
    """As `filled_from`, for (rows, steps); and before a series begins, its first cycle repeats."""
    steps, first = np.arange(seen.shape[1]), seen.argmax(1)[:, None]
    begun = np.where(steps < first, np.minimum(first + (steps - first) % period, steps[-1]), steps)
    return np.take_along_axis(filled_from(seen, period), begun, 1)


def completed(table: np.ndarray, sources: np.ndarray) -> np.ndarray:
    """A (rows, lines, steps) table, changed in place to have the same `stand_ins` in every line."""
    for lines, source in zip(table, sources, strict=True):
        gaps = np.flatnonzero(source != np.arange(len(source)))
        lines[:, gaps] = lines[:, source[gaps]]
    # Measured from one of its own values, a constant line is exactly zero, not rounding noise.
    table -= table[..., -1:].copy()
    return table


def best_filter(
    table: np.ndarray, weights: np.ndarray, lookbacks: list[Lookback], shared: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The (rows, lookbacks) filter for a completed table, and its (rows, steps) errors.

    Filter and regression are found in turn. With `shared`, all rows have the same.
    """
    past = np.stack(looked_back(table, lookbacks), 1)  # (rows, lookbacks, lines, steps)
    join = end_to_end if shared else np.asarray
    filters, robust = np.full(past.shape[:2], 1 / len(lookbacks), np.float32), weights
    for _ in range(2):
        white = table - np.einsum("rk,rkls->rls", filters, past)
        found = least_squares(join(white), join(robust), penalty=0.02)
        robust = robust_weights(errors_of(white, found), weights)
        signs = np.concatenate([np.ones_like(found[:, :1]), -found], 1)
        errors = np.concatenate([signs[:, None] @ table, (signs[:, None, None] @ past)[:, :, 0]], 1)
        # The shares add up to 1, so that a level that drifts is always put down to the series.
        shares = least_squares(join(errors[:, :-1] - errors[:, -1:]), join(robust))
        filters = np.broadcast_to(np.column_stack([shares, 1 - shares.sum(1)]), filters.shape)
    return filters, errors_of(errors, filters)


def whitened(
    table: np.ndarray, lookbacks: list[Lookback], filters: np.ndarray, carried: float
) -> np.ndarray:
    """Each line of a completed table, less what the filter predicts of it, and then less the
    `carried` share of what was left at the step before."""
    from scipy.fft import irfft, next_fast_len, rfft  # slow to import; plain series need none

    steps = table.shape[2]
    taps = [lag + stride * np.arange(count) for lag, count, stride in lookbacks]
    size = next_fast_len(steps + 1 + max(each[-1] for each in taps), real=True)
    kernels = np.zeros((len(table), 1, size), np.float32)
    kernels[..., 0] = 1
    for places, share in zip(taps, filters.T, strict=True):
        kernels[:, 0, places] -= share[:, None] / len(places)
    kernels[..., 1:] -= carried * kernels[..., :-1]
    return np.asarray(irfft(rfft(table, size) * rfft(kernels), size)[..., :steps])


def end_to_end(values: np.ndarray) -> np.ndarray:
    """(rows, ..., steps) as one row that holds them all, one after another."""
    return np.moveaxis(values, 0, -2).reshape(1, *values.shape[1:-1], -1)


def _running(values: np.ndarray, stride: int, operation: np.ufunc = np.add) -> np.ndarray:
    """Accumulate along the last axis, among steps that are a multiple of `stride` apart."""
    if stride == 1:
        return operation.accumulate(values, -1)
    running = values.copy()
    for start in range(stride, values.shape[-1], stride):
        now = running[..., start : start + stride]
        operation(now, running[..., start - stride :][..., : now.shape[-1]], out=now)
    return running
