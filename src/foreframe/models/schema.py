"""What a model remembers of its data, to read later files alike and to refuse other ones."""

from dataclasses import dataclass, field, replace
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np

from foreframe.core.stored import require
from foreframe.data.clock import Clock
from foreframe.data.conventions import Conventions
from foreframe.data.grid import Grid
from foreframe.data.options import ReadOptions
from foreframe.data.series import Series
from foreframe.errors import InputError, quoted
from foreframe.models.grids.limits import quantities_in
from foreframe.models.grids.stored_layers import StoredLayers
from foreframe.reading.dispatch import read_with


@dataclass(frozen=True)
class Schema:
    """The kind, step and columns of the data that a model was fitted on."""

    kind: str
    freq: str | None
    targets: list[str]
    covariates: dict[str, str]  # name to role
    options: dict[str, Any]  # of `read`
    opening: str = ""  # a digest of the first readings: the remembered start time is theirs alone
    seen_until: str | None = None  # the newest time that the model learned from
    cells: list[int] | None = None  # a grid's rows and columns; maps of other sizes do too
    conventions: Conventions = field(default_factory=Conventions)  # how its table was written
    temperatures: list[str] = field(default_factory=list)  # a grid's channels that have no floor
    layers: Any = None  # a grid's `StoredLayers`, which a folder keeps among its arrays

    def __post_init__(self) -> None:
        require(0 < len(self.targets) == len(set(self.targets)), "targets")
        require(self.freq is None or Clock(self.freq).seconds > 0, "freq")
        require(
            self.seen_until is None or not np.isnat(np.datetime64(self.seen_until)), "seen_until"
        )
        ReadOptions.of(self.options)

    @classmethod
    def of(cls, data: Series | Grid, roles: frozenset[str], learned: bool) -> "Schema":
        """Describe `data`, with its covariates in these roles."""
        options = data.options.given()
        covariates = {name: role for name, role in roles_in(data).items() if role in roles}
        for role in {"past", "future", "static"} - roles:
            options.pop(role, None)
        seen = str(_last_time(data)) if learned and data.clock.freq else None
        opening = _opening(data) if "start_time" in options else ""
        cells = [*data.shape[1:3]] if isinstance(data, Grid) else None
        conventions = data.conventions if isinstance(data, Series) else Conventions()
        freq, targets = data.clock.freq, [*data.targets]
        schema = cls(
            data.kind, freq, targets, covariates, options, opening, seen, cells, conventions
        )
        return schema._for_maps(data) if isinstance(data, Grid) else schema

    def _for_maps(self, data: Grid) -> "Schema":
        kinds = zip(data.targets, quantities_in(data), strict=True)
        temperatures = [name for name, kind in kinds if kind == "temperature"]
        options, layers = dict(self.options), None
        if "static" in options and (layers := StoredLayers.of(data)):
            # The files of layers are not needed again. Variables are looked for in later data.
            options["static"] = [name for name in options["static"] if not Path(name).is_absolute()]
        return replace(self, options=options, temperatures=temperatures, layers=layers)

    def read(
        self, source: object, given: ReadOptions, max_bytes: int | None = None
    ) -> Series | Grid:
        """Read `source` as the model's own data was read, unless `given` says otherwise."""
        if isinstance(source, Series | Grid):
            return self.conform(read_with(source, given))
        remembered = {"freq": self.freq, **self.options}
        remembered = {k: v for k, v in remembered.items() if v and k not in given.given()}
        options = ReadOptions.of(remembered | given.given() | given.of_call())
        try:
            data = read_with(source, options, max_bytes, self.conventions)
        except InputError as error:
            if self.layers is not None and "static" in remembered:  # then the stored ones serve
                bare = replace(self, options={**self.options, "static": []})
                return bare.read(source, given, max_bytes)
            flags = ", ".join(
                f"{name} {quoted([value] if isinstance(value, str) else value)}"
                for name, value in ReadOptions.of(remembered).given().items()
            )
            raise InputError(
                f"{error}\nThe model was fitted with {flags}." if flags else str(error)
            ) from error
        data = self.conform(data)
        if "start_time" in remembered and _opening(data) != self.opening:
            raise InputError(
                "this data has no times, and does not begin like the data that the model was "
                f"fitted on, which began at {remembered['start_time']}; pass its --start-time"
            )
        return data

    def conform(self, data: Series | Grid) -> Series | Grid:
        """The data with the model's targets in the model's order, or an error naming the misfit."""
        if data.kind != self.kind:
            raise InputError(f"the model forecasts {self.kind} data, and this is {data.kind} data")
        if not np.array_equal(data.clock.seconds, Clock(self.freq).seconds, equal_nan=True):
            ours, theirs = (f'"{f}"' if f else "none" for f in (self.freq, data.clock.freq))
            raise InputError(
                f"the model's time step is {ours} and the data's is {theirs}; read the data with "
                "--freq and --aggregate or --start-time, or fit a model on it"
            )
        data = data if self.layers is None else self.layers.added_to(data)
        present = roles_in(data)
        for name, role in self.covariates.items():
            if present.get(name) != role:
                raise InputError(f'the model needs "{name}"; add it, and read it with --{role}')
        return self._channels(data) if isinstance(data, Grid) else self._columns(data)

    def _channels(self, data: Grid) -> Grid:
        if len(data.targets) != len(self.targets):
            raise InputError(
                f"the model takes {len(self.targets)} channel(s) and the data has "
                f"{len(data.targets)}; check --dims and --target, or fit a model on it"
            )
        if [*data.targets] != self.targets and set(data.targets) & set(self.targets):
            raise InputError(
                f"the model's channels are {quoted(self.targets)} and the data's are "
                f"{quoted(data.targets)}; give the model's, in order, with --target"
            )
        return replace(data, targets=tuple(self.targets))

    def _columns(self, data: Series) -> Series:
        if [*data.targets] == self.targets:
            return data
        places = {name: place for place, name in enumerate(data.targets)}
        if missing := [name for name in self.targets if name not in places]:
            raise InputError(
                f"the model forecasts {quoted(missing)}, which the data lacks; "
                f"it has {quoted(data.targets)}"
            )
        values = data.values[:, [places[name] for name in self.targets]]
        return replace(data, values=np.ascontiguousarray(values), targets=tuple(self.targets))


