"""Forecasting with the bundled or a fitted decoder, and storing it."""

from collections import defaultdict
from copy import deepcopy
from dataclasses import asdict, dataclass, field
from functools import cache
from importlib.resources import files
from typing import Self

import numpy as np
import torch
from safetensors.numpy import load

from foreframe.core.quantiles import KNOTS, MEDIAN, interpolate
from foreframe.core.stored import rebuilt, require
from foreframe.data.series import Cases, Series
from foreframe.errors import InputError, quoted
from foreframe.forecasts.explanation import Causes
from foreframe.models.decoder.effects.effect import combined, restored
from foreframe.models.decoder.inputs import InputBuilder
from foreframe.models.decoder.network import Decoder, build
from foreframe.models.decoder.rows import Windows
from foreframe.models.forecaster import Forecaster, Job, Prediction, State, Stored
from foreframe.models.leads import MOST_STEPS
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
        inputs = InputBuilder.of(data, job.holidays, job.related)
        # Starting a GPU takes longer than most forecasts, so one is used only when it is named.
        named = job.budget.device
        return cls(deepcopy(bundled()).to(best_device(named)) if named else bundled(), inputs)

    @classmethod
    def fit(cls, data: Series, job: Job) -> Self:
        from foreframe.models.decoder.fitting import fine_tune

        network, inputs, history = fine_tune(bundled(), data, job)
        fitted = cls(network, inputs)
        fitted.history = history
        return fitted

    def predict(
        self, data: Series, origins: Cases, leads: tuple[int, ...], levels: tuple[float, ...]
    ) -> Prediction:
        rows, steps = Windows.numbered(data, origins), np.array(leads)
        knots: np.ndarray = np.empty((len(rows), len(leads), len(KNOTS)))
        for found in self.inputs.finder(data).remainders(rows, self.inputs.history, leads[-1]):
            left = self._knots(data, rows[found.places], found.values, steps)
            if found.effects:
                left = restored(
                    left, *combined(found.effects, (len(left), leads[-1]))[..., steps - 1]
                )
            knots[found.places] = left
        knots = _by_case(knots, data)
        return Prediction(
            knots[..., MEDIAN], knots if levels == KNOTS else interpolate(knots, KNOTS, levels)
        )

    def causes(self, data: Series, origins: Cases, horizon: int, back: int) -> Causes:
        # An origin may lie later than its history. The forecast is then made from the last reading.
        rows = Windows.numbered(data, origins)
        delays = (rows.cases.origins - data.lengths[rows.cases.series]).clip(0, MOST_STEPS)
        rows, steps = rows.earlier(delays), np.arange(1, delays.max() + max(horizon, 1) + 1)
        history = np.full((len(rows), back), np.nan)
        parts: dict[str, np.ndarray] = defaultdict(lambda: np.zeros((len(rows), len(steps))))
        for found in self.inputs.finder(data).remainders(rows, self.inputs.history, len(steps)):
            history[found.places, -found.values.shape[1] :] = found.values[:, -back:]
            if not found.effects or not horizon:
                continue
            median = self._knots(data, rows[found.places], found.values, steps)[..., MEDIAN]
            for effect in (each.last(len(steps)) for each in reversed(found.effects)):
                for name, share in effect.shares(median).items():
                    parts[name][found.places] += share
                median = effect.factors * median + effect.shifts

        def from_origin(values: np.ndarray, count: int) -> np.ndarray:
            return _by_case(np.take_along_axis(values, delays[:, None] + np.arange(count), 1), data)

        history = np.pad(history, ((0, 0), (0, len(steps))), constant_values=np.nan)
        shares = {name: from_origin(part, horizon) for name, part in parts.items()}
        return Causes(from_origin(history, back), shares)

    def _knots(
        self, data: Series, rows: Windows, history: np.ndarray, leads: np.ndarray
    ) -> np.ndarray:
        """(rows, leads, KNOTS) from the network alone."""
        device, extras = self.network.positions.device, bool(self.network.config.extras)
        knots = np.empty((len(rows), len(leads), len(KNOTS)))
        for first in range(0, len(leads), _LEADS_AT_ONCE):
            some = slice(first, first + _LEADS_AT_ONCE)
            cost = min(history.shape[1], self.inputs.context) + _LEAD_COST * len(leads[some])
            for part, cases in rows.cases.batches(_BATCH_STEPS // cost):
                tiled = np.tile(leads[some], (len(cases), 1))
                arrays = self.inputs.arguments(data, rows[part], history[part], tiled, extras)
                with torch.inference_mode(), torch.autocast(device.type, enabled=False):
                    knots[part, some] = self.network(**moved(arrays, device)).cpu().numpy()
        return knots

    def state(self) -> State:
        config = {"network": asdict(self.network.config), **asdict(self.inputs)}
        return State(config, weights_of(self.network))

    @classmethod
    def restore(cls, stored: Stored) -> Self:
        config = dict(stored.config)
        sizes = config.pop("network")
        network = with_weights(lambda: build(stored.name, sizes), stored.arrays)
        inputs = rebuilt(InputBuilder, config)
        require(inputs.covariates.roles() == stored.covariates, "covariates")
        require(inputs.named_targets in (0, len(stored.targets)), "named_targets")
        require(len(inputs.pooled or ()) in (0, len(stored.targets)), "pooled")
        require(network.config.extras in (0, inputs.extras), "extras")
        return cls(network, inputs)


def _by_case(values: np.ndarray, data: Series) -> np.ndarray:
    """(rows, steps, ...) as (cases, steps, targets, ...)."""
    return values.reshape(-1, len(data.targets), *values.shape[1:]).swapaxes(1, 2)
