"""The limits that a forecast stays within."""

import math
from collections.abc import Sequence

from foreframe.errors import InputError

Bounds = Sequence[float | None] | None

OFTEN = 0.02  # share of exact zeros that marks an amount


def limits_of(bounds: Bounds) -> tuple[float, float] | None:
    """A caller's `(low, high)`, checked, with infinity for a side that is None."""
    if bounds is None:
        return None
    try:
        low, high = bounds
        limits = (
            -math.inf if low is None else float(low),
            math.inf if high is None else float(high),
        )
    except (TypeError, ValueError):
        raise InputError(f"bounds are {bounds}; give a low and a high, such as 0,100") from None
    if not limits[0] < limits[1]:
        raise InputError(f"bounds are {bounds}; the low one must come first and be the lower")
    return limits
