# snakemake --profile profiles/slurm, or fedbenefit run STUDY --profile slurm. See docs/slurm.md.
__use_yte__: true
__definitions__:
  - from os import environ
  - from snakemake_executor_plugin_slurm.job_status_query import get_min_job_age

executor: slurm
jobs: 50 # submissions in the queue at once
cores: 4 # CPUs of one batch; most jobs use one, but the decision and slow local fits all
local-cores: 2 # on the login node
retries: 2
latency-wait: 60
# With sacct, a cluster without accounting hides cancelled and failed jobs.
# But squeue forgets a job after MinJobAge seconds, and the plugin may not ask for 180.
slurm-status-command: ?"squeue" if (get_min_job_age() or 0) >= 240 else "sacct"
slurm-init-seconds-before-status-checks: 15

# mem_mb is in MB and runtime in minutes. Each retry doubles the memory and triples the time.
default-resources:
  mem_mb: int(1500 + 30 * input.size_mb) * 2 ** (attempt - 1)
  runtime: int(10 + input.size_mb / 20) * 3 ** (attempt - 1)
  ?if environ.get("SBATCH_ACCOUNT"):
    slurm_account: ?repr(environ["SBATCH_ACCOUNT"])
  ?if environ.get("SBATCH_PARTITION"):
    slurm_partition: ?repr(environ["SBATCH_PARTITION"])

# A job whose input is made within its own batch cannot be sized by it.
set-resources:
  generate_state: &small
    mem_mb: 750 * 2 ** (attempt - 1)
    runtime: 3 * 3 ** (attempt - 1)
  extract_state:
    mem_mb: 1000 * 2 ** (attempt - 1)
    runtime: 5 * 3 ** (attempt - 1)
  read_table: # the table is not among its inputs
    mem_mb: 4000 * 2 ** (attempt - 1)
    runtime: 15 * 3 ** (attempt - 1)
  bias_state: *small
  load_release: *small
  encode_dataset: # its input is compressed
    mem_mb: int(750 + 150 * input.size_mb) * 2 ** (attempt - 1)
    runtime: int(5 + input.size_mb / 10) * 3 ** (attempt - 1)
  choose_objectives: &reads_data
    mem_mb: int(750 + 5 * input.size_mb) * 2 ** (attempt - 1)
    runtime: int(5 + input.size_mb / 50) * 3 ** (attempt - 1)
  # Its input is compressed, and each core has a process. A table that it reads itself is no input.
  decide_dataset: &decides
    mem_mb: int(2000 + 200 * max(input.size_mb, 10)) * 2 ** (attempt - 1)
    runtime: int(15 + 2 * max(input.size_mb, 10)) * 3 ** (attempt - 1)
  challenge_alone: *decides
  write_sites: *reads_data
  train_alone: &trains # its processes share the rows, and each works on one client
    mem_mb: int(1000 + 20 * input.size_mb) * 2 ** (attempt - 1)
    runtime: int(10 + input.size_mb / 2) * 3 ** (attempt - 1)
  train_together: *trains
  tune_run:
    mem_mb: int(1000 + 20 * input.size_mb) * 2 ** (attempt - 1)
    runtime: int(15 + input.size_mb) * 3 ** (attempt - 1)
  find_stable: *decides
  gather_rows: # its inputs are receipts
    mem_mb: 4000 * 2 ** (attempt - 1)
    runtime: 30 * 3 ** (attempt - 1)
  tune_cell: # every run of a cell in turn, on compressed input
    mem_mb: int(1500 + 150 * input.size_mb) * 2 ** (attempt - 1)
    runtime: int(30 + 5 * input.size_mb) * 3 ** (attempt - 1)
  run_repeat:
    mem_mb: int(1500 + 150 * input.size_mb) * 2 ** (attempt - 1)
    runtime: int(5 + input.size_mb) * 3 ** (attempt - 1)
  tabulate_cells: *reads_data
  tabulate_survey: *reads_data
  tabulate_data: *reads_data
  tabulate_sweep: *reads_data
  tabulate_tuning: *small
  evaluate_runs: *reads_data
  tabulate_answers: *small
  judge_claims: *small
  draw_figure: *small
  write_report: *small
  compare_studies: *small

# Most jobs take less time than their submission. train_alone stays apart: one of its jobs can
# depend on another through choose_objectives, and a batch cannot wait for itself.
groups:
  generate_state: states
  extract_state: states
  bias_state: states
  load_release: states
  encode_dataset: encoding
  choose_objectives: objectives
  tune_run: tuning
  train_together: training
  tune_cell: cells
  run_repeat: repeats
  tabulate_survey: tables
  tabulate_data: tables
  tabulate_sweep: tables
  tabulate_tuning: tables
  evaluate_runs: tables
  tabulate_answers: tables
  judge_claims: tables
  draw_figure: figures
  write_report: figures
group-components:
  states: 12
  encoding: 4
  objectives: 4
  tuning: 4
  training: 16
  cells: 4
  repeats: 16
  tables: 4
  figures: 20
