"""The command `inspect`: what was understood of a file."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import typer

import foreframe as ff
from foreframe.cli import flags
from foreframe.cli.flags import reads_data, source_of
from foreframe.cli.show import printable, show_json
from foreframe.core.wording import counted

if TYPE_CHECKING:
    import numpy as np

_BARS, _SPARK_WIDTH, _MOST_COLUMNS = "▁▂▃▄▅▆▇█", 40, 40


@reads_data
def inspect(data: flags.Data, as_json: flags.Json = False, **options: Any) -> None:
    """Show what was understood: times, step, columns, gaps and repairs."""
    known = ff.read(source_of(data), **options)
    facts = {
        "kind": known.kind,
        "freq": known.clock.freq,
        "timezone": known.clock.timezone,
        **asdict(known.summary),
        "targets": known.targets,
        **_extent(known),
        "notes": known.notes,
    }
    if as_json:
        show_json(facts)
    else:
        typer.echo(printable("\n".join([*_overview(facts), "", *_columns(known)])))


def _extent(data: "ff.Series | ff.Grid") -> dict[str, Any]:
    import numpy as np

    if isinstance(data, ff.Grid):
        return {"shape": data.shape}
    readings = np.count_nonzero(~np.isnan(data.values))
    gaps = int(data.lengths.sum()) * len(data.targets) - readings
    return {"series": len(data), "steps": int(data.lengths.sum()), "gaps": int(gaps)}


def _overview(facts: dict[str, Any]) -> list[str]:
    lines = {
        "time": " + ".join(facts["time"]),
        "step": facts["freq"] or "plain step numbers; --start-time and --freq give times",
        "zone": facts["timezone"],
        "span": facts["first"] and f"{facts['first']} to {facts['last']}",
    }
    if facts["kind"] == "grid":
        frames, rows, columns, channels = facts["shape"]
        size = f"{counted(frames, 'frame')} of {rows} x {columns} cells"
        lines["grid"] = f"{size}, {counted(channels, 'channel')}"
    else:
        lines["series"] = (
            f"{facts['series']:,}, of {counted(facts['steps'], 'step')} "
            f"from {counted(facts['rows'], 'row')}"
        )
        lines["gaps"] = f"{facts['gaps']:,} values missing" if facts["gaps"] else "none"
    shown = [*lines.items(), *(("note", note) for note in facts["notes"])]
    return [f"{name:<7}{text}" for name, text in shown if text]


def _columns(data: "ff.Series | ff.Grid") -> list[str]:
    names = data.targets[:_MOST_COLUMNS]
    width, traces = min(max(len("target"), *map(len, names)), 44), _traces(data)
    lines = [f"{'target':<{width}}  {'readings':>13}  {'mean':>11}  over time"]
    for place, name in enumerate(names):
        found = data.summary.columns.get(name)
        count = "" if found is None else f"{found.count:,}"
        mean = "" if found is None or found.mean is None else f"{found.mean:.6g}"
        lines.append(
            f"{name[:width]:<{width}}  {count:>13}  {mean:>11}  {_spark(traces[:, place])}"
        )
    if len(data.targets) > len(names):
        lines.append(f"and {len(data.targets) - len(names):,} more; --json lists all")
    return lines


def _traces(data: "ff.Series | ff.Grid") -> "np.ndarray":
    """(at most 40, targets): stretches of the longest series, or frames spread over a grid."""
    import numpy as np

    from foreframe.core.metrics import known_mean

    if isinstance(data, ff.Grid):
        origins = np.linspace(1, len(data), min(len(data), _SPARK_WIDTH)).astype(int)
        return np.stack([known_mean(data.window(origin, [-1]), (0, 1, 2)) for origin in origins])
    longest = data.lengths.argmax()
    values = data.values[data.offsets[longest] :][: data.lengths[longest], :_MOST_COLUMNS]
    parts = np.array_split(values, min(len(values), _SPARK_WIDTH))
    return np.stack([known_mean(part, 0) for part in parts])


def _spark(values: "np.ndarray") -> str:
    import numpy as np

    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    heights = (values - low) / ((high - low) or 1) * (len(_BARS) - 1)
    return "".join(" " if np.isnan(height) else _BARS[round(height)] for height in heights)
