import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets."""
    if not os.environ.get("FEVS_DATA"):
        pytest.skip("FEVS_DATA does not name a folder of the public data sets")
    return Path(os.environ["FEVS_DATA"]).resolve()
