"""The time from dropping a file on the page to seeing its forecast, in headless Chromium.

python -m benchmarks.page

The files are simulated. The time runs from the drop to the frame after the one that draws the
result, so it holds the upload, the reading, the forecast and the chart.
"""

import shutil
import statistics
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks.running_service import running_service
from foreframe import simulated

_REPEATS = 5
_DROP = """input => new Promise((resolve, reject) => {
    const dataTransfer = new DataTransfer();
    for (const file of input.files) dataTransfer.items.add(file);
    const [result, problem] = ["result", "problem"].map((id) => document.getElementById(id));
    const start = performance.now();
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
    const look = () => {
        if (!problem.hidden) reject(problem.innerText);
        else if (result.hidden) requestAnimationFrame(look);
        else requestAnimationFrame(() => resolve((performance.now() - start) / 1000));
    };
    look();
})"""


def write_files(folder: Path) -> dict[str, Path]:
    tables = {
        "1 sensor, 40 days of hours": simulated.sensors(1),
        "8 sensors, a year of hours": simulated.sensors(8, 365),
        "200 sensors, 40 days of hours": simulated.sensors(200),
    }
    files = {}
    for place, (name, table) in enumerate(tables.items()):
        files[name] = folder / f"{place}.csv"
        table.rename(columns={"sensor": "unique_id"}).to_csv(files[name], index=False)
    files["24 x 24 cells, 21 days of hours"] = folder / "city.nc"
    simulated.city().to_netcdf(folder / "city.nc", engine="h5netcdf")
    return files


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, running_service() as service:
        files = write_files(Path(folder))
        with sync_playwright() as playwright:
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            print("| File | Size | First drop | Median of later ones |\n|---|---|---|---|")
            for name, path in files.items():
                seconds = []
                for _ in range(1 + _REPEATS):
                    page.goto(service.url)
                    # A field of its own holds the file, as a file manager would before the drop.
                    held = page.evaluate_handle(
                        "Object.assign(document.createElement('input'), { type: 'file' })"
                    ).as_element()
                    held.set_input_files(path)
                    seconds.append(held.evaluate(_DROP))
                size, later = path.stat().st_size / 2**20, statistics.median(seconds[1:])
                print(f"| {name} | {size:.2f} MB | {seconds[0]:.2f} s | {later:.2f} s |")


if __name__ == "__main__":
    main()
