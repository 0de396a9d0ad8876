"""The picture of a training run."""

from foreframe.core.figures import FORECAST, TRUTH, Picture
from foreframe.training.budget import History


def plot_loss(history: History) -> Picture:
    """Training and validation loss by step. They may be in different units, so each has a panel."""
    figure = Picture(9, 3.2)
    panels = (("loss", "training loss", FORECAST), ("validation", "validation error", TRUTH))
    for axes, (field, title, color) in zip(figure.subplots(1, 2, sharex=True), panels, strict=True):
        records = [record for record in history.records if getattr(record, field) is not None]
        steps = [record.step for record in records]
        axes.plot(steps, [getattr(record, field) for record in records], ".-", color=color)
        axes.axvline(history.best_step, color="grey", linestyle=":", label="weights kept")
        axes.set(xlabel="step", title=title)
        axes.grid(alpha=0.25)
    axes.legend(frameon=False)
    return figure
