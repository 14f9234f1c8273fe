from snakemake.io import IOFile
from snakemake.utils import min_version

from fedbenefit.core.errors import print_warnings_plainly, warn
from fedbenefit.pipeline.study_warnings import study_warnings
from fedbenefit.workflow.guard import Guard
from fedbenefit.workflow.interpreter import make_interpreter_shell_safe
from fedbenefit.workflow.job import repeat_errors_at_exit
from fedbenefit.workflow.layout import Layout
from fedbenefit.workflow.workers import run_scripts_in_workers

min_version("9.27")
print_warnings_plainly()

# `config` holds only the overlay. Layout merges it onto config.yaml, wherever the workflow is run.
plan = Layout.or_exit(config, workflow.config_settings.configfiles, workflow.config_settings.config)
study, path = plan.study, plan.path
config.update(mirror=study.mirror, cache=str(study.cache_folder))
make_interpreter_shell_safe()
run_scripts_in_workers()
# Not under `onstart`, which a finished study never reaches.
if workflow.is_main_process:
    for warning in study_warnings(study):
        warn(warning)
    plan.warn_if_synthetic()
    Guard(workflow, plan, IOFile).install()


include: "rules/common.smk"
include: "rules/data.smk"
include: "rules/decide.smk"
include: "rules/tune.smk"
include: "rules/train.smk"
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
