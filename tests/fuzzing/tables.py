"""Tables with odd cells, rows, columns, bytes and options, in every format."""

import gzip
import io
import json
import warnings
import zipfile

import numpy as np
import pandas as pd

import foreframe as ff
from tests.fuzzing.damage import damaged_bytes, damaged_json

FORMATS = [
    "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S%z", "%Y-%m-%dT%H:%M:%SZ", "%d.%m.%Y %H:%M", "%Y-%m-%d",
    "%m/%d/%y %I:%M %p", "%d %b %Y %H:%M", "%Y%m%d%H%M", "%Y%m%d", "%s", "%s000", "%H:%M", "%Y-%m",
    "%Y", "%j", "%G-W%V",
]  # fmt: skip
CELLS = [
    "", " ", "0", "-1", "007", "1,234", "1.234", "1e308", "-1e308", "1e-320", "1e999", "9" * 30,
    "inf", "NaN", "-9999", "12 kWh", "5%", "(3)", "٣", "²", "true", "Total", "x", '"', "'", "\n",
    "\t", "\0", ",", ";", "=1+1", "é", "\ufeff", "x" * 300, "0001-01-01", "9999-12-31 23:59:59",
    "1970-01-01", "2024-02-30", "2024-03-31 02:30", "2024-10-27 02:30", "2024-01-01T00:00+99:99",
    "24:00", "99:99", "2024-01-01 00:00:00.000001", "31/12/99", "Jan-24", "2024Q5", "2024-W53",
    "PM", "45000.5", "1700000000", "20240230", "1899-12-30 14:00:00", "-0", ".", "1e", "+-1",
    "1:2:3:4", "1.5*", "7E", "12²", "118,118,118", "1,2,3", "Provisional", "of the", "# x", "2015",
]  # fmt: skip
NAMES = [
    "", "time", "date", "Date", "ds", "y", "unique_id", "id", "sensor", "year", "month", "day",
    "hour", "min", "week", "quarter", "doy", "t", "index", "file", "value", "row", "0", "V1",
    "00:00", "Jan", "2024-01-01", "Time, GMT+01:00", "UTC+14:99", "lat", "lon", "m", "d", "MST",
    "_value", "table", "result",
]  # fmt: skip
OPTIONS = {
    "freq": ["h", "D", "B", "W", "MS", "QE", "7min", "1us", "100Y", "SME"],
    "aggregate": ["mean", "sum", "last"],
    "start_time": ["2024-01-01", "0001-01-01", "9999-12-31", "2024-03-31T02:30+01:00"],
    "timezone": ["Europe/Berlin", "America/Santiago", "+05:30", "UTC"],
    "time_format": [*FORMATS, "%", "%d%d", "%Z"],
    "decimal": [".", ","],
    "missing": ["none", "0", "x"],
    "encoding": ["utf-8", "cp1251", "utf-16", "utf-7", "idna", "unicode_escape", "x"],
}
ROLES = ["target", "time", "id", "past", "future", "static"]


def clean_rows(rng):
    """A header and rows, in one of the shapes that the reader knows."""
    start = rng.choice(["2024-03-29", "2024-10-26", "1999-12-25"])
    step = rng.choice(["h", "h", "15min", "s", "D", "B", "W", "MS", "QE", "YS"])
    times = pd.date_range(start, periods=rng.choice([1, 2, 3, 9, 30, 70]), freq=step, tz="CET")
    layouts = [
        {"time": rng.choice(FORMATS)},
        {"time": rng.choice(FORMATS)},
        {
            "date": rng.choice(["%Y-%m-%d", "%d/%m/%Y", "%Y%m%d"]),
            "time": rng.choice(["%H:%M", "%H"]),
        },
        {"year": "%Y", "month": rng.choice(["%m", "%b"]), "day": "%d", "hour": "%H"},
        {"Year": "%Y", "DOY": "%j", "MST": "%H%M"},
        {"a": "%Y", "b": "%m", "c": "%d", "at": "%H:%M"},
        {},
    ]
    layout, sensors = rng.choice(layouts), rng.choice([[], [], ["a", "b"]])
    stamps = [[time.strftime(form) for form in layout.values()] for time in times]
    rows = [
        [*stamp, *sensor, f"{rng.gauss(20, 3):.2f}", str(rng.randrange(9))]
        for sensor in [[name] for name in sensors] or [[]]
        for stamp in stamps
    ]
    rows = [[*layout, *["sensor"] * bool(sensors), "level", "count"], *rows]
    return [list(row) for row in zip(*rows, strict=True)] if rng.random() < 0.06 else rows


def spoil(rows, rng):
    row, column = rng.randrange(len(rows)), rng.randrange(len(rows[0]))
    match rng.randrange(10):
        case 0:
            rows[0][column] = rng.choice(NAMES)
        case 1:
            cell = rng.choice(CELLS)
            for each in rows[max(row, 1) if rng.random() < 0.5 else 1 :]:
                each[column] = cell
        case 2:
            rows.insert(rng.randrange(len(rows) + 1), rows[row].copy())
        case 3:
            rows[1:] = rng.sample(rows[1:], rng.randint(0, len(rows) - 1))
        case 4:
            name = rng.choice(NAMES)
            for each in rows:
                each.insert(0, name if each is rows[0] else each[column])
        case 5:
            cell = damaged_bytes(rows[row][column].encode(), rng)
            rows[row][column] = cell.decode(errors="ignore")
        case _:
            rows[row][column] = rng.choice(CELLS)


