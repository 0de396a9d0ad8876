import io
import os
import sqlite3
import subprocess
import sys
import traceback
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sqlalchemy

import foreframe as ff
from foreframe.cli.main import main
from tests import postgres

HOURS = pd.date_range("2024-03-29", periods=120, freq="h", unit="us")
LOADS = np.arange(240) % 11 + 0.25
FRAME = pd.DataFrame({"site": np.repeat([7, 12], 120), "at": np.tile(HOURS, 2), "load": LOADS})
QUERY = "select * from loads"


def execute(url, statement):
    engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)
    with engine.begin() as connection:
        result = connection.exec_driver_sql(statement)
        return result.all() if result.returns_rows else None


def filled(url):
    FRAME.to_sql("loads", sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool), index=False)
    return url


@pytest.fixture(scope="module")
def server():
    if postgres.programs() is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("PostgreSQL is not installed")
    with postgres.server() as url:
        yield filled(url)


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    filled("sqlite:///made.db")
    return Path("made.db").rename("loads #1?.db")


@pytest.fixture(params=["file", "server"])
def database(request):
    return request.getfixturevalue(request.param)


def run(*arguments):
    with pytest.raises(SystemExit) as ended:
        main([*map(str, arguments)])
    return ended.value.code


@pytest.mark.parametrize(
    "query",
    [
        None,
        QUERY,
        "-- ; delete\nWITH a AS (select * from loads where 'a;%' like '%;_') select * from a;",
    ],
)
def test_a_query_gives_what_its_frame_would(database, query):
    series = ff.read(database, query=query, id="site")
    assert (series.values[:, 0].tolist(), series.clock.freq) == (LOADS.tolist(), "h")
    assert (series.id_table.index.tolist(), series.starts[0]) == ([7, 12], HOURS[0])


def test_a_url_may_be_an_object_or_name_a_sqlite_file(server, file):
    file.rename("loads.csv")
    for url in (sqlalchemy.make_url(server), server.replace("ql:", ":"), "sqlite:///loads.csv"):
        assert ff.read(url, query=QUERY, id="site").values[:, 0].tolist() == LOADS.tolist()
    assert run("forecast", url, "--id", "site", "--model", "last", "--out", "loads.csv") == 2
    assert len(ff.read("loads.csv", id="site")) == 2


def test_the_types_of_postgresql_are_read(server):
    query = """select md5(site::text)::uuid as id, at at time zone 'UTC' as time,
        nullif(load, 1.25)::numeric as load, '{"a": [1]}'::jsonb as facts from loads"""
    series = ff.read(f"{server}&options=-ctimezone%3DEurope/Berlin", query=query, id="id")
    assert series.ids[0] == "8f14e45f-ceea-167a-5a36-dedd4bea2543"
    assert (series.clock.timezone, series.starts[0]) == ("Europe/Berlin", HOURS[0])
    np.testing.assert_array_equal(series.values[:, 0], np.where(LOADS == 1.25, np.nan, LOADS))


@pytest.mark.parametrize(
    "query",
    [
        "delete from loads",
        "drop table loads",
        "select 1; commit; delete from loads",
        "with gone as (delete from loads returning *) select * from gone",
        "select * into copied from loads",
        "vacuum into 'copy.db'",
        "attach 'other.db' as other",
    ],
)
def test_reading_never_writes(database, query):
    with pytest.raises(ff.InputError, match="never writes"):
        ff.read(database, query=query)
    assert ff.read(database, id="site").lengths.sum() == len(FRAME)


def test_the_database_itself_refuses_a_write_that_looks_like_reading(server):
    execute(
        server, "create function wipe() returns int as 'delete from loads returning 1' language sql"
    )
    with pytest.raises(ff.InputError, match="read-only transaction"):
        ff.read(server, query="select wipe()")
    assert execute(server, "select count(*) from loads") == [(len(FRAME),)]


