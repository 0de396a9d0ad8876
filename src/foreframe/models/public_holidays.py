"""Public holidays by country or region."""

from functools import lru_cache

import numpy as np

from foreframe.errors import unknown


def near_holidays(place: str, days: np.ndarray) -> np.ndarray:
    """(..., 3): whether the day before, the day itself and the day after are holidays."""
    first, last = (
        int(day.astype("datetime64[Y]").astype(int)) + 1970
        for day in (days.min() - 1, days.max() + 1)
    )
    dates = np.concatenate([holidays_in(place, year) for year in range(first, last + 1)])
    return np.isin(days.astype(int)[..., None] + [-1, 0, 1], dates)


@lru_cache(maxsize=4096)
def holidays_in(place: str, year: int) -> np.ndarray:
    """Days since 1970, for a country or subdivision such as `US` or `US-MN`."""
    import holidays

    country, _, region = place.upper().partition("-")
    try:
        whole = holidays.country_holidays(country)
        # A region goes by a code or a name, such as "QLD" or "Brisbane", here in any case.
        names = {name.upper(): name for name in (*whole.subdivisions_aliases, *whole.subdivisions)}
        found = holidays.country_holidays(
            country, names.get(region, region) or None, years=int(np.clip(year, 1, 9998))
        )
    except NotImplementedError:
        regions = holidays.list_supported_countries(include_aliases=False)
        known = [f"{country}-{one}" for one in regions[country]] if country in regions else regions
        raise unknown("country or region for holidays", place, known) from None
    return np.array(list(found), "datetime64[D]").astype(int)
