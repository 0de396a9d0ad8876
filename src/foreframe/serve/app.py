"""The routes."""

import asyncio
from contextlib import ExitStack
from importlib.resources import files
from typing import Annotated, Any

from fastapi import Depends, FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.types import Receive, Scope, Send

from foreframe.core.version import __version__
from foreframe.errors import InputError, unknown
from foreframe.serve import description
from foreframe.serve.access import Access
from foreframe.serve.intake import Intake
from foreframe.serve.pool import Pool
from foreframe.serve.questions import Answer, Question
from foreframe.serve.worker import Work

_FILES = {
    "/": ("serve/page/index.html", "text/html"),
    "/page.js": ("serve/page/page.js", "text/javascript"),
    "/page.css": ("serve/page/page.css", "text/css"),
    "/style.css": ("evaluation/report/templates/style.css", "text/css"),
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_ADVICE = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}}


class _Delivery(Response):
    """An answer that keeps its place in the queue until it is sent, as it holds memory so long."""

    def __init__(self, answer: Answer, held: ExitStack) -> None:
        super().__init__(answer.content, media_type=answer.media_type, headers=_HEADERS)
        self._held = held

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with self._held:
            await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
            await send({"type": "http.response.body", "body": self.body, "more_body": True})
            await send({"type": "http.response.body"})  # waits until the part before has gone


def create_app(pool: Pool, access: Access) -> FastAPI:
    """The service around a pool that has been entered."""

    async def known_host(request: Request) -> None:
        access.check_host(request.headers)

    async def known_sender(request: Request) -> None:
        access.check_sender(request.headers)

    # FastAPI's own pages and schema route would load scripts from elsewhere, and skip the check.
    app = FastAPI(
        title="foreframe", version=__version__, openapi_url=None, dependencies=[Depends(known_host)]
    )
    app.add_exception_handler(InputError, _refuse)
    app.add_exception_handler(RequestValidationError, _refuse_query)
    intake, guarded = Intake(pool.limits), [Depends(known_sender)]

    async def respond(work: Work, request: Request, question: Question) -> Response:
        with ExitStack() as held:
            held.enter_context(intake.place())
            body = await intake.body(request)
            left = asyncio.ensure_future(request.receive())  # after a body, only a hang-up comes
            held.callback(left.cancel)
            answer = await pool.perform(work, body, question, left)
            return _Delivery(answer, held.pop_all())

    @app.post("/forecast", dependencies=guarded, **description.FORECAST)
    async def forecast(request: Request, question: Annotated[Question, Query()]) -> Response:
        """Forecast from the end of the data in the body."""
        return await respond("forecast", request, question)

    @app.post("/preview", dependencies=guarded, include_in_schema=False)
    async def preview(request: Request, question: Annotated[Question, Query()]) -> Response:
        return await respond("preview", request, question)

    @app.get("/health")
    async def health() -> dict[str, str]:
        """Answers at once, however busy the workers are, and needs no token."""
        return {"status": "ok", "model": pool.name, "version": __version__}

    @app.get("/openapi.json", include_in_schema=False)
    async def schema() -> Any:
        return description.completed(app.openapi(), pool.limits, access.token is not None)

    for address, (path, media_type) in _FILES.items():
        _add_file(app, address, (files("foreframe") / path).read_bytes(), media_type)
    return app


def _add_file(app: FastAPI, address: str, content: bytes, media_type: str) -> None:
    @app.get(address, include_in_schema=False)
    async def file() -> Response:
        return Response(content, media_type=media_type, headers=_HEADERS)


async def _refuse(request: Request, error: Exception) -> Response:
    status = getattr(error, "status", 400)
    detail = str(error).encode(errors="replace").decode()
    return JSONResponse({"detail": detail}, status, _HEADERS | _ADVICE.get(status, {}))


async def _refuse_query(request: Request, error: Exception) -> Response:
    assert isinstance(error, RequestValidationError)
    first = error.errors()[0]
    name = first["loc"][-1]
    if first["type"] == "extra_forbidden":
        return await _refuse(request, unknown("option", name, Question.model_fields))
    return await _refuse(request, InputError(f'{name} is "{first["input"]}": {first["msg"]}'))
