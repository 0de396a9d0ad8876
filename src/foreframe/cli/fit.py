"""The command `fit`."""

import os
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import foreframe as ff
from foreframe.cli import flags
from foreframe.cli.flags import (
    budget_arguments,
    check_outputs,
    listed,
    parsed_settings,
    reads_data,
    source_of,
)
from foreframe.cli.show import (
    show_notes,
    tell,
)
from foreframe.core.files import check_writable


@reads_data
def fit(
    data: flags.Data,
    out: Annotated[Path, Option(metavar="FOLDER", help="Where to save the model.")],
    horizon: flags.Horizon = None,
    model: Annotated[str | None, Option(metavar="NAME", help="The model to fit.")] = None,
    leads: flags.Leads = None,
    time_limit: flags.TimeLimit = None,
    steps: flags.Steps = None,
    seed: flags.Seed = 0,
    settings: flags.Settings = None,
    holidays: flags.Holidays = None,
    related: flags.Related = False,
    resume: Annotated[bool, Option("--resume", help="Go on from the last checkpoint.")] = False,
    pictures: Annotated[
        Path | None, Option(metavar="FOLDER", help="Draw the loss and the model's other pictures.")
    ] = None,
    device: flags.Device = None,
    **options: Any,
) -> None:
    """Train a model on the data and save it."""
    from foreframe.models.storage.folder import check_destination

    budget = budget_arguments(time_limit, steps, seed, device)
    check_destination(out)
    if pictures is not None:
        check_writable(pictures / "loss.png")
        check_outputs(data, options, (), pictures / "loss.png")
    known = ff.read(source_of(data), **options)
    is_first_worker = os.environ.get("RANK", "0") == "0"  # under torchrun, one worker speaks
    show_notes(known.notes if is_first_worker else ())
    fitted = ff.fit(
        known,
        horizon,
        model,
        leads=listed(leads),
        settings=parsed_settings(settings),
        holidays=holidays,
        related=related,
        out=out,
        resume=resume,
        **budget,
    )
    if not is_first_worker:
        return
    history = fitted.forecaster.history
    show_notes(note for note in fitted.notes if note not in known.notes + history.notes)
    if history.records:
        last = history.records[-1]
        tell(
            f"trained {last.step:,} steps in {last.seconds:.1f} s; kept step {history.best_step:,}"
        )
    tell(f"wrote {out}")
    if pictures is not None:
        for name in fitted.pictures:
            fitted.plot(name, known, pictures / f"{name}.png")
            tell(f"wrote {pictures / name}.png")
