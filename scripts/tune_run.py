from fedbenefit.data.dataset import Dataset
from fedbenefit.files import write_json
from fedbenefit.specs import RunSpec, Search, read_objectives
from fedbenefit.tuning import tune
from fedbenefit.workflow.job import job

with job(snakemake):
    spec, search = RunSpec(**snakemake.params.spec), Search(**snakemake.params.search)
    data = Dataset.load(snakemake.input.data)
    objectives = read_objectives(snakemake.input.get("objectives"))
    write_json(snakemake.output.tuned, tune(spec, search, data, objectives))