def typed(rows):
    """As a frame, with numbers and times wherever a whole column reads as those."""
    frame = pd.DataFrame(rows[1:], columns=[f"{n}{' ' * at}" for at, n in enumerate(rows[0])])
    for name in frame:
        for convert in (pd.to_numeric, lambda cells: pd.to_datetime(cells, format="ISO8601")):
            try:
                frame[name] = convert(frame[name])
                break
            except (ValueError, OverflowError, TypeError):
                continue
    return frame


def as_text(rows, rng):
    mark, quote = rng.choice(",,;\t| "), rng.choice(["", "", '"'])
    lines = [mark.join(quote + cell + quote for cell in row) for row in rows]
    text = rng.choice(["\n", "\r\n", "\r"]).join(["Logger 7"] * rng.choice([0, 0, 1]) + lines)
    text = text.replace(".", ",") if mark == ";" and rng.random() < 0.5 else text
    return text.encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]), "replace")


def as_aligned(rows, rng):
    """Columns of fixed width, below prose or comments, with a remark here and there."""
    widths = [max(map(len, column)) + 2 for column in zip(*rows, strict=True)]
    lines = [
        "".join(map(str.rjust, row, widths)) + rng.choice(["", "", "", "#", "  Not checked"])
        for row in rows[rng.random() < 0.2 :]
    ]
    above = rng.sample(["Upper Farm", "# mean of  day", "Lat 51.4 25m", "It is new.", "", "#"], 3)
    return "\n".join([*above, *lines]).encode(errors="replace")


def as_json(rows, rng):
    records = [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]
    columns = {name: cells for name, *cells in zip(*rows, strict=True)}
    forms = [records, columns, {"columns": rows[0], "data": rows[1:]}, {"a": records}]
    forms += [[row[:1] + row[-1:] for row in rows[1:]], {row[0]: row[-1] for row in rows[1:]}]
    content = rng.choice(forms)
    sites = [{"name": name, "site": {"lat": 1, "lon": 2}, "rows": content} for name in "ab"]
    content = rng.choice([content, content, sites, [content] * 2, dict.fromkeys("ab", content)])
    content = damaged_json(content, rng) if rng.random() < 0.7 else content
    lined = isinstance(content, list) and rng.random() < 0.3
    return "\n".join(map(json.dumps, content if lined else [content])).encode()


def as_workbook(rows, rng):
    whole, spoiled = io.BytesIO(), io.BytesIO()
    frame = typed(rows)
    odd = [
        n for n, c in frame.items() if c.dtype.kind == "M" and (c.dt.tz or c.dt.year.min() < 1900)
    ]
    frame.astype(dict.fromkeys(odd, str)).to_excel(whole, index=False, engine="xlsxwriter")
    with zipfile.ZipFile(whole) as old, zipfile.ZipFile(spoiled, "w") as new:
        for name in old.namelist():
            chance = 0.3 if "sheet1" in name else 0.03
            content = old.read(name)
            new.writestr(name, damaged_bytes(content, rng) if rng.random() < chance else content)
    return spoiled.getvalue()


def as_parquet(rows, rng):
    frame = typed(rows)
    return frame.astype(dict.fromkeys(frame.select_dtypes(object, exclude="str"), str)).to_parquet()


def source_of(rows, rng):
    if rng.random() < 0.12:
        return typed(rows)
    writers = [as_text, as_aligned, as_json, as_workbook, as_parquet]
    data = rng.choices(writers, [12, 4, 5, 1, 2])[0](rows, rng)
    if rng.random() < 0.04:
        data = gzip.compress(data, mtime=0)
    elif rng.random() < 0.06:
        with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
            archive.writestr("a.csv", data)
            archive.writestr(
                rng.choice(["b.csv", "b.txt"]), rng.choice([data, as_text(clean_rows(rng), rng)])
            )
        data = packed.getvalue()
    return io.BytesIO(damaged_bytes(data, rng) if rng.random() < 0.3 else data)


def case(rng):
    rows = clean_rows(rng)
    for _ in range(rng.choice([0, 1, 1, 2, 3, 6])):
        spoil(rows, rng)
    options = {name: rng.choice(among) for name, among in OPTIONS.items() if rng.random() < 0.07}
    options |= {role: rng.choice(rows[0]) for role in ROLES if rng.random() < 0.06}
    if "sensor" in rows[0] and rng.random() < 0.8:
        options["id"] = "sensor"
    if "aggregate" in options or "start_time" in options:
        options.setdefault("freq", rng.choice(OPTIONS["freq"]))
    with warnings.catch_warnings(action="ignore"):
        return source_of(rows, rng), options


def attempt(rng):
    source, options = case(rng)
    with warnings.catch_warnings(action="error"):
        data = ff.read(source, **options)
    assert data.lengths.min() > 0
    assert not np.isinf(data.values).any()


def prepare():
    return attempt
