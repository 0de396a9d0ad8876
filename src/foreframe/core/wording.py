"""Counts and figures as people read them."""

import math
from typing import SupportsInt


def counted(count: SupportsInt, noun: str) -> str:
    """`1 row`, `1,200 rows`."""
    return f"{int(count):,} {noun}{'' if count == 1 else 's'}"


def number(value: float) -> str:
    """Four significant digits, or the whole number."""
    if math.isnan(value):
        return "-"
    return f"{value:,.0f}" if 999.5 <= abs(value) < 1e12 or not value else f"{value:#.4g}"


def chance(share: float) -> str:
    """A probability in whole percent, which says 0% and 100% only of what is certain."""
    if math.isnan(share):
        return "-"
    return "under 1%" if 0 < share < 0.01 else "over 99%" if 0.99 < share < 1 else f"{share:.0%}"


def reading(value: float, digits: int = 10) -> str:
    """A sensor's value as it might be typed: `75`, `66.25`, `12,500`."""
    return f"{float(f'{value:.{digits}g}') + 0:,.10g}"


def duration(steps: float, step_seconds: float) -> str:
    """Steps as a time: `90 minutes`, `36 hours`, `2 days`; `12 steps` if they have no length."""
    seconds = steps * step_seconds
    units = {"year": 31_557_600, "month": 2_629_800, "day": 86_400, "hour": 3600, "minute": 60}
    for unit, length in (units | {"second": 1}).items():
        if seconds >= 3 * length or (seconds > 0 and seconds % length == 0):
            return counted(round(seconds / length), unit)
    return counted(steps, "step")
