"""Worker processes: a long or fatal request holds up neither the server nor the other workers."""

import asyncio
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from typing import Self

from foreframe.serve import worker
from foreframe.serve.limits import Limits, Refusal
from foreframe.serve.questions import Answer, Question

_MOST_DEFAULT_WORKERS = 4


class Pool:
    """Each worker holds the model, and takes one request at a time."""

    def __init__(self, model: str, limits: Limits, size: int | None = None) -> None:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        size = size or min(cores or 1, _MOST_DEFAULT_WORKERS)
        self.model, self.limits, self._threads = model, limits, max((cores or 1) // size, 1)
        self._workers = [self._start() for _ in range(size)]
        self._idle: asyncio.LifoQueue[int] = asyncio.LifoQueue()  # the last one's caches are warm
        for place in range(size):
            self._idle.put_nowait(place)

    def __enter__(self) -> Self:
        """Wait until every worker has the model; a bad folder is an `InputError` here."""
        try:
            loads = [one.submit(worker.load, self.model, self.limits) for one in self._workers]
            self.name, *_ = [load.result() for load in loads]
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for one in self._workers:
            one.shutdown(cancel_futures=True)

    def _start(self) -> ProcessPoolExecutor:
        context = multiprocessing.get_context("spawn")
        return ProcessPoolExecutor(1, context, worker.prepare, (self._threads,))

    async def perform(self, work: worker.Work, body: bytes, question: Question) -> Answer:
        """Wait for an idle worker, and for its answer."""
        place = await self._idle.get()
        job = partial(worker.perform, self.model, self.limits, work, body, question)
        try:
            try:
                answer = self._workers[place].submit(job)
            except BrokenProcessPool:  # it has ended, and through no fault of this request
                self._workers[place] = self._start()
                answer = self._workers[place].submit(job)
            return await asyncio.wrap_future(answer)
        except BrokenProcessPool:
            raise Refusal(
                f"the request took more than {self.limits.seconds} s or more memory than there "
                "is; send less data, or start the service with a higher --limit seconds=N",
                503,
            ) from None
        finally:
            self._idle.put_nowait(place)
