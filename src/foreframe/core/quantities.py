"""Physical quantities that a column's name or unit gives away, and that need their own handling."""

import re
import unicodedata
from functools import lru_cache
from typing import Literal

Quantity = Literal["temperature", "relative humidity", "direction"]

_TEMPERATURE = re.compile(r"°\s?[cf]\b|\bdeg ?[cf]\b|\b(temp|temperat\w*|celsius|fahrenheit)\b")
_HUMIDITY = re.compile(r"\b(rh|relh|relhum|rel\w* (hum|\w*feucht)\w*)\b|\bhum(idity)?\b.*%")
_DIRECTION = re.compile(r"\b(wd|wdir|winddir|wind dir\w*|direction|bearing|azimuth|heading)\b")


@lru_cache(maxsize=1 << 15)
def quantity_of(name: str) -> Quantity | None:
    """What a column such as `T (degC)`, `rh` or `wind_direction` measures, if its name says."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[_.\d]", " ", unicodedata.normalize("NFKC", name))
    text = spaced.casefold()
    if _TEMPERATURE.search(text):
        return "temperature"
    if _HUMIDITY.search(text):
        return "relative humidity"
    return "direction" if _DIRECTION.search(text) else None
