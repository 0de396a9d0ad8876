"""The competition's fixed names and numbers."""

import re
from collections.abc import Sequence

import numpy as np

from foreframe.errors import InputError

DATASET = "array"  # the one dataset of every file
FREQ, STEP = "5min", np.timedelta64(5, "m")
LEADS = (1, 2, 3, 6, 9, 12)
# As the competition's data README last had it; its code has NE, SE, SW, NW.
HEADINGS = ("NE", "NW", "SE", "SW")
STATIC_NAMES = ("road", *(f"link_{way}" for way in ("N", "NE", "E", "SE", "S", "SW", "W", "NW")))
TEST_FILE = re.compile(r"(.+)_test_(temporal|spatiotemporal)\.h5")
TEST_AXES = "test, time, y, x, channel"
MOST_ZIP_BYTES = 6_710_886_400
COMPETITIONS = {
    "temporal": ("BERLIN", "CHICAGO", "ISTANBUL", "MELBOURNE"),
    "spatiotemporal": ("NEWYORK", "VIENNA"),
}


def channel_names(headings: Sequence[str] = HEADINGS) -> tuple[str, ...]:
    """A volume and a speed for each heading."""
    if sorted(headings) != sorted(HEADINGS):
        raise InputError(f"setting headings={','.join(headings)} must list NE, NW, SE and SW once")
    return tuple(f"{kind}_{heading}" for heading in headings for kind in ("volume", "speed"))


def names_of(channels: int) -> tuple[str, ...]:
    """The competition's names for its eight channels; numbers for any other count."""
    return channel_names() if channels == 2 * len(HEADINGS) else tuple(map(str, range(channels)))
