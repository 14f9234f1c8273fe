import os
from pathlib import Path

import pytest
from filelock import FileLock

# The tests run side by side, and idle BLAS threads spin. This must precede numpy's import.
os.environ.setdefault("OMP_NUM_THREADS", "1")

# The longest files start first, so that short ones fill the gaps at the end. Those that mostly
# wait for Flower or SLURM alternate with those that compute.
LONGEST = [
    *("deployment", "workflow", "managed", "kernel_cache", "slurm", "resume"),
    *("workflow_downloads", "compare", "documented_examples", "published_numbers", "figures"),
]


def pytest_collection_modifyitems(items):
    places = {f"test_{name}": place for place, name in enumerate(LONGEST)}
    items.sort(key=lambda item: places.get(item.path.stem, len(places)))


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("FEDBENEFIT_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("needs real data: set FEDBENEFIT_DATA to a folder with census/ and release/")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """The tiny study, run once for all files and workers. To change it, take `again`."""
    from workflows import Workspace

    shared = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        shared = shared.parent
    workspace = Workspace(shared / "finished")
    with FileLock(shared / "finished.lock"):
        if not (workspace.results() / "report.html").exists():
            workspace.run(cores=2, env={"PYTHONHASHSEED": "1"})
    return workspace


@pytest.fixture
def again(finished, tmp_path):
    return finished.copy(tmp_path / "my studies")
