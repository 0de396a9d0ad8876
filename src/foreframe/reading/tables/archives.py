"""Compressed files, unpacked in memory up to a limit."""

import bz2
import gzip
import io
import lzma
import mmap
import re
import zipfile
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import Any

from foreframe.errors import InputError, quoted, unreadable

Content = bytes | mmap.mmap

_OPENERS: dict[bytes, Callable[[io.BytesIO], Any]] = {
    b"\x1f\x8b": gzip.open,
    **{b"BZh%d1AY" % level: bz2.open for level in range(1, 10)},
    b"\xfd7zXZ": lzma.open,
}
TABLES = (".csv", ".tsv", ".dat", ".xlsx", ".xls", ".ods", ".parquet", ".jsonl")
_DESCRIPTION = re.compile(r"(?i)meta_?dat|read_?me|licen[sc]e|legend|description|beschreibung")


def unpacked_limit(packed: int) -> int:
    """Real tables shrink far less than 200 times."""
    return max(256 << 20, 200 * packed)


def check_size(size: int, limit: int) -> None:
    if size > limit:
        raise InputError(f"the data unpacks to more than the limit of {limit / 2**20:,.0f} MB")


def unpack(name: str, data: Content, limit: int) -> list[tuple[str, Content]]:
    """The files inside an archive, or the file itself. A workbook stays whole."""
    with unreadable("the archive cannot be unpacked ({cause})"):
        for magic, opener in _OPENERS.items():
            if data[:8].startswith(magic):
                with opener(io.BytesIO(data[:])) as stream:
                    return [(name, _read_up_to(stream, limit))]
        if not data[:8].startswith(b"PK\x03\x04"):
            return [(name, data)]
        with zipfile.ZipFile(io.BytesIO(data[:])) as archive:
            check_size(sum(member.file_size for member in archive.infolist()), limit)
            names = archive.namelist()
            if {"[Content_Types].xml", "mimetype"} & set(names):
                return [(name, data)]
            return [(member, archive.read(member)) for member in _tables_among(names)]


def _read_up_to(stream: Any, limit: int) -> bytes:
    content = io.BytesIO()
    while block := stream.read(1 << 20):
        check_size(content.tell() + len(block), limit)
        content.write(block)
    return content.getvalue()


def _tables_among(names: list[str]) -> list[str]:
    visible = [
        name
        for name in names
        if not name.endswith("/")
        and not any(part.startswith((".", "__MACOSX")) for part in PurePosixPath(name).parts)
    ]
    tables = [name for name in visible if name.lower().endswith((*TABLES, ".txt", ".json"))]
    tables = [n for n in tables if not _DESCRIPTION.search(PurePosixPath(n).name)] or tables
    if not tables and len(visible) != 1:
        raise InputError(f"the archive holds {quoted(visible) or 'nothing'}; unpack the table")
    return sorted(tables or visible)
