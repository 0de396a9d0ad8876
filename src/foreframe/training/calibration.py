"""Intervals from validation errors, lead by lead."""

import numpy as np

from foreframe.core.quantiles import KNOTS, interpolate, normal_scores

_ENOUGH = 200  # errors behind a lead's quantiles; neighbouring leads make up a shortfall
_FEWEST = 8


def residual_quantiles(residuals: np.ndarray) -> np.ndarray:
    """(cases, leads, targets) of truth minus forecast, NaN allowed, as (leads, targets, KNOTS).

    With next to no errors to go by, the result is a unit normal, so residuals should be scaled.
    """
    _, leads, targets = residuals.shape
    table = np.empty((leads, targets, len(KNOTS)))
    for target in range(targets):
        errors = residuals[:, :, target]
        per_lead = max(np.isfinite(errors).sum() / leads, 1.0)
        for lead in range(leads):
            # Errors grow fastest at the first leads, so those borrow least.
            reach = min(int(_ENOUGH / per_lead / 2), 1 + lead // 3)
            near = errors[:, max(lead - reach, 0) : lead + reach + 1]
            near = near[np.isfinite(near)]
            if len(near) >= _FEWEST:
                # This rule leaves a new error below the quantile with the stated chance.
                table[lead, target] = np.quantile(near, KNOTS, method="weibull")
            elif lead:
                table[lead, target] = table[lead - 1, target] * np.sqrt((lead + 1) / lead)
            else:
                table[lead, target] = normal_scores(KNOTS)
    return table


def offsets_at(table: np.ndarray, leads: tuple[int, ...], levels: tuple[float, ...]) -> np.ndarray:
    """(leads, targets, levels) from a table over leads 1, 2, ...; past its end they widen.

    The growth is a random walk's, since nothing was measured there.
    """
    wanted = np.array(leads)
    growth = np.sqrt(np.maximum(wanted / len(table), 1.0))
    rows = table[np.minimum(wanted, len(table)) - 1] * growth[:, None, None]
    return interpolate(rows, KNOTS, levels)
