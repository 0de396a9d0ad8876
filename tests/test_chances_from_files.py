"""A guess never makes an event impossible: a seeded property test over every model."""

import re

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import foreframe as ff
from foreframe.models.catalog import MODELS
from tests.samples import HORIZON, quick

STEPS = 130
T = np.arange(STEPS)
KINDS = {
    "smooth": lambda rng: 20 + np.sin(T * np.pi / 12) + rng.normal(0, 0.01, STEPS),
    "exact": lambda rng: T % 24 - 3.5,
    "constant": lambda rng: np.full(STEPS, rng.normal()),
    "dry": lambda rng: np.where(rng.integers(50) == T, 4.2, 0),
    "zero": lambda rng: 0 * T,
    "counts": lambda rng: rng.poisson(rng.uniform(0.02, 30), STEPS),
    "switch": lambda rng: np.where(rng.integers(100) < T, 7.5, -1),
    "lognormal": lambda rng: rng.lognormal(size=STEPS),
    "meter": lambda rng: rng.random(STEPS).cumsum(),
    "counter": lambda rng: T % 24 + rng.random(STEPS),
    "jump": lambda rng: rng.normal(66, 0.5, STEPS) + 31 * (T == STEPS - 1),
    "temperature": lambda rng: rng.poisson(1, STEPS),
    "humidity": lambda rng: np.minimum(rng.normal(99, 2, STEPS), 100),
}


def simulated_file(path, seed):
    rng = np.random.default_rng(seed)
    times, parts = pd.date_range("2024-05-01", periods=STEPS, freq="h"), []
    for kind, make in KINDS.items():
        values = np.where((rng.random(STEPS) < 0.05) & (T < 120), np.nan, make(rng))
        parts.append(pd.DataFrame({"id": kind, "time": times, "value": values}))
    table = pd.concat(parts)
    table.to_csv(path, index=False)
    return table


@pytest.mark.parametrize(("seed", "name"), [*enumerate(MODELS["series"]), (9, "decoder")])
def test_a_chance_is_certain_only_past_a_limit_that_a_note_names(name, seed, tmp_path):
    path = tmp_path / "sensors.csv"
    table = simulated_file(path, seed)
    model = ff.fit(path, HORIZON, name, id="id", **quick(name))
    for kind, rows in table.groupby("id"):
        rows.to_csv(path, index=False)
        held, lifted = model.forecast(path), model.forecast(path, bounds=(None, None))
        notes, readings = " ".join(held.notes), rows.value.dropna()
        floor = readings.iloc[-1] if "taken for" in notes else 0 if "floor" in notes else -np.inf
        ceiling = 100 if "ceiling" in notes else np.inf
        assert kind != "temperature" or floor == -np.inf
        low, high = readings.min(), readings.max()
        reach = max(high - low, 1)
        for level in [*np.linspace(low - 3 * reach, high + 3 * reach, 8), low, high, 0]:
            for side in ("above", "below"):
                for forecast, free in ((lifted, True), (held, floor < level < ceiling)):
                    chances = forecast.probability(**{side: level}).probability
                    assert len(chances) == HORIZON
                    assert not free or chances.between(1e-12, 1 - 1e-12).all(), (kind, side, level)
        for side, level in (("above", high + reach / 10), ("below", low - reach / 10)):
            likeliest = lifted.probability(**{side: level}).probability.max()
            assert likeliest <= lifted.crossing(**{side: level}, paths=50).probability[0] < 1


@pytest.mark.parametrize(("seed", "name"), [*enumerate(MODELS["grid"])])
def test_a_map_s_chance_is_certain_only_past_a_limit_that_a_note_names(name, seed, tmp_path):
    rng, path = np.random.default_rng(seed), tmp_path / "maps.nc"
    kinds = ["constant", "dry", "zero", "counts", "lognormal", "jump"]
    cells = np.abs([[KINDS[kind](rng) for kind in kinds] for _ in range(4)]).astype(np.float32)
    cells += seed % 2 * rng.normal(100, 1, cells.shape)  # then no quantile comes near the floor
    times = pd.date_range("2024-05-01", periods=STEPS, freq="h")
    maps = xr.DataArray(cells, {"time": times}, ("y", "x", "time"), "flow")
    maps.transpose("time", ...).to_netcdf(path, engine="h5netcdf")
    model = ff.fit(path, HORIZON, name, **quick(name))
    held, lifted = model.forecast(path), model.forecast(path, bounds=(None, None))
    floor = max(map(float, re.findall(r"going below (\d+)", " ".join(held.notes))), default=-np.inf)
    for level in (-20, 0, 0.5, cells.max(), 1.2 * cells.max()):
        for forecast, free in ((lifted, True), (held, level > floor)):
            # A chance near 1 may round to it, so each side's small chances are looked at.
            for side in ("above", "below") if free else ():
                chances = forecast.probability(**{side: level})
                assert (chances > 0).all(), (side, level)
        crossing = held.crossing(above=level, paths=4)["probability"]
        assert (crossing >= held.probability(above=level).max("time")).all()
