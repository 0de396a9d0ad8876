"""Keeping a long fit safe from other fits and from signals."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from foreframe.core.files import finally_run, kept_if_used, write_errors
from foreframe.errors import InputError


@contextmanager
def sole_writer(folder: Path) -> Iterator[None]:
    """Refuse a second fit into the same folder. The lock goes with the process."""
    from filelock import FileLock, Timeout

    path = folder.with_name(f".{folder.name}.lock")
    lock = FileLock(path, blocking=False)

    def unlock() -> None:
        lock.release()
        path.unlink(missing_ok=True)

    with ExitStack() as held:
        with write_errors(folder):
            held.enter_context(kept_if_used(folder.parent))
            try:
                lock.acquire()
            except Timeout:
                raise InputError(
                    f'another fit is writing "{folder}"; wait, or choose another --out'
                ) from None
        held.enter_context(finally_run(unlock))
        yield


@contextmanager
def deferred_signals() -> Iterator[Callable[[], bool]]:
    """Hold back the first Ctrl-C or SIGTERM until the block ends; a second one acts at once."""
    caught: list[int] = []
    main = threading.current_thread() is threading.main_thread()
    before = {
        number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM) if main
    }
    before = {n: handler for n, handler in before.items() if handler not in (None, signal.SIG_IGN)}

    def restore() -> None:
        for number, handler in before.items():
            signal.signal(number, handler)

    def note(number: int, frame: object) -> None:
        caught.append(number)
        restore()

    for number in before:
        signal.signal(number, note)
    try:
        yield lambda: bool(caught)
    finally:
        restore()
    if caught:
        signal.raise_signal(caught[0])
