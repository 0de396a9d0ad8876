"""Pictures of a map forecast: a still and an animation, north up, with coordinates."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.image import AxesImage
from matplotlib.ticker import MaxNLocator
from PIL import Image

from foreframe.core.figures import Picture, literal, spread
from foreframe.core.files import PathLike, replacing
from foreframe.data.colours import CHANCES, MISSING, ColourScale
from foreframe.data.coordinates import north_up
from foreframe.data.placement import is_geographic, metres_in

MOST_MEMBERS = 4  # in one picture

_MOST_COLUMNS = 6
_MOST_ANIMATED_LEADS = 96
_FRAME_MILLISECONDS = 450


class Row(NamedTuple):
    """A (leads, y, x) series of maps, and its colours."""

    name: str
    maps: np.ndarray
    scale: ColourScale


class Ticks(NamedTuple):
    """Labels along one side of a map."""

    places: list[float]  # in cells
    labels: list[str]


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
    scale: ColourScale
    ticks: tuple[Ticks, Ticks]  # of y and of x
    members: tuple[np.ndarray, ...] = ()
    chances: tuple[Row, ...] = ()

    @classmethod
    def of(
        cls,
        title: str,
        geometry: xr.Dataset | None,
        inputs: np.ndarray,
        forecast: np.ndarray,
        truth: np.ndarray,
        captions: list[str],
        members: tuple[np.ndarray, ...] = (),
        chances: dict[str, np.ndarray] | None = None,
    ) -> "Scene":
        """From maps as the data holds them, and the captions of the inputs and then the leads."""
        rows, columns, aspect = north_up(geometry)
        turn = (slice(None), rows, columns)
        return cls(
            title=literal(title),
            units=literal("" if geometry is None else geometry.attrs.get("units", "")),
            inputs=inputs[turn],
            forecast=forecast[turn],
            truth=truth[turn] if np.isfinite(truth).any() else None,
            input_times=captions[: len(inputs)],
            lead_times=captions[len(inputs) :],
            aspect=aspect,
            scale=ColourScale.of(inputs, forecast, truth),
            ticks=(
                _ticks(geometry, "y", rows, inputs.shape[1]),
                _ticks(geometry, "x", columns, inputs.shape[2]),
            ),
            members=tuple(member[turn] for member in members),
            chances=tuple(Row(name, maps[turn], CHANCES) for name, maps in (chances or {}).items()),
        )

    @property
    def rows(self) -> list[Row]:
        """The forecast, its members and any truth, which share one scale; then the chances."""
        maps = {"forecast": self.forecast}
        maps |= {f"member {number}": member for number, member in enumerate(self.members, 1)}
        maps |= {} if self.truth is None else {"truth": self.truth}
        return [*(Row(name, each, self.scale) for name, each in maps.items()), *self.chances]

    def panel_size(self, longest: float) -> tuple[float, float]:
        """Width and height of one map, in inches."""
        _, rows, columns = self.forecast.shape
        ratio = float(np.clip(rows * self.aspect / columns, 0.4, 1.6))
        return longest / max(ratio, 1), longest * min(ratio, 1)


def still(scene: Scene) -> Picture:
    """The last input, then a few leads of each of the scene's rows, and of the error."""
    shown = spread(len(scene.forecast), _MOST_COLUMNS)
    truth = () if scene.truth is None else (scene.truth,)
    scene = replace(scene, scale=ColourScale.of(scene.inputs[-1:], scene.forecast, *truth))
    rows = [row._replace(maps=row.maps[shown]) for row in scene.rows]
    if scene.truth is not None:
        errors = scene.forecast[shown] - scene.truth[shown]
        rows.append(Row("forecast - truth", errors, ColourScale.about_zero(errors)))
    width, height = scene.panel_size(2.6 if len(shown) <= 3 else 2.0)
    picture = Picture(width * (len(shown) + 1) + 2.0, height * len(rows) + 1.0)
    picture.suptitle(scene.title)
    axes = picture.subplots(len(rows), len(shown) + 1, squeeze=False)
    _draw(axes[0, 0], scene, scene.inputs[-1], scene.scale, left=True, bottom=True)
    axes[0, 0].set_title(scene.input_times[-1], fontsize=9)
    axes[0, 0].set_ylabel("last input")
    for number, (row, panels) in enumerate(zip(rows, axes, strict=True)):
        for panel, frame in zip(panels[1:], row.maps, strict=True):
            image = _draw(panel, scene, frame, row.scale, bottom=row is rows[-1])
        panels[1].set_ylabel(row.name)
        panels[0].set_visible(number == 0)
        sharing = [place for place, other in enumerate(rows) if other.scale is row.scale]
        if number == sharing[0]:
            members = scene.members if row.scale is scene.scale else ()
            _bar(picture, image, axes[sharing], row.scale, scene.units, members, 12 * len(sharing))
    for panel, lead in zip(axes[0, 1:], shown, strict=True):
        panel.set_title(scene.lead_times[lead], fontsize=9)
    return picture


