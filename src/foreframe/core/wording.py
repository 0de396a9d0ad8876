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
