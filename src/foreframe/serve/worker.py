"""What runs in a worker process. The library is imported only there."""

import faulthandler
import gc
import multiprocessing
import os
import pickle
import signal
import threading
from dataclasses import replace
from importlib import import_module
from typing import TYPE_CHECKING, Literal

from foreframe.serve.limits import Limits, Refusal
from foreframe.serve.questions import Answer, Body, ForecastQuestion, Question

if TYPE_CHECKING:
    from foreframe.serve.handler import RequestHandler

# The module whose `answer` does the work of a route.
Work = Literal["forecasting", "backtesting", "watching", "preview", "trust"]

_WARM_UP = Body(b"time,y\n2025-01-01,1\n2025-01-02,3\n2025-01-03,2\n")

_loaded: list["RequestHandler"] = []  # this process's one model


def prepare(threads: int) -> None:
    """Share the cores out, leave signals to the server, and end when it ends, however it does."""
    os.environ.setdefault("OMP_NUM_THREADS", str(threads))
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=_follow_parent, daemon=True).start()


def _follow_parent() -> None:
    if (parent := multiprocessing.parent_process()) is not None:
        parent.join()
        os._exit(0)


def read(model: str, limits: Limits) -> bytes:
    """Open the model, as bytes for `load`. They pass only between the service's own processes."""
    from foreframe.serve.handler import RequestHandler

    return pickle.dumps(RequestHandler.open(model, limits))


def load(pickled: bytes) -> str:
    """Take on the model, and give its name."""
    handler: RequestHandler = pickle.loads(pickled)
    if isinstance(handler.model, str):  # forecast once, so that no request waits for imports
        for work in ("forecasting", "preview"):
            _answer(work, replace(handler, limits=Limits()), _WARM_UP, ForecastQuestion(above=2))
    _loaded[:] = [handler]
    gc.freeze()  # the collector would otherwise walk all of torch and pandas now and then
    return handler.name


def perform(work: Work, body: Body, question: Question) -> Answer:
    """Answer one request. Past the time limit the process ends, even from within native code."""
    (handler,) = _loaded
    faulthandler.dump_traceback_later(handler.limits.seconds, exit=True)
    try:
        return _answer(work, handler, body, question)
    except MemoryError:
        raise Refusal("there is not enough memory for this request; send less data") from None
    finally:
        faulthandler.cancel_dump_traceback_later()


def _answer(work: str, handler: "RequestHandler", body: Body, question: Question) -> Answer:
    answer: Answer = import_module(f"foreframe.serve.{work}").answer(handler, body, question)
    return answer