def overview(
    title: str, geometry: xr.Dataset | None, maps: np.ndarray, times: list[str]
) -> Picture:
    """A few (frames, y, x) maps side by side."""
    scene = Scene.of(title, geometry, maps, maps[:0], maps[:0], times)
    width, height = replace(scene, forecast=maps).panel_size(2.0)
    picture = Picture(width * len(maps) + 1.7, height + 0.8)
    axes = picture.subplots(1, len(maps), squeeze=False)[0]
    for panel, frame, time in zip(axes, scene.inputs, times, strict=True):
        image = _draw(panel, scene, frame, scene.scale, left=panel is axes[0], bottom=True)
        panel.set_title(time, fontsize=9)
    _bar(picture, image, axes, scene.scale, scene.title)
    return picture


def write_animation(scene: Scene, path: PathLike) -> None:
    """A GIF that plays the last inputs, and then the scene's rows side by side."""
    rows = scene.rows
    width, height = scene.panel_size(3.8 if len(rows) < 3 else 2.8)
    picture = Picture(max(width * len(rows) + 1.7 + 0.8 * bool(scene.chances), 4.5), height + 1.1)
    canvas, axes = FigureCanvasAgg(picture), picture.subplots(1, len(rows), squeeze=False)[0]
    images = [
        _draw(panel, scene, row.maps[0], row.scale, left=row is rows[0], bottom=True)
        for panel, row in zip(axes, rows, strict=True)
    ]
    valued = len(rows) - len(scene.chances)
    _bar(picture, images[0], axes[:valued], scene.scale, scene.units, scene.members)
    if scene.chances:
        _bar(picture, images[-1], axes[valued:], CHANCES, "")
    picture.suptitle(scene.title, fontsize=10)
    blank = ("\n", np.full_like(scene.inputs[0], np.nan, np.float32))
    script = [
        [(f"input\n{time}", frame)] * valued + [blank] * len(scene.chances)
        for time, frame in zip(scene.input_times, scene.inputs, strict=True)
    ] + [
        [(f"{row.name}\n{scene.lead_times[lead]}", row.maps[lead]) for row in rows]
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


def _draw(
    panel: Axes,
    scene: Scene,
    frame: np.ndarray,
    scale: ColourScale,
    left: bool = False,
    bottom: bool = False,
) -> AxesImage:
    """One map, with coordinates on the sides that are asked for."""
    colours = scale.colours.with_extremes(bad=MISSING)
    image = panel.imshow(frame, cmap=colours, norm=scale.norm, aspect=scene.aspect, origin="upper")
    panel.set_yticks(*scene.ticks[0])
    panel.set_xticks(*scene.ticks[1])
    panel.tick_params(labelleft=left, labelbottom=bottom, labelsize=7, length=2)
    return image


def _bar(
    picture: Picture,
    image: AxesImage,
    beside: Any,
    scale: ColourScale,
    label: str,
    members: tuple[np.ndarray, ...] = (),
    aspect: int = 20,
) -> None:
    """A colour bar. One wild member would wash out all maps, so an arrow marks what lies beyond."""
    under = any((member < scale.low).any() for member in members)
    over = any((member > scale.high).any() for member in members)
    extend = ("neither", "min", "max", "both")[under + 2 * over]
    label = "chance" if scale is CHANCES else label
    size: dict[str, Any] = {"shrink": 0.9, "aspect": aspect, "pad": 0.015}
    bar = picture.colorbar(image, ax=beside, label=label, extend=extend, **size)
    bar.set_ticks(scale.ticks, labels=[scale.label(tick) for tick in scale.ticks], fontsize=8)
    bar.minorticks_off()


def _ticks(geometry: xr.Dataset | None, axis: str, turn: slice, size: int) -> Ticks:
    """Round coordinates: degrees, kilometres or the axis' own numbers; else those of the cells."""
    values, unit = np.arange(size, dtype=float), ""
    if geometry is not None and axis in geometry.coords and geometry[axis].dtype.kind in "iuf":
        stated = geometry[axis].values.astype(float)
        if (np.diff(stated) > 0).all() or (np.diff(stated) < 0).all():
            values = stated
            if metres := metres_in(geometry):
                values, unit = values * metres / 1000, " km"
            elif is_geographic(geometry):
                unit = "°"
    values = values[turn]
    order = np.argsort(values)
    ticks = np.array(MaxNLocator(3, integer=True).tick_values(values.min(), values.max()))
    ticks = ticks[(ticks >= values.min()) & (ticks <= values.max())]
    labels = [f"{round(tick, 9) + 0.0:,.10g}{unit}" for tick in ticks]
    if unit == "°":
        sides = "NS" if axis == "y" else "EW"
        labels = [text.lstrip("-") + sides[text[0] == "-"] for text in labels]
    return Ticks(np.interp(ticks, values[order], order).tolist(), labels)
