import json
import os

from workflows import ROOT, tiny

# Python imports this at the start of every process. It records after each job, because a worker
# may be killed before its exit handlers run.
SPY = """
import json, os, runpy, sys

def run_and_record(*job, run=runpy.run_path, **options):
    run(*job, **options)
    from threadpoolctl import threadpool_info
    sizes = {pool["prefix"]: pool["num_threads"] for pool in threadpool_info()}
    if "pyarrow" in sys.modules:
        sizes["pyarrow"] = sys.modules["pyarrow"].cpu_count()
    if "torch" in sys.modules:
        sizes["torch"] = sys.modules["torch"].get_num_threads()
    with open(os.environ["THREAD_LOG"], "a") as log:
        print(json.dumps(sizes), file=log)

if "fedbenefit.workflow.worker" in sys.orig_argv:
    runpy.run_path = run_and_record
"""


def test_jobs_keep_to_one_thread_also_with_the_torch_trainer(again, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(SPY)
    env = {
        "PYTHONPATH": f"{tmp_path}{os.pathsep}{ROOT / 'src'}",
        "THREAD_LOG": str(tmp_path / "threads"),
        "OMP_NUM_THREADS": "8",
    }
    study = tiny(trainer="torch", hidden=[4], tuning={"trials": 1})
    targets = ["tables/survey.csv", "tuning/income/puffle-mixed-SEX.json"]
    (again.results() / targets[0]).unlink()
    again.run(*(f"results/tiny/{name}" for name in targets), study=study, cores=8, env=env)
    jobs = [json.loads(line) for line in (tmp_path / "threads").read_text().splitlines()]
    assert {"pyarrow", "torch"} < {pool for job in jobs for pool in job}
    assert {size for job in jobs for size in job.values()} == {1}
