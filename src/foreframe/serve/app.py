"""The routes."""

import asyncio
from base64 import b64encode
from contextlib import ExitStack
from dataclasses import asdict
from hashlib import sha256
from pathlib import Path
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
from foreframe.serve.plain_words import plain_words
from foreframe.serve.pool import Pool
from foreframe.serve.questions import (
    Answer,
    BacktestQuestion,
    ForecastQuestion,
    Question,
    WatchQuestion,
)
from foreframe.serve.worker import Work

_PAGE = Path(__file__).parent / "page"
_REPORT = Path(__file__).parents[1] / "evaluation" / "report" / "templates"
_MEDIA_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css"}
# The page shows a backtest's report in a frame, which comes under the page's own policy. The
# report holds its styles and its one script.
_REPORT_SCRIPT = b64encode(sha256((_REPORT / "player.js").read_text("utf-8").encode()).digest())
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'; "
    f"style-src 'self' 'unsafe-inline'; script-src 'self' 'sha256-{_REPORT_SCRIPT.decode()}'",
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
    async def forecast(request: Request, query: Annotated[ForecastQuestion, Query()]) -> Response:
        """Forecast from the end of the data in the body."""
        return await respond("forecasting", request, query)

    @app.post("/backtest", dependencies=guarded, **description.BACKTEST)
    async def backtest(request: Request, query: Annotated[BacktestQuestion, Query()]) -> Response:
        """Score the model on the newest part of the data, beside the baselines."""
        return await respond("backtesting", request, query)

    @app.post("/watch", dependencies=guarded, **description.WATCH)
    async def watch(request: Request, query: Annotated[WatchQuestion, Query()]) -> Response:
        """Give each sensor in the body a status, and the reason."""
        return await respond("watching", request, query)

    # These two serve the page alone, and may change with it.
    @app.post("/trust", dependencies=guarded, include_in_schema=False)
    async def trust(request: Request, query: Annotated[BacktestQuestion, Query()]) -> Response:
        return await respond("trust", request, query)

    @app.post("/preview", dependencies=guarded, include_in_schema=False)
    async def preview(request: Request, query: Annotated[ForecastQuestion, Query()]) -> Response:
        return await respond("preview", request, query)

    @app.get("/health")
    async def health() -> dict[str, object]:
        """Answers at once, however busy the workers are, and needs no token."""
        limits = asdict(pool.limits)
        return {"status": "ok", "model": pool.name, "version": __version__, "limits": limits}

    @app.get("/openapi.json", include_in_schema=False)
    async def schema() -> Any:
        return description.completed(app.openapi(), pool.limits, access.token is not None)

    files = {f"/{path.relative_to(_PAGE).as_posix()}": path for path in _PAGE.rglob("*.*")}
    files |= {"/": _PAGE / "index.html", "/style.css": _REPORT / "style.css"}
    for address, path in files.items():
        _add_file(app, address, path.read_bytes(), _MEDIA_TYPES.get(path.suffix, "text/plain"))
    return app


def _add_file(app: FastAPI, address: str, content: bytes, media_type: str) -> None:
    @app.get(address, include_in_schema=False)
    async def file() -> Response:
        return Response(content, media_type=media_type, headers=_HEADERS)


async def _refuse(request: Request, error: Exception) -> Response:
    status = getattr(error, "status", 400)
    detail = str(error).encode(errors="replace").decode()
    words = {"detail": detail, "plain": asdict(plain_words(detail))}
    return JSONResponse(words, status, _HEADERS | _ADVICE.get(status, {}))


async def _refuse_query(request: Request, error: Exception) -> Response:
    assert isinstance(error, RequestValidationError)
    first = error.errors()[0]
    name = first["loc"][-1]
    if first["type"] == "extra_forbidden":
        (query,) = request.scope["route"].dependant.query_params
        known = query.field_info.annotation.model_fields
        return await _refuse(request, unknown("option", name, known))
    return await _refuse(request, InputError(f'{name} is "{first["input"]}": {first["msg"]}'))
