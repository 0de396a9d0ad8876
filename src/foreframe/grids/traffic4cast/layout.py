"""The competition's fixed names and numbers."""

from collections.abc import Sequence

from foreframe.errors import InputError

DATASET = "array"  # the one dataset of every file
FREQ = "5min"
CONTEXT = 12
LEADS = (1, 2, 3, 6, 9, 12)
# As the competition's data README last had it; its code has NE, SE, SW, NW.
HEADINGS = ("NE", "NW", "SE", "SW")
STATIC_NAMES = ("road", *(f"link_{way}" for way in ("N", "NE", "E", "SE", "S", "SW", "W", "NW")))
COMPETITIONS = {
    "temporal": ("BERLIN", "CHICAGO", "ISTANBUL", "MELBOURNE"),
    "spatiotemporal": ("NEWYORK", "VIENNA"),
}


def channel_names(headings: Sequence[str] = HEADINGS) -> tuple[str, ...]:
    """A volume and a speed for each heading."""
    if sorted(headings) != sorted(HEADINGS):
        raise InputError(f"setting headings={','.join(headings)} must list NE, NW, SE and SW once")
    return tuple(f"{kind}_{heading}" for heading in headings for kind in ("volume", "speed"))
