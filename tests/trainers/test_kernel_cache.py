import os
import subprocess
import sys
from pathlib import Path

import numpy as np
from builders import dataset, federate

import fedbenefit

SHUFFLE = "from fedbenefit.trainers.batches import shuffled; print(shuffled(5, 1, 1))"


def python(code, cache, **env):
    env = os.environ | {"NUMBA_CACHE_DIR": str(cache), "NUMBA_DEBUG_CACHE": "1"} | env
    command = [sys.executable, "-c", code]
    return subprocess.Popen(command, env=env, cwd=Path(__file__).parents[1], stdout=-1, text=True)


def finish(process):
    output = process.communicate()[0]
    assert process.returncode == 0
    return output


def test_parallel_jobs_compile_once(tmp_path):
    outputs = list(map(finish, [python(SHUFFLE, tmp_path) for _ in range(2)]))
    assert sorted("data saved" in output for output in outputs) == [False, True]
    assert len({output.splitlines()[-1] for output in outputs}) == 1


def test_kernels_just_compiled_give_the_very_weights_of_cached_ones(tmp_path):
    code = """
import hashlib
from builders import *
clients = dataset().train
jobs = [training(m, clients, "region", optimizer="adam") for m in ("puffle", "fedminmax")]
runs = [InProcess(clients).run(together)[0] for together in (jobs[:1], jobs[1:] * 2)]
print(hashlib.sha256(b"".join(run.tobytes() for run in runs)).hexdigest())
"""
    fresh, cached = (finish(python(code, tmp_path)) for _ in range(2))
    assert "data loaded" not in fresh
    assert "data saved" not in cached
    assert fresh.splitlines()[-1] == cached.splitlines()[-1]


def test_without_a_writable_cache_nothing_is_written_beside_the_source(tmp_path):
    # A folder below a file cannot be made, even by root.
    (tmp_path / "file").touch()
    (tmp_path / "temp").mkdir()
    output = finish(python(SHUFFLE, tmp_path / "file" / "cache", TMPDIR=str(tmp_path / "temp")))
    assert sorted(output.splitlines()[-1].strip("[]").split()) == list("01234")
    assert not list(Path(fedbenefit.__file__).parent.rglob("*.nb[ic]"))
    assert not list((tmp_path / "temp").iterdir())


def test_another_processor_gets_its_own_code_and_the_same_model(tmp_path):
    finish(python(SHUFFLE, tmp_path))
    code = "from builders import *; print(*federate('puffle', dataset().train))"
    output = finish(python(code, tmp_path, NUMBA_CPU_NAME="generic"))
    assert "data loaded" not in output
    assert len(list((tmp_path / "kernels").iterdir())) == 2
    weights = np.array(output.splitlines()[-1].split(), float)
    np.testing.assert_allclose(weights, federate("puffle", dataset().train), atol=1e-5)
