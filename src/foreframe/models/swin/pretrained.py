"""The network behind the bundled weights. It takes any map, channels, step and leads."""

from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np
import torch
from safetensors.numpy import load
from torch import Tensor, nn

from foreframe.core.quantiles import KNOTS, MEDIAN, normal_scores
from foreframe.models.swin import evidence
from foreframe.models.swin.candidates import MapInputs
from foreframe.models.swin.evidence import CellEvidence, MapEvidence, nearness
from foreframe.models.swin.history import TIMING
from foreframe.models.swin.mixture import dense
from foreframe.models.swin.pyramid import sampled
from foreframe.nn.patches import PatchEmbedding
from foreframe.nn.unet import SwinUNet, UNetConfig
from foreframe.training.weights import with_weights

_DIM, _HIDDEN, _HINTS = 32, 96, 8
_PATCH = 2 * evidence.POOL  # cells along a token's side
_UNET = UNetConfig(
    dim=_DIM, depths=(2, 1), heads=(2, 4), window=(4,), neck_depth=0, stochastic_depth=0.1
)
_OUTPUTS = (evidence.CANDIDATES, evidence.TERMS, evidence.SCALES + 2, len(KNOTS))

# (KNOTS, KNOTS): sums the gaps between the knots outward from the median. With gaps of one, and
# none at the median itself, it gives the standard normal quantiles.
_SUMS = np.tril(np.tile(np.diff(normal_scores(KNOTS), prepend=0), (len(KNOTS), 1)))
_SUMS = (_SUMS - _SUMS[MEDIAN]).tolist()


class Surveyed(NamedTuple):
    """The work that all cells and leads of a forecast share."""

    evidence: MapEvidence
    hints: Tensor  # (batch, hints * channel, y / patch, x / patch) from the U-Net
    outlook: Tensor  # (hidden, batch, channel, leads, 1) from the facts and each lead's timing


class PretrainedSwin(nn.Module):
    """A Swin U-Net reads the whole map; a small MLP then weighs the evidence of each cell."""

    def __init__(self) -> None:
        super().__init__()
        self.embedding = PatchEmbedding(evidence.DESCRIBED, _DIM, (1, 2, 2), norm=False)
        self.unet = SwinUNet(_UNET)
        self.hints = nn.Sequential(nn.LayerNorm(_DIM), nn.Linear(_DIM, _HINTS), nn.Dropout(0.1))
        self.outlook = nn.Sequential(
            nn.Linear(evidence.FACTS + TIMING, _HIDDEN), nn.GELU(), nn.Linear(_HIDDEN, _HIDDEN)
        )
        features = _HINTS + evidence.TRAITS + sum(_OUTPUTS[:2]) + evidence.SCALES
        self.first = nn.Linear(features, _HIDDEN)
        self.second = nn.Linear(_HIDDEN, _HIDDEN)
        self.last = nn.Linear(_HIDDEN, sum(_OUTPUTS))
        nn.init.zeros_(self.last.weight)
        nn.init.zeros_(self.last.bias)

    def encode(
        self, inputs: MapInputs, shift_cell: int, fallback: Tensor | None = None
    ) -> Surveyed:
        """Look at whole maps. `fallback` is as in `past_of`."""
        assert inputs.timing is not None
        if fallback is None:
            fallback = inputs.frames.new_zeros(2, inputs.frames.shape[-1])
        found = MapEvidence(inputs.newest(evidence.CONTEXT), fallback, shift_cell)
        return Surveyed(found, *self.survey(found.described, found.facts, inputs.timing))

    def survey(self, described: Tensor, facts: Tensor, timing: Tensor) -> tuple[Tensor, Tensor]:
        """The `hints` and the `outlook` of `Surveyed`."""
        dtype, channels, leads = self.last.weight.dtype, facts.shape[1], timing.shape[1]
        hints = self.hints(self.unet(self.embedding(described.to(dtype)[:, None])))[:, 0]
        hints = hints.unflatten(0, (-1, channels)).permute(0, 4, 1, 2, 3).flatten(1, 2)
        both = [
            facts[:, :, None].expand(-1, -1, leads, -1),
            timing[:, None].expand(-1, channels, -1, -1),
        ]
        outlook = self.outlook(torch.cat(both, -1).to(dtype))
        return hints.float().contiguous(), outlook.movedim(-1, 0)[..., None]

    def values(self, surveyed: Surveyed, cells: Tensor, leads: Tensor) -> Tensor:
        """(1 + KNOTS, batch, channel, leads, cells) the mean and quantiles, above the floor."""
        found = surveyed.evidence
        outlook = surveyed.outlook[:, :, :, leads]
        return (
            self.weigh(found.at(cells.expand(len(found.floor), -1), leads), surveyed.hints, outlook)
            * found.unit
        )

    def weigh(self, cells: CellEvidence, hints: Tensor, outlook: Tensor) -> Tensor:
        """`values`, in the units of the evidence."""
        candidates, terms, scales = cells[:3]
        hints = sampled(hints, cells.sources, _PATCH).unflatten(1, (_HINTS, -1)).transpose(0, 1)
        hints = (hints * nearness(cells.outside, _PATCH)).expand(-1, *terms.shape[1:])
        # Values are divided by the cell's likely error, so that quiet and busy cells look alike.
        unit = cells.likely_error
        offsets = torch.cat([candidates - candidates[1], terms])
        offsets = 3 * offsets / (offsets.abs() + 3 * unit)
        features = torch.cat([hints, cells.traits, offsets, (scales / unit + 0.02).log() / 2])
        hidden = (dense(self.first, features) + outlook).relu_()
        outputs = dense(self.last, hidden + dense(self.second, hidden).relu()).float()
        choice, amounts, widths, gaps = outputs.split(_OUTPUTS)
        weights = (2 * choice).softmax(0)
        mean = (weights * candidates).sum(0) + 0.3 * (amounts * terms).sum(0)
        # Two more sizes of error: how far the chosen candidates disagree, and the height itself.
        settled = mean.detach()
        doubt = (weights.detach() * (candidates - settled).abs()).sum(0)
        scales = torch.cat([scales, doubt[None], 0.1 * settled.abs()[None]])
        width = ((2 * widths - 2).clamp(-20, 6).exp() * scales).sum(0)
        sums = gaps.new_tensor(_SUMS) @ gaps.clamp(-8, 5).exp().flatten(1)
        return torch.cat(
            [mean[None], settled + width * (sums.reshape(gaps.shape).float() + gaps[0])]
        )


@cache
def bundled() -> PretrainedSwin:
    """The pretrained network. It is shared, so a fit works on a copy."""
    arrays = load((files("foreframe.models.swin") / "weights.safetensors").read_bytes())
    return with_weights(PretrainedSwin, arrays).requires_grad_(False)