def roles_in(data: Series | Grid) -> dict[str, str]:
    """Each covariate of the data, with its role."""
    if isinstance(data, Series):
        return {covariate.name: covariate.role for covariate in data.covariates}
    return dict.fromkeys(data.static_names, "static") | dict.fromkeys(data.future, "future")


def digest(data: Series | Grid) -> str:
    """Tells one data set from another. Of frames on disk it reads a sample."""
    if isinstance(data, Series):
        arrays = [data.values, data.lengths, data.starts, *(one.values for one in data.covariates)]
    elif isinstance(data.frames, np.ndarray):
        arrays = [data.times, data.frames[: len(data)], *data.future.values()]
    else:
        sample = np.linspace(1, len(data), 16).astype(int)
        arrays = [data.times, *(data.window(origin, [-1]) for origin in sample)]
    hashed = sha256(repr((data.clock, data.targets, roles_in(data))).encode())
    for array in arrays:
        hashed.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
    return hashed.hexdigest()


def _opening(data: Series | Grid) -> str:
    first = data.values[:2] if isinstance(data, Series) else data.window(1, [-1, 0])
    return sha256(np.nan_to_num(first.astype(np.float64)).tobytes()).hexdigest()[:16]


def _last_time(data: Series | Grid) -> np.datetime64:
    times = data.times(data.ends(), -1, 0) if isinstance(data, Series) else data.times
    return np.datetime64(times.max())
