"""A request's body as an open file for the reader. It never touches the disk."""

import math
from io import BytesIO

from foreframe.data.options import ReadOptions
from foreframe.errors import InputError, quoted
from foreframe.reading.grids.opening import guarded
from foreframe.reading.grids.sources import is_grid
from foreframe.serve.limits import Limits

_HDF5 = b"\x89HDF"
_GRID_NAMES = {
    b"\x93NUMPY": "upload.npy",
    _HDF5: "upload.nc",
    b"CDF\x01": "upload.nc",
    b"CDF\x02": "upload.nc",
}


def upload_of(body: bytes, options: ReadOptions, limits: Limits) -> BytesIO:
    """The body, under a name that its first bytes decide and the sender has no part in."""
    file = BytesIO(body)
    file.name = next((n for start, n in _GRID_NAMES.items() if body.startswith(start)), "")
    # For a grid, either of these may be the path of another file.
    if is_grid(file) and (
        named := [name for name in ("static", "future") if getattr(options, name)]
    ):
        raise InputError(
            f"a request cannot set {quoted(named)} for maps; leave it out, and the model looks "
            "for those that it was fitted with"
        )
    if body.startswith(_HDF5):
        with guarded(file):
            check_unpacked(_declared_bytes(file), limits)
        file.seek(0)
    return file


def check_unpacked(size: int, limits: Limits) -> None:
    """Refuse data that takes this many bytes, if they are too many."""
    limits.check("unpacked_mb", size, "the unpacked data", "send fewer times or a smaller area")


def _declared_bytes(file: BytesIO) -> int:
    """What an HDF5 file says that it holds. A few compressed bytes can stand for terabytes."""
    import h5py

    sizes = []

    def measure(name: str, item: object) -> None:
        # Asking a virtual array for its size can open its sources; the reader refuses it anyway.
        if isinstance(item, h5py.Dataset) and not item.is_virtual:
            values = max(item.size or 0, math.prod(item.chunks or (0,)))
            sizes.append(values * max(item.dtype.itemsize, 4))

    with h5py.File(file, "r") as opened:
        opened.visititems(measure)  # follows hard links only
    return sum(sizes)
