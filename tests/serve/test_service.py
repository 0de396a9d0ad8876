"""The command itself, over HTTP on loopback."""

import os
import signal
import socket
import sys
import time
from contextlib import ExitStack, closing, suppress
from http.client import HTTPConnection
from pathlib import Path

import httpx
import pandas as pd
import pytest

import foreframe as ff
from benchmarks.running_service import running_service
from tests.samples import fitted, maps, table
from tests.serve.asking import TOKEN

pytestmark = pytest.mark.xdist_group("service")
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="finds the workers through /proc")

CSV = table().to_csv(index=False).encode()
NETCDF = bytes(maps().to_netcdf(engine="h5netcdf"))
BEARER = {"Authorization": f"Bearer {TOKEN}"}


def send(service, route="/forecast", body=CSV, **more):
    method = "GET" if body is None else "POST"
    more |= {"content": body, "timeout": 120, "trust_env": False}
    return httpx.request(method, service.url + route, **more)


def begun(service, length):
    """A request whose body has yet to come."""
    connection = HTTPConnection("127.0.0.1", service.port, timeout=60)
    connection.request("POST", "/forecast", headers={"Content-Length": length})
    return closing(connection)


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def worker_of(service):
    commands = {pid: Path(f"/proc/{pid}/cmdline").read_bytes() for pid in service.children()}
    return next(pid for pid, command in commands.items() if b"spawn_main" in command)


def has_ended(pid):
    try:
        return "zombie" in Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return True


def test_with_no_folder_the_bundled_model_answers(bundled):
    found = pd.DataFrame(send(bundled, "/forecast?horizon=5&quantiles=0.2,0.8").json()["forecast"])
    expected = ff.forecast(table(), 5, quantiles=[0.2, 0.8]).to_pandas().astype({"time": str})
    pd.testing.assert_frame_equal(found, expected)
    assert send(bundled, "/health", None).json()["model"] == "decoder"


@pytest.mark.parametrize(
    ("route", "body", "headers", "status", "message"),
    [
        ("/forecast?target=z", CSV, {}, 400, '"z"'),
        ("/forecast?horizn=3", CSV, {}, 400, 'did you mean "horizon"'),
        ("/forecast?model=last", CSV, {}, 400, 'unknown option "model"'),
        ("/forecast?above=high", CSV, {}, 400, 'above is "high"'),
        ("/forecast?horizon=1001", CSV, {}, 413, "limit of 1,000"),
        ("/forecast", b"", {}, 400, "--data-binary"),
        ("/forecast", CSV, {"Content-Type": "multipart/form-data; boundary=x"}, 400, "form"),
        ("/watch?silense=3", CSV, {}, 400, 'did you mean "silence"'),
        ("/forecast?ahead=plan.csv", CSV, {}, 400, 'unknown option "ahead"'),
        ("/forecast?region=a.geojson", CSV, {}, 400, 'unknown option "region"'),
        ("/watch?levels=levels.csv", CSV, {}, 400, 'unknown option "levels"'),
        ("/backtest?query=select+1", CSV, {}, 400, 'unknown option "query"'),
        ("/forecast", CSV, {"Origin": "https://site.example"}, 403, "other websites"),
        ("/forecast", CSV, {"Host": "site.example"}, 403, "localhost"),
        ("/", None, {"Host": "localhost.site.example:80"}, 403, "localhost"),
        ("/openapi.json", None, {"Host": "site.example"}, 403, "localhost"),
    ],
    ids=range(16),
)
def test_a_refusal_gives_its_cause(bundled, route, body, headers, status, message):
    answer = send(bundled, route, body, headers=headers)
    assert answer.status_code == status
    assert message in answer.json()["detail"]


def test_a_large_body_is_refused_before_it_has_come(bundled):
    with begun(bundled, 2**20 + 1) as connection:
        assert connection.getresponse().status == 413
    of_no_stated_length = iter([b"1\n" * 2**18] * 3)
    assert send(bundled, body=of_no_stated_length).status_code == 413


def test_a_full_queue_refuses_and_empties_again(bundled):
    with begun(bundled, 10), begun(bundled, 10):
        eventually(lambda: send(bundled).status_code == 429)
        assert send(bundled, "/health", None).status_code == 200
    eventually(lambda: send(bundled).status_code == 200)


