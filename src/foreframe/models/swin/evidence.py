"""What the pretrained network is shown: plain forecasts, and the record of each in recent frames.

Nothing here is learned, and nothing depends on the data's units. Each channel is taken by itself.
Maps are (k, batch, channel, y, x), and what is read off them is (k, batch, channel, leads, cells).
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from foreframe.models.swin.candidates import TINY, MapInputs, gathered, past_of, upstream
from foreframe.models.swin.pyramid import blurs, centres, pooled, sampled

CONTEXT = 8  # frames
POOL = 4  # cells along the side of a block of the maps that the U-Net reads

LEVELS = 6  # of blur: none, then over about 2, 4 ... 32 cells
_TRAIT_LEVELS = (1, 3, 5)
_GAIN_LEVELS = (2, 6)  # a neighbourhood and a district
_PACES, _PACED_LEVELS = (0.0, 0.7, 1.3), [2, 4]  # a system may be slower or faster than its cells
_SAMPLED_SIDE = 200  # facts about a larger map are measured on a lattice of its cells
_SMALL = 1e-6  # a squared size that counts as none, in units of the map's spread

CANDIDATES, TERMS, SCALES, TRAITS = LEVELS + 23, 2 * LEVELS + 7, 10, 9
DESCRIBED, FACTS = 7, 3 * LEVELS + 35


class CellEvidence(NamedTuple):
    """For some cells and leads: heights above the lowest input, in `MapEvidence.unit`."""

    candidates: Tensor  # plain forecasts, to average; the second is the last frame blurred a little
    terms: Tensor  # trends and recent anomalies, to add in any proportion
    scales: Tensor  # sizes that the error may have
    traits: Tensor  # free of units: how wet the surroundings are, how much is unknown, and so on
    sources: Tensor  # (batch, leads or 1, cells, 2) where the cells' contents are at the origin
    outside: Tensor  # (batch, 1, leads or 1, cells) how many cells beyond the edge that is

    @property
    def likely_error(self) -> Tensor:
        """A rough size for each cell's error, which is never zero."""
        return self.scales[:-1].mean(0) + 0.02 * self.scales[-1] + 1e-5


