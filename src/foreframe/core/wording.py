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
