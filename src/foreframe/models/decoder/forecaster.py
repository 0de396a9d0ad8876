"""Forecasting with the bundled or a fitted decoder, and storing it."""

from copy import deepcopy
from dataclasses import asdict, dataclass, field
from functools import cache
from importlib.resources import files
from typing import Self

import numpy as np
import torch
from safetensors.numpy import load

from foreframe.core.quantiles import KNOTS, MEDIAN, interpolate
from foreframe.core.stored import require
from foreframe.data.series import Cases, Series
from foreframe.errors import InputError, quoted
from foreframe.models.decoder.inputs import InputBuilder
from foreframe.models.decoder.network import Decoder, build
from foreframe.models.decoder.rows import Windows
from foreframe.models.forecaster import Forecaster, Job, Prediction, State, Stored
from foreframe.training.devices import best_device, moved
from foreframe.training.weights import weights_of, with_weights

_BATCH_STEPS = 150_000  # of context, or their like in leads; about what the processor's cache holds
_LEAD_COST = 12  # in steps of context
_LEADS_AT_ONCE = 2048


@cache
def bundled() -> Decoder:
    """The pretrained network. It is shared, so fitting works on a copy."""
    arrays = load((files("foreframe.models.decoder") / "weights.safetensors").read_bytes())
    return with_weights(lambda: build("decoder", {}), arrays).requires_grad_(False)


@dataclass
class DecoderForecaster(Forecaster[Series, Cases]):
    """Forecasts every lead at once, for each target by itself."""

    uses = frozenset({"past", "future", "static", "holidays", "related"})

    network: Decoder = field()
    inputs: InputBuilder = field(default_factory=InputBuilder)

    @classmethod
    def ready(cls, data: Series, job: Job) -> Self:
        if job.settings:
            raise InputError(
                f"the decoder's settings are for fitting; use fit to set {quoted(job.settings)}"
            )
        # Starting a GPU takes longer than most forecasts, so one is used only when it is named.
        named = job.budget.device
        return cls(deepcopy(bundled()).to(best_device(named)) if named else bundled())

    @classmethod
    def fit(cls, data: Series, job: Job) -> Self:
        from foreframe.models.decoder.fitting import fine_tune

        network, inputs, history = fine_tune(bundled(), data, job)
        fitted = cls(network, inputs.settled())
        fitted.history = history
        return fitted

    def predict(
        self, data: Series, origins: Cases, leads: tuple[int, ...], levels: tuple[float, ...]
    ) -> Prediction:
        rows = Windows.numbered(data, origins)
        knots: np.ndarray = np.empty((len(rows), len(leads), len(KNOTS)))
        for first in range(0, len(leads), _LEADS_AT_ONCE):
            part = slice(first, first + _LEADS_AT_ONCE)
            for places in rows.batches(_BATCH_STEPS, _LEAD_COST * len(leads[part])):
                knots[places, part] = self._knots(
                    data, rows[places], np.tile(leads[part], (len(places), 1))
                )
        knots = knots.reshape(len(origins), len(data.targets), *knots.shape[1:]).swapaxes(1, 2)
        return Prediction(
            knots[..., MEDIAN], knots if levels == KNOTS else interpolate(knots, KNOTS, levels)
        )

    def _knots(self, data: Series, rows: Windows, leads: np.ndarray) -> np.ndarray:
        arrays, effects = self.inputs.of(data, rows, leads)
        device = self.network.positions.device
        tensors = moved(arrays, device)
        with torch.inference_mode(), torch.autocast(device.type, enabled=False):
            return np.asarray(self.network(**tensors).cpu().numpy() + effects[..., None])

    def state(self) -> State:
        inputs = self.inputs.state()
        config = {"network": asdict(self.network.config), **inputs.config}
        return State(config, {**weights_of(self.network), **inputs.arrays})

    @classmethod
    def restore(cls, stored: Stored) -> Self:
        network = with_weights(lambda: build(stored.name, stored.config["network"]), stored.arrays)
        inputs = InputBuilder.restore(stored)
        require(inputs.extras == network.config.extras, "extras")
        return cls(network, inputs)
