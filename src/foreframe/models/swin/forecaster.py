"""`swin` as a forecaster."""

import math
from dataclasses import asdict, dataclass, replace
from typing import Self

import numpy as np
import torch
from torch import Tensor

from foreframe.core.quantiles import KNOTS, interpolate
from foreframe.core.stored import rebuilt, require
from foreframe.data.grid import WHOLE, Grid
from foreframe.errors import InputError
from foreframe.models.forecaster import Forecaster, Job, Prediction, State, Stored
from foreframe.models.grids.fitted_leads import places_among
from foreframe.models.grids.windows import Window
from foreframe.models.swin import fitting
from foreframe.models.swin.footprint import require_room
from foreframe.models.swin.inputs import Example, Plan, ahead_of, inputs_of, stacked
from foreframe.models.swin.network import Encoded, Swin, SwinConfig
from foreframe.models.swin.pyramid import lattice
from foreframe.training.devices import moved
from foreframe.training.weights import weights_of, with_weights

_ROWS = 2**15  # cells x leads x channels in one pass of the head, which then stays in cache


@dataclass(eq=False)
class DefaultSwin(Forecaster[Grid, np.ndarray]):
    """A trained network, and the plan by which its inputs are made."""

    uses = frozenset({"static", "future"})

    plan: Plan
    network: Swin

    @classmethod
    def fit(cls, data: Grid, job: Job) -> Self:
        network, plan, history = fitting.fit(data, job)
        fitted = cls(plan, network.eval())
        fitted.history = history
        return fitted

    def predict(
        self, data: Grid, origins: np.ndarray, leads: tuple[int, ...], levels: tuple[float, ...]
    ) -> Prediction:
        network, size = self.network, (data.shape[1], data.shape[2])
        device, dtype = network.scores.device, np.result_type(data.frames.dtype, np.float32)
        together = max(1, _ROWS // math.prod(data.shape[1:]))  # maps in one pass of the head
        batch = min(max(1, together // len(leads)), len(origins))
        require_room(network.config, size, batch, device, training=False)
        places = torch.tensor(places_among(self.plan.leads, leads), device=device)
        knots = network.scores.float().cpu().numpy()
        scores = torch.from_numpy(interpolate(knots, KNOTS, levels)).to(device)
        found = np.empty((1 + len(levels), len(origins), len(leads), *data.shape[1:]), dtype)
        for start in range(0, len(origins), batch):
            chosen = slice(start, start + batch)
            examples = [self._example(data, origin, leads) for origin in origins[chosen].tolist()]
            with torch.inference_mode():
                encoded = network.encode(inputs_of(moved(stacked(examples), device)))
                for first in range(0, len(leads), together):
                    some = slice(first, first + together)
                    found[:, chosen, some] = self._maps(encoded, size, places[some], scores)
        return Prediction(found[0], np.moveaxis(found[1:], 0, -1))

    def _maps(
        self, encoded: Encoded, size: tuple[int, int], leads: Tensor, scores: Tensor
    ) -> np.ndarray:
        """The head takes the cells in pieces. It sees each one alone, so they leave no seams."""
        network = self.network
        cells = lattice(size, network.config.grain, leads.device)
        count = math.ceil(cells.numel() * len(leads) * network.config.channels / _ROWS)
        parts = [
            network.values(encoded, part, leads, scores) for part in cells.flatten().chunk(count)
        ]
        values = torch.cat(parts, -1).unflatten(-1, cells.shape)
        return network.maps(encoded, values).cpu().numpy()

    def _example(self, data: Grid, origin: int, leads: tuple[int, ...]) -> Example:
        for name in self.plan.future:
            absent = np.isnan(ahead_of(data.future[name], origin, leads))
            beyond = absent & (origin + np.array(leads) > len(data))
            if beyond.any():
                time = data.clock.index(data.times_from(origin, [leads[beyond.argmax()] - 1]))[0]
                raise InputError(
                    f'the covariate "{name}" has no value for {time}; give it for every step '
                    "to forecast, in a table or beside blank frames"
                )
        return self.plan.example(data, Window(origin, WHOLE, WHOLE))

    def state(self) -> State:
        config = {"network": asdict(self.network.config), "plan": asdict(self.plan)}
        return State(config, weights_of(self.network))

    @classmethod
    def restore(cls, stored: Stored) -> Self:
        config, plan = (
            rebuilt(SwinConfig, stored.config["network"]),
            rebuilt(Plan, stored.config["plan"]),
        )
        require(config == replace(config, channels=len(stored.targets), **plan.sizes), "plan")
        roles = dict.fromkeys(plan.static, "static") | dict.fromkeys(plan.future, "future")
        require(plan.leads == stored.leads and roles == stored.covariates, "plan")
        require(stored.dated or not plan.calendar, "calendar")
        return cls(plan, with_weights(lambda: Swin(config), stored.arrays))
