"""What a request may ask. Nothing in it names a file."""

from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from foreframe.options import ReadOptions


def _list(description: str) -> Any:
    return Field(default_factory=list, description=description)


class Question(BaseModel):
    """The query of a forecast: the flags of `foreframe forecast`, with underscores."""

    model_config = ConfigDict(extra="forbid")

    horizon: str | None = Field(default=None, description="Steps ahead, or a duration such as 2d.")
    leads: list[str] = _list("Grids: only these steps ahead, as in 1,2,6.")
    quantiles: list[str] = _list("As in 0.05,0.95; the deciles unless given.")
    bounds: list[str] = _list("LOW,HIGH; leave a side empty for no limit.")
    above: float | None = Field(default=None, description="Series: add the chance of being above.")
    below: float | None = Field(default=None, description="Series: add the chance of being below.")
    format: Literal["json", "csv", "nc"] = Field(
        default="json", description="nc is NetCDF, for grids."
    )

    target: list[str] = _list("Columns or channels to forecast.")
    time: list[str] = _list("The time column, or those of a date and a time.")
    id: list[str] = _list("The columns that tell series apart.")
    past: list[str] = _list("Tables: covariates known up to now.")
    future: list[str] = _list("Tables: covariates also known ahead.")
    static: list[str] = _list("Tables: covariates fixed for each series.")
    missing: list[str] = _list("Codes for a missing reading.")
    start_time: str | None = None
    freq: str | None = None
    aggregate: str | None = None
    timezone: str | None = None
    time_format: str | None = None
    decimal: str | None = None
    variable: str | None = None
    dims: str | None = None

    def reading(self) -> ReadOptions:
        """The options that belong to `read`."""
        names = self.model_fields_set & ReadOptions.__dataclass_fields__.keys()
        return ReadOptions.of({name: getattr(self, name) or None for name in names})

    def numbers(self, name: str) -> Any:
        """A list that came with commas or by repetition; None for it, or for a place, if empty."""
        return [n.strip() or None for part in getattr(self, name) for n in part.split(",")] or None


class Answer(NamedTuple):
    """A response, as a worker hands it back."""

    content: bytes
    media_type: str = "application/json"
