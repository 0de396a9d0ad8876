"""What a request may ask. Nothing in it names a file."""

from typing import Any, Literal, NamedTuple

from pydantic import ConfigDict, Field, create_model

from foreframe.data.options import READ_OPTIONS, ReadOptions


def _list(description: str) -> Any:
    return Field(default_factory=list, description=description)


_READING: dict[str, Any] = {
    name: (str | None, Field(default=None, description=f"{one.metadata['meaning']}."))
    if one.default is None
    else (list[str], _list(f"{one.metadata['meaning']}; repeats."))
    for name, one in READ_OPTIONS.items()
    if name != "ahead"  # as text it would be a path on the server
}


class Question(create_model("Reading", **_READING)):  # type: ignore[misc]
    """The query of a forecast: the flags of `foreframe forecast`, with underscores."""

    model_config = ConfigDict(extra="forbid")

    horizon: str | None = Field(default=None, description="Steps ahead, or a duration such as 2d.")
    leads: list[str] = _list("Grids: only these steps ahead, as in 1,2,6.")
    origin: str | None = Field(default=None, description="Start at this time, or now or tomorrow.")
    until: str | None = Field(default=None, description="Stop just before this time.")
    quantiles: list[str] = _list("As in 0.05,0.95; the deciles unless given.")
    bounds: list[str] = _list("LOW,HIGH; leave a side empty for no limit.")
    above: float | None = Field(default=None, description="Series: add the chance of being above.")
    below: float | None = Field(default=None, description="Series: add the chance of being below.")
    format: Literal["json", "csv", "nc"] = Field(
        default="json", description="nc is NetCDF, for grids."
    )

    def reading(self) -> ReadOptions:
        """The options that belong to `read`."""
        names = self.model_fields_set & READ_OPTIONS.keys()
        return ReadOptions.of({name: getattr(self, name) or None for name in names})

    def numbers(self, name: str) -> Any:
        """A list that came with commas or by repetition; None for it, or for a place, if empty."""
        return [n.strip() or None for part in getattr(self, name) for n in part.split(",")] or None


class Answer(NamedTuple):
    """A response, as a worker hands it back."""

    content: bytes
    media_type: str = "application/json"
