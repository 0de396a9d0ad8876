"""From all that was found about each sensor to its one status, in a table."""

import numpy as np
import pandas as pd

from foreframe.data.series import Cases, Series
from foreframe.evaluation.watching.faults import Reasons
from foreframe.evaluation.watching.outlook import Outlook
from foreframe.evaluation.watching.result import STATUSES
from foreframe.forecasts.tables import keyed
from foreframe.models.series.histories import SeriesRecord

_PRECEDENCE = ("silent", "alarm", "stuck", "abnormal", "warning")


def status_table(
    data: Series, now: Cases, record: SeriesRecord, reasons: dict[str, Reasons], outlook: Outlook
) -> pd.DataFrame:
    """A row for each sensor, the worst first. `reasons` has the sensors of each status."""
    clock, read = data.clock, record.readings > 0
    # Where the series measure different things, a target that one never had is no sensor.
    sensors = read | ~read.any(axis=1, keepdims=True) | ~read.any(axis=0)
    series, target = np.nonzero(sensors)
    statuses, texts = [], []
    for at in zip(series.tolist(), target.tolist(), strict=True):
        found = [status for status in _PRECEDENCE if at in reasons[status]]
        if "alarm" in found and "warning" in found:
            found.remove("warning")
        statuses.append(found[0] if found else "ok")
        parts = [reasons[one][at] for one in found[:1]]
        parts += [f"also {one}: {reasons[one][at]}" for one in found[1:]]
        texts.append("; ".join(parts) or outlook.texts.get(at, "reads as usual"))
    ages = np.where(read, record.age, 0).astype(int)
    lasts = clock.advance(data.starts[:, None], now.origins[:, None] - ages - 1)

    def shown(times: np.ndarray, known: np.ndarray) -> pd.Series:
        index = pd.Series(clock.index(times[sensors]))
        return (index if clock.freq else index.astype("Int64")).where(known[sensors])

    columns = {
        "status": statuses,
        "probability": outlook.probability[sensors],
        "time": shown(outlook.times, outlook.crosses),
        "last_time": shown(lasts, read),
        "last_value": record.last[sensors],
        "reason": texts,
    }
    table = keyed(data, data.id_table, series, target, {}, columns)
    if len(blank := _blank_series(data)):
        rows = blank.reindex(columns=table.columns).astype(table.dtypes)
        table = pd.concat([table, rows], ignore_index=True)
    ranks = table["status"].map(STATUSES.index)
    return table.iloc[np.lexsort((-table["probability"], ranks))].reset_index(drop=True)


def _blank_series(data: Series) -> pd.DataFrame:
    """Rows for the series that the reader left out, since all their readings are blank."""
    if data.id_columns is None:
        return pd.DataFrame()
    ids = data.id_columns.drop(index=list(data.ids))
    ids = ids.set_index(ids.columns[0]) if ids.shape[1] == 1 else ids
    series, target = np.indices((len(ids), len(data.targets))).reshape(2, -1)
    return keyed(data, ids, series, target, {}, {"status": "silent", "reason": "has no reading"})
