import numpy as np
import pandas as pd
import pytest

import foreframe as ff
from tests.samples import maps, numbers

HEIGHT = np.arange(30.0).reshape(6, 5)


def weather(folder, level):
    folder.mkdir(exist_ok=True)
    times = pd.date_range("2024-03-01", periods=100, freq="h")
    rain = level + np.arange(100) % 7
    pd.DataFrame({"time": times, "rain": rain}).to_csv(folder / "weather.csv", index=False)


def test_a_model_used_from_another_folder_keeps_to_the_files_of_its_fit(tmp_path, monkeypatch):
    weather(tmp_path / "fit", 0), weather(tmp_path / "other", 50)
    monkeypatch.chdir(tmp_path / "fit")
    np.save("height.npy", HEIGHT)
    own = ff.fit(maps(), 2, steps=2, future="weather.csv", static="height.npy", out=tmp_path / "m")
    expected = numbers(own.forecast(maps()))
    (tmp_path / "fit" / "height.npy").unlink()
    monkeypatch.chdir(tmp_path / "other")
    np.save("height.npy", -HEIGHT)
    model = ff.load(tmp_path / "m")
    forecast = model.forecast(maps())
    np.testing.assert_array_equal(numbers(forecast), expected)
    np.testing.assert_array_equal(forecast.data.runs[0].static[..., 0], HEIGHT)
    assert forecast.data.future["rain"][0] == 0
    given = model.forecast(maps(), future="weather.csv", static="height.npy").data
    assert (given.future["rain"][0], given.runs[0].static.min()) == (50, -29)
    (tmp_path / "fit" / "weather.csv").unlink()
    with pytest.raises(ff.InputError, match=r"fit.weather\.csv"):
        model.forecast(maps())


def test_stored_layers_serve_their_own_map_and_no_other():
    def city(height):
        return maps().assign_coords(x=np.arange(5)).to_dataset().assign(height=(("y", "x"), height))

    model = ff.fit(city(HEIGHT), 2, steps=2, variable="flow", static="height")
    assert model.forecast(city(-HEIGHT)).data.runs[0].static.min() == -29
    assert model.forecast(city(-HEIGHT).flow).data.runs[0].static.max() == 29
    for other in (maps(rows=7), maps().assign_coords(x=np.arange(5) + 9)):
        with pytest.raises(ff.InputError, match="another map"):
            model.forecast(other)
