"""`foreframe serve` as a child process on a free loopback port, for benchmarks and tests."""

import os
import re
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Service:
    process: subprocess.Popen
    port: int

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def children(self) -> list[int]:
        """The processes that it started. Linux only, like `megabytes`."""
        lists = Path(f"/proc/{self.process.pid}/task").glob("*/children")
        return [int(pid) for path in lists for pid in path.read_text().split()]

    def megabytes(self) -> float:
        """The resident memory of all its processes."""
        paths = (Path(f"/proc/{pid}/statm") for pid in (self.process.pid, *self.children()))
        pages = sum(int(path.read_text().split()[1]) for path in paths)
        return pages * os.sysconf("SC_PAGE_SIZE") / 2**20

    def cpu_seconds(self) -> float:
        """The CPU time that all its processes have used so far."""
        paths = (Path(f"/proc/{pid}/stat") for pid in (self.process.pid, *self.children()))
        fields = (path.read_text().rpartition(")")[2].split() for path in paths)
        return sum(int(each[11]) + int(each[12]) for each in fields) / os.sysconf("SC_CLK_TCK")


@contextmanager
def running_service(*arguments: object):
    command = [sys.executable, "-m", "foreframe", "serve", "--port", "0", *map(str, arguments)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            line = process.stderr.readline()
            if not (found := re.fullmatch(r"serving .* at http://127.0.0.1:(\d+)\n", line)):
                process.terminate()
                raise RuntimeError(f"the service did not start: {line}{process.stderr.read()}")
            yield Service(process, int(found[1]))
        finally:
            process.terminate()
            process.communicate(timeout=60)
