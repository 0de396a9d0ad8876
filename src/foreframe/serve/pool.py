"""Worker processes: a long or fatal request holds up neither the server nor the other workers."""

import asyncio
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any, Self

from foreframe.serve import worker
from foreframe.serve.limits import Limits, Refusal
from foreframe.serve.questions import Answer, Body, Question

_MOST_DEFAULT_WORKERS = 4
# Work that nobody waits for may go on this long, since a new worker takes seconds to start.
_GRACE_SECONDS = 2


class _WorkerProcess(ProcessPoolExecutor):
    def __init__(self, threads: int) -> None:
        super().__init__(1, multiprocessing.get_context("spawn"), worker.prepare, (threads,))
        self.pid = self.submit(os.getpid)

    def kill(self) -> None:
        for child in multiprocessing.active_children():
            if child.pid == self.pid.result():
                child.kill()


class Pool:
    """Each worker holds the model, and takes one request at a time."""

    def __init__(self, model: str, limits: Limits, size: int | None = None) -> None:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        size = size or min(cores or 1, _MOST_DEFAULT_WORKERS)
        self.model, self.limits, self._threads = model, limits, max((cores or 1) // size, 1)
        self._workers = [_WorkerProcess(self._threads) for _ in range(size)]
        self._idle: asyncio.LifoQueue[int] = asyncio.LifoQueue()  # the last one's caches are warm
        for place in range(size):
            self._idle.put_nowait(place)

    def __enter__(self) -> Self:
        """Wait until every worker has the model; a bad folder is an `InputError` here.

        A copy of the model is kept here, so a later fit into its folder changes no answer.
        """
        try:
            # All read it, so that they import their libraries side by side; one copy counts.
            reads = [one.submit(worker.read, self.model, self.limits) for one in self._workers]
            self._pickled = reads[0].result()
            loads = [one.submit(worker.load, self._pickled) for one in self._workers]
            self.name, *_ = [load.result() for load in loads]
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for one in self._workers:
            one.shutdown(cancel_futures=True)

    async def perform(
        self, work: worker.Work, body: Body, question: Question, left: asyncio.Future[Any]
    ) -> Answer:
        """Wait for an idle worker, and for its answer. `left` is done once the client has left."""
        for _ in range(len(self._workers) + 1):
            place = await self._idle_place(left)
            try:
                submitted = self._workers[place].submit(worker.perform, work, body, question)
                break
            except BrokenProcessPool:  # it has ended, and through no fault of this request
                self._replace(place)
        else:
            raise Refusal("no worker can be started; look at the service's log", 503)
        answer = asyncio.wrap_future(submitted)
        await asyncio.wait([answer, left], return_when=asyncio.FIRST_COMPLETED)
        if not answer.done():
            await asyncio.wait([answer], timeout=_GRACE_SECONDS)
        if not answer.done():
            self._workers[place].kill()
        if answer.done() and not isinstance(answer.exception(), BrokenProcessPool):
            self._idle.put_nowait(place)
            return answer.result()
        answer.cancel()
        self._replace(place)
        raise Refusal(
            f"the request took more than {self.limits.seconds} s or more memory than there "
            "is; send less data, or start the service with a higher --limit seconds=N",
            503,
        )

    async def _idle_place(self, left: asyncio.Future[Any]) -> int:
        place = asyncio.ensure_future(self._idle.get())
        await asyncio.wait([place, left], return_when=asyncio.FIRST_COMPLETED)
        if place.cancel():
            raise Refusal("the client has left", 408)
        return place.result()

    def _replace(self, place: int) -> None:
        """Start a new worker, which takes requests once it has the model."""
        self._workers[place].shutdown(wait=False)
        self._workers[place] = _WorkerProcess(self._threads)
        loading = asyncio.wrap_future(self._workers[place].submit(worker.load, self._pickled))
        loading.add_done_callback(lambda _: self._idle.put_nowait(place))
