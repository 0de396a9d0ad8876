"""Where on the map a model errs, and its forecasts frame by frame."""

from dataclasses import dataclass, replace
from io import BytesIO

import numpy as np
from matplotlib import colormaps
from PIL import Image

from foreframe.core.figures import png_address, spread
from foreframe.core.metrics import known_mean
from foreframe.data.colours import MISSING, ColourScale
from foreframe.data.coordinates import north_up
from foreframe.data.grid_plots import Scene
from foreframe.evaluation.grids import GridOutcome
from foreframe.forecasts.grid import GridForecast

# Together these keep a page under 5 MB even where the maps are pure noise.
_MOST_PIXELS, _SHADES, _MOST_LEADS, _INPUTS, _MOST_CHANNELS = 192, 64, 8, 2, 4


class Scale(ColourScale):
    """Colours that a page can show."""

    def image(self, values: np.ndarray, most_pixels: int = _MOST_PIXELS) -> str:
        """The address of a (y, x) map in these colours, averaged over blocks if it is large."""
        block = -(-max(values.shape) // most_pixels)
        padded = np.pad(values, [(0, -size % block) for size in values.shape], "edge")
        means = known_mean(padded.reshape(len(padded) // block, block, -1, block), (1, 3))
        shares = np.ma.filled(self.norm(means), np.nan)
        shades = np.where(np.isnan(means), _SHADES, np.rint(shares.clip(0, 1) * (_SHADES - 1)))
        palette = self.colours(np.linspace(0, 1, _SHADES), bytes=True)[:, :3]
        image, file = Image.fromarray(shades.astype(np.uint8)), BytesIO()
        image.putpalette(palette.tobytes() + bytes.fromhex(MISSING[1:]))
        image.save(file, "PNG")
        return png_address(file.getvalue())


@dataclass(frozen=True)
class Tile:
    """One map; with no image, a place kept free."""

    caption: str
    image: str | None
    scale: Scale


@dataclass(frozen=True)
class Film:
    """Rows of maps that are shown in turn, each under its caption."""

    captions: list[str]
    frames: list[list[Tile]]


def shape_of(forecast: GridForecast) -> float:
    """The width of the map over its height, within what a page can show."""
    _, rows, columns, _ = forecast.mean.shape
    return float(np.clip(columns / rows / north_up(forecast.data.geometry)[2], 0.6, 3))


def scale_of(scene: Scene) -> Scale:
    """The colours of the scene's other pictures."""
    return Scale(**vars(scene.scale))


def error_maps(model: GridOutcome, baseline: GridOutcome) -> dict[str, list[Tile]]:
    """For the first few channels: each cell's RMSE under both, and the difference."""
    rows, columns, _ = north_up(model.forecast.data.geometry)
    found = {}
    for name in model.forecast.targets[:_MOST_CHANNELS]:
        pair = {
            one.forecast.model: np.sqrt(one.by_cell[rows, columns, one.parts.get_loc(name)])
            for one in (model, baseline)
        }
        both = np.stack(list(pair.values()))
        scale = replace(Scale.of(both), colours=colormaps["magma_r"], low=0)
        found[name] = [Tile(label, scale.image(errors), scale) for label, errors in pair.items()]
        if len(both) == 2:
            apart = Scale.about_zero(both[0] - both[1])
            found[name].append(Tile("difference", apart.image(both[0] - both[1]), apart))
    return found


def film_of(forecast: GridForecast) -> Film:
    """The first channel: the last inputs, then forecast, truth and error at some of the leads."""
    scene = forecast.scene()
    truth = np.full_like(scene.forecast, np.nan) if scene.truth is None else scene.truth
    scale, apart, film = scale_of(scene), Scale.about_zero(scene.forecast - truth), Film([], [])

    def add(caption: str, *maps: np.ndarray | None) -> None:
        tiles = zip(
            ("truth", "forecast", "forecast - truth"), maps, (scale, scale, apart), strict=True
        )
        film.captions.append(caption)
        film.frames.append([Tile(n, None if m is None else s.image(m), s) for n, m, s in tiles])

    for time, frame in zip(scene.input_times[-_INPUTS:], scene.inputs[-_INPUTS:], strict=True):
        add(f"{time}, input", frame, None, None)
    for place in spread(len(truth), _MOST_LEADS):
        actual, mean = truth[place], scene.forecast[place]
        add(f"{scene.lead_times[place]}, lead {forecast.leads[place]}", actual, mean, mean - actual)
    return film
