"""The command `serve`."""

from typing import Annotated

from typer import Argument, Option

from foreframe.cli.flags import parsed_settings
from foreframe.cli.show import tell
from foreframe.core.settings import override
from foreframe.errors import require_extra


def serve(
    model: Annotated[
        str, Argument(metavar="[FOLDER]", help="A folder from fit, decoder or a baseline's name.")
    ] = "decoder",
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="0 takes a free one.")] = 8000,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="Any address but loopback needs a token.")
    ] = "127.0.0.1",
    token: Annotated[
        str | None,
        Option(metavar="TEXT", envvar="FOREFRAME_TOKEN", help="What each request must bear."),
    ] = None,
    workers: Annotated[
        int | None,
        Option(metavar="N", min=1, help="Processes.  [default: one for each core, 4 at most]"),
    ] = None,
    limits: Annotated[
        list[str] | None,
        Option("--limit", metavar="KEY=VALUE", help="Change a limit, as in body_mb=64; repeats."),
    ] = None,
) -> None:
    """Answer POST /forecast, and show a page to drop a file on."""
    require_extra("serve", "the service", "fastapi", "uvicorn", "python_multipart")
    from foreframe.serve.access import Access
    from foreframe.serve.limits import Limits
    from foreframe.serve.running import run

    chosen = override(Limits(), parsed_settings(limits, "--limit"))
    run(model, Access(host, token), port, workers, chosen, tell)
