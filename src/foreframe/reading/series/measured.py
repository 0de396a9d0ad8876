"""What each column measures, from its name, its unit and, for a direction, its values."""

import numpy as np

from foreframe.core.quantities import Quantity, has_degree_unit, quantity_of
from foreframe.reading.tables.table import Table

_OPENING = 100  # values
_SECTORS = 16  # a column that stays below holds points of the compass, radians or lanes


def measure(table: Table, numbers: dict[str, np.ndarray]) -> dict[str, Quantity | None]:
    """Each column's quantity. Directions in `numbers` from -180 to 180 are turned to 0 to 360."""
    found = {name: quantity_of(table.caption(name)) for name in numbers}
    for name in [name for name, quantity in found.items() if quantity == "direction"]:
        values = numbers[name]
        some = values[~np.isnan(values)]
        # Codes are a few values. Many different ones past 360 are counts, as of cars.
        counts = len(np.unique(some[:_OPENING][some[:_OPENING] > 360])) > 3
        inside = some[(some >= -180) & (some <= 360)]
        west = np.unique(inside[inside < 0])
        spans = has_degree_unit(table.caption(name)) or (abs(inside) > _SECTORS).any()
        if counts or not spans:
            found[name] = None
        elif len(west) > 3 and (inside > 180).sum() < len(west):
            numbers[name] = np.where((values < 0) & (values >= -180), values + 360, values)
            table.notes.append(f'turned the negative directions in "{name}" to 180 to 360')
    return found
