"""Fitting, forecasting with and storing a step model."""

from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Self

import numpy as np
import torch

from foreframe.core.calendar import CYCLE_SECONDS, season
from foreframe.core.quantiles import KNOTS
from foreframe.core.settings import override, split
from foreframe.core.stored import array_of, rebuilt, require
from foreframe.data.series import Cases, Series
from foreframe.errors import InputError
from foreframe.models.forecaster import Forecaster, Job, Prediction, State, Stored
from foreframe.models.series.covariates import CovariateEncoder
from foreframe.models.series.holdout import Holdout
from foreframe.models.stepwise.network import (
    StepNetwork,
    StepwiseConfig,
    TransformerDecoder,
    Uncached,
    build,
    configure,
)
from foreframe.models.stepwise.settings import ARTICLE, StepSettings
from foreframe.models.stepwise.task import StepTask, forecast_window, window_steps
from foreframe.models.stepwise.tokens import Tokenizer
from foreframe.training.calibration import offsets_at, residual_quantiles
from foreframe.training.devices import best_device, seeded
from foreframe.training.loop import train
from foreframe.training.memory import require_memory
from foreframe.training.recipe import Recipe
from foreframe.training.schedules import SETTLED
from foreframe.training.threads import using_threads
from foreframe.training.weights import own_with_weights, weights_of, with_weights

if TYPE_CHECKING:
    from foreframe.core.figures import Picture

_VALIDATION_TOKENS = 40_000
_BATCH_TOKENS = 40_000
_STEPS_BETWEEN = 10  # validations; each takes about as long as two steps
_SMALL_PRODUCTS = 2**20  # multiplications for one token of each window in a batch


