"""`swin` as a forecaster: the bundled weights as they come, or a fit that starts from them."""

import math
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Self

import numpy as np
import torch

from foreframe.core.quantiles import KNOTS, interpolate
from foreframe.core.stored import rebuilt, require
from foreframe.data.grid import WHOLE, Grid
from foreframe.errors import InputError
from foreframe.models.forecaster import Forecaster, Job, Prediction, State, Stored
from foreframe.models.grids.fitted_leads import places_among
from foreframe.models.grids.windows import Window
from foreframe.models.swin.candidates import MapInputs
from foreframe.models.swin.footprint import require_room
from foreframe.models.swin.inputs import Example, Plan, ahead_of, inputs_of, stacked
from foreframe.models.swin.lattices import Head, on_coarsest_lattice, on_lattice
from foreframe.models.swin.network import Swin, SwinConfig
from foreframe.models.swin.patterns import correction, has_patterns
from foreframe.models.swin.planning import plan_at, require_dates
from foreframe.models.swin.pretrained import PretrainedSwin, bundled
from foreframe.models.swin.pyramid import filled_in, lattice
from foreframe.training.devices import best_device, moved
from foreframe.training.weights import weights_of, with_weights

_ROWS = 2**13  # cells x leads x channels in one pass of the head, which then stays in cache
_MAP_VALUES = 2**15  # of the maps that are encoded together, times their leads
_PLANNED_VALUES = 2**24  # in the leads of one plan; a longer horizon is taken in parts


