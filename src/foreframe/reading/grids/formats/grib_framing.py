"""Where the messages of a GRIB file lie. ecCodes trusts their lengths, and crashes on bad ones."""

import mmap
from collections.abc import Iterator

_END = b"7777"
_LONG_MESSAGE = 2**23  # from this stated length on, GRIB 1 may count in units of 120 bytes
# For each section of GRIB 2, its least length and the sections that may follow; 8 is the end.
_SECTIONS = {
    0: (16, {1}),
    1: (21, {2, 3}),
    2: (5, {3}),
    3: (14, {4}),
    4: (11, {5}),
    5: (11, {6}),
    6: (6, {7}),
    7: (5, {2, 3, 4, 8}),
}

Content = bytes | mmap.mmap


def message_spans(content: Content) -> Iterator[slice]:
    """The place of each message, once its sections are seen to add up. Padding is passed over."""
    start = content.find(b"GRIB")
    while start >= 0:
        edition = _number(content, start + 7, 1)
        end = {1: _end_of_first, 2: _end_of_second}.get(edition, lambda *_: None)(content, start)
        if end is None or content[end - 4 : end] != _END:
            raise ValueError(f"its message at byte {start:,} is damaged or cut short")
        yield slice(start, end)
        start = content.find(b"GRIB", end)


def _number(content: Content, at: int, size: int) -> int:
    return int.from_bytes(content[at : at + size])


def _end_of_first(content: Content, start: int) -> int | None:
    length, flags, at = _number(content, start + 4, 3), _number(content, start + 15, 1), start + 8
    # The product, then the grid and the bitmap if the flags say so, and the data.
    for least in (28, *[32] * (flags >> 7), *[6] * (flags >> 6 & 1), 11):
        size = _number(content, at, 3)
        if least == 11 and length >= _LONG_MESSAGE and size < 120:
            return start + (length - _LONG_MESSAGE) * 120 - size + 4
        if size < least:
            return None
        at += size
    return start + length if 0 <= start + length - at - len(_END) <= 120 else None


def _end_of_second(content: Content, start: int) -> int | None:
    end, at, section = start + _number(content, start + 8, 8), start + 16, 0
    while at < min(end, len(content)) - len(_END):
        size, following = _number(content, at, 4), _number(content, at + 4, 1)
        if following not in _SECTIONS[section][1] - {8} or size < _SECTIONS[following][0]:
            return None
        at, section = at + size, following
    return end if section == 7 and at == end - len(_END) else None
