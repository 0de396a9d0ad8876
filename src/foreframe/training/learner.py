"""A network under optimisation: one step, one validation, and the weights worth keeping."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from itertools import islice

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from foreframe.training.checkpoints import Groups
from foreframe.training.devices import autocast, deterministic, moved, seeded
from foreframe.training.process_group import ProcessGroup
from foreframe.training.recipe import Recipe, Task


class _Objective(nn.Module):
    """A task's loss as one forward pass, which is what DistributedDataParallel can wrap."""

    def __init__(self, task: Task) -> None:
        super().__init__()
        self.network, self.forward = task.network, task.loss


class Learner:
    """The tensors of a run: weights, their moving average, the best so far, the optimizers."""

    def __init__(
        self,
        task: Task,
        recipe: Recipe,
        device: torch.device,
        group: ProcessGroup,
        exact: bool = False,
    ) -> None:
        self.kernels = deterministic if exact else nullcontext  # `exact`: a seed must repeat it
        self.task, self.recipe, self.device, self.group = task, recipe, device, group
        self.network = task.network.to(device)
        self.shared: DistributedDataParallel | None = None
        if group.size > 1:
            self.shared = DistributedDataParallel(_Objective(task), find_unused_parameters=True)
        self.parameters = [p for p in self.network.parameters() if p.requires_grad]
        self.optimizers = list(recipe.optimizers(self.network))
        self.peaks = [(g, g["lr"]) for each in self.optimizers for g in each.param_groups]
        self.average = [p.detach().clone() for p in self.parameters] if recipe.average else []
        self.best = self._copy()

    def step(self, seed: int, step: int, share: float, rate: float) -> float:
        """Learn from one step's batches. A non-finite loss or gradient changes nothing."""
        recipe, loss = self.recipe, 0.0
        if not self.network.training:
            self.network.train()
        for parameter in self.parameters:
            parameter.grad = None
        for part in range(recipe.accumulate):
            # Two workers draw the very batches that one would with twice the accumulation.
            rng = np.random.default_rng([seed, step, self.group.rank * recipe.accumulate + part])
            loss += self._backward(rng, share, last=part == recipe.accumulate - 1)
        loss = self.group.total(loss)[0] / self.group.size
        norm = nn.utils.clip_grad_norm_(self.parameters, recipe.clip_norm or math.inf, foreach=True)
        if not math.isfinite(loss + norm.item()):
            return math.nan
        if recipe.clip_value:
            nn.utils.clip_grad_value_(self.parameters, recipe.clip_value)
        for group, peak in self.peaks:
            group["lr"] = peak * rate
        for optimizer in self.optimizers:
            optimizer.step()
        if recipe.average:
            # Early on the average forgets faster, so that it does not cling to the first weights.
            decay = min(recipe.average, step / (step + 9))
            with torch.no_grad():
                torch._foreach_lerp_(self.average, list[Tensor](self.parameters), 1 - decay)
        return loss

    def _backward(self, rng: np.random.Generator, share: float, last: bool) -> float:
        """Add one batch's gradient. Workers exchange theirs after the last."""
        batch, objective = moved(self.task.batch(rng), self.device), self.shared or self.task.loss
        exchange = nullcontext() if last or self.shared is None else self.shared.no_sync()
        with seeded(int(rng.integers(2**62)), self.device), self.kernels(self.device), exchange:
            with autocast(self.device, self.recipe.precision):
                loss = objective(batch, share) / self.recipe.accumulate
            torch.autograd.backward(loss)
        return loss.item()

    def validate(self) -> float | None:
        """The mean validation error of the weights that would be kept, if there are examples."""
        self.network.eval()
        total = count = 0.0
        with self._averaged(), torch.no_grad(), autocast(self.device, self.recipe.precision):
            for batch in islice(self.task.validation(), self.group.rank, None, self.group.size):
                error, cases = self.task.score(moved(batch, self.device))
                total, count = total + error, count + cases
        total, count = self.group.total(total, count)
        return total / count if count else None

    def keep(self) -> None:
        """Remember the present weights as the best."""
        with self._averaged():
            self.best = self._copy()

    def revert(self) -> None:
        """Go back to the best weights, and forget the momentum that led away from them."""
        self.network.load_state_dict(self.best)
        self.network.eval().zero_grad()
        self.average = [p.detach().clone() for p in self.parameters] if self.average else []
        for optimizer in self.optimizers:
            optimizer.state.clear()

    def tensors(self) -> Groups:
        """Everything that a checkpoint must hold."""
        groups = {
            "weights": self.network.state_dict(),
            "best": self.best,
            "average": {str(place): value for place, value in enumerate(self.average)},
        }
        for place, optimizer in enumerate(self.optimizers):
            groups[f"optimizer{place}"] = {
                f"{index}.{name}": value
                for index, state in optimizer.state_dict()["state"].items()
                for name, value in state.items()
            }
        return groups

    def load(self, groups: Groups) -> None:
        """The inverse of `tensors`."""
        self.network.load_state_dict(groups["weights"])
        self.best = groups["best"]
        for place, value in enumerate(self.average):
            value.copy_(groups["average"][str(place)])
        for place, optimizer in enumerate(self.optimizers):
            state: dict[int, dict[str, Tensor]] = {}
            for key, value in groups.get(f"optimizer{place}", {}).items():
                index, _, name = key.partition(".")
                state.setdefault(int(index), {})[name] = value
            optimizer.load_state_dict({**optimizer.state_dict(), "state": state})
        groups_now = [group for each in self.optimizers for group in each.param_groups]
        self.peaks = [
            (group, peak) for group, (_, peak) in zip(groups_now, self.peaks, strict=True)
        ]

    def _copy(self) -> dict[str, Tensor]:
        return {name: value.clone() for name, value in self.network.state_dict().items()}

    @contextmanager
    def _averaged(self) -> Iterator[None]:
        def swap() -> None:
            for parameter, average in zip(self.parameters, self.average, strict=False):
                parameter.data, average.data = average.data, parameter.data

        swap()
        try:
            yield
        finally:
            swap()
