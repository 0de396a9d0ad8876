"""The commands, and what happens when one of them fails."""

import atexit
import errno
import gc
import io
import logging
import sys
from contextlib import suppress
from typing import Annotated

import typer

from foreframe.cli import (
    backtest,
    demo,
    export,
    fit,
    forecast,
    inspection,
    rasterize,
    serve,
    traffic4cast,
    watch,
)
from foreframe.cli.show import tell
from foreframe.core.urls import without_passwords
from foreframe.core.version import __version__
from foreframe.errors import InputError

_NO_ROOM = (errno.ENOSPC, errno.EFBIG, errno.EDQUOT)

# Plain help keeps start-up short; each command imports what it needs when it runs.
app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
app.command()(demo.demo)
app.command()(inspection.inspect)
app.command()(forecast.forecast)
app.command()(watch.watch)
app.command()(fit.fit)
app.command()(backtest.backtest)
app.command()(rasterize.rasterize)
app.command()(export.export)
app.command()(serve.serve)
app.add_typer(traffic4cast.app, name="traffic4cast")


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"foreframe {__version__}")
        raise typer.Exit


@app.callback()
def _about(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Forecasts with honest intervals, for sensor series and for maps over time."""


def _prepare_output() -> None:
    if not isinstance(sys.stdout, io.TextIOWrapper):
        return
    # Unbuffered, as with PYTHONUNBUFFERED, a write that the disk cuts short would raise no error.
    if sys.stdout is sys.__stdout__ and isinstance(sys.stdout.buffer, io.RawIOBase):
        buffered = io.BufferedWriter(io.FileIO(sys.stdout.fileno(), "w", closefd=False))
        sys.stdout = io.TextIOWrapper(buffered, sys.stdout.encoding, line_buffering=True)
    sys.stdout.reconfigure(errors="replace")  # a Windows pipe has no letters for sparklines


def _spare_the_collector() -> None:
    """Each full collection walks all of torch and pandas, as they load and again as Python ends."""
    young, middle, _ = gc.get_threshold()
    gc.set_threshold(young, middle, 100)
    atexit.register(gc.freeze)


def main(arguments: list[str] | None = None) -> None:
    """Run a command. A user's mistake or a failed write ends in its cause and exit status 2."""
    log, handler = logging.getLogger("foreframe"), logging.StreamHandler()
    level = log.level
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    _prepare_output()
    if arguments is None:  # then the process is the command's own
        _spare_the_collector()
    try:
        typed = sys.argv[1:] if arguments is None else arguments
        app(arguments, prog_name="foreframe", obj=[*map(without_passwords, typed)])
    except InputError as error:
        tell(f"error: {error}")
        sys.exit(2)
    except OSError as error:
        place = f'"{error.filename}"' if error.filename else "cannot write the result"
        if not (error.filename or error.errno in _NO_ROOM):
            raise
        tell(f"error: {place}: {error.strerror}")
        if not error.filename:
            with suppress(OSError):
                sys.stdout.close()  # or Python would try again, and fail, as it exits
        sys.exit(2)
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
