"""Keeping a result off the files that its data is read from, now or on the next run."""

import glob
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

from foreframe.core.files import PathLike, path_of
from foreframe.errors import InputError


@dataclass(frozen=True)
class SourcePattern:
    """The files that a reader takes, including those that do not exist yet."""

    pattern: Path  # an absolute glob; a match that is a folder stands for all that is in it
    takes: Callable[[Path], bool] | None = None  # which of the matches, if not all

    @classmethod
    def of(cls, name: PathLike, takes: Callable[[Path], bool] | None = None) -> "SourcePattern":
        """From a path, or from a glob if no file has that very name."""
        path = path_of(name)
        home = "" if path.is_absolute() else glob.escape(str(Path.cwd()))
        return cls(Path(home, glob.escape(str(path)) if os.path.lexists(path) else path), takes)

    def covers(self, path: Path) -> bool:
        """Whether a file written to `path`, through any links, would be among them."""
        forms = {path.absolute(), path.resolve()}
        folders = {folder for form in forms for folder in form.parents if not folder.is_file()}
        return _matches(self.pattern, forms | folders, self.takes or (lambda _: True))


def check_apart(path: PathLike | None, sources: Iterable[SourcePattern]) -> None:
    """Refuse an output that would replace an input, or be read as data by the same call."""
    if path is None:
        return
    target = path_of(path)
    for source in sources:
        if source.covers(target):
            harm = "is already an input" if target.exists() else "would be read as data next time"
            raise InputError(
                f'"{path}" {harm}, from "{source.pattern}"; choose another name or folder'
            )


def _matches(pattern: Path, paths: set[Path], takes: Callable[[Path], bool]) -> bool:
    """Whether the glob finds one of `paths`, or would once they and their folders are made."""
    wanted = set(map(_identity, paths))
    found = map(Path, glob.iglob(str(pattern), recursive=True))  # noqa: PTH207 (it is absolute)
    if any(_identity(one) in wanted and takes(one) for one in found):
        return True
    new = {path for path in paths if not os.path.lexists(path) and takes(path)}
    if pattern.name == "**":  # any number of folders, or none
        folders = {path.parent for path in new if not path.name.startswith(".")}
        return bool(new) and (
            _matches(pattern.parent, new, _always) or _matches(pattern, folders, _always)
        )
    hidden = pattern.name.startswith(".")  # only such a pattern finds hidden files
    folders = {
        path.parent
        for path in new
        if fnmatch(path.name, pattern.name) and (hidden or not path.name.startswith("."))
    }
    return bool(folders) and _matches(pattern.parent, folders, _always)


def _identity(path: Path) -> object:
    """The same for all names of one file, also on a disk that ignores case."""
    try:
        facts = path.stat()
    except OSError:
        return os.path.realpath(path)
    return facts.st_dev, facts.st_ino


def _always(path: Path) -> bool:
    return True
