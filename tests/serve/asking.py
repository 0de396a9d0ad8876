"""Putting a request to a worker's code, with no server between."""

import io
import json

import h5py
import httpx
import numpy as np
import pandas as pd

from foreframe.serve import backtesting, forecasting, preview, trust, watching
from foreframe.serve.handler import RequestHandler
from foreframe.serve.limits import Limits
from foreframe.serve.questions import BacktestQuestion, Body, ForecastQuestion, WatchQuestion

TOKEN = "a-token-for-these-tests"
ROUTES = {
    "watch": (watching, WatchQuestion),
    "trust": (trust, BacktestQuestion),
    "forecast": (forecasting, ForecastQuestion),
    "backtest": (backtesting, BacktestQuestion),
    "preview": (preview, ForecastQuestion),
}


def ask(body, model="last", limits=None, route="forecast", **query):
    work, question = ROUTES[route]
    body = body if isinstance(body, Body) else Body(body)
    return work.answer(
        RequestHandler(model, Limits(**limits or {})), body, question(**query)
    ).content


def form(*parts):
    """Of (part, file name, content) triples, as a browser or curl would send them."""
    files = [(part, (name, content)) for part, name, content in parts]
    request = httpx.Request("POST", "/", files=files)
    return Body(request.read(), request.headers["content-type"])


def csv(frame):
    return frame.to_csv(index=False).encode()


def rows(content):
    return pd.DataFrame(json.loads(content)["forecast"]).astype({"time": "M8[us]"})


def npy(array):
    np.save(file := io.BytesIO(), array, allow_pickle=True)
    return file.getvalue()


def hdf5(fill):
    with h5py.File(file := io.BytesIO(), "w") as opened:
        fill(opened)
    return file.getvalue()
