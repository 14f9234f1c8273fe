from pathlib import Path

from fedbenefit.core.csvfiles import read_table, write_table
from fedbenefit.core.files import write_text
from fedbenefit.report.answers import client_answers
from fedbenefit.report.benefit_latex import benefit_latex
from fedbenefit.report.latex import summary_latex
from fedbenefit.report.summary import summary_table
from fedbenefit.workflow.job import job

with job(snakemake):
    tables = {Path(file).stem: read_table(file) for file in snakemake.input.tables}
    write_table(client_answers(tables), snakemake.output.answers)
    summary = summary_table(tables, snakemake.params.level)
    write_table(summary, snakemake.output.summary)
    write_text(snakemake.output.latex, summary_latex(summary))
    write_text(snakemake.output.benefit_latex, benefit_latex(tables))
