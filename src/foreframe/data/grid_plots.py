"""Pictures of a map forecast: a still and an animation, on one colour scale, north up."""

from dataclasses import dataclass

import numpy as np
import xarray as xr
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import Normalize
from matplotlib.image import AxesImage
from PIL import Image

from foreframe.core.figures import Picture, literal, spread
from foreframe.core.files import PathLike, replacing
from foreframe.data.coordinates import north_up

_MOST_COLUMNS = 6
_MOST_ANIMATED_LEADS = 96
_FRAME_MILLISECONDS = 450


@dataclass(frozen=True)
class Scene:
    """One channel's (frames, y, x) maps, turned north up, with a caption for each frame."""

    title: str
    units: str
    inputs: np.ndarray
    forecast: np.ndarray
    truth: np.ndarray | None
    input_times: list[str]
    lead_times: list[str]
    aspect: float  # a cell's height over its width
    scale: Normalize

    @classmethod
    def of(
        cls,
        title: str,
        geometry: xr.Dataset | None,
        inputs: np.ndarray,
        forecast: np.ndarray,
        truth: np.ndarray,
        captions: list[str],
    ) -> "Scene":
        """From maps as the data holds them, and the captions of the inputs and then the leads."""
        rows, columns, aspect = north_up(geometry)
        inputs, forecast, truth = (maps[:, rows, columns] for maps in (inputs, forecast, truth))
        return cls(
            title=literal(title),
            units=literal("" if geometry is None else geometry.attrs.get("units", "")),
            inputs=inputs,
            forecast=forecast,
            truth=truth if np.isfinite(truth).any() else None,
            input_times=captions[: len(inputs)],
            lead_times=captions[len(inputs) :],
            aspect=aspect,
            scale=Normalize(*colour_limits(np.concatenate([inputs[-1:], forecast, truth]))),
        )

    def panel_size(self, longest: float) -> tuple[float, float]:
        """Width and height of one map, in inches."""
        _, rows, columns = self.forecast.shape
        ratio = float(np.clip(rows * self.aspect / columns, 0.4, 1.6))
        return longest / max(ratio, 1), longest * min(ratio, 1)


def still(scene: Scene) -> Picture:
    """A column for the last input and for each of a few leads; rows of forecast, truth, error."""
    shown = spread(len(scene.forecast), _MOST_COLUMNS)
    rows = {"forecast": scene.forecast[shown]}
    if scene.truth is not None:
        rows |= {"truth": scene.truth[shown], "error": scene.forecast[shown] - scene.truth[shown]}
    width, height = scene.panel_size(2.6 if len(shown) <= 3 else 2.0)
    picture = Picture(width * (len(shown) + 1) + 1.5, height * len(rows) + 1.0)
    picture.suptitle(scene.title)
    axes = picture.subplots(len(rows), len(shown) + 1, squeeze=False)
    image = _draw(axes[0, 0], scene, scene.inputs[-1])
    axes[0, 0].set_title(scene.input_times[-1], fontsize=9)
    axes[0, 0].set_ylabel("last input")
    picture.colorbar(image, ax=axes[:2], label=scene.units, shrink=0.9)
    for row, (name, maps) in enumerate(rows.items()):
        images = [_draw(a, scene, frame) for a, frame in zip(axes[row, 1:], maps, strict=True)]
        axes[row, 1].set_ylabel(name)
        axes[row, 0].set_visible(row == 0)
        if name == "error":
            reach = max(colour_limits(np.abs(maps))[1], 1e-12)
            for image in images:
                image.set(cmap=colormaps["RdBu_r"].with_extremes(bad="0.8"))
                image.set_norm(Normalize(-reach, reach))
            picture.colorbar(image, ax=axes[row], label="forecast - truth", shrink=0.9, aspect=10)
    for panel, lead in zip(axes[0, 1:], shown, strict=True):
        panel.set_title(scene.lead_times[lead], fontsize=9)
    return picture


def overview(
    title: str, geometry: xr.Dataset | None, maps: np.ndarray, times: list[str]
) -> Picture:
    """A few (frames, y, x) maps side by side."""
    scene = Scene.of(title, geometry, maps[:0], maps, maps[:0], times)
    width, height = scene.panel_size(2.0)
    picture = Picture(width * len(maps) + 1.2, height + 0.6)
    axes = picture.subplots(1, len(maps), squeeze=False)[0]
    for panel, frame, time in zip(axes, scene.forecast, times, strict=True):
        image = _draw(panel, scene, frame)
        panel.set_title(time, fontsize=9)
    picture.colorbar(image, ax=axes, label=scene.title, shrink=0.9)
    return picture


def write_animation(scene: Scene, path: PathLike) -> None:
    """A GIF that plays the last inputs, then the forecast beside the truth where that is known."""
    films = {"forecast": scene.forecast} | ({} if scene.truth is None else {"truth": scene.truth})
    width, height = scene.panel_size(3.8)
    picture = Picture(max(width * len(films) + 1.2, 4.5), height + 0.9)
    canvas, axes = FigureCanvasAgg(picture), picture.subplots(1, len(films), squeeze=False)[0]
    images = [_draw(panel, scene, scene.inputs[0]) for panel in axes]
    picture.colorbar(images[0], ax=axes, label=scene.units, shrink=0.9)
    picture.suptitle(scene.title, fontsize=10)
    script = [
        [(f"input\n{time}", frame)] * len(films)
        for time, frame in zip(scene.input_times, scene.inputs, strict=True)
    ] + [
        [(f"{name}\n{scene.lead_times[lead]}", maps[lead]) for name, maps in films.items()]
        for lead in spread(len(scene.forecast), _MOST_ANIMATED_LEADS)
    ]
    pages = []
    for panels in script:
        for panel, image, (caption, frame) in zip(axes, images, panels, strict=True):
            panel.set_title(caption, fontsize=9)
            image.set_data(frame)
        canvas.draw()
        picture.set_layout_engine("none")  # the first page's layout holds for all
        pages.append(Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB"))
    # One palette keeps colours from flickering; the colour bar puts all of them on each page.
    palette = pages[-1].quantize(256, Image.Quantize.MAXCOVERAGE)
    first, *rest = (page.quantize(palette=palette, dither=Image.Dither.NONE) for page in pages)
    with replacing(path) as scratch:
        first.save(
            scratch, "GIF", save_all=True, append_images=rest, duration=_FRAME_MILLISECONDS, loop=0
        )


def _draw(panel: Axes, scene: Scene, frame: np.ndarray) -> AxesImage:
    panel.set(xticks=[], yticks=[])
    colours = colormaps["viridis"].with_extremes(bad="0.8")
    return panel.imshow(frame, cmap=colours, norm=scene.scale, aspect=scene.aspect, origin="upper")


def colour_limits(maps: np.ndarray) -> tuple[float, float]:
    """Ends of a colour scale that a few extreme cells do not stretch, however sparse the map."""
    values = maps[np.isfinite(maps)]
    if not values.size:
        return 0.0, 1.0
    low = float(np.quantile(values, 0.002))
    above = values[values > low + 0.005 * (values.max() - low)]
    return low, float(np.quantile(above, 0.995)) if above.size else low + 1
