"""Running services. They take seconds to start, so the tests of HTTP and of the page share them."""

import pytest

from benchmarks.running_service import running_service
from tests.samples import fitted
from tests.serve.asking import TOKEN


@pytest.fixture(scope="session")
def bundled():
    with running_service("--workers", 1, "--limit", "body_mb=1", "--limit", "queue=2") as service:
        yield service


@pytest.fixture(scope="session")
def guarded(tmp_path_factory):
    """A model of maps, behind a token."""
    fitted("grid", "mean").save(folder := tmp_path_factory.mktemp("served") / "model")
    with running_service(folder, "--workers", 1, "--token", TOKEN) as service:
        yield service
