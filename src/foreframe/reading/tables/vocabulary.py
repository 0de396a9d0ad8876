"""What the usual column names and cell words mean, in the commoner European languages."""

import re
import unicodedata
from functools import lru_cache


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


BLANKS = _set(
    "nan -nan +nan na n/a #n/a n.a. n.a n/d nd null none nil nat <na> ? - -- --- ---- . * x m "
    "missing unavailable unknown undefined err error inf -inf +inf infinity -infinity "
    "#value! #div/0! #ref! #num! #name? #null! #nv #wert! \u2013 \u2014 \\n"
)
DATE_WORDS = _set("date datetime datum data fecha dato day dag tag jour dia giorno yyyymmdd")
TIME_WORDS = DATE_WORDS | _set(
    "time timestamp stamp ts ds dt epoch unix unixtime utc zeit zeitstempel zeitpunkt uhrzeit "
    "tijd tijdstip hora heure horodate horodatage temps tiempo tempo ora czas tid aika millis"
)
# Words that may stand beside a time word without making it a reading, as "travel time" is.
_TIME_QUALIFIERS = _set(
    "local gmt start end begin from to of at and in s ms us ns sec secs seconds milliseconds "
    "min minutes h hours iso elapsed sample reading measurement record recorded log event obs "
    "observation mess interval period index idx step"
)
_OTHER_TIME_NAMES = _set("t step timestep period elapsed createdat lastchanged lastupdated when")
END_WORDS = _set("end stop to until bis ende fin eind")
PARTS = {
    "year": _set("year yr yy yyyy jahr jaar annee ano anno"),
    "month": _set("month m mo mon mm monat maand mois mes mese"),
    "day": _set("day d dy dd tag dag jour dia giorno"),
    "yearday": _set("doy dayofyear julianday jday"),
    "week": _set("week wk weekofyear kw woche semaine"),
    "quarter": _set("quarter qtr quartal trimestre"),
    "hour": _set("hour hr hh he hourending hhmm hourminute stunde uur heure hora ora time"),
    "minute": _set("minute min mi mn mm minuto minuut"),
    "second": _set("second sec ss sekunde segundo"),
}
CALENDAR_NAMES = _set(
    "year yr quarter month day hour minute second doy dayofyear weekday dayofweek week"
)
LINKING_WORDS = _set("the is are was were of with and by for this ist sind und der mit les des")
_COUNTER_WORDS = _set(
    "index idx row record rec recno no nr num number n seq sequence line scan sample entry id "
    "unnamed obs rownames"
)
_KEY_WORDS = _set("id ids uid uuid serial sn")
_SOURCE_WORDS = _set(
    "sensor sensors station stations stn device meter logger site location entity node channel "
    "series item store room tag asset machine unique name probe contador zahler file"
)
_LATITUDE = _set("lat latitude latitud latitudine breitengrad geobreite")
_LONGITUDE = _set("lon lng long longitude longitud longitudine langengrad geolange geolaenge")


@lru_cache(maxsize=1 << 15)
def words(name: str) -> tuple[str, ...]:
    """The words of a name, in lower case and without accents: `sensorID_2` is sensor, id."""
    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", name))
    return tuple(re.findall(r"[^\W\d_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", plain).casefold()))


def is_unnamed(name: str) -> bool:
    return re.fullmatch(r"column \d+|Unnamed: \d+|level_\d|\.\.\.\d+", name) is not None


def names_time(name: str) -> bool:
    """Whether a name says "the time of this row" and nothing else."""
    found = set(words(name))
    if found & (TIME_WORDS - {"data", "tag"}) and not re.fullmatch(r"[A-Za-z]{2}[ _]?\d+", name):
        return found <= TIME_WORDS | _TIME_QUALIFIERS
    # A capital T is a temperature.
    return name != "T" and re.sub(r"[\s_]|[(\[]m?s[)\]]", "", name.lower()) in _OTHER_TIME_NAMES


def names_hour(name: str) -> bool:
    """Also by the name of the zone, as in `MST`."""
    zone = re.fullmatch(r"UTC|GMT|[CEW]ES?T|(AK|A?[CEW]|[ABHIJLMP])[SD]T", name)
    return bool(zone) or "".join(words(name)) in PARTS["hour"]


def names_counter(name: str) -> bool:
    return set(words(name)) <= _COUNTER_WORDS and not name.isdigit()


def names_key(name: str) -> bool:
    """Whether a name ends in a word such as "id"."""
    return bool(_KEY_WORDS.intersection(words(name)[-1:])) and not name[-1].isdigit()


def names_source(name: str) -> bool:
    """Whether a name says which sensor or place a row is from."""
    found = set(words(name))
    if re.search(r"\d", name) or not found & (_SOURCE_WORDS | _KEY_WORDS):
        return False
    return found <= _SOURCE_WORDS | _KEY_WORDS | {"no", "nr", "number", "code"}


def names_latitude(name: str) -> bool:
    """Whether a name begins or ends with such a word, as `Lat (deg)` and `site.latitude` do."""
    return not _LATITUDE.isdisjoint(_outer_words(name))


def names_longitude(name: str) -> bool:
    return not _LONGITUDE.isdisjoint(_outer_words(name))


def names_place(name: str) -> bool:
    return not (_LATITUDE | _LONGITUDE | {"elevation", "altitude"}).isdisjoint(_outer_words(name))


def _outer_words(name: str) -> set[str]:
    """A "long wave" is no longitude, so that word counts only at the end."""
    return {*words(name)[:1]} - {"long"} | {*words(name)[-1:]} | {"".join(words(name))}
