from itertools import product

import pandas as pd

from fedbenefit.core.csvfiles import read_table, write_table
from fedbenefit.evaluation.sweep_tables import by_cell, by_repeat
from fedbenefit.workflow.job import job

with job(snakemake):
    p, output = snakemake.params, snakemake.output
    parts = [
        read_table(file).assign(**cell, repeat=repeat)
        for file, (cell, repeat) in zip(
            snakemake.input, product(p.cells, range(p.repeats)), strict=True
        )
    ]
    clients, keys = pd.concat(parts, ignore_index=True), list(p.cells[0])
    first = [*keys, "repeat"]
    write_table(clients[[*first, *clients.columns.drop(first)]], output.clients)
    write_table(repeats := by_repeat(clients, keys), output.repeats)
    write_table(by_cell(repeats, keys, p.level), output.summary)