def test_the_description_has_the_options_and_limits_and_no_page_from_elsewhere(bundled, guarded):
    schema = send(bundled, "/openapi.json", None).json()
    route = schema["paths"]["/forecast"]["post"]
    assert {"horizon", "target"} <= {parameter["name"] for parameter in route["parameters"]}
    assert "body_mb=1," in schema["info"]["description"]
    assert send(bundled, "/docs", None).status_code == 404
    assert send(guarded, "/openapi.json", None).json()["paths"]["/forecast"]["post"]["security"]


def test_a_token_is_needed_for_all_work_but_not_for_health(guarded):
    for route in ("/forecast", "/backtest", "/watch", "/preview", "/trust"):
        for given in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": TOKEN}):
            assert send(guarded, route, NETCDF, headers=given).status_code == 401
    assert len(send(guarded, body=NETCDF, headers=BEARER).json()["forecast"]) == 4 * 6 * 5 * 2
    assert send(guarded, "/health", None).status_code == 200


@linux_only
def test_health_answers_while_a_worker_is_stuck_and_a_lost_worker_is_replaced(guarded):
    os.kill(worker := worker_of(guarded), signal.SIGSTOP)
    with closing(HTTPConnection("127.0.0.1", guarded.port, timeout=60)) as stuck:
        stuck.request("POST", "/forecast", NETCDF, BEARER)
        try:
            assert [send(guarded, "/health", None).status_code for _ in range(3)] == [200] * 3
        finally:
            os.kill(worker, signal.SIGKILL)
        assert stuck.getresponse().status == 503
    assert send(guarded, body=NETCDF, headers=BEARER).status_code == 200


@linux_only
def test_a_slow_body_is_cut_off_and_no_worker_outlives_the_service():
    with running_service("last", "--workers", 1, "--limit", "seconds=1") as service:
        with begun(service, 10) as connection:
            assert connection.getresponse().status == 408
        worker = worker_of(service)
        service.process.kill()
        eventually(lambda: has_ended(worker))


def connected(service, sent):
    """A client that sends these bytes and has little room for an answer."""
    client = socket.socket()
    client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    client.settimeout(30)
    client.connect(("127.0.0.1", service.port))
    client.sendall(sent)
    return client


def request(body, query=""):
    head = f"POST /forecast{query} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n"
    return f"{head}\r\n".encode() + body


def received(client):
    """All that comes until the service hangs up."""
    parts = []
    with suppress(ConnectionResetError):
        while part := client.recv(2**16):
            parts.append(part)
    return b"".join(parts)


def test_clients_that_stall_are_cut_off_and_do_not_hold_up_the_end():
    large = request(NETCDF, "?horizon=1000")  # over 10 MB
    limits = "--limit", "seconds=3", "--limit", "queue=1"
    with running_service("mean", "--workers", 1, *limits) as service, ExitStack() as clients:
        eventually(lambda: send(service, body=NETCDF).status_code == 200)
        health = b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n"
        silent, half, second_half, deaf = (
            clients.enter_context(connected(service, sent))
            for sent in (b"", health[:20], health, large)
        )
        assert b"200 OK" in second_half.recv(99)
        second_half.sendall(health[:20])
        assert deaf.recv(12) == b"HTTP/1.1 200"
        assert send(service).status_code == 429  # the unread answer still has its place
        assert received(silent) == received(half) == b""
        assert b"HTTP" not in received(second_half)
        eventually(lambda: send(service).status_code == 200)
        assert not received(deaf).endswith(b"]}")

        assert clients.enter_context(connected(service, large)).recv(12) == b"HTTP/1.1 200"
        service.process.terminate()
        assert service.process.wait(30) == 0


@linux_only
def test_abandoned_work_is_dropped_and_a_new_worker_has_the_first_model(tmp_path):
    fitted("series", "mean").save(tmp_path)
    with running_service(tmp_path, "--workers", 1, "--limit", "queue=3") as service:
        first = send(service).json()
        fitted("series", "last").save(tmp_path)
        os.kill(worker := worker_of(service), signal.SIGSTOP)  # work that would never end
        try:
            with ExitStack() as clients:
                for _ in range(3):
                    clients.enter_context(connected(service, request(CSV)))
                eventually(lambda: send(service, body=b"").status_code == 429)
            eventually(lambda: has_ended(worker))
        finally:
            if not has_ended(worker):
                os.kill(worker, signal.SIGCONT)
        assert send(service).json() == first
