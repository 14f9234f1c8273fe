from snakemake.utils import min_version

from fedbenefit.workflow.job import repeat_errors_at_exit
from fedbenefit.workflow.snakefile import set_up

min_version("9.27")

plan, sweep = set_up(workflow, config)
study, path = plan.study, plan.path


include: "rules/common.smk"
include: "rules/data.smk"
include: "rules/decide.smk"
include: "rules/tune.smk"
include: "rules/train.smk"
include: "rules/sweep.smk"
include: "rules/report.smk"
include: "rules/reproduce.smk"


rule all:
    default_target: True
    input:
        default_targets(),
    message:
        f"The results are in {plan.folder}"


onerror:
    repeat_errors_at_exit(study.folder / "logs", plan.started)
