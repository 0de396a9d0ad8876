"""Figures that need no display and leave Matplotlib's global state alone."""

from io import BytesIO

from matplotlib.figure import Figure

from foreframe.files import PICTURE_SUFFIXES, PathLike, replacing

INK, FORECAST, TRUTH = "#333333", "#1f6fb4", "#d9730d"


class Picture(Figure):
    """A Matplotlib figure that notebooks show without pyplot."""

    def __init__(self, width: float, height: float) -> None:
        super().__init__(figsize=(width, height), dpi=110, layout="constrained")

    def saved(self, path: PathLike | None) -> "Picture":
        """Write the figure, atomically, if a path is given."""
        if path is not None:
            with replacing(path, PICTURE_SUFFIXES) as scratch:
                self.savefig(scratch)
        return self

    def _repr_png_(self) -> bytes:
        buffer = BytesIO()
        self.savefig(buffer, format="png")
        return buffer.getvalue()


def literal(text: object, most: int = 70) -> str:
    """A user's text for a label: shortened, and never read as mathematics."""
    label = str(text)
    label = label if len(label) <= most else label[: most - 1] + "…"
    return label.replace("$", r"\$")