@dataclass
class Stepwise(Forecaster[Series, Cases]):
    """Rolls its network out step by step; intervals come from its validation errors."""

    uses = frozenset({"future", "static", "holidays", "network"})

    network: StepNetwork = field()
    tokenizer: Tokenizer
    horizon: int
    offsets: np.ndarray = field(init=False)  # (leads, targets, KNOTS), in each case's scale

    def __post_init__(self) -> None:
        attends = isinstance(self.network, TransformerDecoder)
        self.pictures = ("schedule", "window", *["attention"] * attends)

    @classmethod
    def fit(cls, data: Series, job: Job) -> Self:
        own, sizes = split(job.settings, StepSettings, StepwiseConfig)
        settings = override(ARTICLE if own.get("recipe") == "article" else StepSettings(), own)
        horizon = job.leads[-1]
        cases = max(_VALIDATION_TOKENS // (settings.context + horizon), 16)
        holdout = Holdout.of(data, horizon, cases)
        tokenizer = Tokenizer.fit(holdout.training, settings, job.holidays)
        features = tokenizer.width(len(data.targets), dated=data.clock.freq is not None)
        if 2 * (steps := season(data.clock.seconds)) <= settings.context:
            sizes.setdefault("season", steps)
        sizes |= {"recipe": settings.recipe, "targets": len(data.targets), "features": features}
        if job.network is None:
            _require_room(job, configure(job.name, sizes), settings, horizon)
        with seeded(job.budget.seed):
            network = build(job.name, sizes) if job.network is None else Uncached(job.network)
        fitted = cls(network, tokenizer, horizon)
        task = StepTask(network, tokenizer, data, holdout, horizon)
        with using_threads(1 if _is_small(network, settings) else torch.get_num_threads()):
            fitted.history = train(task, recipe_for(settings), job.budget)
            fitted._calibrate(data, holdout.validation)
        return fitted

    def predict(
        self, data: Series, origins: Cases, leads: tuple[int, ...], levels: tuple[float, ...]
    ) -> Prediction:
        point, scale = self._forecast(data, origins, leads[-1])
        offsets = offsets_at(self.offsets, leads, levels)
        return Prediction(point, point[..., None] + scale[..., None] * offsets)

    def picture(self, name: str, data: Series | None) -> "Picture":
        from foreframe.models.stepwise import plots

        if name == "schedule":
            return plots.plot_schedule(self.tokenizer.settings)
        if data is None:
            raise InputError(f"the {name} picture is drawn on data; pass data=")
        draw = plots.plot_window if name == "window" else plots.plot_attention
        return draw(self.network, self.tokenizer, self.horizon, data)

    def state(self) -> State:
        settings = self.tokenizer.settings
        config = {
            # A folder holds no code, and a forecast needs no loss: a supplied one is left out.
            "settings": {name: one for name, one in vars(settings).items() if not callable(one)},
            "network": None if isinstance(self.network, Uncached) else asdict(self.network.config),
            "cycles": self.tokenizer.cycles,
            "covariates": asdict(self.tokenizer.covariates),
        }
        return State(config, {**weights_of(self.network), "offsets": self.offsets})

    @classmethod
    def restore(cls, stored: Stored) -> Self:
        config, targets = stored.config, len(stored.targets)
        tokenizer = Tokenizer(
            rebuilt(StepSettings, config["settings"]),
            rebuilt(tuple[str, ...], config["cycles"], "cycles"),
            rebuilt(CovariateEncoder, config["covariates"]),
        )
        require(set(tokenizer.cycles) <= CYCLE_SECONDS.keys(), "cycles")
        roles = {
            name: role for name, role in tokenizer.covariates.roles().items() if role in cls.uses
        }
        require(roles == stored.covariates, "covariates")
        network: StepNetwork
        if config["network"] is None:
            own = None if stored.network is None else Uncached(stored.network)
            network = own_with_weights(own, stored.arrays)
        else:
            network = with_weights(lambda: build(stored.name, config["network"]), stored.arrays)
            taken = network.config.targets, network.config.features
            require(taken == (targets, tokenizer.width(targets, stored.dated)), "features")
        restored = cls(network, tokenizer, stored.leads[-1])
        restored.offsets = array_of(stored.arrays, "offsets", restored.horizon, targets, len(KNOTS))
        return restored

    def _forecast(self, data: Series, origins: Cases, steps: int) -> tuple[np.ndarray, np.ndarray]:
        """The path (cases, steps, targets), and the scale (cases, 1, targets) of its errors."""
        context = self.tokenizer.settings.context
        point = np.empty((len(origins), steps, len(data.targets)))
        scale = np.empty((len(origins), 1, len(data.targets)))
        for place, cases in origins.batches(max(_BATCH_TOKENS // (context + steps), 16)):
            window, scaled = forecast_window(self.network, self.tokenizer, data, cases, steps)
            point[place] = window.in_units(scaled[:, context:].double().numpy())
            # A lone reading says nothing of the spread, so its own size stands in.
            lone = (~np.isnan(window.scaled)).sum(axis=1, keepdims=True) == 1
            scale[place] = np.where(
                lone, np.abs(window.centre) / 2 + (window.centre == 0), window.scale
            )
        return point, scale

    def _calibrate(self, data: Series, cases: Cases) -> None:
        point, scale = self._forecast(data, cases, self.horizon)
        residuals = (data.truth(cases, self.horizon) - point) / np.where(scale > 0, scale, np.nan)
        # The held-out stretch is short, and its drift up or down will not repeat.
        by_target = np.concatenate([residuals, -residuals]).transpose(2, 0, 1)
        self.offsets = np.stack([residual_quantiles(errors) for errors in by_target], axis=1)


def _is_small(network: StepNetwork, settings: StepSettings) -> bool:
    """Whether a rollout's operators are so short that threads would mostly wait for each other."""
    weights = sum(parameter.numel() for parameter in network.parameters())
    return not isinstance(network, Uncached) and settings.batch * weights <= _SMALL_PRODUCTS


def _require_room(job: Job, config: StepwiseConfig, settings: StepSettings, horizon: int) -> None:
    width, tokens = config.tokens_width, settings.batch * sum(window_steps(settings, horizon))
    # Each weight has a gradient, two moments, an average and a best copy.
    weights = 6 * width * (4 * width + 2 * config.hidden)
    activations = tokens * (12 * width + 2 * config.hidden)
    needed, device = 4.0 * config.blocks * (weights + activations), best_device(job.budget.device)
    require_memory(needed, device, f"training {job.name}", "lower batch, width, hidden or blocks")


def recipe_for(settings: StepSettings) -> Recipe:
    """Plain Adam for the article; otherwise AdamW with decay of the rate and weight averaging."""
    rate, earliest = (
        settings.learning_rate,
        0 if settings.schedule == "teacher-forcing" else SETTLED,
    )
    if settings.recipe == "article":
        return Recipe(
            lambda network: [torch.optim.Adam(network.parameters(), rate, fused=True)],
            rate="constant",
            warmup=0,
            clip_norm=None,
            precision="float32",
            steps_between=_STEPS_BETWEEN,
            earliest_stop=earliest,
            forget_early=True,
        )
    return Recipe(
        lambda network: [
            torch.optim.AdamW(network.parameters(), rate, weight_decay=0.05, fused=True)
        ],
        average=0.98,
        forget_early=True,
        precision="float32",
        steps_between=_STEPS_BETWEEN,
        earliest_stop=earliest,
    )
