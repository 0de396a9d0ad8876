"""Plain forecasts of a map, for `swin` to weigh. Nothing here is learned.

Tensors put what they list first and the cells last, which keeps every operation contiguous.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from foreframe.core.bounds import OFTEN
from foreframe.models.swin.pyramid import blurs, centres, sampled
from foreframe.nn.gaps import carried, or_else

TINY = 1e-30
_MOVED_LEVELS = (1, 2, 3, 4, 5)
_EARLIER_LEVELS = (2, 3, 4, 5)
_GAIN_LEVELS = (2, 6)  # a neighbourhood and a district


class MapInputs(NamedTuple):
    """What `swin` reads. Maps are in the data's units, with NaN where a value is missing."""

    frames: Tensor  # (batch, context, y, x, channel), oldest first
    means: Tensor  # (batch, spans, y, x, channel) over ever longer spans up to the origin
    usual: Tensor | None = None  # (batch, profiles, context + leads, y, x, channel): past cycles
    shifts: Tensor | None = None  # (batch, 1 + leads, 2, y / k, x / k): see `motion.shifts_of`
    steps: Tensor | None = None  # (batch, leads, features): calendar, covariates, history
    static: Tensor | None = None  # (batch, y, x, layers)
    timing: Tensor | None = None  # (batch, leads, features) for the pretrained network

    def newest(self, context: int) -> "MapInputs":
        """With only the last `context` frames."""
        first = self.frames.shape[1] - context
        usual = None if self.usual is None else self.usual[:, :, first:]
        return self._replace(frames=self.frames[:, first:], usual=usual)


class Past(NamedTuple):
    """The inputs, gaps filled, above their lowest value. Maps are (k, batch, channel, y, x)."""

    floor: Tensor  # (batch, channel) in the data's own type
    rests: Tensor  # (batch, channel): whether many values lie on the floor
    level: Tensor  # (batch, channel, 1, 1): the mean height above it
    spread: Tensor  # (batch, channel, 1, 1): how far values stray from their long mean
    frames: Tensor
    means: Tensor
    reference: Tensor  # what is normal for each frame: its profile, or else the longest mean
    missing: Tensor  # (batch, channel, y, x): 1 where the last frame has no value
    profiles: Tensor | None  # (profiles, context + leads, batch, channel, y, x)


def past_of(inputs: MapInputs, fallback: Tensor) -> Past:
    """`fallback`, (2, channel), is a value and a spread for inputs with no reading at all."""
    frames, means = (maps.permute(1, 0, 4, 2, 3) for maps in inputs[:2])
    lowest = (torch.where(m.isnan(), torch.inf, m).amin((0, 3, 4)) for m in (frames, means))
    floor = torch.minimum(*lowest)
    blank = floor.isinf()
    floor = torch.where(blank, fallback[0].to(floor.dtype), floor)

    def lowered(maps: Tensor) -> Tensor:  # before the cast, so that small changes survive
        return (maps - floor[..., None, None]).float().contiguous()

    frames, means = lowered(frames), lowered(means)
    ties = (frames == 0).sum((0, 3, 4))
    rests = ties >= (OFTEN * (~frames.isnan()).sum((0, 3, 4))).clamp(min=3)
    known = ~means[-1].isnan()
    level = or_else(means[-1], 0).sum((2, 3), keepdim=True) / known.sum((2, 3), keepdim=True).clamp(
        min=1
    )
    means = carried(means.flip(0), level).flip(0)
    profiles, reference = None, means[-1:].expand_as(frames)
    oldest: Tensor | float = means[0] - means[-1]
    if inputs.usual is not None:
        profiles = lowered(inputs.usual.permute(1, 2, 0, 5, 3, 4))
        # With no cycle to go by, the frames are their own normal, and the last of them goes on.
        own = carried(frames, means[0])
        own = torch.cat([own, own[-1:].expand(profiles.shape[1] - len(own), -1, -1, -1, -1)])
        profiles = carried(profiles.flip(0), own).flip(0)
        reference, oldest = profiles[0, : len(frames)], 0.0
    missing = frames[-1].isnan().float()
    frames = or_else(frames, reference + carried(frames - reference, oldest))
    spread = (frames - means[-1]).abs().mean((0, 3, 4)) + blank * fallback[1].float()
    return Past(
        floor, rests, level, spread[..., None, None], frames, means, reference, missing, profiles
    )


