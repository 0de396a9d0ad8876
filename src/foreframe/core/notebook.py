"""How data, models and results show in a notebook."""

from collections.abc import Sequence
from html import escape

from foreframe.core.figures import Picture

_MOST_NOTES = 6


def summary_html(
    title: str, picture: Picture | None, notes: Sequence[str], markup: str = ""
) -> str:
    """A heading from an object's `repr`, any further `markup`, the picture and the notes."""
    heading = _text(title.removeprefix("<").removesuffix(">"))
    image = "" if picture is None else f'<img src="{picture.embedded()}" alt="{heading}">'
    notes = list(dict.fromkeys(notes))
    if len(notes) > _MOST_NOTES:
        notes[_MOST_NOTES:] = [f"and {len(notes) - _MOST_NOTES} more in .notes"]
    items = "".join(f"<li>{_text(note)}</li>" for note in notes)
    listed = f"<ul>{items}</ul>" if items else ""
    # These classes keep notebooks from reading the text between two dollar signs as mathematics.
    return (
        '<div class="tex2jax_ignore mathjax_ignore">'
        f"<p><b>{heading}</b></p>{markup}{image}{listed}</div>"
    )


def _text(text: str, most: int = 400) -> str:
    return escape(text if len(text) <= most else text[: most - 1] + "…")
