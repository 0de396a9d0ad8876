"""A request's body as files in memory: the body itself, or the parts of a form."""

import re
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from python_multipart import FormParser
from python_multipart.multipart import parse_options_header

from foreframe.errors import InputError, unknown, unreadable
from foreframe.serve.limits import Limits
from foreframe.serve.questions import Body

PARTS = ("data", "ahead", "levels", "region")

_LONGEST_NAME = 200


@dataclass(frozen=True)
class Sent:
    """One file. Its name is only ever a label: nothing is opened or written under it."""

    name: str
    content: bytes


def files_in(body: Body, limits: Limits) -> dict[str, list[Sent]]:
    """By the name of their part. A body that is no form is the data."""
    media_type, parameters = parse_options_header(body.media_type)
    if media_type != b"multipart/form-data":
        return {"data": [Sent("", body.content)]}
    parts: dict[str, list[Sent]] = defaultdict(list)
    ended = []

    def take_file(file: Any) -> None:
        part, name = _text(file.field_name), _text(file.file_name)
        if part not in PARTS:
            raise unknown("part of the form", part, PARTS)
        name = re.split(r"[/\\]", name)[-1][-_LONGEST_NAME:]
        parts[part].append(Sent(name, file.file_object.getvalue()))
        limits.check("files", sum(map(len, parts.values())), "the number of files", "send fewer")

    def refuse_field(field: Any) -> None:
        raise InputError(
            f'the part "{_text(field.field_name)}" is not a file; attach each file, as curl does '
            "with -F data=@FILE, and put options in the query"
        )

    with unreadable("the form cannot be read ({cause})"):
        parser = FormParser(
            "multipart/form-data",
            refuse_field,
            take_file,
            lambda: ended.append(True),
            parameters.get(b"boundary"),
            config={"MAX_MEMORY_FILE_SIZE": float("inf")},  # so that no file goes to the disk
        )
        parser.write(body.content)
        parser.finalize()
    if not ended:
        raise InputError("the form ends in the middle of a part; send it again")
    if "data" not in parts:
        raise InputError('the form has no part called "data"; send the readings under that name')
    return dict(parts)


def _text(header: bytes) -> str:
    return header.decode(errors="replace")[: 10 * _LONGEST_NAME]
