"""What a reader found in its source, before any averaging or resampling."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Readings:
    """The readings of one numeric column or channel."""

    count: int
    mean: float | None


@dataclass(frozen=True)
class Summary:
    """The facts behind `foreframe inspect`."""

    rows: int = 0  # data rows, or frames, that have a time
    first: str | None = None  # ISO 8601
    last: str | None = None
    time: tuple[str, ...] = ()  # the columns that the time axis came from
    columns: dict[str, Readings] = field(default_factory=dict)
    id: tuple[str, ...] = ()  # the columns that the ids came from
    blank: tuple[str, ...] = ()  # headed columns left out as wholly blank, if no target was named
