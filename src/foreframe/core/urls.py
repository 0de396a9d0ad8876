"""Telling a database's URL from a path, and keeping its password out of what is shown."""

import os
import re

# Also as a `Path` spells it, with one slash. A scheme has two letters or more, unlike a drive.
# A connection string that is no URL counts too, so that it is refused without being shown.
_URL = re.compile(r"(?s)\s*[A-Za-z][\w+:]+:/|.*\b(?i:password|pwd)\s*=")
_IN_TEXT = re.compile(r"(?s)([A-Za-z][\w+]+):/.*|\b(?i:password|pwd)\s*=.*")


def is_url(source: object) -> bool:
    """Whether this is a URL, as text or as SQLAlchemy's object."""
    if isinstance(source, str | os.PathLike):
        return bool(_URL.match(str(source))) and not os.path.lexists(source)
    return hasattr(source, "render_as_string")


def without_passwords(text: str) -> str:
    """An argument as it may be shown.

    A password may stand in several parts of a URL and hold any character, so only the scheme stays.
    """
    return _IN_TEXT.sub(lambda found: f"{found[1]}://..." if found[1] else "...", text)
