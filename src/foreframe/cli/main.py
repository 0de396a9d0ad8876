"""The commands, and what happens when one of them fails."""

import io
import logging
import sys
from typing import Annotated

import typer

from foreframe.cli import demo, export, inspection, rasterize, serve, traffic4cast, verbs
from foreframe.cli.show import tell
from foreframe.core.version import __version__
from foreframe.errors import InputError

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
app.command()(verbs.forecast)
app.command()(verbs.fit)
app.command()(verbs.backtest)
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


def main(arguments: list[str] | None = None) -> None:
    """Run a command. A user's mistake ends in its message and exit status 2."""
    log, handler = logging.getLogger("foreframe"), logging.StreamHandler()
    level = log.level
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a Windows pipe has no letters for sparklines
        sys.stdout.reconfigure(errors="replace")
    try:
        typed = sys.argv[1:] if arguments is None else arguments
        app(arguments, prog_name="foreframe", obj=typed)
    except InputError as error:
        tell(f"error: {error}")
        sys.exit(2)
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
