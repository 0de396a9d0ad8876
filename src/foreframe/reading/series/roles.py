"""The roles that the user, or a convention, gives to columns."""

from dataclasses import dataclass

from foreframe.data.options import ReadOptions
from foreframe.errors import InputError
from foreframe.reading.tables.table import Table, folded


@dataclass(frozen=True)
class Roles:
    id: tuple[str, ...]
    target: tuple[str, ...]
    past: tuple[str, ...]
    future: tuple[str, ...]
    static: tuple[str, ...]

    def taken(self) -> frozenset[str]:
        return frozenset(name for names in vars(self).values() for name in names)


def named_roles(table: Table, options: ReadOptions) -> Roles:
    """Find the named columns, and rename them as the user spells them.

    That way a model's names still hold for a later file whose header is in another case.
    """
    given: dict[str, tuple[str, str]] = {}  # by the table's name: role, the user's spelling
    for role in ("time", "id", "target", "past", "future", "static"):
        for wanted in getattr(options, role):
            name = table.find(wanted)
            other = given.setdefault(name, (role, wanted))[0]
            if other != role and {other, role} != {"id", "static"}:
                raise InputError(f'column "{name}" is both --{other} and --{role}; choose one')
    spelled = {name: wanted for name, (role, wanted) in given.items() if role != "time"}
    named = {
        role: tuple(dict.fromkeys(spelled[table.find(wanted)] for wanted in getattr(options, role)))
        for role in ("id", "target", "past", "future", "static")
    }
    table.rename(spelled)
    taken = {*given, *spelled.values()}
    free = {folded(name): name for name in table.columns if name not in taken}
    if not named["id"]:
        named["id"] = table.id or ((free["uniqueid"],) if "uniqueid" in free else ())
    table.id = named["id"]
    if not named["target"] and "y" in free and "ds" in map(str.lower, table.columns):
        named["target"] = (free["y"],)
    if not named["target"] and free.get("value") == "_value":  # as InfluxDB writes it
        named["target"] = ("_value",)
    return Roles(**named)
