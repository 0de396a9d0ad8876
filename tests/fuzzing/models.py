"""Model folders with damaged files, and with odd contents under digests that match them."""

import json
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import foreframe as ff
from foreframe.models.storage.folder import read_folder, write_folder
from tests.fuzzing.damage import damaged_bytes, damaged_json
from tests.samples import EVERY_MODEL, HORIZON, maps, quick, sample, table


def with_every_input(kind):
    """Data, and the options that read it."""
    if kind == "grid":
        data = maps(rows=9, columns=8).to_dataset()
        data["height"] = ("y", "x"), np.arange(72.0).reshape(9, 8)
        data["wind"] = "time", np.cos(np.arange(90))
        data["flow"][-HORIZON:] = np.nan
        return data, {"variable": "flow", "static": "height", "future": "wind"}
    data = table()
    data = data.assign(wind=np.cos(data.index), sky=np.where(data.index % 3, "sun", "rain"))
    data.loc[data.groupby("unique_id").tail(HORIZON).index, "y"] = np.nan
    return data.assign(site=data.unique_id), {"past": "wind", "future": "sky", "static": "site"}


def originals():
    """Each model's facts and arrays, and data that it forecasts."""
    for kind, name in EVERY_MODEL:
        told = {"decoder": {"related": True, "holidays": "DE"}, "stepwise": {"holidays": "US"}}
        more = {"swin": {"steps": 3, "settings": {"motion": True}}}.get(name, quick(name))
        data, options = with_every_input(kind)
        fits = [(sample(kind), quick(name)), (data, options | more | told.get(name, {}))]
        for data, arguments in fits[: 1 if name in ff.catalog.BASELINES else 2]:
            with TemporaryDirectory() as room:
                ff.fit(data, HORIZON, name, out=Path(room, "model"), **arguments)
                facts, arrays = read_folder(Path(room, "model"))
            yield {k: v for k, v in facts.items() if k != "weights"}, arrays, data


def damaged_array(array, rng):
    match rng.randrange(7):
        case 0:
            return array.astype(rng.choice([bool, np.uint8, np.int64, np.float16, np.float64]))
        case 1:
            return np.full(array.shape, rng.choice([0, -1, 10**9, np.nan, np.inf])).astype(
                array.dtype
            )
        case 2:
            return np.atleast_1d(array)[: rng.choice([0, 1, -1])]
        case 3:
            return np.atleast_1d(array)[..., : rng.choice([0, 1, -1])]
        case 4:
            return array[None]
        case 5:
            return array.T
    return np.zeros(())


def write_case(folder, facts, arrays, rng):
    way = rng.random()
    if way < 0.6:
        part = rng.choice(["config", "config", "config", "schema", "schema", *facts])
        facts = facts | {part: damaged_json(facts[part], rng)}
    elif way < 0.85 and arrays:
        own = [name for name in arrays if not name.startswith("network.")]
        name = rng.choice(own if own and rng.random() < 0.6 else list(arrays))
        others = {key: array for key, array in arrays.items() if key != name}
        arrays = others | ({} if rng.random() < 0.1 else {name: damaged_array(arrays[name], rng)})
    write_folder(folder, facts, arrays)
    if way >= 0.95:
        manifest = json.loads((folder / "model.json").read_text())
        (folder / "model.json").write_text(json.dumps(damaged_json(manifest, rng)))
    elif way >= 0.85:
        file = rng.choice(sorted(folder.iterdir()))
        file.write_bytes(damaged_bytes(file.read_bytes(), rng))


def prepare():
    models = list(originals())

    def attempt(rng):
        facts, arrays, data = rng.choice(models)
        with TemporaryDirectory() as room, warnings.catch_warnings(action="ignore"):
            write_case(Path(room, "model"), facts, arrays, rng)
            model = ff.load(Path(room, "model"))
            assert repr(model)
            assert len(model.history.columns)
            assert len(model.forecast(data).to_pandas())

    return attempt
