"""The parts of the OpenAPI description that FastAPI cannot work out from the routes."""

from dataclasses import asdict
from typing import Any

from foreframe.serve.limits import Limits

_FILE = {"schema": {"type": "string", "format": "binary"}}
_TEXT = {"type": "string"}
_ROW = {
    "type": "object",
    "description": "Series have an id, grids y and x. Each quantile has a key such as q0.1.",
    "properties": {"id": _TEXT, "target": _TEXT, "time": {}, "forecast": {"type": "number"}},
    "required": ["target", "time", "forecast"],
}


def _json(**properties: object) -> dict[str, object]:
    schema = {"type": "object", "properties": properties, "required": list(properties)}
    return {"application/json": {"schema": schema}}


FORECAST: dict[str, Any] = {
    "openapi_extra": {
        "requestBody": {
            "required": True,
            "description": "A table, NetCDF, HDF5 or .npy. Its content decides, not its type.",
            "content": {
                "text/csv": {"schema": _TEXT, "example": "time,load\n2025-01-01,3\n2025-01-02,4\n"},
                "application/json": {"schema": {}, "example": {"load": [3, 4, 6]}},
                "application/octet-stream": _FILE,
            },
        }
    },
    "responses": {
        200: {
            "description": "The forecast, and each repair made to the data.",
            "content": {
                **_json(
                    forecast={"type": "array", "items": _ROW},
                    notes={"type": "array", "items": _TEXT},
                ),
                "text/csv": {"schema": _TEXT},
                "application/x-netcdf": _FILE,
            },
        },
        "4XX": {"description": "The cause and the fix.", "content": _json(detail=_TEXT)},
        503: {"description": "It ran out of time or memory.", "content": _json(detail=_TEXT)},
    },
}


def completed(schema: dict[str, Any], limits: Limits, has_token: bool) -> dict[str, Any]:
    """With the limits and the token of this running service."""
    stated = ", ".join(f"{name}={value}" for name, value in asdict(limits).items())
    schema = schema | {"info": schema["info"] | {"description": f"Limits: {stated}."}}
    if has_token:
        schemes = {"securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}}
        schema["components"] = schema.get("components", {}) | schemes
        schema["paths"]["/forecast"]["post"]["security"] = [{"token": []}]
    return schema
