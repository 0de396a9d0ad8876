import socket
import sys

import pytest

from foreframe.errors import InputError
from foreframe.serve.access import Access


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.7", "localhost.site.example"])
def test_any_address_but_loopback_needs_a_token(host):
    with pytest.raises(InputError, match="needs a token"):
        Access(host)
    Access(host, "x" * 16).check_host({"host": "its.public.name"})


@pytest.mark.parametrize("name", ["localhost:8000", "127.0.0.1", "[::1]:8000", "LOCALHOST"])
def test_loopback_goes_by_any_of_its_names(name):
    Access().check_host({"host": name})


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--host 0.0.0.0", "needs a token"),
        ("--token short", "16 or more"),
        ("--limit body=1", '"body_mb"'),
        ("--limit queue=0", "above zero"),
    ],
)
def test_bad_flags_are_refused_before_anything_listens(run, monkeypatch, flags, message):
    monkeypatch.delenv("FOREFRAME_TOKEN", raising=False)
    monkeypatch.setattr("foreframe.serve.running.run", lambda *_: pytest.fail("it started"))
    done = run(f"serve {flags}")
    assert done.status == 2
    assert message in done.err


def test_a_port_in_use_is_named(run):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = run(f"serve --port {taken.getsockname()[1]}")
    assert done.status == 2
    assert "change --port" in done.err


def test_a_folder_that_is_no_model_ends_the_command(run):
    done = run("serve nowhere.model --port 0 --workers 1")
    assert done.status == 2
    assert "nowhere.model" in done.err


def test_a_missing_extra_is_named(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert 'pip install ".[serve]"' in run("serve").err
