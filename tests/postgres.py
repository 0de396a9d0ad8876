"""A PostgreSQL server for one run, which listens only on a socket in its own folder."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

PASSWORD = "tr0ub@dor/3?"


def programs():
    """The folder with `initdb`, if there is one. Debian keeps it off the PATH."""
    found = [*Path("/usr/lib/postgresql").glob("*/bin/initdb"), shutil.which("initdb")]
    return Path(found[0]).resolve().parent if found[0] else None


@contextmanager
def server():
    """Its URL, for a user who may do anything."""
    user = "nobody" if os.geteuid() == 0 else None  # the server refuses to run as root
    with tempfile.TemporaryDirectory() as folder:

        def run(program, *arguments):
            command = [programs() / program, "--pgdata=data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        Path(folder, "password").write_text(PASSWORD)
        for path in (folder, Path(folder, "password")) if user else ():
            shutil.chown(path, user)
        login = ("--username=reader", "--pwfile=password", "--auth=scram-sha-256")
        run("initdb", *login, "--no-sync", "--no-locale", "--encoding=UTF8")
        settings = f"-c listen_addresses='' -c fsync=off -c timezone=UTC -k {folder}"
        run("pg_ctl", "--log=log", f"--options={settings}", "--wait", "start")
        try:
            yield f"postgresql://reader:{quote(PASSWORD, safe='')}@/postgres?host={folder}"
        finally:
            run("pg_ctl", "--mode=immediate", "stop")
