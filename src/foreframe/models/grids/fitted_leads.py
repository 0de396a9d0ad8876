"""Finding the leads that a caller wants among those that a map network was trained for."""

from foreframe.errors import InputError


def places_among(fitted: tuple[int, ...], leads: tuple[int, ...]) -> list[int]:
    """The position of each lead; a network has no output for any other."""
    if missing := [lead for lead in leads if lead not in fitted]:
        known = ",".join(map(str, fitted)) if fitted[-1] > len(fitted) else f"1 to {fitted[-1]}"
        raise InputError(
            f"this model was trained for leads {known} and cannot forecast lead {missing[0]}; "
            "ask for some of those, or fit it for more"
        )
    return [fitted.index(lead) for lead in leads]
