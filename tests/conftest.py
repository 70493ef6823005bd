import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data():
    """The folder of real speech and feature sets."""
    if "KERNELASR_DATA" not in os.environ:
        pytest.skip("needs real speech: set KERNELASR_DATA to the folder that holds it")
    return Path(os.environ["KERNELASR_DATA"])
