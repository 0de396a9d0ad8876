"""One-hour rain nowcasts from three frames with no fit, over the scores of pysteps' STEPS.

python -m benchmarks.nowcasts
"""

import json
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

import foreframe as ff
from benchmarks.grid_tasks import data_file, quantile_loss
from foreframe.core.quantiles import DECILES

SEEN, MEMBERS = 3, 20  # frames before each origin; members of each forecast
BASIN, DISTRICT = 16, 8  # cells along the side of a box


@dataclass(frozen=True)
class Event:
    """Some hours of radar frames, in mm/h."""

    name: str
    minutes: int
    origins: list[int]
    leads: int
    heavy: float  # the rate that a tenth of the wet cells pass
    peers: dict[str, dict[str, float]]

    @cached_property
    def frames(self) -> np.ndarray:
        stored = np.load(data_file(f"../nowcasts/{self.name}.npz"))["hundredths"]
        return np.where(stored >= 0, stored / 100, np.nan).astype(np.float32)

    def forecast(self, origin: int) -> ff.GridForecast:
        seen, step = self.frames[origin - SEEN : origin], f"{self.minutes}min"
        return ff.forecast(seen, "1h", start_time="2024-06-01", freq=step)

    def scores(self, origin: int) -> dict[str, float]:
        """Boxes that the radars do not cover whole are left out."""
        made, truth = self.forecast(origin), self.frames[origin : origin + self.leads]
        mean, deciles, members = (
            np.nan_to_num(maps)
            for maps in (made.mean[..., 0], made.quantiles[..., 0, :], made.paths(MEMBERS)[..., 0])
        )
        totals = np.quantile(_in_boxes(members.mean(1), BASIN).mean(-1), DECILES, axis=0)
        true_totals = _in_boxes(truth.mean(0), BASIN).mean(-1)
        chance, happened = self._pours(members).mean(0), self._pours(truth)
        covered = ~np.isnan(_in_boxes(truth.sum(0), DISTRICT)).any(-1)
        return {
            "mse": np.nanmean(np.square(truth - mean)),
            "loss": np.nanmean(quantile_loss(truth, deciles)),
            "basin": np.nanmean(quantile_loss(true_totals, np.moveaxis(totals, 0, -1))),
            "heavy": np.square(chance - happened)[covered].mean(),
        }

    def _pours(self, maps: np.ndarray) -> np.ndarray:
        """For each district, whether some cell has heavy rain in the second half hour."""
        late = maps[..., self.leads // 2 :, :, :]
        return _in_boxes((late > self.heavy).any(-3), DISTRICT).any(-1)


def _in_boxes(maps: np.ndarray, side: int) -> np.ndarray:
    """(..., y, x) as (..., y / side, x / side, cells of a box), without the boxes cut short."""
    boxes = np.lib.stride_tricks.sliding_window_view(maps, (side, side), axis=(-2, -1))
    boxes = boxes[..., ::side, ::side, :, :]
    return boxes.reshape(*boxes.shape[:-2], -1)


def events() -> list[Event]:
    """Those that the data folder lists."""
    return [Event(**each) for each in json.loads(data_file("../nowcasts/events.json").read_text())]


def main() -> None:
    ratios = {}
    for event in events():
        scores = pd.DataFrame(map(event.scores, event.origins)).mean()
        ratios[event.name] = scores / pd.Series(event.peers["steps"])
    table = pd.DataFrame(ratios).T
    table.loc["geometric mean"] = np.exp(np.log(table).mean())
    print(table.round(3).to_string())


if __name__ == "__main__":
    main()
