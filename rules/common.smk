import re
from dataclasses import asdict

from fedbenefit.data.inputs import bias_steps, decision_config, input_roles, stated_objectives
from fedbenefit.paper.scope import has_claims
from fedbenefit.pipeline.plan import SITE_LISTING
from fedbenefit.training.alone import is_slow
from fedbenefit.workflow.layout import MOST_CORES

# Relative to the rule files. Snakemake builds it only with `--sdm conda`.
CONDA = "../envs/environment.yaml"
RESULT_TABLES = ["clients", "pooled", "benefit", "no_worse", "runs", "convergence"]


def one_of(names):
    return "|".join(map(re.escape, names)) or "$^"


def table(name):
    return path(f"tables/{name}.csv")


def report_tables():
    names = list(plan.decision_tables)
    if plan.has_grid:
        names += ["data", "tuning", *RESULT_TABLES]
        if plan.surveyed:
            names.append("survey")
        names += plan.sweeps
        if has_claims(study):
            names.append("findings")
    return [table(name) for name in names]


def for_datasets(pattern):
    return [path(pattern.format(dataset=dataset)) for dataset in study.datasets]


def client_files():
    if study.source == "table":
        return [path("data/data/rows.parquet")]
    return [path(f"data/{{dataset}}/clients/{state}.parquet") for state in study.acs.states]


def downloads():
    if study.sweep:
        return sweep.downloads
    if study.source == "table":
        return [path(f"data/sources/{study.table.download}.json")] if study.table.download else []
    states = sorted({*study.acs.states, *plan.surveyed})
    suffix = "zip" if study.source == "synthetic" else "json"
    return [path(f"data/sources/{state}.{suffix}") for state in states]


def threads_alone(wildcards):
    """Snakemake lowers this to the cores that it was given."""
    run = plan.run(wildcards)
    # Linear fits on the states take seconds. Other jobs make better use of the cores meanwhile.
    is_short = study.source != "table" and run.encoding == "default" and not run.hidden
    return MOST_CORES if is_slow(run) and not is_short else 1


def default_targets():
    figures = [path(f"figures/{name}.{kind}") for name in plan.figures for kind in ("pdf", "png")]
    if study.sweep:
        return [table("sweep"), *figures, path("figures/README.txt"), path("provenance.json")]
    others = [*plan.decision_files, SITE_LISTING, "provenance.json", "report.html"]
    if plan.has_grid:
        others += ["tables/answers.csv", "tables/summary.csv", "tables/summary.tex"]
        others += ["tables/benefit.tex", "figures/README.txt"]
    if plan.stable_runs:
        others.append("tables/stable.csv")
    if plan.compared_runs:
        others.append("tables/decision_methods.csv")
    return [*report_tables(), *figures, *map(path, others)]


wildcard_constraints:
    dataset=one_of(study.datasets),
    state="[A-Z]{2}",
    encoding="[a-z]+",
    figure=one_of(plan.figures),
