"""Taking a request in: a place in the queue, then its body."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from fastapi import Request
from starlette.requests import ClientDisconnect

from foreframe.errors import InputError
from foreframe.serve.limits import Limits, Refusal
from foreframe.serve.questions import Body

_HOW = "send the file itself as the body, as curl does with --data-binary @FILE"


@dataclass
class Intake:
    """Counts the requests that hold memory."""

    limits: Limits
    held: int = 0

    @contextmanager
    def place(self) -> Iterator[None]:
        """Held from before the body is read until the answer is sent."""
        if self.held >= self.limits.queue:
            raise Refusal(f"{self.held} requests are waiting already; try again shortly", 429)
        self.held += 1
        try:
            yield
        finally:
            self.held -= 1

    async def body(self, request: Request) -> Body:
        """Refused by its declared length if it has one, or else as soon as too much has come."""
        self._check(int(request.headers.get("content-length", 0)))
        body = bytearray()
        try:
            async with asyncio.timeout(self.limits.seconds):
                async for chunk in request.stream():
                    self._check(len(body) + len(chunk))
                    body += chunk
        except (TimeoutError, ClientDisconnect):
            raise Refusal(f"the body did not arrive within {self.limits.seconds} s", 408) from None
        if not body:
            raise InputError(f"the request holds no data; {_HOW}")
        return Body(bytes(body), request.headers.get("content-type", ""))

    def _check(self, size: int) -> None:
        self.limits.check("body_mb", size, "the size of the upload", "send less, or compress it")
