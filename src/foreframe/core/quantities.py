"""Physical quantities that a column's name or unit gives away, and that need their own handling."""

import re
import unicodedata
from functools import lru_cache
from typing import Literal

Quantity = Literal["temperature", "relative humidity", "direction"]


def _phrases(*patterns: str) -> re.Pattern[str]:
    """Any of these patterns, as whole words."""
    return re.compile(rf"(?<![a-z])({'|'.join(patterns)})(?![a-z])")


# The patterns see a name as `_plain` spells it.
_PLACES = "air|water|soil|dew|pot|in|out|amb|int|ext|max|min|avg|mean|med|moy|2 m"
_TEMPERATURE = _phrases(
    r"° ?[cfk]|deg(rees?)? ?[cfk]|celsius|fahrenheit|kelvin|dew ?point|taupunkt|sst|dry ?bulb",
    r"[a-z]*temp|[a-z]*temperat[a-z]*|temp[cf]|lampotila|teplota",
    rf"t ?({_PLACES})|({_PLACES}) t|^t(?=( \d+)?( ?[(\[]k[)\]])?$)",
)
_NO_TEMPERATURE = _phrases(
    r"workers?|staff|employees?|hires?|jobs?|agency|contracts?|labou?r|files?|tables?|count",
    r"[ch]dd|(degree|°c?) ?(days?|hours?|d|h)|std?d?|stdev|range|bytes|[kmg]b",
)
_HUMIDITY = _phrases(
    r"rh|relh|rel ?hum[a-z]*|hum|humid(ity|ite|ade)?|humedad|umid(ita|ade)|(rf|hr|rv)(?= ?\W?%)",
    r"(luft|rel)?feucht(e|igkeit)|(lucht)?vochtigheid|(luft)?fu[gk]tighe[dt]|wilgotnosc|kosteus",
)
_NO_HUMIDITY = _phrases(
    r"abs[a-z]*|assoluta|spe[czs]if[a-z]*|ratio|deficit|k?g ?/? ?(k?g|m)|ppmv?|raw|adc|m?v(olts?)?"
)
_WIND_DIRECTION = _phrases(
    r"wd|wdir|drct|[wv]ind ?(from )?(dir(ection)?|richtung|richting|re[tk]ning|riktning|bearing)",
    r"wind ?deg|dir[a-z]* (d[a-z]* )?v(ent|ento|iento)|kierunek wiatru|tuulen ?suunta",
)
# On their own or beside degrees these are angles, but not in "direction 1" or "bearing vibration".
_DIRECTION = _phrases("dir|direction|direccion|direzione|richtung|bearing|azimuth?|heading|course")
_DEGREES = re.compile(r"°|(?<![a-z])(deg(rees?|t)?|grad(os|i)?|degres)(?![a-z])")
_NO_DIRECTION = _phrases(r"std?d?|stdev|dev(iation)?|sigma|rad(ians?)?|sector|speed|change|%")


@lru_cache(maxsize=1 << 15)
def quantity_of(name: str) -> Quantity | None:
    """What a column such as `T (degC)`, `rh` or `wind_direction` measures, if its name says.

    A unit may follow the name. The table reader also looks at the values: see `Series.quantities`.
    """
    text = _plain(name)
    if _TEMPERATURE.search(text) and not _NO_TEMPERATURE.search(text):
        return "temperature"
    if _HUMIDITY.search(text) and not _NO_HUMIDITY.search(text):
        return "relative humidity"
    angle = _DIRECTION.fullmatch(text) or (_DIRECTION.search(text) and has_degree_unit(name))
    if (angle or _WIND_DIRECTION.search(text)) and not _NO_DIRECTION.search(text):
        return "direction"
    return None


def has_degree_unit(name: str) -> bool:
    """Whether a name has a unit such as `°` or `deg`."""
    return _DEGREES.search(_plain(name)) is not None


def _plain(name: str) -> str:
    """In lower case, without accents, and with its words apart: `AirT_2m` is `air t 2 m`."""
    letters = unicodedata.normalize("NFKD", name.replace("º", "°"))
    letters = re.sub("[\u0300-\u036f]", "", letters)
    breaks = r"(?<=[a-z])(?=[A-Z])(?!F\b)|(?<=\D)(?=\d)|(?<=\d)(?=\D)|[_.-]"
    return " ".join(re.sub(breaks, " ", letters).casefold().split())
