"""Figures that need no display and leave Matplotlib's global state alone."""

import re
import warnings
from base64 import b64encode
from io import BytesIO
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from foreframe.core.files import PICTURE_SUFFIXES, PathLike, replacing

INK, FORECAST, TRUTH = "#333333", "#1f6fb4", "#d9730d"

_NOT_IN_XML = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


class Picture(Figure):
    """A Matplotlib figure that notebooks show without pyplot."""

    def __init__(self, width: float, height: float, dpi: int = 110) -> None:
        super().__init__(figsize=(width, height), dpi=dpi, layout="constrained")

    def savefig(self, *arguments: Any, **options: Any) -> None:
        """Letters that the font lacks, as in a Chinese id, show as boxes and raise no warning."""
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", r"Glyph \d+ .*missing|Matplotlib currently does not")
            super().savefig(*arguments, **options)

    def saved(self, path: PathLike | None) -> "Picture":
        """Write the figure, atomically, if a path is given."""
        if path is not None:
            with replacing(path, PICTURE_SUFFIXES) as scratch:
                self.savefig(scratch)
        return self

    def _repr_png_(self) -> bytes:
        buffer = BytesIO()
        self.savefig(buffer, format="png", dpi=self.dpi)
        return buffer.getvalue()

    def embedded(self) -> str:
        """The figure as the address of an image inside a page."""
        return png_address(self._repr_png_())


def png_address(png: bytes) -> str:
    """A `data:` address."""
    return f"data:image/png;base64,{b64encode(png).decode()}"


def spread(count: int, most: int) -> np.ndarray:
    """At most `most` of `count` places, evenly apart, with the first and the last."""
    return np.unique(np.linspace(0, count - 1, min(count, most)).round().astype(int))


def literal(text: object, most: int = 70) -> str:
    """A user's text for a label: shortened, valid in SVG, and never read as mathematics."""
    label = _NOT_IN_XML.sub("?", str(text))
    label = label if len(label) <= most else label[: most - 1] + "…"
    return label.replace("$", r"\$")
