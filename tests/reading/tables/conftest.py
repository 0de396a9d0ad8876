import io

import pytest

import foreframe as ff


@pytest.fixture(scope="session")
def read():
    """Read a file's content, given as text or bytes."""

    def read(content, **options):
        return ff.read(
            io.BytesIO(content.encode() if isinstance(content, str) else content), **options
        )

    return read


@pytest.fixture(scope="session")
def times_of():
    """The first series' times, as the user sees them."""

    def times_of(series):
        return series.clock.index(series.times(series.ends()[:1], -series.lengths[0], 0))

    return times_of
