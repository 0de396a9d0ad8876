"""The page, as a person uses it in a real browser."""

import io

import pandas as pd
import pytest
import xarray as xr

import foreframe as ff
from tests.browser import MARKUP, check_layout, chromium_page
from tests.samples import fitted, maps, table
from tests.serve.asking import TOKEN, csv

pytestmark = pytest.mark.xdist_group("service")

ONE = table([200]).drop(columns="unique_id")
DROP = """files => {
    const dataTransfer = new DataTransfer();
    for (const [name, bytes] of files)
        dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


@pytest.fixture(scope="module")
def tab():
    with chromium_page() as page:
        yield page


@pytest.fixture
def page(tab, bundled):
    tab.set_viewport_size({"width": 1280, "height": 800})
    tab.goto(bundled.url)
    return tab


def drop(page, files):
    page.evaluate(DROP, [[name, list(content)] for name, content in files.items()])


def forecast_shown(page, text=""):
    page.wait_for_selector(f"body:not(.stale) #status:has-text('Forecast for {text}')")


def enter(page, field, text):
    page.fill(field, text)
    page.press(field, "Enter")


def downloaded(page, button):
    with page.expect_download() as download:
        page.click(button)
    return download.value.suggested_filename, download.value.path().read_bytes()


def test_a_level_gives_the_chance_on_the_page_and_in_files_that_excel_reads(page):
    data = table([120] * 8).pivot(index="ds", columns="unique_id", values="y").add_suffix(" °C")
    drop(page, {"rooms.csv": data.to_csv().encode()})
    forecast_shown(page, "1 day")
    enter(page, "#horizon-count", "2")
    forecast = ff.forecast(data, "2d")
    level = round(forecast.reduce("max").forecast.iloc[-1], 1)
    enter(page, "[name=above]", str(level))
    page.wait_for_selector(f"#answer:has-text('above {level:g} within 2 days')")
    chance = forecast.crossing(above=level).probability.iloc[-1]
    assert 0.2 < chance < 0.99
    assert page.locator("#list label").first.inner_text().split("\n") == ["s7 °C", f"{chance:.0%}"]
    check_layout(page)

    name, content = downloaded(page, "#download")
    assert (name, content[:3]) == ("rooms-forecast.csv", b"\xef\xbb\xbf")
    found, expected = pd.read_csv(io.BytesIO(content)), forecast.to_pandas(above=level)
    assert found.target.tolist() == expected.target.tolist()
    assert list(found)[-1] == f"p_above_{level:g}"
    assert found.iloc[:, -1].tolist() == pytest.approx(expected.iloc[:, -1].tolist(), abs=1e-6)
    warnings = pd.read_csv(io.BytesIO(downloaded(page, "#download-warnings")[1]))
    assert warnings.loc[0, ["target", "status"]].tolist() == ["s7 °C", "warning"]


def test_the_keyboard_alone_answers_a_question_finds_a_series_and_reads_its_chart(page):
    data = (
        table([60] * 120)
        .assign(
            house=lambda rows: "h" + rows.unique_id.str[-1],
            room=lambda rows: "r" + rows.unique_id.str[1:-1],
        )
        .drop(columns="unique_id")
    )
    page.keyboard.press("Tab")
    with page.expect_file_chooser() as chooser:
        page.keyboard.press("Space")
    chooser.value.set_files({"name": "a.csv", "mimeType": "text/csv", "buffer": csv(data)})
    page.wait_for_selector("#problem:has-text('several series?')")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    forecast_shown(page)
    assert page.inner_text("#found").startswith("120 series")
    for _ in range(15):
        if not page.evaluate("document.activeElement.id === 'search'"):
            page.keyboard.press("Tab")
    page.keyboard.type("r11")
    assert page.inner_text("#found") == "10 of 120 series"
    for key in ("Tab", "ArrowUp", "Tab", "ArrowRight", "ArrowLeft"):
        page.keyboard.press(key)
    assert {"h9", "r11"} == set(page.inner_text("#series-name").removesuffix(": y").split("/"))
    time, reading = page.inner_text("#chart .readout").split(": reading ")
    assert time.split() == ["Wed", "20", "Mar", "2024,", "23:00"]
    assert float(reading.replace(",", "")) == pytest.approx(data.y.iloc[-1], abs=0.06)


def test_names_stay_text_in_every_panel_and_two_files_are_joined(page):
    data = table().replace(dict(zip(("s0", "s1", "s2"), MARKUP, strict=True)))
    data = data.rename(columns={"y": MARKUP[0]}).sort_values("ds")
    drop(page, {f"{MARKUP[0]}.csv": csv(data[:300]), "later.csv": csv(data[300:])})
    forecast_shown(page)
    assert sorted(page.locator("#list label > span").all_inner_texts()) == sorted(MARKUP)
    page.locator("#list label", has_text=MARKUP[1]).click()
    plot = page.locator("#chart .u-over")
    plot.hover(position={"x": plot.bounding_box()["width"] - 1, "y": 50})
    forecast = ff.forecast(data)
    last = forecast.to_pandas().query("id == @MARKUP[1]").iloc[-1]
    assert f"23:00: forecast {last.forecast:.1f}, likely" in page.inner_text("#chart .readout")

    for panel in ("totals", "parts", "trust"):
        page.click(f"#{panel} summary")
    peak = forecast.reduce("max").set_index("id").forecast[MARKUP[1]]
    assert float(page.inner_text("#totals td")) == pytest.approx(peak, abs=0.06)
    page.check("#together")
    page.select_option("#reduce", "sum")
    total = forecast.reduce("sum", by=[]).forecast[0]
    page.wait_for_selector(f"#totals td:text-is('{total:,.0f}')")
    page.press("#parts .plot", "End")
    parts = forecast.explain().query("id == @MARKUP[1]").iloc[-1]
    assert f"base {parts.level:.1f}, daily cycle" in page.inner_text("#parts .readout")
    assert "tried on 1 recent period" in page.inner_text("#trust .verdict")
    assert MARKUP[1] in page.frame_locator("#trust iframe").locator("main").inner_text()
    assert page.locator("main img[src=x], #list b").count() == 0
    check_layout(page)


def test_problems_are_put_in_plain_words(page):
    drop(page, {"empty.csv": b""})
    assert page.inner_text("#problem:visible") == 'The file "empty.csv" is empty. Export it again.'
    page.set_input_files("#files", {"name": "a.csv", "mimeType": "", "buffer": b"1\n" * 2**20})
    page.wait_for_selector("#problem:has-text('That is 2.0 MB, and this service takes 1 MB')")
    drop(page, {"dates.csv": b"day,y\n01/03/2024,1\n02/04/2024,2\n03/05/2024,4\n"})
    page.click("#problem button:text-is('Day first (1 March 2024)')")
    forecast_shown(page, "1 year")
    assert page.is_hidden("#problem")


def test_a_time_in_two_columns_can_be_chosen(page):
    parts = {"day": ONE.ds.dt.date, "clock": ONE.ds.dt.time, "sent": ONE.ds + pd.Timedelta("9D")}
    drop(page, {"a.csv": csv(pd.DataFrame(parts | {"y": ONE.y}))})
    forecast_shown(page)
    page.click("#reading summary")
    for name, wanted in (("day", True), ("clock", True), ("sent", False)):
        page.set_checked(f"#time [value={name}]", wanted)
    forecast_shown(page)
    assert page.locator("#time :checked").count() == 2
    assert "21 Mar 2024, 23:00" in " ".join(page.inner_text("#answer").split())


def test_a_failed_download_is_told_until_one_works_and_a_double_click_saves_once(page):
    drop(page, {"a.csv": csv(ONE)})
    forecast_shown(page)
    page.context.set_offline(True)
    page.click("#download")
    page.wait_for_selector("[role=alert]:has-text('did not answer')")
    page.context.set_offline(False)
    sent = []
    page.on("request", lambda request: sent.append(request.url))
    with page.expect_download():
        page.dblclick("#download", delay=60)
    page.click("#totals summary")  # requests go in turn, so a second download would come first
    page.wait_for_selector("#totals table")
    assert sum("format=csv" in url for url in sent) == 1
    assert page.locator("[role=alert]:visible").count() == 0


def test_frames_of_a_map_play_on_a_page_that_asks_for_its_token(page, guarded):
    page.goto(guarded.url)
    data = maps(frames=12)
    drop(page, {f"{n}.nc": bytes(data[n : n + 1].to_netcdf(engine="scipy")) for n in range(12)})
    enter(page, "#token", TOKEN)
    forecast_shown(page, "4 hours")
    assert page.inner_text("#map-time").split()[:4] == ["Forecast,", "1", "hour", "ahead"]
    first = page.get_attribute("#map", "src")
    page.press("#frame", "Home")
    assert page.inner_text("#map-time").startswith("Observed")
    assert page.get_attribute("#map", "src") != first
    page.click("#play")
    page.wait_for_function("() => document.getElementById('frame').value > 0")
    enter(page, "[name=above]", "100")
    page.wait_for_selector("#scale:has-text('100%')")
    check_layout(page)
    found = xr.load_dataset(io.BytesIO(downloaded(page, "#download")[1])).p_above_100
    expected = fitted("grid", "mean").forecast(data).probability(above=100)
    assert found.transpose(*expected.dims).values == pytest.approx(expected.values, abs=1e-6)


def test_a_second_table_and_holidays_change_the_forecast_as_in_the_library(page):
    data = ONE.assign(price=ONE.index * 7 % 11).assign(y=lambda rows: rows.y + 3 * rows.price)
    known, plan = data[:-24], data[-24:].drop(columns="y")
    drop(page, {"a.csv": csv(known)})
    page.click("#drivers summary")
    page.set_input_files("#ahead", {"name": "plan.csv", "mimeType": "", "buffer": csv(plan)})
    page.wait_for_selector("#future [value=price]:checked")
    page.select_option("#country", label="Germany")
    page.select_option("#district", label="Bayern")
    forecast_shown(page)
    expected = ff.forecast(known, future="price", ahead=plan, holidays="DE-BY").to_pandas()
    found = pd.read_csv(io.BytesIO(downloaded(page, "#download")[1]))
    assert found.forecast.tolist() == pytest.approx(expected.forecast.tolist(), rel=1e-4)
