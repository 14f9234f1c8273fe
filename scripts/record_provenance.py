from pathlib import Path

from fedbenefit.core.files import read_json, sha256
from fedbenefit.workflow.job import job
from fedbenefit.workflow.provenance import write_provenance

with job(snakemake):
    inputs = dict(snakemake.params.inputs)
    for file in map(Path, snakemake.input.sources):
        inputs |= read_json(file)["files"] if file.suffix == ".json" else {file.name: sha256(file)}
    folder = Path(snakemake.output.provenance).parent
    write_provenance(folder, snakemake.params.study, snakemake.params.versions, inputs)
