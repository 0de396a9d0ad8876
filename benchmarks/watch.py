"""How often `watch` flags real sensors, and how many faults simulated in them it finds.

python -m benchmarks.watch [--checks N]
"""

import argparse
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

import foreframe as ff
from benchmarks.series_tasks import data_file

FLAGS = ("silent", "stuck", "abnormal")
LONGEST, FEWEST_DAYS = 3000, 4  # of the history that a check is given, in steps and in days

Fault = Callable[[np.ndarray, int, np.random.Generator], None]  # changes a history in place


def sensors() -> Iterator[tuple[str, str, list[np.ndarray]]]:
    """Each set's name, its step, and the readings of each of its sensors."""
    parts = [pd.read_csv(data_file(f"woodsense_{part}.csv")) for part in ("train", "test")]
    groups = [
        rows.humidity.to_numpy() for part in parts for _, rows in part.groupby("reindexed_id")
    ]
    yield "woodsense", "1h", groups
    for name, step in (("jena_hour", "1h"), ("jena_10min", "10min")):
        table = pd.read_parquet(data_file("").parent / "board" / f"{name}.parquet")
        yield name, step, list(table.drop(columns=["id", "time"]).to_numpy(float).T)


def jump(steps: int) -> Fault:
    """The last `steps` readings move up or down by three times the mean daily range of a week."""

    def fault(values: np.ndarray, day: int, rng: np.random.Generator) -> None:
        days = values[-min(len(values) // day, 7) * day :].reshape(-1, day)
        values[-steps:] += 3 * np.ptp(days, axis=1).mean() * rng.choice([-1, 1])

    return fault


def frozen(values: np.ndarray, day: int, _: np.random.Generator) -> None:
    values[-day:] = values[-day]


def unread(values: np.ndarray, day: int, _: np.random.Generator) -> None:
    values[-day // 2 :] = np.nan


def statuses(histories: list[np.ndarray], step: str) -> np.ndarray:
    """The status of each history. They are moved in time so that all end at once."""
    times = pd.date_range(end="2021-01-01", periods=LONGEST, freq=step)
    table = pd.concat(
        pd.DataFrame({"check": number, "time": times[-len(values) :], "value": values})
        for number, values in enumerate(histories)
    )
    return ff.watch(table, id="check").to_pandas().sort_values("id").status.to_numpy(str)


def measure(step: str, readings: list[np.ndarray], checks: int) -> dict[str, float]:
    """Shares of `checks` checks, at random times of the sensors in turn."""
    day, rng = pd.Timedelta("1D") // pd.Timedelta(step), np.random.default_rng(0)
    chosen = [readings[number % len(readings)] for number in range(checks)]
    ends = [rng.integers(FEWEST_DAYS * day, len(values)) for values in chosen]

    def run(fault: Fault | None, later: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """The statuses, and whether the fault changed anything."""
        clean = [one[: end + later][-LONGEST:] for one, end in zip(chosen, ends, strict=True)]
        faulty = [values.copy() for values in clean]
        for number, values in enumerate(faulty if fault else ()):
            fault(values, day, np.random.default_rng(number))
        changed = [not np.array_equal(a, b) for a, b in zip(clean, faulty, strict=True)]
        return statuses(faulty, step), np.array(changed)

    healthy, _ = run(None)
    (first, moved), (second, _) = run(jump(1)), run(jump(2), later=1)
    still, changed = run(frozen)
    at_rest = np.array([one[end - day] == 0 for one, end in zip(chosen, ends, strict=True)])
    return {
        "flagged": np.isin(healthy, FLAGS).mean(),
        **{f"as {status}": (healthy == status).mean() for status in FLAGS},
        "jump": ((first == "abnormal") | (second == "abnormal"))[moved].mean(),
        "frozen": (still == "stuck")[changed & ~at_rest].mean(),
        "frozen, at 0 too": np.isin(still, FLAGS)[changed].mean(),
        "unread": (run(unread)[0] == "silent").mean(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--checks", type=int, default=630, help="for each set")
    checks = parser.parse_args().checks
    rows = {name: measure(step, readings, checks) for name, step, readings in sensors()}
    print(pd.DataFrame(rows).T.to_string(float_format="{:.1%}".format))


if __name__ == "__main__":
    main()
