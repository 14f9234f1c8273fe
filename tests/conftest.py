import gc
import os
from pathlib import Path

import pytest
from filelock import FileLock

# The tests run side by side, and idle BLAS threads spin. This must precede numpy's import.
os.environ.setdefault("OMP_NUM_THREADS", "1")

# As startup/sitecustomize.py does for the processes that tests start.
gc.set_threshold(50_000)
os.environ["PYTHONPATH"] = os.pathsep.join(
    filter(None, [os.environ.get("PYTHONPATH"), str(Path(__file__).parent / "startup")])
)

# The longest files start first, so that short ones fill the gaps at the end. Those that mostly
# wait for Flower or SLURM alternate with those that compute.
LONGEST = [
    *("deployment", "workflow", "slurm", "documented_examples", "managed", "workflow_folder"),
    *("kernel_cache", "resume", "flower_decide", "workflow_downloads", "compare", "figures"),
    *("browser", "cli", "connection", "package", "published_numbers", "sweeps", "inprocess"),
    *("sweep_workflow", "tutorial", "released_files", "threads", "snakemake_adapter"),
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
def blank_figures(monkeypatch):
    """Figures are still laid out, but their files hold a blank one, which is much quicker."""
    from matplotlib.figure import Figure

    from fedbenefit.report import figures

    save = figures.save
    monkeypatch.setattr(figures, "save", lambda _, *paths: save(Figure((0.1, 0.1)), *paths))


@pytest.fixture
def again(finished, tmp_path):
    return finished.copy(tmp_path / "my studies")
