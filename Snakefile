import sys

from snakemake.utils import min_version

from fedbenefit.workflow.job import errors_since
from fedbenefit.workflow.plan import Plan

min_version("9.27")

# `config` holds only the overlay. Plan merges it onto config.yaml, wherever the workflow is run.
plan = Plan.or_exit(config)
study, path = plan.study, plan.path
config.update(mirror=study.mirror, cache=str(study.cache_folder))


include: "rules/common.smk"
include: "rules/data.smk"
include: "rules/tune.smk"
include: "rules/train.smk"
include: "rules/report.smk"


rule all:
    default_target: True
    input:
        default_targets(),


onerror:
    for message in errors_since(study.folder / "logs", plan.started):
        print(message, file=sys.stderr)
