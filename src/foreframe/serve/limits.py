"""What the service takes on, and how it says no."""

from dataclasses import dataclass, fields

from foreframe.core.settings import require_positive
from foreframe.errors import InputError

MB = 2**20


class Refusal(InputError):
    """An error with an HTTP status of its own."""

    def __init__(self, message: str, status: int = 413) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class Limits:
    """Each holds for one request, except for `queue`."""

    body_mb: int = 32
    unpacked_mb: int = 128
    files: int = 1_000
    series: int = 5_000  # ids times targets
    horizon: int = 1_000  # steps
    values: int = 5_000_000  # numbers in the answer
    draws: int = 500_000_000  # values in the sample paths behind the answer
    queue: int = 32  # requests being received, waiting, worked on or sent
    seconds: int = 60  # each for the header, the body, the work and reading the answer

    def __post_init__(self) -> None:
        require_positive(self, *(field.name for field in fields(self)))

    def check(self, name: str, found: int, what: str, fix: str) -> None:
        """Refuse `found` if it is past the limit of this name. Sizes are given in bytes."""
        limit, unit = getattr(self, name), MB if name.endswith("_mb") else 1
        if found > limit * unit:
            raise Refusal(
                f"{what} is past the service's limit of {limit:,}{' MB' * (unit > 1)}; "
                f"{fix}, or start the service with a higher --limit {name}=N"
            )
