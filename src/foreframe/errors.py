"""The one error that a user's mistake raises."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from importlib.util import find_spec


class InputError(ValueError):
    """A mistake in the data or the options. The message gives the cause and the fix."""


def quoted(names: Iterable[object], most: int = 12) -> str:
    """Names for a message: `"a", "b" and 3 more`."""
    listed = list(names)
    shown = ", ".join(f'"{name}"' for name in listed[:most])
    return shown if len(listed) <= most else f"{shown} and {len(listed) - most} more"


def unknown(what: str, name: object, known: Iterable[str]) -> InputError:
    """The error for a name that is not among `known`, with the nearest ones."""
    choices = list(known)
    if not choices:
        return InputError(f'unknown {what} "{name}"; there are none to choose from')
    near = get_close_matches(str(name), choices)
    hint = f"did you mean {quoted(near)}? The" if near else "the"
    return InputError(f'unknown {what} "{name}"; {hint} choices are {quoted(choices, 30)}')


@contextmanager
def unreadable(message: str) -> Iterator[None]:
    """Turn whatever a library raises on damaged input into `message`, with its `{cause}`."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except BaseException as error:
        # A library written in Rust reports its own faults as something that is no `Exception`.
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        cause = (str(error).strip() or type(error).__name__).splitlines()[0][:200]
        raise InputError(message.replace("{cause}", cause)) from error


def require_extra(extra: str, what: str, *modules: str) -> None:
    """Refuse `what` unless the modules of this optional extra are installed."""
    if not all(map(find_spec, modules)):
        raise InputError(f'{what} needs an extra; in the checkout run pip install ".[{extra}]"')
