"""Long horizons, directly and by rolling out: `python -m benchmarks.series_horizons`."""

from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.series_tasks import TASKS, Task, stacked
from foreframe.data.series import Cases
from foreframe.models.decoder.forecaster import DecoderForecaster, bundled

HORIZON, CONTEXT, ORIGINS = 4096, 4096, 24
BANDS = ((0, 96), (96, 720), (720, 2048), (2048, HORIZON))
BLOCKS = {"direct": HORIZON, "rolled out past 2,048": 2048, "rolled out by 96": 96}


def long_task(name: str) -> Task:
    """The task's data, with origins spread over all that has room for the horizon."""
    task = TASKS[name]()
    origins = np.linspace(CONTEXT, task.data.lengths.min() - HORIZON, ORIGINS).astype(int)
    series = np.arange(len(task.data))
    cases = Cases(series.repeat(ORIGINS), np.tile(origins, len(series)))
    return replace(task, cases=cases, horizon=HORIZON)


def medians(forecaster: DecoderForecaster, task: Task, block: int) -> np.ndarray:
    """(cases, HORIZON), where each block of leads takes those before it for readings."""
    values = task.data.history(task.cases, CONTEXT)[..., 0]
    starts = task.data.times(task.cases, -CONTEXT, 1 - CONTEXT)[:, 0]
    while values.shape[1] < CONTEXT + HORIZON:
        known = stacked(list(values), starts, task.data.clock.freq)
        ahead = forecaster.predict(known, known.ends(), tuple(range(1, block + 1)), ()).point
        values = np.hstack([values, ahead[..., 0]])
    return values[:, CONTEXT : CONTEXT + HORIZON]


def main() -> None:
    forecaster, rows = DecoderForecaster(bundled()), {}
    for name in ("etth1", "metro"):
        task = long_task(name)
        for way, block in BLOCKS.items():
            errors = np.abs(
                medians(forecaster, task, block) - task.data.truth(task.cases, HORIZON)[..., 0]
            )
            rows[name, way] = {f"{a + 1} to {b}": errors[:, a:b].mean() for a, b in BANDS}
    print(pd.DataFrame(rows).T.to_string(float_format="{:.4g}".format))


if __name__ == "__main__":
    main()
