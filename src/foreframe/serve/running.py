"""Starting and stopping the service."""

import signal
import socket
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import uvicorn

from foreframe.errors import InputError
from foreframe.serve.access import Access
from foreframe.serve.app import create_app
from foreframe.serve.connections import TimedConnection
from foreframe.serve.limits import Limits
from foreframe.serve.pool import Pool


def run(
    model: str,
    access: Access,
    port: int,
    workers: int | None,
    limits: Limits,
    tell: Callable[[str], None],
) -> None:
    """Serve until Ctrl-C or SIGTERM; requests under way are finished first."""
    # uvicorn raises the signal again once it has stopped, which would skip closing the pool.
    before = signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    try:
        with _listener(access.host, port) as listener, Pool(model, limits, workers) as pool:
            host, port = listener.getsockname()[:2]
            tell(f"serving {pool.name} at http://{f'[{host}]' if ':' in host else host}:{port}")
            app = create_app(pool, access)
            timed: Any = partial(TimedConnection, limits.seconds)
            config = uvicorn.Config(app, http=timed, log_level="warning", ws="none")
            uvicorn.Server(config).run([listener])
    finally:
        signal.signal(signal.SIGTERM, before)


def _listener(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise InputError(
            f"cannot listen on {host}, port {port}: {error.strerror}; change --port or --host"
        ) from error
    # asyncio sets this only on sockets of its own making; without it each answer waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
