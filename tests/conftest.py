import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# No deadline: the first example of a property may have to compile.
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real records, which carry their owners' terms and so are not in the repository."""
    folder = os.environ.get("HYBRIDLAB_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("HYBRIDLAB_TEST_DATA names no folder of real records")
    return Path(folder).resolve()
