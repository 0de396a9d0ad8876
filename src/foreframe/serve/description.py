"""The parts of the OpenAPI description that FastAPI cannot work out from the routes."""

from dataclasses import asdict
from typing import Any

from foreframe.serve.limits import Limits

_FILE = {"schema": {"type": "string", "format": "binary"}}
_TEXT = {"type": "string"}
_NOTES = {"type": "array", "items": _TEXT}
_ROWS = {"type": "array", "items": {"type": "object"}}
_ROW = {
    "type": "object",
    "description": "Series have an id, grids y and x. Each quantile has a key such as q0.1.",
    "properties": {"id": _TEXT, "target": _TEXT, "time": {}, "forecast": {"type": "number"}},
    "required": ["target", "time"],
}


def _json(**properties: object) -> dict[str, object]:
    schema = {"type": "object", "properties": properties, "required": list(properties)}
    return {"application/json": {"schema": schema}}


def _route(gives: str, content: dict[str, object], **parts: str) -> dict[str, Any]:
    """`parts` describes what the form may hold besides the data and `ahead`."""
    parts = {"ahead": "A second table, with the values of the known-future columns."} | parts
    files = {name: _FILE["schema"] | {"description": text} for name, text in parts.items()}
    form = {"data": {"type": "array", "items": _FILE["schema"]}, **files}
    body = {
        "required": True,
        "description": "A table or maps, or a form of several files. Content decides, not type.",
        "content": {
            "text/csv": {"schema": _TEXT, "example": "time,load\n2025-01-01,3\n2025-01-02,4\n"},
            "application/json": {"schema": {}, "example": {"load": [3, 4, 6]}},
            "application/octet-stream": _FILE,
            "multipart/form-data": {
                "schema": {"type": "object", "properties": form, "required": ["data"]}
            },
        },
    }
    responses = {
        200: {"description": gives, "content": {**content, "text/csv": {"schema": _TEXT}}},
        "4XX": {"description": "The cause and the fix.", "content": _json(detail=_TEXT)},
        503: {"description": "It ran out of time or memory.", "content": _json(detail=_TEXT)},
    }
    return {"openapi_extra": {"requestBody": body}, "responses": responses}


FORECAST = _route(
    "The forecast or the table asked for, and each repair made to the data.",
    _json(forecast={"type": "array", "items": _ROW}, notes=_NOTES)
    | {"application/x-netcdf": _FILE, "image/tiff": _FILE, "application/geo+json": _FILE},
    region="Grids: GeoJSON or a mask, for an answer about each region's area mean.",
)
BACKTEST = _route(
    "The verdict and the scores, every forecast beside its truth, or the report.",
    _json(verdict=_TEXT, scores=_ROWS, by_lead=_ROWS, by_window=_ROWS, notes=_NOTES)
    | {"text/html": {"schema": _TEXT}},
)
WATCH = _route(
    "A row for each sensor, the worst first.",
    _json(ok={"type": "boolean"}, sensors=_ROWS, notes=_NOTES) | {"text/plain": {"schema": _TEXT}},
    levels="A table with each sensor's levels, in the columns above and below.",
)


def completed(schema: dict[str, Any], limits: Limits, has_token: bool) -> dict[str, Any]:
    """With the limits and the token of this running service."""
    stated = ", ".join(f"{name}={value}" for name, value in asdict(limits).items())
    schema = schema | {"info": schema["info"] | {"description": f"Limits: {stated}."}}
    if has_token:
        schemes = {"securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}}
        schema["components"] = schema.get("components", {}) | schemes
        for route in schema["paths"].values():
            if "post" in route:
                route["post"]["security"] = [{"token": []}]
    return schema
