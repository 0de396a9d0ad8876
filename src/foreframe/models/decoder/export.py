"""`decoder` as a graph."""

from typing import ClassVar

import numpy as np
import torch
from torch import Tensor

from foreframe.core.periods import SHORTEST_CONTEXT
from foreframe.core.quantiles import KNOTS, MEDIAN
from foreframe.data.series import Series
from foreframe.models.decoder.cycles import Timeline, cycle_inputs
from foreframe.models.decoder.effects.effect import combined, restored
from foreframe.models.decoder.forecaster import DecoderForecaster, bundled
from foreframe.models.decoder.rows import Windows, padded
from foreframe.models.onnx.graph import Arrays, Graph, floored
from foreframe.models.series.histories import RECENT, SeriesRecord
from foreframe.models.series.limits import implied_range

_HOUR = 3600.0
_EFFECTS = ("factors", "effects", "spreads")
_DESCRIBED = {
    "values": f"(batch, context) readings, oldest first, NaN where missing. Pad a history of fewer "
    f"than {SHORTEST_CONTEXT} steps with NaN in front. Each target of each series is a row.",
    "leads": "(batch, leads) the steps ahead to forecast, from 1.",
    "periods": "(batch, 2) the main and the long cycle in steps, such as 24 and 168 for hours. "
    "Repeat the main one if there is no long one, and give 1 for no cycle.",
    "slots": "(batch, 3, context + leads) each step's place in a cycle, with the first lead's at 0 "
    "and all below context: in the main cycle; the same, plus the period on a weekend or holiday "
    "if that cycle is a day; in the long cycle.",
    "calendar": "(batch, 1 + leads, 6) for the last reading and each lead, by local time: sine "
    "and cosine of the time of day; of the time of week from Monday; 1 on a weekend or holiday; "
    "1 on a holiday. Zeros where the step is too long to have these, or there are no times.",
    "extras": "(batch, leads, features) the known-future and static covariates of the fit, as "
    "foreframe.export_inputs encodes them.",
    "factors": "(batch, leads), optional. The median from values is multiplied by these.",
    "effects": "(batch, leads), optional. These are then added to it.",
    "spreads": "(batch, leads), optional. These multiply each quantile's distance from the median. "
    "The three carry what covariates, dates and related series do, which values must then be "
    "without; foreframe.export_inputs makes them all.",
    "signed": "(batch, leads), optional. 1 where the forecast may go below zero even if the values "
    "look like counts or amounts, as a temperature in whole degrees does; otherwise 0.",
    "forecast": "(batch, leads) the median, in the units of values.",
    "quantiles": "(batch, leads, levels).",
}


class DecoderGraph(Graph):
    """The context and the leads may have any length."""

    levels = KNOTS
    free_axes: ClassVar = {
        "values": {1: "context"},
        "slots": {2: "steps"},
        "calendar": {1: "dated_steps"},
        **{name: {1: "leads"} for name in ("leads", "extras", *_EFFECTS, "signed")},
    }
    optional: ClassVar = {
        "factors": ("leads", 1.0),
        "effects": ("leads", 0.0),
        "spreads": ("leads", 1.0),
        "signed": ("leads", 0.0),
    }

    def __init__(self, forecaster: DecoderForecaster | None, leads: tuple[int, ...]) -> None:
        forecaster = forecaster or DecoderForecaster(bundled())
        super().__init__(forecaster.network)
        self.inputs, self.leads = forecaster.inputs, leads
        self.extras: int = forecaster.network.config.extras

    def forward(self, inputs: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        # Told how the lengths relate, the tracer need not carry each case through every operator.
        context, count = inputs["values"].shape[1], inputs["leads"].shape[1]
        torch._check(context >= SHORTEST_CONTEXT)
        torch._check(inputs["slots"].shape[2] == context + count)
        torch._check(inputs["calendar"].shape[1] == 1 + count)
        own = {name: tensor for name, tensor in inputs.items() if name not in self.optional}
        given = {
            name: inputs[name] if name in inputs else torch.full_like(inputs[like], value).double()
            for name, (like, value) in self.optional.items()
        }
        free = self.network(**own)
        held = _floored(free, inputs["values"])
        quantiles = torch.where(given["signed"][..., None] > 0, free, held)
        quantiles = restored(quantiles, *(given[name] for name in _EFFECTS))
        return quantiles[..., MEDIAN], quantiles

    def simulated(self, batch: int, rng: np.random.Generator) -> Arrays:
        context, count = 400 * batch, 5 + 11 * batch
        steps = np.tile(np.arange(context + count), (batch, 1))
        values = (50 + 8 * np.sin(steps * np.pi / 12) + rng.normal(size=steps.shape))[:, :context]
        values[rng.random(values.shape) < 0.02] = np.nan
        values[-1, : context // 2] = np.nan
        leads = 1 + steps[:, :count]
        cycles = cycle_inputs(values, leads, Timeline(_HOUR, _HOUR * steps, steps < 0))
        inputs = {"values": values, "leads": leads, **cycles}
        if self.extras:
            inputs["extras"] = rng.standard_normal((batch, count, self.extras), np.float32)
        inputs |= {name: rng.uniform(0.5, 2, leads.shape) for name in _EFFECTS}
        return inputs | {"signed": rng.integers(2, size=leads.shape).astype(float)}

    def inputs_of(self, data: Series) -> Arrays:
        rows = Windows.numbered(data, data.ends())
        leads, most = np.tile(self.leads, (len(rows), 1)), self.inputs.history
        history = np.full(
            (len(rows), max(int(padded(data.lengths.max(), most)), SHORTEST_CONTEXT)), np.nan
        )
        none, effects = combined([], leads.shape), combined([], leads.shape)
        for found in self.inputs.finder(data).remainders(rows, most, leads.shape[1]):
            history[found.places, -found.values.shape[1] :] = found.values[:, -history.shape[1] :]
            effects[:, found.places] = combined(found.effects, leads[found.places].shape)
        inputs = self.inputs.arguments(data, rows, history, leads, bool(self.extras))
        if (effects != none).any():
            inputs |= dict(zip(_EFFECTS, effects, strict=True))
        if (signed := _wrongly_floored(data, history)).any():
            inputs["signed"] = signed[:, None] * np.ones(leads.shape)
        return inputs

    def spread(self, inputs: Arrays) -> np.ndarray:
        return np.asarray(np.nanstd(inputs["values"], axis=1, keepdims=True))

    def described(self) -> dict[str, str]:
        return _DESCRIBED


def _floored(quantiles: Tensor, values: Tensor) -> Tensor:
    return floored(quantiles, values[:, -RECENT:, None], (1,))


def _wrongly_floored(data: Series, history: np.ndarray) -> np.ndarray:
    """(rows,) that the graph would floor, given this history, and the library would not."""
    low, _ = implied_range(data, data.ends(), SeriesRecord.of(data, data.ends()))
    held = _floored(-torch.ones(len(history), 1, 1), torch.from_numpy(history)).numpy() == 0
    return np.asarray(held.ravel() & np.isinf(low).ravel())
