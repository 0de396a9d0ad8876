"""What held-out windows say of a fit: how far to trust it, and how wide its intervals must be."""

from dataclasses import dataclass

import numpy as np
import torch

from foreframe.core.quantiles import KNOTS, MEDIAN
from foreframe.models.decoder.evidence import REACH
from foreframe.models.decoder.network import Decoder
from foreframe.models.decoder.pinball import quantiles_for, window_losses
from foreframe.training.calibration import credibility, error_quantiles
from foreframe.training.devices import moved
from foreframe.training.recipe import Batch

_LOW, _HIGH, _COVERED = KNOTS.index(0.1), KNOTS.index(0.9), 0.8
_FEWEST_TRIALS = 3
_NARROWEST, _WIDEST = 0.75, 3.0


@dataclass(frozen=True)
class ValidationScores:
    """A network's record on held-out windows."""

    losses: np.ndarray  # (windows,)
    groups: np.ndarray  # (windows,) those that overlap share a number
    leads: np.ndarray  # (windows, leads)
    misses: np.ndarray  # (windows, leads) where 1 is the edge of the 80% interval; NaN if unknown

    @classmethod
    def of(cls, network: Decoder, batches: list[Batch]) -> "ValidationScores":
        """Forecast each batch."""
        parts = []
        for given in batches:
            batch = moved(given, network.positions.device)
            with torch.no_grad():
                quantiles = quantiles_for(network, batch)
            low, median, high = quantiles[..., [_LOW, MEDIAN, _HIGH]].unbind(2)
            errors = batch["truth"] - median
            misses = errors.abs() / (torch.where(errors > 0, high - median, median - low) + 1e-4)
            parts.append((window_losses(quantiles, batch), batch["group"], batch["leads"], misses))
        return cls(*(torch.cat(each).cpu().numpy() for each in zip(*parts, strict=True)))

    def trust_over(self, other: "ValidationScores") -> float:
        """From 0, where the gain over `other` could well be luck, to 1, where it is clear."""
        gains = np.bincount(self.groups, other.losses - self.losses)
        if len(gains) < _FEWEST_TRIALS:
            return 0.0
        score = gains.mean() / (gains.std(ddof=1) / np.sqrt(len(gains)) + 1e-9)
        return float(np.clip((score - 1) / 1.5, 0, 1))

    def widths(self) -> np.ndarray:
        """(REACH,) factors that make the 80% interval cover 80%, as far as the trials can tell."""
        known = np.isfinite(self.misses)
        trials = len(np.unique(self.groups[known.any(axis=1)]))
        if trials < _FEWEST_TRIALS:
            return np.ones(REACH)
        # Windows overlap, so errors are never too many: each doubling of the lead pools its own.
        longest = int(self.leads[known].max())
        leads = sorted({longest, *(2**power for power in range(longest.bit_length()))})
        found, counts = error_quantiles(self.misses, self.leads, leads, [_COVERED], enough=np.inf)
        factors = np.clip(found[counts > 0, 0], _NARROWEST, _WIDEST) ** credibility(trials)
        return np.interp(np.log(np.arange(1, REACH + 1)), np.log(leads)[counts > 0], factors)
