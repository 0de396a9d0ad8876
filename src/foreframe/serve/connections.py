"""Time limits on a connection, for the stretches in which no route is running."""

import asyncio
from typing import Any

from uvicorn.protocols.http.h11_impl import H11Protocol


class TimedConnection(H11Protocol):
    """Cuts off a client that takes over `seconds` to send a header, or to read an answer."""

    def __init__(self, seconds: float, **uvicorns: Any) -> None:
        super().__init__(**uvicorns)
        self._seconds = seconds
        self._timers: dict[str, asyncio.TimerHandle] = {}

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        """With no allowance, writing pauses whenever a byte of ours waits for the client."""
        super().connection_made(transport)
        transport.set_write_buffer_limits(0)
        self._await_header()

    def on_response_complete(self) -> None:
        """The next request's time starts now."""
        super().on_response_complete()
        self._await_header()

    def pause_writing(self) -> None:
        """The client has stopped reading."""
        super().pause_writing()
        self._timers["answer"] = self.loop.call_later(self._seconds, self.transport.abort)

    def resume_writing(self) -> None:
        """The client has taken all that was written."""
        super().resume_writing()
        self._cancel("answer")

    def connection_lost(self, exc: Exception | None) -> None:
        """A timer would keep the connection's buffers alive."""
        super().connection_lost(exc)
        self._cancel("header")
        self._cancel("answer")

    def _await_header(self) -> None:
        self._cancel("header")
        if not self.transport.is_closing():
            self._timers["header"] = self.loop.call_later(self._seconds, self._cut_unless_asked)

    def _cut_unless_asked(self) -> None:
        if self.cycle is None or self.cycle.response_complete:
            self.transport.abort()

    def _cancel(self, name: str) -> None:
        if timer := self._timers.pop(name, None):
            timer.cancel()
