"""What a table showed of how it is written, which a later and shorter one may not show."""

from dataclasses import dataclass, field


@dataclass
class Conventions:
    """Readers fall back on these where a table leaves doubt, and add what they find."""

    time: list[str] = field(default_factory=list)  # the columns that hold it
    date_order: str | None = None  # such as "dmy"
    zone: str | None = None  # of times that are instants
    wall_zone: str | None = None  # whose clock changes the local times follow
    decimals: dict[str, str] = field(default_factory=dict)  # this and the rest are by column
    codes: dict[str, list[float]] = field(default_factory=dict)  # that stand for a gap
    categorical: dict[str, bool] = field(default_factory=dict)
