"""`swin` as a graph."""

import numpy as np
import torch
from torch import Tensor

from foreframe.core.quantiles import KNOTS
from foreframe.data.grid import WHOLE, Grid
from foreframe.models.grids.windows import Window
from foreframe.models.onnx.graph import Arrays
from foreframe.models.onnx.maps import MapGraph
from foreframe.models.swin.forecaster import DefaultSwin
from foreframe.models.swin.history import TIMING
from foreframe.models.swin.inputs import inputs_of


class SwinGraph(MapGraph):
    """Means, profiles, motion, calendar and patterns are further inputs, where it uses them."""

    def __init__(self, forecaster: DefaultSwin, size: tuple[int, int]) -> None:
        super().__init__(forecaster.network, size)
        self.plan = forecaster.plan
        self.forecaster = DefaultSwin(self.plan, self.network)

    def forward(self, inputs: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        mean, quantiles = self.network.distribution(inputs_of(inputs))
        quantiles = quantiles[..., [KNOTS.index(level) for level in self.levels]]
        if "patterns" in inputs:
            mean, quantiles = mean + inputs["patterns"], quantiles + inputs["patterns"][..., None]
        return self.confined(mean, quantiles, torch.cat([inputs["frames"], inputs["means"]], 1))

    def simulated(self, batch: int, rng: np.random.Generator) -> Arrays:
        config, (level, unit) = self.network.config, self.network.fallback.double().numpy()
        shapes: dict[str, tuple[int, ...]] = {
            "frames": (self.plan.frames,),
            "means": (config.spans,),
        }
        if config.profiles:
            shapes["usual"] = (config.profiles, self.plan.frames + config.leads)
        unit = np.where(unit > 0, unit, 1)
        inputs = {k: self.maps_like((batch, *v), level, unit, rng) for k, v in shapes.items()}
        if config.motion_cell:
            field = [-(-side // config.motion_cell) for side in self.size]
            inputs["shifts"] = rng.standard_normal((batch, 1 + config.leads, 2, *field), np.float32)
        if config.step_features:
            inputs["steps"] = rng.random((batch, config.leads, config.step_features), np.float32)
        if config.static_layers:
            level, unit = self.network.static_scale.numpy()
            inputs["static"] = self.maps_like((batch,), level, unit, rng).astype(np.float32)
        if config.pretrained:
            inputs["timing"] = rng.random((batch, config.leads, TIMING), np.float32)
        if self.forecaster.pattern_share.any():
            inputs["patterns"] = unit * rng.normal(
                size=(batch, config.leads, *self.size, len(unit))
            )
        return inputs

    def inputs_of(self, data: Grid) -> Arrays:
        example = self.plan.example(data, Window(len(data), WHOLE, WHOLE))
        raw = ("frames", "means", "usual")
        inputs = {k: (v.astype(float) if k in raw else v)[None] for k, v in example.items()}
        if self.forecaster.pattern_share.any():
            with torch.inference_mode():
                tensors = {name: torch.tensor(array) for name, array in inputs.items()}
                mean = self.network(inputs_of(tensors))[0].numpy()
            shift = self.forecaster.shift(data, len(data), self.plan, mean)
            inputs["patterns"] = (np.zeros_like(mean) if shift is None else shift)[None]
        return inputs

    def described(self) -> dict[str, str]:
        plan = self.plan
        steps = [f"sine and cosine of the time of {cycle}" for cycle in plan.calendar]
        steps += [
            f'asinh(("{name}" - {mean:.9g}) / {spread:.9g}) at the lead and at the last frame'
            for name, mean, spread in zip(
                plan.future, plan.future_means, plan.future_spreads, strict=True
            )
        ]
        if plan.cycles:
            steps.append("1 if no past cycle is known; the share of them lacking, on a log scale")
        if plan.holidays:
            steps.append("1 if the day before, the day itself, the day after is a holiday")
        return super().described() | {
            "timing": "(batch, leads, features) each lead against the last frame with a reading, "
            "the length of the history and the cycle; foreframe.export_inputs makes them.",
            "means": "(batch, spans, y, x, channel) each cell's mean over the last "
            f"{', '.join(map(str, plan.spans))} frames, or as many as there are.",
            "usual": "(batch, profiles, time + leads, y, x, channel) for each frame and lead, "
            f"weighted means of the frames {', '.join(map(str, plan.cycles))} cycles of "
            f"{plan.period} steps before it; foreframe.export_inputs has the weights.",
            "shifts": f"(batch, 1 + leads, 2, y / {plan.motion_cell}, x / {plan.motion_cell}) "
            "motion: how many cells along x and y whatever reaches each place will have come, in "
            "one step and then by each lead.",
            "patterns": "(batch, leads, y, x, channel) added to the mean and the quantiles: the "
            "series decoder's correction, which foreframe.export_inputs makes. Zeros leave it out.",
            "steps": f"(batch, leads, features) on the local clock: {'; '.join(steps)}.",
        }
