"""Writing a file so that it is either whole or untouched."""

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from foreframe.errors import InputError

PathLike = str | os.PathLike[str]

PICTURE_SUFFIXES = (".png", ".svg", ".pdf", ".jpg", ".jpeg")


def path_of(path: PathLike) -> Path:
    """A caller's path, with `~` spelled out."""
    if not isinstance(path, str | os.PathLike) or "\0" in str(path):
        raise InputError(f"{str(path)[:80]!r} is no path; give the name of a file or folder")
    return Path(os.path.expanduser(path))  # noqa: PTH111 (an unknown user is no error)


def check_writable(path: PathLike, suffixes: Collection[str] = ()) -> Path:
    """Refuse an output path that cannot work, before any time is spent on its content."""
    target = path_of(path)
    if suffixes and not target.name.lower().endswith(tuple(suffixes)):
        raise InputError(f'cannot write "{target}"; end its name in {", ".join(suffixes)}')
    if suffixes and target.is_dir():
        raise InputError(f'"{target}" is a folder; give the name of a file')
    parent = next(folder for folder in target.absolute().parents if folder.exists())
    if not parent.is_dir() or not os.access(parent, os.W_OK):
        raise InputError(f'cannot write "{target}": "{parent}" is not a writable folder')
    return target


def scratch_beside(target: Path) -> Path:
    """An unused hidden name on the same disk as `target`, with the same suffix."""
    return target.with_name(f".{uuid4().hex[:12]}.partial{target.suffix}")


@contextmanager
def replacing(path: PathLike, suffixes: Collection[str] = ()) -> Iterator[Path]:
    """Yield a scratch path to write to; it takes the place of `path` once the block succeeds."""
    target = check_writable(path, suffixes).resolve()
    scratch = scratch_beside(target)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
        scratch.replace(target)
    except OSError as error:
        raise InputError(f'cannot write "{path}": {error.strerror or error}') from error
    finally:
        scratch.unlink(missing_ok=True)