@pytest.mark.parametrize("mode", ["delete", "wal"])
def test_a_sqlite_file_is_left_as_it_was_and_may_be_in_use(file, mode):
    with closing(sqlite3.connect(file)) as writer:
        writer.execute(f"pragma journal_mode = {mode}")
    before = file.read_bytes()
    ff.read(file, id="site")
    assert {path: path.read_bytes() for path in Path().iterdir()} == {file: before}
    with closing(sqlite3.connect(file, isolation_level=None)) as writer:
        writer.execute("update loads set load = 50.5")
        writer.execute("begin immediate")
        assert (ff.read(file, id="site").values == 50.5).all()
        other = "import sqlite3, sys; sqlite3.connect(sys.argv[1], 0).execute('begin immediate')"
        assert (
            b"locked"
            in subprocess.run([sys.executable, "-c", other, file], capture_output=True).stderr
        )


def test_a_mistake_is_named(database):
    with pytest.raises(ff.InputError, match="lods"):
        ff.read(database, query="select * from lods")
    with pytest.raises(ff.InputError, match="no rows"):
        ff.read(database, query=f"{QUERY} where load < 0")


def test_what_is_no_database_takes_no_query(file):
    for source in (FRAME, "absent.db", np.ones((9, 4, 4)), ff.read(FRAME, id="site")):
        with pytest.raises(ff.InputError, match="query"):
            ff.read(source, query=QUERY)
    with pytest.raises(ff.InputError, match="No such file"):
        ff.read("sqlite:///absent.db", query=QUERY)
    assert list(Path().iterdir()) == [file]
    with pytest.raises(ff.InputError, match="only by its own path"):  # as the service would read it
        ff.read(io.BytesIO(file.read_bytes()))
    with closing(sqlite3.connect(file)) as writer:
        writer.execute("create table sites (site)")
    with pytest.raises(ff.InputError, match='tables "loads", "sites"; choose'):
        ff.read(file)


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://reader:sesame@/postgres?{host}",
        "postgresql://reader:open@sesame@/postgres?{host}",
        "postgresql://reader@/postgres?{host}&password=sesame",
        "postgresql://reader:sesame@/postgres?{host}/absent",
        "postgresql://reader:sesame/postgres?{host}",
        "postgresql:/reader:sesame@/postgres?{host}",
        "jdbc:postgresql:///postgres?{host}&password=sesame",
        "postgresql+absent://reader:sesame@/postgres?{host}",
        "postgresql://reader:sesame@/postgres?{host}&application_name=" + "x" * 300,
        "{host} password=sesame",
    ],
)
def test_no_error_holds_a_password(server, url, capsys):
    url = url.format(host=server.partition("?")[2])
    for source in (url, Path(url), [url, url]):
        with pytest.raises(ff.InputError) as error:
            ff.read(source, query=QUERY)
        assert "sesame" not in "".join(traceback.format_exception(error.value))
    assert run("forecast", url, "--query", QUERY, "--out", "f.csv") == 2
    assert run("forecast", url, url) == 2
    assert "sesame" not in str(capsys.readouterr())


def test_every_command_reads_a_database_and_keeps_no_password(server, file, capsys):
    given = [server, "--query", QUERY, "--id", "site"]
    asked = [*given, "--horizon", "6", "--model", "last"]
    points = "select at, 52 + load / 999 as lat, 13 + site / 999.0 as lon from loads"
    assert run("inspect", *given, "--json") == 0
    assert run("fit", *asked, "--out", "model") == 0
    assert run("forecast", *given, "--model", "model", "--out", "f.csv") == 0
    assert run("backtest", *asked, "--report", "command.html") == 0
    assert run("watch", *asked, "--above", "99", "--out", "status.json") == 0
    assert run("rasterize", server, "--query", points, "--out", "map.nc") == 0
    ff.backtest(server, 6, ["last"], query=QUERY, id="site").report("python.html")
    written = b"".join(path.read_bytes() for path in Path().rglob("*") if path.is_file())
    assert written.count(b"postgresql://...") == 2
    assert b"tr0ub" not in written + str(capsys.readouterr()).encode()
    assert len(ff.forecast(FRAME, model="model").to_pandas()) == 12  # it remembers no query
