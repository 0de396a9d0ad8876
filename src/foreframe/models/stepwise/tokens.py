"""Windows of series as a step network's inputs."""

from dataclasses import dataclass

import numpy as np
import torch

from foreframe.core import calendar
from foreframe.core.metrics import known_mean
from foreframe.data.series import Cases, Series
from foreframe.models.baselines.methods import carry_forward
from foreframe.models.series.covariates import CovariateEncoder
from foreframe.models.series.histories import RECENT
from foreframe.models.stepwise.settings import StepSettings
from foreframe.training.recipe import Batch

_CLIP = 12.0  # in scales; keeps one wild reading from swamping the attention


@dataclass(frozen=True)
class ScaledWindow:
    """Steps around origins, scaled in float64."""

    scaled: np.ndarray  # (cases, steps, targets), NaN in gaps and where the truth is not given
    features: np.ndarray  # (cases, steps, features)
    centre: np.ndarray  # (cases, 1, targets)
    scale: np.ndarray  # the same; zero for a constant

    def tensors(self) -> Batch:
        """`truth` with its gaps, `values` with the last reading carried over them, `features`."""
        truth = np.clip(self.scaled, -_CLIP, _CLIP).astype(np.float32)
        values = np.nan_to_num(carry_forward(truth.swapaxes(0, 1)).swapaxes(0, 1))
        arrays = {"truth": truth, "values": values, "features": self.features}
        return {name: torch.from_numpy(np.ascontiguousarray(a)) for name, a in arrays.items()}

    def in_units(self, scaled: np.ndarray) -> np.ndarray:
        """(cases, steps, targets) back in the data's units."""
        return np.asarray(self.centre + self.scale * scaled)


@dataclass(frozen=True)
class Tokenizer:
    """A token holds a step's values and calendar, and the covariates of the step that follows."""

    settings: StepSettings
    cycles: tuple[str, ...]
    covariates: CovariateEncoder

    @classmethod
    def fit(cls, data: Series, settings: StepSettings, holidays: str | None) -> "Tokenizer":
        """Choose the cycles that the data can teach."""
        cycles = calendar.learnable_cycles(data.clock.seconds, int(data.lengths.max()))
        cycles = cycles if settings.calendar == "auto" else ()
        return cls(settings, cycles, CovariateEncoder.fit(data, holidays))

    def width(self, targets: int, dated: bool) -> int:
        """The number of features beside a token's values."""
        waves = {"auto": 2 * len(self.cycles), "article": 6, "off": 0}[self.settings.calendar]
        gaps = targets * (self.settings.recipe != "article")
        return gaps + waves * dated + sum(map(self.covariates.width, ("future", "static")))

    def window(
        self, data: Series, cases: Cases, before: int, after: int, truth: bool
    ) -> ScaledWindow:
        """The steps from `origin - before` to `origin + after`; later values only with `truth`."""
        history = data.history(cases, before)
        ahead = np.full((len(cases), after, len(data.targets)), np.nan)
        values = np.concatenate([history, data.truth(cases, after) if truth else ahead], axis=1)
        centre, scale = self.scaling(history)
        silent = np.isnan(centre).any(axis=(1, 2))
        if silent.any():  # nothing in the context, so older readings give the level
            older = self.scaling(data.history(cases[silent], RECENT))
            for near, far in zip((centre, scale), older, strict=True):
                near[silent] = np.where(np.isnan(near[silent]), far, near[silent])
        centre, scale = np.nan_to_num(centre), np.nan_to_num(scale)
        gaps = np.isnan(values)
        gaps[:, before:] = False
        features = self._features(data, cases, -before, after, gaps)
        return ScaledWindow(
            (values - centre) / np.where(scale > 0, scale, 1), features, centre, scale
        )

    def scaling(self, history: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The centre and scale, (cases, 1, targets) each; NaN where there is no reading."""
        low, high = (edge.reduce(history, axis=1, keepdims=True) for edge in (np.fmin, np.fmax))
        if self.settings.scaling == "min-max":
            return low, high - low
        centre = low + known_mean(history - low, axis=1)[:, None]
        return centre, np.sqrt(known_mean((history - centre) ** 2, axis=1))[:, None]

    def _features(
        self, data: Series, cases: Cases, start: int, stop: int, gaps: np.ndarray
    ) -> np.ndarray:
        # The article's token has no room for a gap flag.
        parts = [] if self.settings.recipe == "article" else [gaps]
        if data.clock.freq is not None and self.settings.calendar != "off":
            local = data.clock.local(data.times(cases, start, stop))
            if self.settings.calendar == "article":
                parts.append(calendar.article_features(local))
            else:
                parts.append(calendar.features(local, self.cycles))
        for role in ("future", "static"):
            parts.append(self.covariates.encode(data, role, cases, start + 1, stop + 1))
        return np.concatenate(parts, axis=-1, dtype=np.float32)
