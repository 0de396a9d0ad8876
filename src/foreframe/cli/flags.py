"""Flags that several commands share, and their parsing."""

import functools
import inspect
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import foreframe as ff
from foreframe.core.files import check_writable
from foreframe.data.options import READ_OPTIONS, ReadOptions
from foreframe.errors import InputError

Data = Annotated[
    list[str],
    Argument(metavar="DATA...", help="A file, folder, glob or database URL; - is standard input."),
]
Horizon = Annotated[str | None, Option(metavar="H", help="Steps ahead, or a duration such as 2d.")]
Model = Annotated[
    str | None, Option(metavar="NAME|FOLDER", help="A model's name, or a folder from fit.")
]
Leads = Annotated[str | None, Option(metavar="1,2,6", help="Grids: only these steps ahead.")]
Bounds = Annotated[
    str | None,
    Option(
        metavar="LOW,HIGH", help="Keep forecasts within these; leave a side empty for no limit."
    ),
]
TimeLimit = Annotated[
    float | None, Option(metavar="S", help="Seconds that a fit may take.  [default: 60]")
]
Steps = Annotated[
    int | None, Option(metavar="N", help="Fit for this many steps instead; the seed repeats it.")
]
Seed = Annotated[int, Option(metavar="N", help="Seed of a fit, and of sample paths.")]
Settings = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="A model's setting; repeats.")
]
Holidays = Annotated[str | None, Option(metavar="US-MN", help="Use this place's public holidays.")]
Related = Annotated[bool, Option("--related", help="Let each series draw on the others.")]
Device = Annotated[str | None, Option(metavar="NAME", help="cpu or cuda.  [default: the best]")]
Plot = Annotated[Path | None, Option(metavar="FILE", help="Write a picture, such as plot.png.")]
Lasting = Annotated[
    str | None, Option(metavar="6h", help="Count a crossing only if it lasts this long.")
]
Nixtla = Annotated[bool, Option("--nixtla", help="Use Nixtla's column names.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]


def reads_data(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options of `read` as flags; it receives those given as `**options`."""
    signature = inspect.signature(command)
    own = [one for one in signature.parameters.values() if one.kind is not one.VAR_KEYWORD]
    flags = []
    for name, option in READ_OPTIONS.items():
        repeats = option.default is not None
        kind: Any = list[str] | None if repeats else str | None
        text = f"{option.metadata['meaning']}{'; repeats' * repeats}."
        flag = Option(
            f"--{name.replace('_', '-')}", metavar=option.metadata["placeholder"], help=text
        )
        annotation = Annotated[kind, flag]
        flags.append(
            inspect.Parameter(
                name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
            )
        )

    @functools.wraps(command)
    def run(**given: Any) -> None:
        command(
            **{name: value for name, value in given.items() if value or name not in READ_OPTIONS}
        )

    run.__dict__["__signature__"] = signature.replace(parameters=[*own, *flags])
    run.__annotations__ = {one.name: one.annotation for one in [*own, *flags]}
    return run


def source_of(data: list[str]) -> str | list[str]:
    """One name, or the several that a shell made of a glob."""
    return data[0] if len(data) == 1 else data


def listed(text: str | None) -> Any:
    """`1,2,3` as a list, with None for an empty place; the verbs check the values."""
    if text is None:
        return None
    return [part.strip() or None for part in text.replace(":", ",").split(",")]


def parsed_settings(pairs: list[str] | None, flag: str = "--set") -> dict[str, object]:
    """`--set KEY=VALUE` flags as a mapping."""
    settings: dict[str, object] = {}
    for pair in pairs or ():
        key, equals, value = pair.partition("=")
        if not equals:
            raise InputError(f'{flag} takes KEY=VALUE, with an equals sign; found "{pair}"')
        settings[key.strip().replace("-", "_")] = value.strip()
    return settings


def check_outputs(
    data: list[str], options: Mapping[str, Any], models: Iterable[str | None], *outputs: Path | None
) -> None:
    """Before the work starts, refuse an output among the inputs, or two outputs to one file."""
    from foreframe.core.overlap import SourcePattern, check_apart
    from foreframe.reading.patterns import patterns_of

    taken = [*patterns_of(source_of(data), ReadOptions.of(options))]
    for folder in filter(None, models):
        taken += [SourcePattern.of(Path(folder, name)) for name in ("model.json", "weights-*")]
    written: set[Path] = set()
    for path in filter(None, outputs):
        check_apart(path, taken)
        if (target := path.resolve()) in written:
            raise InputError(f'"{path}" is already an output here; choose another name')
        written.add(target)


def budget_arguments(
    time_limit: float | None, steps: int | None, seed: int, device: str | None
) -> dict[str, Any]:
    """The flags that govern a fit, as arguments of the verbs."""
    if time_limit is not None and steps is not None:
        raise InputError("give --time-limit or --steps, not both")
    return {"time_limit": time_limit, "steps": steps, "seed": seed, "device": device}


def check_formats(data: list[str], out: Path | None, plot: Path | None) -> type:
    """Refuse outputs that cannot be written before the work starts; return the forecast's type."""
    from foreframe.reading.grids.sources import is_grid

    kind = ff.GridForecast if is_grid(source_of(data)) else ff.SeriesForecast
    for path, suffixes in ((out, kind.SUFFIXES), (plot, kind.PLOT_SUFFIXES)):
        if path is not None:
            check_writable(path, suffixes)
    return kind
