"""Wholly blank columns. The reader leaves them out, but one may be a sensor that is dead."""

import re
from dataclasses import replace

import numpy as np

from foreframe.core.quantities import quantity_of
from foreframe.data.series import Series
from foreframe.reading.tables.vocabulary import names_key, names_place, names_time, words

_REMARKS = re.compile(
    r"(note|comment|remark|description|annotation|message|label|tag|flag|error|unit|name|event)s?"
    r"|qc|status|bemerkung(en)?|kommentar|commentaires?|observaciones|opmerking(en)?"
)


def with_blanks(data: Series, names: tuple[str, ...]) -> Series:
    """The data with these further targets, which have no reading."""
    if not names:
        return data
    values = np.pad(data.values, ((0, 0), (0, len(names))), constant_values=np.nan)
    return replace(data, targets=(*data.targets, *names), values=values)


def is_sensor(data: Series, name: str) -> bool:
    """Whether a blank column is taken for a sensor although no level names it."""
    if _REMARKS.fullmatch("".join(words(name)[-1:])):
        return False
    if names_key(name) or names_place(name) or names_time(name):
        return False
    # A long table has all its sensors in one column, so another needs the name of a quantity.
    is_long = bool(data.summary.id) and len(data.targets) == 1
    return not is_long or quantity_of(name) is not None