def count_candidates(context: int, spans: int, profiles: int, motion: bool) -> int:
    """How many forecasts `MapCandidates` gives."""
    moved = 1 + len(_MOVED_LEVELS) + len(_EARLIER_LEVELS)
    adjusted = 3 + len(_GAIN_LEVELS) * (2 if profiles else 3)
    return (
        1
        + context
        + spans
        + 3 * profiles
        + moved * motion
        + adjusted * (bool(profiles) or not motion)
    )


class MapCandidates:
    """Holds whole maps that serve every lead, and reads forecasts off them at any cells."""

    def __init__(self, past: Past, shifts: Tensor | None, shift_cell: int) -> None:
        self.past, self.shifts, self.shift_cell = past, shifts, shift_cell
        self.width = past.frames.shape[-1]
        self.moving = None if shifts is None else self._moving(shifts)
        self.adjustments = (
            self._adjustments() if shifts is None or past.profiles is not None else None
        )

    def _moving(self, shifts: Tensor) -> Tensor:
        """(batch, k * channel, y, x): blurs of the last frame, and of the one before, moved on."""
        earlier, last = self.past.frames[-2:]
        cells = torch.arange(last.shape[-2] * self.width, device=last.device)
        points = centres(cells, self.width).expand(last.shape[0], 1, -1, 2)
        sources = upstream(points, shifts[:, :1], self.shift_cell)
        earlier = sampled(earlier, sources).reshape(last.shape)
        return torch.cat([last, *blurs(last, _MOVED_LEVELS), *blurs(earlier, _EARLIER_LEVELS)], 1)

    def _adjustments(self) -> tuple[Tensor, Tensor]:
        """How far recent frames have been from normal: as amounts to add, and as factors."""
        past = self.past
        anomalies = past.frames - past.reference
        recent = torch.stack([anomalies[-1], anomalies.mean(0)])
        normal = torch.stack([past.reference[-1], past.reference.mean(0)])
        amounts = torch.cat([recent[1:], *blurs(recent, (1,))])
        if past.profiles is None:
            recent, normal = torch.cat([recent, past.means[:1] - past.means[-1:]]), past.means[-1:]
        pairs = zip(blurs(recent, _GAIN_LEVELS), blurs(normal, _GAIN_LEVELS), strict=True)
        gains = torch.cat([off / (base.abs() + 0.1 * past.level + TINY) for off, base in pairs])
        return amounts, 1 + gains.clamp(-1, 3)

    def sources(self, cells: Tensor, leads: Tensor) -> Tensor:
        """(batch, leads or 1, cells, 2): where what reaches each cell is at the origin."""
        points = centres(cells, self.width)[:, None]
        if self.shifts is None:
            return points
        return upstream(points, self.shifts[:, 1 + leads], self.shift_cell)

    def at(self, cells: Tensor, leads: Tensor, sources: Tensor) -> Tensor:
        """(candidates, batch, channel, leads, cells); the last frame first, the floor last.

        `cells`, (batch, n), index the flattened map, and `leads` the fitted leads.
        """
        past = self.past
        frames, means = gathered(past.frames, cells), gathered(past.means, cells)
        found, normal = [frames.flip(0), means], means[-1]
        if past.profiles is not None:
            context = len(frames)
            before = gathered(past.profiles[:, context - 2 : context], cells)
            ahead = gathered(past.profiles[:, context + leads], cells)[..., 0, :].movedim(1, 3)
            shifted = ahead[:, None] + (frames[-2:] - before)  # with each of the last two anomalies
            found, normal = [*found, ahead, shifted.flatten(0, 1)], ahead[0]
        if self.adjustments is not None:
            amounts, factors = (gathered(maps, cells) for maps in self.adjustments)
            found += [normal + amounts, normal * factors]
        if self.moving is not None:
            moved = sampled(self.moving, sources).unflatten(1, (-1, frames.shape[2]))
            found.append(moved.transpose(0, 1))
        found.append(torch.zeros_like(means[:1]))
        return torch.cat([each.expand(-1, -1, -1, len(leads), -1) for each in found])


def upstream(points: Tensor, shifts: Tensor, cell: int) -> Tensor:
    """(batch, k, n, 2): where what reaches (batch, 1, n, 2) points came from, for k shifts."""
    moves = sampled(shifts.flatten(1, 2), points, cell)
    return points - moves.reshape(-1, shifts.shape[1], 2, points.shape[2]).transpose(2, 3)


def gathered(maps: Tensor, cells: Tensor) -> Tensor:
    """(..., batch, channel, y, x) at (batch, n) cells, as (..., batch, channel, 1, n)."""
    index = cells[:, None].expand(*maps.shape[:-2], -1)
    return maps.flatten(-2).gather(-1, index).unsqueeze(-2)
