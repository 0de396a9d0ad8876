"""A progress bar for fits, on a terminal or in a notebook and nowhere else."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from foreframe.training.budget import Progress


@contextmanager
def progress_bar(name: str, wanted: bool) -> Iterator[Callable[[Progress], None]]:
    """Yield the callback that moves the bar. Nothing shows until it is first called."""
    watched = (sys.stderr and sys.stderr.isatty()) or "ipykernel" in sys.modules
    if not (wanted and watched):
        yield lambda progress: None
        return
    from rich import progress as rich
    from rich.console import Console

    bar = rich.Progress(
        rich.TextColumn(f"fitting {name}"),
        rich.BarColumn(),
        rich.TextColumn("{task.description}"),
        rich.TimeRemainingColumn(),
        rich.TextColumn("left"),
        console=Console(stderr=True),
        refresh_per_second=4,
        transient=True,
    )
    task = bar.add_task("", total=1.0)

    def show(progress: Progress) -> None:
        best = "" if progress.validation is None else f"  validation {progress.validation:.4g}"
        text = f"step {progress.step}  loss {progress.loss:.4g}{best}"
        bar.update(task, completed=progress.share, description=text)
        bar.start()

    try:
        yield show
    finally:
        bar.stop()
