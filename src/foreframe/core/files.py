"""Writing a file so that it is either whole or untouched, with nothing else left behind."""

import errno
import os
import shutil
import signal
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from io import BytesIO
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from foreframe.core.urls import is_url
from foreframe.errors import InputError

if TYPE_CHECKING:
    import xarray as xr

PathLike = str | os.PathLike[str]

PICTURE_SUFFIXES = (".png", ".svg", ".pdf", ".jpg", ".jpeg")

_LONGEST_NAME = 255  # characters; no common file system takes more
# These end Python at once, without running any `finally` block.
_ENDING_SIGNALS = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]
_clean_ups: list[Callable[[], None]] = []


def path_of(path: PathLike) -> Path:
    """A caller's path, with `~` spelled out. One that no file could have is refused."""
    if is_url(path):  # it may hold a password, so it is not shown
        raise InputError("a URL is no path; only a database may be one, as the data's one source")
    if not isinstance(path, str | os.PathLike) or "\0" in str(path):
        raise InputError(f"{str(path)[:80]!r} is no path; give the name of a file or folder")
    found = Path(os.path.expanduser(path))  # noqa: PTH111 (an unknown user is no error)
    try:
        if any(len(part) > _LONGEST_NAME for part in found.parts):
            raise OSError(errno.ENAMETOOLONG, os.strerror(errno.ENAMETOOLONG))
        found.stat()
    except OSError as error:
        if error.errno in (errno.ENAMETOOLONG, errno.ELOOP, errno.EACCES):
            raise InputError(f'cannot use the path "{str(path)[:200]}": {error.strerror}') from None
    return found


def check_writable(path: PathLike, suffixes: Collection[str] = ()) -> Path:
    """Refuse an output path that cannot work, before any time is spent on its content."""
    target = path_of(path)
    if suffixes and not target.name.lower().endswith(tuple(suffixes)):
        raise InputError(f'cannot write "{target}"; end its name in {", ".join(suffixes)}')
    if target.exists() and not target.is_file():
        kind = "folder" if target.is_dir() else "device or a pipe"
        raise InputError(f'"{target}" is a {kind}; give the name of a file')
    parent = next(folder for folder in target.resolve().parents if folder.exists())
    if not parent.is_dir() or not os.access(parent, os.W_OK):
        raise InputError(f'cannot write "{target}": "{parent}" is not a writable folder')
    return target


@contextmanager
def replacing(path: PathLike, suffixes: Collection[str] = ()) -> Iterator[Path]:
    """Yield a scratch path to write to; it takes the place of `path` once the block succeeds.

    The scratch path has a folder to itself, in which a writer may keep other temporary files.
    """
    given = check_writable(path, suffixes)
    target = given.resolve()
    with write_errors(path), scratch_folder(target.parent) as room:
        scratch = room / f"partial{given.suffix}"
        yield scratch
        finish(scratch, like=target)
        scratch.replace(target)


def netcdf_bytes(dataset: "xr.Dataset | xr.DataArray", **options: Any) -> bytes:
    """The file is made in memory, because HDF5 crashes the process when a write to disk fails."""
    content: Any = BytesIO()
    dataset.to_netcdf(content, engine="h5netcdf", **options)
    return bytes(content.getvalue())


def write_bytes(content: bytes, path: PathLike) -> None:
    """Write a file that was made in memory."""
    with replacing(path) as scratch:
        scratch.write_bytes(content)


def write_netcdf(dataset: "xr.Dataset | xr.DataArray", path: PathLike) -> None:
    """Write `netcdf_bytes`."""
    write_bytes(netcdf_bytes(dataset), path)


def finish(scratch: Path, like: Path) -> None:
    """Flush a written file to disk, and give it the mode and owner of `like`, if that exists."""
    with scratch.open("rb+") as file:
        os.fsync(file.fileno())
    if like.exists():
        old = like.stat()
        if hasattr(os, "chown"):
            for owner in (-1, old.st_uid):  # anyone may keep a group of theirs, root the owner too
                with suppress(OSError):
                    os.chown(scratch, owner, old.st_gid)
        with suppress(PermissionError):  # some file systems have no modes
            shutil.copymode(like, scratch)


@contextmanager
def write_errors(path: PathLike) -> Iterator[None]:
    """Turn a failure to write, such as a full disk, into an `InputError` that names `path`."""
    try:
        yield
    except OSError as error:
        raise InputError(f'cannot write "{path}": {error.strerror or error}') from error


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """A private, hidden folder in `parent`, which goes at the end with all that is in it."""
    room = parent / f".{uuid4().hex[:12]}.partial"
    with kept_if_used(parent), finally_run(lambda: shutil.rmtree(room, ignore_errors=True)):
        room.mkdir(0o700)
        yield room


@contextmanager
def kept_if_used(folder: Path) -> Iterator[None]:
    """Make a folder and its parents; those that were made go again if they end up empty."""
    made = list(takewhile(lambda one: not one.exists(), [folder, *folder.parents]))

    def remove() -> None:
        with suppress(OSError):
            for one in made:
                one.rmdir()

    with finally_run(remove):
        folder.mkdir(parents=True, exist_ok=True)
        yield


@contextmanager
def finally_run(clean_up: Callable[[], None]) -> Iterator[None]:
    """Call `clean_up` when the block ends, or before SIGTERM ends the process within it."""
    main = threading.current_thread() is threading.main_thread()
    taken = [n for n in _ENDING_SIGNALS if main and signal.getsignal(n) == signal.SIG_DFL]
    _clean_ups.append(clean_up)
    for number in taken:
        signal.signal(number, _clean_up_and_end)
    try:
        yield
    finally:
        clean_up()
        _clean_ups.remove(clean_up)
        for number in taken:
            signal.signal(number, signal.SIG_DFL)


def _clean_up_and_end(number: int, frame: object) -> None:
    for clean_up in _clean_ups[::-1]:
        clean_up()
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
