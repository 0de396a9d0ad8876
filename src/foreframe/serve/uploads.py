"""A request's files, checked and opened for the readers. They never touch the disk."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from io import BytesIO
from pathlib import PurePath

from foreframe.data.options import ReadOptions
from foreframe.errors import InputError, quoted
from foreframe.reading.grids.opening import guarded, open_source
from foreframe.reading.grids.sources import (
    GRID_SUFFIXES,
    MAP_FORMATS,
    is_grid,
    natural_order,
    suffix_of,
)
from foreframe.reading.tables.archives import unpack
from foreframe.serve.forms import Sent, files_in
from foreframe.serve.limits import MB, Limits
from foreframe.serve.questions import Body

_HDF5 = b"\x89HDF"


@dataclass(frozen=True)
class Upload:
    """The files of one request, by the name of their part."""

    parts: dict[str, list[Sent]]
    limits: Limits

    @classmethod
    def of(cls, body: Body, limits: Limits, takes: tuple[str, ...]) -> "Upload":
        """`takes` names the parts, besides the data, that this request has a use for."""
        parts = files_in(body, limits)
        for part, files in parts.items():
            if part != "data" and part not in takes:
                raise InputError(f'this request has no use for the part "{part}"; leave it out')
            if part not in ("data", "ahead") and len(files) > 1:
                raise InputError(f'the part "{part}" is one file, and {len(files)} were sent')
            if empty := [file.name for file in files if not file.content]:
                raise InputError(f"the file {quoted(empty[:1])} is empty; export it again")
        data = sorted(_named(parts["data"], limits), key=lambda file: natural_order(file.name))
        maps = [file.name for file in data if is_grid(_opened(file))]
        if 0 < len(maps) < len(data):
            raise InputError(
                f"only some of the files hold maps ({quoted(maps, 3)}); send tables and maps apart"
            )
        if "region" in parts:  # a mask is a map, and is held to the same limit
            parts["region"] = list(_named(parts["region"], limits))
            if is_grid(_opened(parts["region"][0])):
                cls({"data": parts["region"]}, limits).check_maps(ReadOptions())
        return cls(parts | {"data": data}, limits)

    @property
    def kind(self) -> str:
        """series or grid."""
        return "grid" if is_grid(_opened(self.parts["data"][0])) else "series"

    def open(self, part: str) -> BytesIO | list[BytesIO] | None:
        """The part's file or files, from their start; None if it was not sent."""
        files = [_opened(file) for file in self.parts.get(part, ())]
        return files[0] if len(files) == 1 else files or None

    def check_maps(self, options: ReadOptions) -> None:
        """Refuse maps that declare too much, and options that could name a file on the server."""
        size = 0
        for file in self.parts["data"]:
            if file.content.startswith(_HDF5):
                size += _declared_bytes(_opened(file))
                check_unpacked(size, self.limits)
                if not options.static and not options.future:
                    continue
            with open_source(_opened(file)) as dataset:
                names = set(dataset.variables)
                if not file.content.startswith(_HDF5):
                    size += sum(_bytes_of(one.size, one.dtype) for one in dataset.values())
            check_unpacked(size, self.limits)
            if others := [n for n in (*options.static, *options.future) if n not in names]:
                raise InputError(
                    f"in a request, static and future name variables of the maps, and there is no "
                    f"{quoted(others)}; a fitted model looks for its own files by itself"
                )


def check_unpacked(size: int, limits: Limits) -> None:
    """Refuse data that takes this many bytes, if they are too many."""
    limits.check("unpacked_mb", size, "the unpacked data", "send fewer times or a smaller area")


def _opened(file: Sent) -> BytesIO:
    opened = BytesIO(file.content)
    opened.name = file.name
    return opened


def _named(files: list[Sent], limits: Limits) -> Iterator[Sent]:
    """Content decides which files are maps, and their names are made to agree."""
    size = 0
    for file in files:
        name, content = PurePath(file.name), file.content
        is_named_as_map = suffix_of(_opened(file)) in GRID_SUFFIXES
        if is_named_as_map and name.suffix.lower() in (".gz", ".bz2"):
            (_, unpacked), *_ = unpack(file.name, content, limits.unpacked_mb * MB)
            file = Sent(name.stem, bytes(unpacked))
            check_unpacked(size := size + len(unpacked), limits)
        suffixes = [s for start, s in MAP_FORMATS.items() if re.match(start, file.content, re.S)]
        if is_named_as_map and not suffixes:
            raise InputError(
                f'"{name}" is not NetCDF, HDF5, GeoTIFF, GRIB or .npy, which are the maps that the '
                "service reads; check that it is whole"
            )
        if suffixes and PurePath(file.name).suffix.lower() not in suffixes[0]:
            file = replace(file, name=(file.name or "upload") + suffixes[0][0])
        yield file


def _bytes_of(values: int, dtype: object) -> int:
    return values * max(getattr(dtype, "itemsize", 0), 4)


def _declared_bytes(file: BytesIO) -> int:
    """What an HDF5 file says that it holds. A few compressed bytes can stand for terabytes."""
    import h5py

    sizes = []

    def measure(name: str, item: object) -> None:
        # Asking a virtual array for its size can open its sources; the reader refuses it anyway.
        if isinstance(item, h5py.Dataset) and not item.is_virtual:
            sizes.append(_bytes_of(max(item.size or 0, math.prod(item.chunks or (0,))), item.dtype))

    with guarded(file), h5py.File(file, "r") as opened:
        opened.visititems(measure)  # follows hard links only
    return sum(sizes)
