"""Which variables of a dataset are the maps, and which of their axes is which."""

import xarray as xr

from foreframe.data.coordinates import role_of
from foreframe.data.options import ReadOptions
from foreframe.errors import InputError, quoted, unknown
from foreframe.reading.grids.formats.cf import NAMELESS, NOT_BY_DEFAULT

_MOST_BARE_CHANNELS = 16


def numeric_maps(dataset: xr.Dataset) -> dict[str, xr.DataArray]:
    """The variables that have numbers on at least two axes, and are no cell bounds."""
    bounds = {variable.attrs.get("bounds") for variable in dataset.variables.values()}
    return {
        str(name): variable
        for name, variable in dataset.data_vars.items()
        if variable.ndim >= 2 and variable.dtype.kind in "biuf" and name not in bounds
    }


def map_variables(dataset: xr.Dataset, options: ReadOptions, label: str) -> list[str]:
    """The variables to forecast: the named ones, or the only one that could be meant."""
    maps = numeric_maps(dataset)
    if not maps:
        raise InputError(f"{label} holds no numeric array with rows and columns")
    if list(maps) == [NAMELESS]:
        return [NAMELESS]
    named = [name.strip().strip("/") for name in (options.variable or "").split(",") if name]
    for name in named:
        if name not in maps:
            raise unknown("variable", name, maps)
    if named or (options.target and set(options.target) <= set(maps)):
        return list(dict.fromkeys(named or options.target))
    others = {*options.static, *options.future}
    for name, array in maps.items():  # quality layers, which CF calls ancillary
        others |= {name} if array.attrs.get(NOT_BY_DEFAULT) else set()
        others |= set(str(array.attrs.get("ancillary_variables", "")).split())
    free = [n for n in maps if n not in others and not role_of(n, maps[n].variable)] or list(maps)
    likely = [name for name in free if maps[name].ndim >= 3] or free
    if len(likely) > 1:
        listed = quoted(f"{name} {maps[name].shape}" for name in likely)
        raise InputError(
            f"{label} holds several arrays: {listed}; choose with --variable "
            f"(several, as channels: --variable {likely[0]},{likely[1]})"
        )
    return likely


def axis_roles(dataset: xr.Dataset, name: str, dims: str | None, one_of_many: bool) -> str:
    """A letter for each axis of a variable, such as `tcyx`; `-` for a spare axis of length 1."""
    variable = dataset.variables[name]
    if dims is not None:
        return _stated(dims, variable.shape)
    found = [role_of(dim, dataset.variables.get(dim)) for dim in variable.dims]
    if any(found):
        roles = _completed(found, variable.shape)
    else:
        roles = _by_shape(variable.shape, one_of_many)
    if roles is None:
        named = f" ({', '.join(map(str, variable.dims))})" if any(found) else ""
        examples = {2: "yx", 3: "tyx, yxt or yxc", 4: "tyxc or tcyx"}.get(variable.ndim)
        advice = (
            f"Pass --dims with t for time, y for rows, x for columns, c for channels: {examples}"
            if examples
            else "Select or merge axes until time, rows, columns and channels are left"
        )
        raise InputError(
            f'"{name}" has shape {variable.shape}{named}: which axis is which? {advice}'
        )
    return roles


def _stated(dims: str, shape: tuple[int, ...]) -> str:
    roles = "".join(filter(str.isalnum, dims.lower())).translate(str.maketrans("hw", "yx"))
    if not {"y", "x"} <= set(roles) <= set("tyxc") or len(set(roles)) != len(roles):
        raise InputError(
            f'dims "{dims}" must have y and x, and may have t and c, once each, such as "tcyx"'
        )
    if len(roles) != len(shape):
        raise InputError(f'dims "{dims}" names {len(roles)} axes, but the shape is {shape}')
    return roles


def _completed(found: list[str | None], shape: tuple[int, ...]) -> str | None:
    """Fill in the axes whose names tell nothing, where only one way is left."""
    roles = list(found)
    for role in "tyxc":
        longest_first = sorted(
            (a for a, r in enumerate(roles) if r == role), key=lambda a: -shape[a]
        )
        for axis in longest_first[1:]:
            if shape[axis] > 1:
                return None
            roles[axis] = "-"
    open_axes = [axis for axis, role in enumerate(roles) if role is None]
    plane = [role for role in "yx" if role not in roles]
    if len(open_axes) > len(plane):
        open_axes = [axis for axis in open_axes if shape[axis] > 1]
    spare = [role for role in "tc" if role not in roles]
    if len(open_axes) == len(plane):
        fill = plane
    elif len(open_axes) == len(spare) == 1 and not plane:
        fill = spare
    elif open_axes == [0] and not plane and "t" in spare:
        fill = ["t"]
    else:
        return None
    for axis, role in zip(open_axes, fill, strict=True):
        roles[axis] = role
    return "".join(role or "-" for role in roles)


def _by_shape(shape: tuple[int, ...], one_of_many: bool) -> str | None:
    """Time first and channels last, unless the sizes make another order as likely."""
    match shape:
        case (_, _):
            return "yx"
        case (first, second, third):
            time_last = first == second != third and first >= 32
            channels_last = one_of_many and third <= 4 < min(first, second)
            return None if time_last or channels_last else "tyx"
        case (_, second, third, fourth):
            channels_first = second < fourth and (second < third or fourth > _MOST_BARE_CHANNELS)
            return None if channels_first else "tyxc"
    return None
