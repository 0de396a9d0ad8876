import base64
import io
import re

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import foreframe as ff
from foreframe.evaluation.report import cases
from foreframe.evaluation.report.maps import error_maps
from tests.browser import MARKUP, check_layout, chromium_page
from tests.samples import HORIZON, fitted, maps, table


def marked_table():
    data = table().drop(index=[50, 51])
    return data.replace({"unique_id": dict(zip(("s0", "s1", "s2"), MARKUP, strict=True))})


def written(result, folder):
    result.report(folder / "report.html")
    return folder / "report.html"


def test_the_report_of_series_in_a_browser(tmp_path):
    result = ff.backtest(marked_table(), 6, windows=6)
    with chromium_page() as page:
        page.goto(written(result, tmp_path).as_uri())
        check_layout(page)
        assert " ".join(page.inner_text("#verdict").split()).startswith(result.verdict)
        assert f"{result.scores.mase['decoder']:#.4g}" in page.inner_text("#scores .marked")
        assert page.locator("#examples img").count() == 3
        names = page.locator("#parts tbody th").all_inner_texts()
        assert sorted(name[:20] for name in names) == sorted(name[:20] for name in MARKUP)
        assert "masked 2 missing values" in page.inner_text("#notes")
        assert page.inner_text("#command pre") == "ff.backtest(<DataFrame>, horizon=6, windows=6)"


def test_the_report_of_a_grid_plays_in_a_browser(tmp_path):
    data = maps().assign_coords(channel=list(MARKUP[:2]))
    result = ff.backtest(data, models=[ff.fit(data, 3, "mean")], windows=5)
    with chromium_page() as page:
        page.goto(written(result, tmp_path).as_uri())
        check_layout(page)
        assert page.locator("#error-maps h3").all_inner_texts() == list(MARKUP[:2])
        assert page.locator("#error-maps img").count() == 6
        shown = page.locator(".frame:visible h3")
        assert shown.inner_text().endswith("lead 3")
        worst = result.by_window.rmse.loc["mean (1)"].idxmax()
        page.select_option("#player select", index=2)
        last = pd.Timestamp(data.time.to_numpy()[-1 - 3 * (5 - worst)])
        assert shown.inner_text() == f"{last:%Y-%m-%d %H:%M}, lead 3"
        page.locator("#player input").fill("0")
        assert shown.inner_text().endswith("input")
        page.click("#player button")
        page.wait_for_selector(".frame:visible h3:has-text('lead')")


def test_names_stay_text_without_a_browser_too(tmp_path):
    data = marked_table().rename(columns={"y": MARKUP[0]})
    result = ff.backtest(data, HORIZON, "last", id="unique_id")
    known = result.data
    grid = ff.read(maps().assign_coords(channel=list(MARKUP[:2])))
    shown = [known, ff.forecast(known, 2), result, grid, ff.forecast(grid, 2, "last")]
    pages = [written(result, tmp_path).read_text(), *(one._repr_html_() for one in shown)]
    for html in pages:
        assert "<img src=x" not in html
        assert 'src="data:image/png' in html
        assert not re.search(r'(src|href)="(?!data:)', html)
    assert "&lt;img src=x" in ff.fit(known, 2, "last")._repr_html_()


def test_a_trained_model_shows_its_loss_in_a_notebook():
    assert "data:image/png" in fitted("series", "lstm")._repr_html_()


def test_the_best_and_worst_forecasts_are_those_with_the_least_and_most_error():
    steps = np.arange(40.0)
    data = pd.DataFrame({"flat": 0 * steps + 3, "c": -3 * steps, "a": -steps, "b": -2 * steps})
    outcome = ff.backtest(data, 3, "last", windows=1).outcomes["last"]
    found = {
        k: (one.label, mae) for k, (one, mae) in cases.telling_examples(outcome, "mae").items()
    }
    assert found == {"Best": ("a", 2), "Typical": ("b", 4), "Worst": ("c", 6)}


def test_a_window_that_is_all_but_flat_is_no_example():
    wave = np.sin(np.arange(200.0)) + 2
    idle = np.where(np.arange(200) < 150, wave, 0)
    idle[-2] = 0.001
    outcome = ff.backtest(pd.DataFrame({"busy": wave, "idle": idle}), 6, "last", windows=4)
    shown = cases.telling_examples(outcome.outcomes["last"], "mase")
    assert [example.label for example, _ in shown.values()] == ["busy"] * 3


def test_the_error_map_shows_where_the_errors_are_with_north_up():
    data = (0 * maps(channels=1)).assign_coords(y=np.arange(6.0))
    data[:, -1, 0] = np.arange(90)[:, None]  # the north-west corner
    data[:, 0, 4] = np.nan
    outcome = ff.backtest(data, 2, "last", windows=3).outcomes["last"]
    assert outcome.by_cell[-1, 0, 0] == pytest.approx(2.5)
    ((tile,),) = error_maps(outcome, outcome).values()
    shades = np.array(Image.open(io.BytesIO(base64.b64decode(tile.image.partition(",")[2]))))
    assert {tuple(place): shades[*place] for place in np.argwhere(shades)} == {
        (0, 0): 63,
        (5, 4): 64,
    }


def test_the_report_stays_small_for_many_series_and_for_large_noisy_maps(tmp_path):
    rng = np.random.default_rng(0)
    ids, steps = np.arange(10_000).repeat(30), np.tile(np.arange(30), 10_000)
    many = pd.DataFrame({"unique_id": ids, "ds": steps, "y": rng.normal(size=len(ids))})
    result = ff.backtest(many, models=[ff.fit(many, 2, "mean"), "last"], windows=2)
    assert written(result, tmp_path).stat().st_size < 1e6
    noise = rng.random((52, 192, 192), np.float32)
    result = ff.backtest(noise, 9, "last", windows=3)
    assert written(result, tmp_path).stat().st_size < 4e6  # more channels add 0.5 MB


@pytest.mark.parametrize(
    "data",
    [
        pd.DataFrame({"a": np.zeros(30), "b": np.ones(30)}),
        pd.DataFrame({"a": [*range(24), *[np.nan] * 5, 1], "b": [1, *[np.nan] * 29]}),
        np.zeros((20, 1, 1)),
    ],
    ids=["constants", "gaps", "one blank cell"],
)
def test_data_with_little_to_score_still_gets_a_report(data, tmp_path):
    result = ff.backtest(data, models=[ff.fit(data, 1, "mean")], windows=6)
    text = re.sub(
        "<style>.*</style>|<script>.*</script>|<[^>]*>",
        " ",
        written(result, tmp_path).read_text(),
        flags=re.S,
    )
    assert "Scores" in text
    assert not re.search(r"\b(nan|inf)\b", text)
