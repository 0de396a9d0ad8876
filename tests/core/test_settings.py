from dataclasses import dataclass
from typing import Literal

import pytest

from foreframe import InputError
from foreframe.core.settings import override


@dataclass(frozen=True)
class Sizes:
    width: int | None = 8
    rate: float = 0.1
    flips: bool = False
    window: tuple[int, ...] = (1, 8, 8)
    merge: Literal["add", "both"] = "add"


def test_text_from_a_shell_becomes_typed_values():
    given = {"width": "none", "rate": "1e-3", "flips": "on", "window": "2, 4,4", "merge": "both"}
    assert override(Sizes(), given) == Sizes(None, 0.001, True, (2, 4, 4), "both")


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"widht": 3}, 'did you mean "width"'),
        ({"width": 2.5}, "a whole number"),
        ({"width": True}, "a whole number"),
        ({"rate": "nan"}, "a number"),
        ({"flips": "maybe"}, "true or false"),
        ({"merge": "sum"}, "one of add, both"),
    ],
)
def test_a_bad_setting_is_named(given, message):
    with pytest.raises(InputError, match=message):
        override(Sizes(), given)