@dataclass(eq=False)
class DefaultSwin(Forecaster[Grid, np.ndarray]):
    """A network, and the plan by which its inputs are made.

    The bundled network makes a new plan at each origin, and takes only the holidays from this one.
    """

    uses = frozenset({"static", "future", "holidays"})

    plan: Plan
    network: Swin | PretrainedSwin

    @classmethod
    def ready(cls, data: Grid, job: Job) -> Self | None:
        if job.settings:  # they are all about the fit, so they ask for one
            return None
        if len(data) < 2:
            raise InputError("one frame shows no change; give two or more, or use the model last")
        require_dates(data, job.holidays)
        # Starting a GPU takes longer than most forecasts, so one is used only when it is named.
        named = job.budget.device
        network = deepcopy(bundled()).to(best_device(named)) if named else bundled()
        unfitted = cls(Plan(holidays=job.holidays), network)
        unfitted.uses = frozenset({"holidays"})
        return unfitted

    @classmethod
    def fit(cls, data: Grid, job: Job) -> Self:
        from foreframe.models.swin import fitting

        require_dates(data, job.holidays)
        network, plan, history = fitting.fit(data, job, cls)
        fitted = cls(plan, network.eval())
        fitted.history = history
        return fitted

    def predict(
        self, data: Grid, origins: np.ndarray, leads: tuple[int, ...], levels: tuple[float, ...]
    ) -> Prediction:
        serving = [self._serving(data, origin, leads) for origin in origins.tolist()]
        if all(each is self for each in serving):
            return self._predict(data, origins, leads, levels)
        parts = [
            each._predict(data, origin, leads, levels)
            for each, origin in zip(serving, origins[:, None], strict=True)
        ]
        return Prediction(
            np.concatenate([part.point for part in parts]),
            np.concatenate([part.quantiles for part in parts]),
        )

    def _serving(self, data: Grid, origin: int, leads: tuple[int, ...]) -> Self:
        """What a fit learned of a cycle is no help in a history that holds none, so its pretrained
        network then forecasts alone, unless there are covariates, which only the fit can use.
        """
        plan, network, known = self.plan, self.network, origin - data.run_of(origin).start
        if (
            not isinstance(network, Swin)
            or network.pretrained is None
            or plan.future
            or plan.static
        ):
            return self
        places_among(plan.leads, leads)
        if not plan.cycles or known >= plan.period + plan.frames:
            return self
        return type(self)(Plan(holidays=plan.holidays), network.pretrained)

    def _predict(
        self, data: Grid, origins: np.ndarray, leads: tuple[int, ...], levels: tuple[float, ...]
    ) -> Prediction:
        size, device = (data.shape[1], data.shape[2]), next(self.network.parameters()).device
        dtype = np.result_type(data.frames.dtype, np.float32)
        found = np.empty((1 + len(levels), len(origins), len(leads), *data.shape[1:]), dtype)
        plans = [self._plan_at(data, origin) for origin in origins.tolist()]
        with torch.inference_mode():
            # Whole maps are filled in last, when the network's own large maps have been let go.
            parts = [
                (at, to, floor, *self._coarse(head, size, found[0, at, to, 0, 0].size, levels))
                for at, to, head, floor in self._heads(data, origins, plans, leads, device)
            ]
            while parts:
                at, to, floor, fields, grain = parts.pop()  # slices of the origins and the leads
                for place, coarse in enumerate(fields):
                    maps = filled_in(torch.from_numpy(coarse), size, grain).movedim(1, -1)
                    np.add(maps.numpy(), floor[:, None, None, None], out=found[place, at, to])
        for place, plan in enumerate(plans):
            shift = self.shift(
                data, int(origins[place]), replace(plan, leads=leads), found[0, place]
            )
            if shift is not None:
                found[:, place] += shift
        return Prediction(found[0], np.moveaxis(found[1:], 0, -1))

    @property
    def pattern_share(self) -> np.ndarray:
        """How much of the patterns' correction each channel takes; with no fit, all of it."""
        if not isinstance(self.network, Swin):
            return np.ones(1, np.float32)
        if not (self.plan.pretrained and has_patterns(self.plan)):
            return np.zeros(1, np.float32)
        return self.network.pattern_share.cpu().numpy()

    def shift(self, data: Grid, origin: int, plan: Plan, mean: np.ndarray) -> np.ndarray | None:
        """That share of the correction to the network's mean, (leads, y, x, channel)."""
        share = self.pattern_share
        change = correction(data, origin, plan, mean) if share.any() else None
        return None if change is None else share * change

    def _plan_at(self, data: Grid, origin: int) -> Plan:
        fitted = isinstance(self.network, Swin)
        return self.plan if fitted else plan_at(data, origin, self.plan.holidays)

    def _coarse(
        self, head: Head, size: tuple[int, int], maps: int, levels: tuple[float, ...]
    ) -> tuple[list[np.ndarray], int]:
        """The mean and each level's quantile of so many maps, on a lattice; and its grain."""
        at_once, device = max(1, _ROWS // maps), next(self.network.parameters()).device
        if isinstance(self.network, Swin):
            grain = self.network.config.grain
            values = on_lattice(head, lattice(size, grain, device), at_once)
        else:
            values, grain = on_coarsest_lattice(head, size, at_once, device)
        held = values.cpu().numpy()
        quantiles = interpolate(np.moveaxis(held[1:], 0, -1), KNOTS, levels)
        return [held[0].copy(), *np.moveaxis(quantiles, -1, 0)], grain

    def _heads(
        self,
        data: Grid,
        origins: np.ndarray,
        plans: list[Plan],
        leads: tuple[int, ...],
        device: torch.device,
    ) -> Iterator[tuple[slice, slice, Head, np.ndarray]]:
        """For some origins and leads at a time: their head, and the floor under its values."""
        network, frame = self.network, math.prod(data.shape[1:])
        together, batch = max(1, _MAP_VALUES // frame), 1
        if isinstance(network, Swin):
            batch = min(max(1, together // len(leads)), len(origins))
        config = network.config if isinstance(network, Swin) else None
        require_room(config, data.shape[1:], batch, device, training=False)
        for start in range(0, len(origins), batch):
            chosen = slice(start, start + batch)
            for first, wanted, plan in self._plans(data, plans[start], leads):
                places = torch.tensor(places_among(plan.leads, wanted), device=device)
                inputs = _inputs(plan, data, origins[chosen].tolist(), wanted, device)
                if isinstance(network, Swin):
                    encoded = network.encode(inputs)
                    head, floor = partial(network.values, encoded), encoded.candidates.past.floor
                else:
                    surveyed = network.encode(inputs, plan.motion_cell)
                    head, floor = partial(network.values, surveyed), surveyed.evidence.floor
                del inputs
                for part in places.split(together):
                    some, first = slice(first, first + len(part)), first + len(part)
                    yield chosen, some, partial(head, leads=part), floor.cpu().numpy()

    def _plans(
        self, data: Grid, plan: Plan, leads: tuple[int, ...]
    ) -> Iterator[tuple[int, tuple[int, ...], Plan]]:
        """Runs of the leads, each with the place of its first lead and the plan that serves it."""
        if isinstance(self.network, Swin):
            yield 0, leads, self.plan
            return
        count = max(12, _PLANNED_VALUES // (math.prod(data.shape[1:]) * (1 + 4 * plan.profiles)))
        for first in range(0, len(leads), count):
            wanted = leads[first : first + count]
            yield first, wanted, replace(plan, leads=wanted)

    def state(self) -> State:
        assert isinstance(self.network, Swin)
        config = {"network": asdict(self.network.config), "plan": asdict(self.plan)}
        return State(config, weights_of(self.network))

    @classmethod
    def restore(cls, stored: Stored) -> Self:
        config = rebuilt(SwinConfig, stored.config["network"])
        plan = rebuilt(Plan, stored.config["plan"])
        require(config == replace(config, channels=len(stored.targets), **plan.sizes), "plan")
        roles = dict.fromkeys(plan.static, "static") | dict.fromkeys(plan.future, "future")
        require(plan.leads == stored.leads and roles == stored.covariates, "plan")
        require(stored.dated or not (plan.calendar or plan.holidays), "calendar")
        return cls(plan, with_weights(lambda: Swin(config), stored.arrays))


def _inputs(
    plan: Plan, data: Grid, origins: list[int], leads: tuple[int, ...], device: torch.device
) -> MapInputs:
    return inputs_of(moved(stacked([_example(plan, data, o, leads) for o in origins]), device))


def _example(plan: Plan, data: Grid, origin: int, leads: tuple[int, ...]) -> Example:
    for name in plan.future:
        absent = np.isnan(ahead_of(data.future[name], origin, leads))
        beyond = absent & (origin + np.array(leads) > len(data))
        if beyond.any():
            time = data.clock.index(data.times_from(origin, [leads[beyond.argmax()] - 1]))[0]
            raise InputError(
                f'the covariate "{name}" has no value for {time}; give it for every step '
                "to forecast, in a table or beside blank frames"
            )
    return plan.example(data, Window(origin, WHOLE, WHOLE))
