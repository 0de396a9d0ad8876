"""Time the reading of a database beside `pandas.read_sql`, on simulated sensors.

python -m benchmarks.databases [--rows 1000000] [--rounds 3]
"""

import argparse
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import pandas as pd
import sqlalchemy

import foreframe as ff
from benchmarks.reading import in_turns, sensors
from tests import postgres

QUERY = "select unique_id, ds, y from readings"


def beside_pandas(label: str, source: object, connection: object, query: str, rounds: int) -> None:
    """pandas gets its connection ready made, and parses no text as times."""
    jobs = (lambda: ff.read(source, query=query), lambda: pd.read_sql(query, connection))
    for clock, ours, theirs in in_turns(jobs, rounds):
        print(f"{label}, {clock}: {ours:.2f} s; pandas {theirs:.2f} s ({ours / theirs:.2f} of it)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    frame = sensors(100, given.rows // 100)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "sensors.db")
        with closing(sqlite3.connect(path)) as connection:
            frame.astype({"ds": str}).to_sql("readings", connection, index=False)
            beside_pandas("SQLite", path, connection, QUERY, given.rounds)
    with postgres.server() as url, sqlalchemy.create_engine(url).connect() as connection:
        connection.exec_driver_sql("create table readings (unique_id text, ds timestamp, y float8)")
        with connection.connection.cursor().copy("copy readings from stdin (format csv)") as copy:
            copy.write(frame.to_csv(index=False, header=False))
        connection.commit()
        beside_pandas("PostgreSQL", url, connection, QUERY, given.rounds)
        typed = "select unique_id, ds::timestamptz, y::numeric from readings"
        beside_pandas("PostgreSQL, timestamptz and numeric", url, connection, typed, given.rounds)


if __name__ == "__main__":
    main()
