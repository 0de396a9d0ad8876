"""What runs in a worker process. The library is imported only there."""

import faulthandler
import gc
import multiprocessing
import os
import signal
import threading
from functools import cache
from typing import TYPE_CHECKING, Literal

from foreframe.serve.limits import Limits, Refusal
from foreframe.serve.questions import Answer, Question

if TYPE_CHECKING:
    from foreframe.serve.handler import RequestHandler

Work = Literal["forecast", "preview"]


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


@cache
def _handler(model: str, limits: Limits) -> "RequestHandler":
    from foreframe.serve.handler import RequestHandler

    handler = RequestHandler.open(model, limits)
    gc.freeze()  # the collector would otherwise walk all of torch and pandas now and then
    return handler


def load(model: str, limits: Limits) -> str:
    """Open the model, and give its name."""
    return _handler(model, limits).name


def perform(model: str, limits: Limits, work: Work, body: bytes, question: Question) -> Answer:
    """Answer one request. Past the time limit the process ends, even from within native code."""
    handler = _handler(model, limits)
    faulthandler.dump_traceback_later(limits.seconds, exit=True)
    try:
        if work == "forecast":
            return handler.answer(body, question)
        from foreframe.serve.preview import preview

        return preview(handler, body, question)
    except MemoryError:
        raise Refusal("there is not enough memory for this request; send less data") from None
    finally:
        faulthandler.cancel_dump_traceback_later()
