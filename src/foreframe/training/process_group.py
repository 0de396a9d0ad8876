"""The processes that train one model together, as started by `torchrun`."""

import atexit
import os
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

from foreframe.errors import InputError

Value = TypeVar("Value")

_SETTLING = 0.3  # seconds
_PATIENCE = timedelta(minutes=10)  # for a worker that has gone silent; a dead one shows at once


@dataclass(frozen=True)
class ProcessGroup:
    """This process's place. Every worker must make the same calls in the same order."""

    rank: int = 0
    size: int = 1

    @property
    def is_leader(self) -> bool:
        """Whether this is the one worker that writes and reports."""
        return self.rank == 0

    def total(self, *values: float) -> list[float]:
        """Each value, summed over the workers."""
        return self._reduced(values, "SUM")

    def highest(self, *values: float) -> list[float]:
        """Each value's maximum over the workers."""
        return self._reduced(values, "MAX")

    def from_leader(self, work: Callable[[], Value]) -> Value:
        """What the leader's `work` returns, or the `InputError` that it raises, on every worker."""
        if self.size == 1:
            return work()
        from torch import distributed

        box: list[Any] = [None]
        try:
            box[0] = work() if self.is_leader else None
        except InputError as error:
            box[0] = error
        distributed.broadcast_object_list(box)
        if isinstance(box[0], InputError):
            raise box[0]
        return box[0]

    def _reduced(self, values: tuple[float, ...], operation: str) -> list[float]:
        if self.size == 1:
            return list(values)
        import torch
        from torch import distributed

        # Such as "cpu:gloo,cuda:nccl"; beside a GPU, a bare `init_process_group()` has NCCL alone.
        devices = [pair.partition(":")[0] for pair in distributed.get_backend_config().split(",")]
        place = "cpu" if "cpu" in devices else devices[0]
        shared = torch.tensor(values, dtype=torch.float64, device=place)
        distributed.all_reduce(shared, getattr(distributed.ReduceOp, operation))
        return shared.tolist()


def joined() -> ProcessGroup:
    """The group that `torchrun` or the caller set up; otherwise a group of one."""
    started = "TORCHELASTIC_RUN_ID" in os.environ
    if not started and "torch.distributed" not in sys.modules:
        return ProcessGroup()
    from torch import distributed

    if started and not distributed.is_initialized():
        _make_group()
    if distributed.is_available() and distributed.is_initialized():
        return ProcessGroup(distributed.get_rank(), distributed.get_world_size())
    return ProcessGroup()


def _make_group() -> None:
    """It lasts as long as the process: a second one would find the first's stale addresses."""
    import torch
    from torch import distributed

    if gpus := torch.cuda.device_count():
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]) % gpus)
    distributed.init_process_group("cpu:gloo,cuda:nccl" if gpus else "gloo", timeout=_PATIENCE)
    atexit.register(_leave_group)


def _leave_group() -> None:
    from torch import distributed

    if distributed.is_initialized():
        # The backend's threads need the interpreter to free the tensors of the last exchange.
        # If it has begun to shut down by then, they abort the process.
        time.sleep(_SETTLING)
        distributed.destroy_process_group()
