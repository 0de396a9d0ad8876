"""The command `export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import foreframe as ff
from foreframe.cli.flags import check_outputs, listed
from foreframe.cli.show import tell


def export(
    model: Annotated[
        str, Argument(metavar="FOLDER", help="A folder from fit, or decoder for the bundled model.")
    ],
    out: Annotated[Path, Option(metavar="FILE.onnx", help="The file to write.")],
    size: Annotated[
        str | None,
        Option(metavar="ROWS,COLUMNS", help="Maps: the size to take.  [default: that of the fit]"),
    ] = None,
) -> None:
    """Write a model as ONNX, checked against PyTorch."""
    check_outputs([], {}, [model], out)
    ff.export(model, out, size=listed(size))
    tell(f"wrote {out}")
