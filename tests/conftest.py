import os
from pathlib import Path

import pytest
from hypothesis import settings

# Test workers share the cores, and torch's threads crawl when they have to wait for each other.
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def real_data():
    """The folder of public data sets that docs/benchmarks.md describes."""
    folder = os.environ.get("FOREFRAME_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("FOREFRAME_DATA does not name a folder of real data")
    return Path(folder).resolve()
