"""Who won a backtest, by how much, and whether the windows are enough to say so."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from foreframe.core import metrics
from foreframe.core.wording import counted
from foreframe.data.grid import Grid
from foreframe.data.series import Series
from foreframe.evaluation.report.comparison import CONFIDENCE, Comparison, compare
from foreframe.evaluation.scores import ModelScores
from foreframe.models.catalog import BASELINES

HEADINGS = {
    "mae": "MAE",
    "rmse": "RMSE",
    "mase": "MASE",
    "smape": "sMAPE %",
    "quantile_loss": "quantile loss",
    "coverage": "80% covers",
    "bias": "bias",
}

# Each deciding metric: the term that it adds up, the term that counts those, and its root.
_PARTS = {
    "mae": ("absolute", "count", 1),
    "mase": ("scaled", "scalable", 1),
    "rmse": ("squared", "count", 2),
}


@dataclass(frozen=True)
class Verdict:
    """An answer in plain words."""

    kind: Literal["better", "worse", "unclear"]
    headline: str
    reason: str


@dataclass(frozen=True)
class Standings:
    """The outcomes of a backtest, ranked by one metric."""

    outcomes: Mapping[str, ModelScores[Any]]
    overlap: int = 1  # the most windows that share a step

    @cached_property
    def scored(self) -> np.ndarray:
        """The places of the windows that hold a reading. No other is counted or shown."""
        counts = [one.by_window[:, metrics.TERMS.index("count")] for one in self.outcomes.values()]
        return np.flatnonzero(np.sum(counts, axis=0))

    @property
    def data(self) -> Series | Grid:
        """What was forecast."""
        data: Series | Grid = self.outcomes[self.leader].forecast.data
        return data

    @cached_property
    def metric(self) -> str:
        """RMSE suits the mean that grids get. Series get a median, and may differ in scale."""
        first = next(iter(self.outcomes.values()))
        if isinstance(first.forecast.data, Grid):
            return "rmse"
        scaled = all(np.isfinite(metrics.scores(o.totals)["mase"]) for o in self.outcomes.values())
        return "mase" if scaled and len(first.parts) > 1 else "mae"

    def score(self, sums: np.ndarray) -> np.ndarray:
        """The deciding metric of (..., TERMS) sums."""
        return metrics.scores(sums)[self.metric]

    @cached_property
    def ranked(self) -> list[str]:
        """The labels, best first."""
        labels, totals = list(self.outcomes), [one.totals for one in self.outcomes.values()]
        return [labels[place] for place in np.argsort(self.score(np.stack(totals)), kind="stable")]

    @property
    def baseline(self) -> str:
        """The best baseline."""
        return next(label for label in self.ranked if label in BASELINES)

    @cached_property
    def leader(self) -> str:
        """The best model that is no baseline, if there is one; those tested fairly come first."""
        models = [label for label in self.ranked if label not in BASELINES] or self.ranked
        return min(models, key=lambda label: self.outcomes[label].saw_windows)

    def comparison(self, label: str) -> Comparison | None:
        """Against the best baseline; None if the two were not scored on the same values."""
        term, count, root = _PARTS[self.metric]
        places = [metrics.TERMS.index(term), metrics.TERMS.index(count)]
        (ours, scored), (theirs, same) = (
            self.outcomes[one].by_window[:, places].T for one in (label, self.baseline)
        )
        if not np.array_equal(scored, same):
            return None
        rivals = max(sum(one not in BASELINES for one in self.outcomes), 1)
        return compare(ours[self.scored], theirs[self.scored], root, rivals, self.overlap)

    def verdict(self) -> Verdict:
        """On the leader against the best baseline."""
        model, baseline, metric = self.leader, self.baseline, HEADINGS[self.metric]
        if model == baseline:
            reason = f"The lowest {metric} among them is that of {baseline}."
            return Verdict("unclear", "Only baselines were scored.", reason)
        if (found := self.comparison(model)) is None:
            reason = "They forecast different columns; choose the same ones with --target."
            return Verdict("unclear", f"{model} cannot be compared with the baselines.", reason)
        best = f"the best baseline, {baseline}"
        seen = (
            f"Its {metric} was {change(found.ratio)}, and it did better in {found.wins} of "
            f"{counted(found.windows, 'window')}."
        )
        if self.outcomes[model].saw_windows:
            headline = f"This is no fair test of {model} against {best}."
            fix = "But it was fitted on data from the time of these windows, so it may know them."
            return Verdict("unclear", headline, f"{seen} {fix}")
        if found.interval is None:
            headline = f"Too few windows to say whether {model} beats {best}."
            enough = found.windows // self.overlap >= found.needed
            unless = (
                " in which they make errors"
                if enough
                else " that do not overlap" * (self.overlap > 1)
            )
            fix = f"That may be chance: a verdict takes {found.needed} windows{unless}."
            return Verdict("unclear", headline, f"{seen} {fix}")
        low, high = found.interval
        reason = (
            f"{seen} Over many such windows, expect between {change(low)} and {change(high)} "
            f"({CONFIDENCE:.0%} confidence)."
        )
        if high < 1:
            return Verdict("better", f"{model} beats {best}.", reason)
        if low > 1:
            return Verdict("worse", f"{model} is worse than {best}.", reason)
        return Verdict("unclear", f"No clear difference between {model} and {best}.", reason)


def change(ratio: float) -> str:
    """A ratio of errors in words."""
    if ratio > 3:
        return "far higher" if ratio > 1000 else f"{ratio:,.1f} times as high"
    percent = 100 * abs(ratio - 1)
    side = "lower" if ratio < 1 else "higher"
    return "the same" if percent < 0.05 else f"{percent:.{int(percent < 9.95)}f}% {side}"
