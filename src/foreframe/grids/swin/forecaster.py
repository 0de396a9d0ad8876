"""`swin` as a forecaster."""

from dataclasses import asdict, dataclass
from typing import Self

import numpy as np
import torch

from foreframe.errors import InputError
from foreframe.forecaster import Forecaster, Job, Prediction, State
from foreframe.grids.data import WHOLE, Grid
from foreframe.grids.fitted_leads import places_among
from foreframe.grids.swin import fitting
from foreframe.grids.swin.footprint import require_room
from foreframe.grids.swin.inputs import Plan, ahead_of, inputs_of
from foreframe.grids.windows import Window
from foreframe.nn.swin import Swin, SwinConfig
from foreframe.quantiles import KNOTS, interpolate
from foreframe.settings import override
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
        network, (_, height, width, channels) = self.network, data.shape
        device, dtype = network.scores.device, np.result_type(data.frames.dtype, np.float32)
        require_room(network.config, (height, width), 1, device, training=False)
        places = torch.tensor(places_among(self.plan.leads, leads), device=device)
        scores = torch.from_numpy(
            interpolate(network.scores.float().cpu().numpy(), KNOTS, levels)
        ).to(device)
        point = np.empty((len(origins), len(leads), height * width, channels), dtype)
        quantiles = np.empty((len(levels), *point.shape), dtype)
        count = max(1, _ROWS // (len(leads) * channels))
        for place, origin in enumerate(origins.tolist()):
            self._require_future(data, origin, leads)
            example = self.plan.example(data, Window(origin, WHOLE, WHOLE))
            inputs = inputs_of(
                {k: torch.from_numpy(v)[None].to(device) for k, v in example.items()}
            )
            with torch.inference_mode():
                encoded = network.encode(inputs)
                for first in range(0, height * width, count):
                    part = slice(first, min(first + count, height * width))
                    cells = torch.arange(part.start, part.stop, device=device)[None]
                    mean, spread = network.values(encoded, cells, places, scores)
                    point[place, :, part] = mean[0].cpu().numpy()
                    quantiles[:, place, :, part] = spread[0].movedim(-1, 0).cpu().numpy()
        shape = (*point.shape[:2], height, width, channels)
        return Prediction(
            point.reshape(shape), np.moveaxis(quantiles.reshape(len(levels), *shape), 0, -1)
        )

    def _require_future(self, data: Grid, origin: int, leads: tuple[int, ...]) -> None:
        for name in self.plan.future:
            absent = np.isnan(ahead_of(data.future[name], origin, leads))
            beyond = absent & (origin + np.array(leads) > len(data))
            if beyond.any():
                time = data.clock.index(data.times_from(origin, [leads[beyond.argmax()] - 1]))[0]
                raise InputError(
                    f'the covariate "{name}" has no value for {time}; give it for every step '
                    "to forecast, in a table or beside blank frames"
                )

    def state(self) -> State:
        config = {"network": asdict(self.network.config), "plan": asdict(self.plan)}
        return State(config, weights_of(self.network))

    @classmethod
    def restore(cls, name: str, state: State) -> Self:
        config = override(SwinConfig(), state.config["network"])
        network = with_weights(lambda: Swin(config), state.arrays)
        return cls(override(Plan(), state.config["plan"]), network)