class MapEvidence:
    """Holds whole maps that serve every lead, and reads `CellEvidence` off them at any cells.

    What moves is the `field`: the frames themselves or, on a map that has a cycle or stays put,
    their departure from what is usual.
    """

    def __init__(self, inputs: MapInputs, fallback: Tensor, shift_cell: int) -> None:
        past = past_of(inputs, fallback)
        self.shifts, self.shift_cell, self.size = inputs.shifts, shift_cell, past.frames.shape[-2:]
        self.floor, self.unit = past.floor, past.spread + 0.01 * past.level + TINY
        self.level, self.spread = past.level / self.unit, past.spread / self.unit
        self.has_cycle = past.profiles is not None
        frames, present = past.frames / self.unit, ~inputs.frames.isnan().permute(1, 0, 4, 2, 3)
        means = past.means[[0, len(past.means) // 2, -1]] / self.unit
        profiles = means[-1].expand(4, CONTEXT, -1, -1, -1, -1)
        if past.profiles is not None:  # by weekday, by kind of day slow and fast, the last cycle
            profiles = past.profiles[[0, -3, -2, -1]] / self.unit
        anomalies = (frames - profiles[0, :CONTEXT]) * present
        covered = (~inputs.means[:, -1].isnan()).permute(0, 3, 1, 2).float()
        self.departs = self.has_cycle or self.shifts is None
        field = frames[-3:] - self.departs * profiles[0, CONTEXT - 3 : CONTEXT]
        pyramid, matched = self._pyramid(field, present[-3:].float(), covered)
        # The variance of counts grows with their mean. This estimates the value of one count in the
        # map's units.
        self.count = _mean(anomalies.square().sum(0)) / (
            _mean((profiles[0, :CONTEXT].abs() * present).sum(0)) + _SMALL
        )
        self.still = self._still(frames, means, profiles[:, :CONTEXT], anomalies, present)
        self.ahead = self._ahead(profiles, means[-1]) if self.has_cycle else None
        self.moving, self.described = self._moving(pyramid, 1 - present[-1].float(), means[-1])
        self.paced = pyramid[_PACED_LEVELS, 0].transpose(0, 1).flatten(1, 2)
        self.everywhere = _mean(self.moving)[..., None, 0, :]  # what is expected beyond the edges

        stride = math.ceil(math.sqrt(self.size[0] * self.size[1]) / _SAMPLED_SIDE)
        some = (..., slice(None, None, stride), slice(None, None, stride))
        records = _still_record(frames[some], means[some], profiles[some], present[some].float())
        shares = [past.rests.float()[..., None, None], _mean((frames[-1] == 0).float())]
        shares += [*_mean(matched), _mean(present[some].float()).mean(0), self.spread]
        speed = self.level * 0 if self.shifts is None else self._speed(self.shifts)
        shares += [speed * 0 + self.has_cycle, speed * 0 + self.departs]
        general = [*(2 * share - 1 for share in shares), speed]
        sizes = _log_ratio(torch.stack([self.level, self.count]), self.spread)
        facts = [_moving_record(pyramid[some], matched[some]), records, torch.stack(general), sizes]
        self.facts = torch.cat(facts)[..., 0, 0].movedim(0, -1)  # (batch, channel, FACTS)

    def _speed(self, shifts: Tensor) -> Tensor:
        return _mean(shifts[:, :1].abs().sum(2)).log1p().expand_as(self.level)

    def _pyramid(self, field: Tensor, present: Tensor, covered: Tensor) -> tuple[Tensor, Tensor]:
        """(LEVELS, 3, ...) blurs of the last three fields, the newest first and the others moved on
        to its time; and (2, ...) where each of those two can be compared with it.
        """
        now, fields, matched = field[-1], [field[-1]], []
        cells = torch.arange(self.size[0] * self.size[1], device=now.device)
        points = centres(cells, self.size[1]).expand(now.shape[0], 1, -1, 2)
        step: Tensor | float = 0.0
        if self.shifts is not None:
            step = points - upstream(points, self.shifts[:, :1], self.shift_cell)
        for age in (1, 2):
            then, known = field[-1 - age], present[-1 - age]
            if self.shifts is not None:
                moved = sampled(torch.cat([then, known], 1), sources := points - age * step)
                then, known = moved.reshape(now.shape[0], -1, *self.size).chunk(2, 1)
                known = known * (1 - self._beyond(sources)).clamp(min=0).reshape(-1, 1, *self.size)
            matched.append(known * known * present[-1])
            fields.append(now.lerp(then, matched[-1]))
        # Cells with no coverage take their values from the next coarser level, and so on up.
        sharp = torch.cat([torch.stack(fields) * covered, covered[None]])
        levels = [_mean(sharp[:3]) / (_mean(covered) + _SMALL)]
        for blurred in reversed([sharp, *blurs(sharp, range(1, LEVELS))]):
            sure = blurred[3].clamp(max=0.25)
            own = blurred[:3] * (sure / (blurred[3] + TINY))
            levels.append(4 * own.addcmul(levels[-1], 0.25 - sure))
        return torch.stack(levels[:0:-1]), torch.stack(matched)

    def _moving(self, pyramid: Tensor, missing: Tensor, mean: Tensor) -> tuple[Tensor, Tensor]:
        """The maps that travel with the field, as (batch, k * channel, y, x), and the U-Net's."""
        now, before = pyramid[0, 0], pyramid[0, 1]
        size = now.abs()
        wet = size / (size + 0.1 * _mean(size * size) / (_mean(size) + _SMALL) + _SMALL)
        traits = torch.stack([(now - before).abs(), (now - pyramid[2, 0]).abs(), wet, missing])
        maps = torch.cat([pyramid.flatten(0, 1), *blurs(traits, _TRAIT_LEVELS)])
        coarse, traits = pooled(pyramid[0], POOL), pooled(traits, POOL)
        features = [coarse[0] - _mean(coarse[0]), *(coarse[0] - coarse[1:]), *traits[1:]]
        features.append(pooled(mean, POOL) / (self.level + _SMALL))
        described = 3 * F.softsign(torch.stack(features, -1) / 3).flatten(0, 1)
        return maps.transpose(0, 1).flatten(1, 2), described

    def _still(
        self, frames: Tensor, means: Tensor, usual: Tensor, anomalies: Tensor, present: Tensor
    ) -> tuple[Tensor, ...]:
        """The maps that stay in place: levels, anomalies, gains, and sizes of recent changes."""
        count = present.sum(0).clamp(min=1)
        ages = torch.arange(CONTEXT - 1, -1, -1, device=frames.device)
        fading = (0.7**ages)[:, None, None, None, None] * present
        pairs = (present[1:] & present[:-1]).float()
        steps = ((anomalies[1:] - anomalies[:-1]).abs() * pairs).sum(0) / pairs.sum(0).clamp(min=1)
        recent = torch.stack([anomalies[-1], (fading * anomalies).sum(0)])
        normal = torch.stack([usual[0, -1], (fading * usual[0]).sum(0)]).abs()
        sharp = torch.cat([recent, normal])
        priors = (0.1 * self.level + share * self.count + _SMALL for share in (3, 0.2, 0.02))
        gains = [
            (each[:2] / (each[2:] + prior)).clamp(-1, 3)
            for each, prior in zip([sharp, *blurs(sharp, _GAIN_LEVELS)], priors, strict=True)
        ]
        return (
            torch.cat([frames[-2:], ((frames * present).sum(0) / count)[None], means]),
            frames[-1] - usual[1:, -1],
            torch.cat(gains),
            torch.stack(
                [anomalies.sum(0) / count, anomalies.abs().sum(0) / count, steps, normal[0]]
            ),
        )

    def _ahead(self, profiles: Tensor, mean: Tensor) -> Tensor:
        """(7, leads, ...) the profiles, and three in which the cell gives only its share of what
        its neighbourhood does, since a quiet cell's own cycle is mostly noise.
        """
        ahead = profiles[:, CONTEXT:]
        lasting = (mean + profiles[1, :CONTEXT].mean(0))[None] / 2
        near, wide = blurs(torch.cat([ahead[0], ahead[1], lasting]), (1, 3))
        leads, prior = ahead.shape[1], 0.01 * self.level + _SMALL
        pairs = (
            (ahead[1], wide[:leads], wide[leads:-1]),
            (lasting, (near[:leads] + near[leads:-1]) / 2, near[-1:]),
            (lasting, (wide[:leads] + wide[leads:-1]) / 2, wide[-1:]),
        )
        shared = [own * ((top + prior) / (base.abs() + prior)) for own, top, base in pairs]
        return torch.cat([ahead, torch.stack(shared)])

    def _beyond(self, points: Tensor) -> Tensor:
        """How many cells outside the map each of (..., 2) points lies."""
        half = points.new_tensor([self.size[1] / 2, self.size[0] / 2])
        return ((points - half).abs() - half).clamp(min=0).sum(-1)

    def at(self, cells: Tensor, leads: Tensor) -> CellEvidence:
        """`cells`, (batch, n), index the flattened map, and `leads` the inputs' leads."""
        sources = points = centres(cells, self.size[1])[:, None]
        if self.shifts is not None:
            sources = upstream(points, self.shifts[:, 1 + leads], self.shift_cell)
        outside = self._beyond(sources)[:, None]
        fields, around = self._carried(sources, outside)
        paced = (self._paced(points.lerp(sources, pace), fields[-1, 0]) for pace in _PACES)
        base = torch.cat([fields[:, 0], *paced])
        levels, misses, gains, others = (gathered(maps, cells) for maps in self.still)
        if self.ahead is None:
            ahead = levels[-1:].expand(7, -1, -1, -1, -1)
        else:
            ahead = gathered(self.ahead[:, leads], cells)[..., 0, :].movedim(1, 3)
        if self.departs:
            base = base + ahead[0]
        normal, (anomaly, stray, step, normal_now) = ahead[0].abs(), others
        shape = (*normal.shape[:2], len(leads), cells.shape[1])

        def joined(*parts: Tensor) -> Tensor:
            return torch.cat([part.expand(len(part), *shape) for part in parts])

        counted = (self.count * normal + _SMALL).sqrt() - math.sqrt(_SMALL)
        ratios = [_log_ratio(normal, other + _SMALL) for other in (normal_now, self.count)]
        return CellEvidence(
            joined(
                base,
                levels,
                ahead,
                ahead[1:4] + misses,
                torch.zeros_like(levels[:1]),
            ),
            joined((fields[:, :2] - fields[:, 1:]).flatten(0, 1), normal * gains, anomaly[None]),
            joined(
                around[:, :2].flatten(0, 1),
                *(each[None] for each in (stray, step, counted, self.spread)),
            ),
            joined(
                4 * around[:, 2] - 1,
                2 * around[:, 3],
                *(each[None] for each in (outside.log1p() / 2, *ratios)),
            ),
            sources,
            outside,
        )

    def _paced(self, sources: Tensor, coarsest: Tensor) -> Tensor:
        """Blurs of the newest field at other sources, which give way beyond the edges."""
        found = sampled(self.paced, sources).unflatten(1, (len(_PACED_LEVELS), -1)).transpose(0, 1)
        reaches = found.new_tensor([2.0**level for level in _PACED_LEVELS]).reshape(-1, 1, 1, 1, 1)
        return coarsest.lerp(found, nearness(self._beyond(sources)[:, None], reaches))

    def _carried(self, sources: Tensor, outside: Tensor) -> tuple[Tensor, Tensor]:
        """(LEVELS, 3, ...) the fields, and (3, 4, ...) their traits, at the sources.

        Nothing is known of what flows in over an edge, and the further it has come, the coarser is
        the blur that stands for it. Repeating the edge's own cells would draw stripes.
        """
        found, widest = (
            maps.unflatten(1, (-1, self.floor.shape[1])).transpose(0, 1)
            for maps in (sampled(self.moving, sources), self.everywhere)
        )
        stacks, start = [], 0
        for kinds, levels in ((3, range(LEVELS)), (4, _TRAIT_LEVELS)):
            stop = start + kinds * len(levels)
            stack = found[start:stop].unflatten(0, (len(levels), kinds))
            if self.shifts is not None:
                faded = [widest[stop - kinds : stop]]
                for place in reversed(range(len(levels))):
                    faded.append(
                        faded[-1].lerp(stack[place], nearness(outside, 2 ** levels[place]))
                    )
                stack = torch.stack(faded[:0:-1])
            stacks.append(stack)
            start = stop
        return stacks[0], stacks[1]


def nearness(distance: Tensor, reach: Tensor | float) -> Tensor:
    """From one at no distance to zero far beyond `reach`."""
    return (1 + (distance / reach).square()).reciprocal()


def _moving_record(pyramid: Tensor, matched: Tensor) -> Tensor:
    """For each band of scales: its share of the field, and its change over one step and two."""
    bands = pyramid - torch.cat([pyramid[1:], _mean(pyramid[-1:, :1]).expand_as(pyramid[-1:])])
    power = _mean(bands[:, 0].square() * matched[0]) / (_mean(matched[0]) + _SMALL)
    changes = _mean((bands[:, :1] - bands[:, 1:]).square() * matched) / (_mean(matched) + _SMALL)
    return torch.cat(
        [
            _log_ratio(power, power.mean(0)),
            _log_ratio(changes[:, 0], power),
            3 * _log_ratio(changes[:, 1], changes[:, 0]).clamp(min=-0.3),
        ]
    )


def _still_record(frames: Tensor, means: Tensor, profiles: Tensor, present: Tensor) -> Tensor:
    """How well each profile and mean fits the context, and how long anomalies last in a cell, in a
    neighbourhood and over the whole map.
    """

    def power(values: Tensor, weights: Tensor) -> Tensor:
        return _mean(values.square() * weights).sum(-5) / (_mean(weights).sum(0) + _SMALL)

    misses, pairs = frames - profiles[:, :CONTEXT], present[1:] * present[:-1]
    errors = power(misses, present)
    steps = power(misses[:, 1:] - misses[:, :-1], pairs)
    plain = [power(frames - means[:, None], present), power(frames[1:] - frames[:-1], pairs)[None]]
    found = [_log_ratio(errors[:1], errors.new_ones(())), 3 * _log_ratio(errors[1:], errors[0])]
    found += [_log_ratio(torch.cat(plain), errors[0]), 3 * _log_ratio(steps[1:], steps[0])]
    found.append(_log_ratio(steps[:1], plain[1]))
    anomalies, known = misses[0] * present, _mean(present)
    for each in (anomalies, pooled(anomalies, POOL), _mean(anomalies)):
        size = power(each, known)
        found.append(_log_ratio(size, errors[0])[None])
        for lag in (1, 2, 4):
            change = power(each[lag:] - each[:-lag], known[lag:] * known[:-lag])
            found.append(2 * _log_ratio(change, size)[None])
    return torch.cat(found)


def _mean(maps: Tensor) -> Tensor:
    return maps.mean((-2, -1), keepdim=True)


def _log_ratio(top: Tensor, bottom: Tensor) -> Tensor:
    """Mostly within -2 and 2, and bounded where either side is next to nothing."""
    both = 1e-3 * (top + bottom) + _SMALL
    return ((top + both) / (bottom + both)).log() / 3
