import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("FEDBENEFIT_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("needs real data: set FEDBENEFIT_DATA to a folder with census/ and release/")
    return Path(folder).resolve()
