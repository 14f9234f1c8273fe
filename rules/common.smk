import re
from dataclasses import asdict

from fedbenefit.data.inputs import bias_steps, decision_config, input_roles, stated_objectives
from fedbenefit.paper.scope import has_claims
from fedbenefit.training.alone import is_slow
from fedbenefit.workflow.layout import SITE_LISTING

# Relative to the rule files. Snakemake builds it only with `--sdm conda`.
CONDA = "../envs/environment.yaml"
RESULT_TABLES = ["clients", "pooled", "benefit", "no_worse", "runs", "convergence"]
TABLES = ["data", "tuning", *RESULT_TABLES, *(["survey"] if plan.surveyed else [])]
TABLES += plan.sweeps
TABLES += ["findings"] if has_claims(study) else []
TABLES = TABLES if plan.has_grid else []
DECISION_TABLES = ["decision", "decision_groups", "decision_curves", "decision_summary", "data_checks"]


def one_of(names):
    return "|".join(map(re.escape, names)) or "$^"


def table(name):
    return path(f"tables/{name}.csv")


def for_datasets(pattern):
    return [path(pattern.format(dataset=dataset)) for dataset in study.datasets]


def client_files():
    if study.source == "table":
        return [path("data/data/rows.parquet")]
    return [path(f"data/{{dataset}}/clients/{state}.parquet") for state in study.acs.states]


def downloads():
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
    return 8 if is_slow(run) and not is_short else 1


def default_targets():
    figures = [path(f"figures/{name}.{kind}") for name in plan.figures for kind in ("pdf", "png")]
    others = [SITE_LISTING, "provenance.json", "report.html"]
    if plan.has_grid:
        others += ["tables/answers.csv", "tables/summary.csv", "tables/summary.tex"]
        others += ["figures/README.txt"]
    others += ["tables/decision_methods.csv"] * bool(plan.compared_runs)
    return [*map(table, [*DECISION_TABLES, *TABLES]), *figures, *map(path, others)]


wildcard_constraints:
    dataset=one_of(study.datasets),
    state="[A-Z]{2}",
    encoding="[a-z]+",
    figure=one_of(plan.figures),
