"""What a request may ask. Nothing in it names a file, an address or a database's query."""

from typing import Any, Literal, NamedTuple

from pydantic import ConfigDict, Field, create_model

from foreframe.data.options import READ_OPTIONS, ReadOptions

_NOT_IN_A_QUERY = ("ahead", "query")  # the one is a part of the upload, and the other is SQL


def _one(description: str) -> Any:
    return Field(default=None, description=description)


def _list(description: str) -> Any:
    return Field(default_factory=list, description=description)


def _switch(description: str) -> Any:
    return Field(default=False, description=description)


_READING: dict[str, Any] = {
    name: (str | None, _one(f"{one.metadata['meaning']}."))
    if one.default is None
    else (list[str], _list(f"{one.metadata['meaning']}; repeats."))
    for name, one in READ_OPTIONS.items()
    if name not in _NOT_IN_A_QUERY
}


class Question(create_model("Reading", **_READING)):  # type: ignore[misc]
    """What the queries of all routes have. Each takes its command's flags, with underscores."""

    model_config = ConfigDict(extra="forbid")

    horizon: str | None = _one("Steps ahead, or a duration such as 2d.")
    bounds: list[str] = _list("LOW,HIGH; leave a side empty for no limit.")
    holidays: str | None = _one("The country or region whose public holidays count, as in US-MN.")
    related: bool = _switch("Let the series learn from one another.")
    above: float | None = _one("A level, for the chance of being above it.")
    below: float | None = _one("A level, for the chance of being below it.")
    lasting: str | None = _one("A crossing counts only if it lasts this long, as in 6h.")

    def reading(self) -> ReadOptions:
        """The options that belong to `read`."""
        names = self.model_fields_set & READ_OPTIONS.keys()
        return ReadOptions.of({name: getattr(self, name) or None for name in names})

    def numbers(self, name: str) -> Any:
        """A list that came with commas or by repetition; None for it, or for a place, if empty."""
        return [n.strip() or None for part in getattr(self, name) for n in part.split(",")] or None

    def given(self, *names: str) -> dict[str, Any]:
        """Those of these options that have a value, as keyword arguments."""
        values = {name: getattr(self, name) for name in names}
        return {k: v for k, v in values.items() if v is not False and v not in (None, "", [])}


class ForecastQuestion(Question):
    """The query of `/forecast`."""

    leads: list[str] = _list("Grids: only these steps ahead, as in 1,2,6.")
    origin: str | None = _one("Start at this time, or now or tomorrow.")
    until: str | None = _one("Stop just before this time.")
    quantiles: list[str] = _list("As in 0.05,0.95; the deciles unless given.")
    mean: bool = _switch("Add each step's mean.")
    nixtla: bool = _switch("Use Nixtla's column names.")
    reduce: str | None = _one("Give the sum, mean, max or min over the horizon.")
    per: str | None = _one("Reduce over each day (1D), week (W) or month (MS).")
    by: list[str] = _list("Reduce across series, keeping this id; repeats. Empty, it means all.")
    crossing: bool = _switch("Give the chance of passing the level at any time, and when.")
    probability: bool = _switch("Give only each step's chance of being past the level.")
    explain: bool = _switch("Give the parts that add up to each step's median.")
    paths: int | None = _one("Give this many sample paths, or use them to reduce or to cross.")
    seed: int = Field(default=0, description="Of the sample paths.")
    format: Literal["json", "csv", "nc", "tif", "geojson"] = Field(
        default="json",
        description="Grids also come as NetCDF or GeoTIFF; regions and located sensors as GeoJSON.",
    )


class BacktestQuestion(Question):
    """The query of `/backtest`."""

    leads: list[str] = _list("Grids: only these steps ahead, as in 1,2,6.")
    windows: int | None = _one("How many; by default the usual number, or what the limits allow.")
    stride: str | None = _one("The steps, or the time, from one origin to the next.")
    answers: bool = _switch("Series: also score totals and peaks, as a level does too.")
    thresholds: list[str] = _list("Grids: add CSI, FSS and the Brier score at these, as in 1,10.")
    fss_window: int | None = _one("Grids: the side of FSS's squares, in cells.")
    format: Literal["json", "csv", "html"] = Field(
        default="json", description="json has the scores, csv every forecast, html the report."
    )


class WatchQuestion(Question):
    """The query of `/watch`."""

    above: Any = _one("The upper level: a number, or the column that holds each sensor's.")
    below: Any = _one("The lower level, likewise.")
    chance: float | None = _one("The chance of passing a level that makes a warning; 0.2 if unset.")
    origin: str | None = _one("The present, such as now; by default the table's newest row.")
    silence: str | None = _one("How long a sensor may go without a reading, as in 3h.")
    format: Literal["json", "csv", "prometheus"] = "json"


class Body(NamedTuple):
    """A request's body, as a worker gets it."""

    content: bytes
    media_type: str = ""


class Answer(NamedTuple):
    """A response, as a worker hands it back."""

    content: bytes
    media_type: str = "application/json"
