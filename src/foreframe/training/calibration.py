"""Intervals from held-out errors, lead by lead.

Every model calibrates with `error_quantiles`. They differ only in the unit of an error: the
data's scale for a network that forecasts one value, or the width that the network itself gave.
"""

from collections.abc import Sequence

import numpy as np

from foreframe.core.quantiles import KNOTS, interpolate, normal_scores

_ENOUGH = 200  # errors behind a lead's quantiles; neighbouring leads make up a shortfall
_FEWEST = 8  # below this, a lead's errors are not used at all
_PRIOR_TRIALS = 30  # independent errors that count for as much as a network's own intervals


def error_quantiles(
    errors: np.ndarray,
    leads: np.ndarray,
    wanted: Sequence[int],
    levels: Sequence[float],
    weights: np.ndarray | float = 1.0,
    enough: float = _ENOUGH,
) -> tuple[np.ndarray, np.ndarray]:
    """(wanted, levels) quantiles of the errors at each wanted lead, and how many lie behind each.

    `leads` and `weights` broadcast against `errors`; NaN errors and zero weights are left out.
    A lead with less than `enough` errors borrows those of leads up to a third nearer or further.
    Its quantiles are zero if there are none even so.
    """
    errors, leads, weights = np.broadcast_arrays(errors, leads, weights)
    usable = np.isfinite(errors) & (weights > 0)
    by_lead = np.argsort(leads[usable], kind="stable")
    errors, leads, weights = (each[usable][by_lead] for each in (errors, leads, weights))
    per_lead = max(len(errors) / max(wanted), 1.0)
    table, counts = np.zeros((len(wanted), len(levels))), np.zeros(len(wanted), int)
    for row, lead in enumerate(wanted):
        reach = int(min(enough / per_lead / 2, (lead + 2) // 3))
        start, stop = np.searchsorted(leads, [lead - reach, lead + reach + 1])
        if stop > start:
            order = start + np.argsort(errors[start:stop])
            shares = weights[order] / weights[order].mean(dtype=float)
            # The k-th of n errors stands at k / (n + 1), the chance that a new one is below it.
            chances = (shares.cumsum() - (shares - 1) / 2) / (len(order) + 1)
            table[row], counts[row] = np.interp(levels, chances, errors[order]), len(order)
    return table, counts


def credibility(trials: np.ndarray | int) -> np.ndarray:
    """From 0 to 1: how far this many independent errors move a network's own intervals."""
    return np.asarray(trials / (trials + _PRIOR_TRIALS))


def residual_quantiles(residuals: np.ndarray) -> np.ndarray:
    """(cases, leads) of truth minus forecast, NaN allowed, as (leads, KNOTS).

    With next to no errors to go by, the result is a unit normal, so residuals should be scaled.
    """
    leads = range(1, residuals.shape[1] + 1)
    table, counts = error_quantiles(residuals, np.array(leads), leads, KNOTS)
    for row in np.flatnonzero(counts < _FEWEST):
        table[row] = table[row - 1] * np.sqrt((row + 1) / row) if row else normal_scores(KNOTS)
    return table


def offsets_at(table: np.ndarray, leads: tuple[int, ...], levels: tuple[float, ...]) -> np.ndarray:
    """(leads, targets, levels) from a table over leads 1, 2, ...; past its end they widen.

    The growth is a random walk's, since nothing was measured there.
    """
    wanted = np.array(leads)
    growth = np.sqrt(np.maximum(wanted / len(table), 1.0))
    rows = table[np.minimum(wanted, len(table)) - 1] * growth[:, None, None]
    return interpolate(rows, KNOTS, levels)
