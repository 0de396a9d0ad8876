"""Finding channels by name or by position."""

from collections.abc import Iterable, Sequence

from foreframe.errors import unknown


def places_of(names: Sequence[str], wanted: Iterable[object], what: str = "channel") -> list[int]:
    """Where each wanted one is among `names`, without repeats. A name goes before a position."""
    places = {str(place): place for place in range(len(names))}
    places |= {name: place for place, name in enumerate(names)}
    asked = [str(each).strip() for each in wanted]
    for name in asked:
        if name not in places:
            raise unknown(what, name, names)
    return list(dict.fromkeys(places[name] for name in asked))
