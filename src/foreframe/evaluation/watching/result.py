"""`Watch`: the status of each sensor, and the forms that it is written in."""

import json
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import pandas as pd

from foreframe.core.files import PathLike, path_of, replacing
from foreframe.core.overlap import SourcePattern, check_apart
from foreframe.forecasts.geojson import LOCATED_SUFFIXES, write_located
from foreframe.forecasts.writing import json_rows

STATUSES = ("silent", "stuck", "abnormal", "alarm", "warning", "ok")  # the worst first

_GAUGES = {
    "probability": ("crossing_probability", "The chance of passing a level within the horizon."),
    "time": ("crossing_timestamp_seconds", "When the level is likely first passed, if it is."),
    "last_time": ("last_reading_timestamp_seconds", "The time of the newest reading."),
    "last_value": ("last_reading", "The newest reading, in the sensor's own unit."),
}


@dataclass(frozen=True, repr=False, eq=False)
class Watch:
    """What `watch` gives."""

    SUFFIXES: ClassVar = (*LOCATED_SUFFIXES, ".json", ".prom")

    table: pd.DataFrame
    notes: tuple[str, ...]
    sources: tuple[SourcePattern, ...]

    def __repr__(self) -> str:
        return f"<Watch: {self.summary}>"

    def _repr_html_(self) -> str:
        return str(self.table._repr_html_())

    @property
    def ok(self) -> bool:
        """Whether every sensor's status is `ok`."""
        return bool((self.table["status"] == "ok").all())

    @property
    def summary(self) -> str:
        """How many sensors have each status: `1 alarm, 3 ok`."""
        counts = self.table["status"].value_counts()
        return ", ".join(f"{counts[one]:,} {one}" for one in STATUSES if one in counts)

    def to_pandas(self) -> pd.DataFrame:
        """Columns `id, target, status, probability, time, last_time, last_value, reason`."""
        return self.table.copy()

    def to_json(self) -> str:
        """One object with `ok`, the rows as `sensors`, and `notes`."""
        ok, notes = json.dumps(self.ok), json.dumps(self.notes)
        return f'{{"ok":{ok},"sensors":{json_rows(self.table).decode()},"notes":{notes}}}\n'

    def to_prometheus(self) -> str:
        """Prometheus' text format. A time with no zone is taken to be this machine's."""
        from prometheus_client import CollectorRegistry, Gauge, generate_latest

        registry, names = CollectorRegistry(), ["id", "target"]
        gauge_of = partial(Gauge, namespace="foreframe", subsystem="watch", registry=registry)
        sensors = self.table[names].astype("str").to_numpy().tolist()
        states = gauge_of("status", "1 for the sensor's status, else 0.", [*names, "status"])
        for sensor, status in zip(sensors, self.table["status"], strict=True):
            for one in STATUSES:
                states.labels(*sensor, one).set(one == status)
        for column, (name, meaning) in _GAUGES.items():
            values, is_time = self.table[column], name.endswith("seconds")
            if is_time and values.dtype.kind != "M":
                continue  # step numbers are no times
            gauge = gauge_of(name, meaning, names)
            for sensor, value in zip(sensors, values, strict=True):
                if pd.notna(value):
                    number = value.to_pydatetime().timestamp() if is_time else value
                    gauge.labels(*sensor).set(number)
        return generate_latest(registry).decode()

    def save(self, path: PathLike) -> None:
        """Write `.json`, `.prom` or a table, whole or not at all, as a collector needs it."""
        check_apart(path, self.sources)
        suffix = path_of(path).suffix.lower()
        if suffix in LOCATED_SUFFIXES:
            write_located(self.table, path)
            return
        with replacing(path, self.SUFFIXES) as scratch:
            text = self.to_json() if suffix == ".json" else self.to_prometheus()
            scratch.write_bytes(text.encode())
