# A study with a `sweep` runs these rules in place of the grid's and the decision's.
rule download_source:
    localrule: True  # Compute nodes are often offline.
    output:
        receipt=path("data/sources/{request}/{state}.json"),
    wildcard_constraints:
        request=one_of(sweep.requests),
        state=r"\w+",  # or a public table
    log:
        path("logs/download_source/{request}/{state}.log"),
    resources:
        downloads=1,
    params:
        request=lambda w: sweep.requests[w.request],
    conda:
        CONDA
    script:
        "../scripts/download_state.py"


rule gather_rows:
    input:
        receipts=lambda w: sweep.receipts[w.source],
    output:
        rows=path("data/sweep/{source}.parquet"),
    wildcard_constraints:
        source=one_of(sweep.sources),
    log:
        path("logs/gather_rows/{source}.log"),
    benchmark:
        path("benchmarks/gather_rows/{source}.tsv")
    params:
        source=lambda w: sweep.source(w.source),
        code=plan.code("gather_rows"),
    conda:
        CONDA
    script:
        "../scripts/gather_rows.py"


rule tune_cell:
    input:
        rows=lambda w: sweep.rows[w.cell],
    output:
        tuned=path("tuning/sweep/{cell}.json"),
    wildcard_constraints:
        cell="[^/]+",
    log:
        path("logs/tune_cell/{cell}.log"),
    benchmark:
        path("benchmarks/tune_cell/{cell}.tsv")
    priority: 1
    params:
        cell=lambda w: sweep.cell(w.cell),
        code=lambda w: plan.code("tune_cell", runs=sweep.runs[w.cell]),
    conda:
        CONDA
    script:
        "../scripts/tune_cell.py"


rule run_repeat:
    input:
        rows=lambda w: sweep.rows[w.cell],
        tuned=path("tuning/sweep/{cell}.json"),
    output:
        table=path("sweep/{cell}/{repeat}.csv"),
    wildcard_constraints:
        cell="[^/]+",
        repeat=r"\d+",
    log:
        path("logs/run_repeat/{cell}/{repeat}.log"),
    benchmark:
        path("benchmarks/run_repeat/{cell}/{repeat}.tsv")
    params:
        cell=lambda w: sweep.cell(w.cell),
        code=lambda w: plan.code("run_repeat", runs=sweep.runs[w.cell]),
    conda:
        CONDA
    script:
        "../scripts/run_repeat.py"


rule tabulate_cells:
    input:
        [path(f"sweep/{cell}/{repeat}.csv") for cell in sweep.cells for repeat in sweep.repeats],
    output:
        clients=table("sweep_clients"),
        repeats=table("sweep"),
        summary=table("sweep_summary"),
    log:
        path("logs/tabulate_cells.log"),
    benchmark:
        path("benchmarks/tabulate_cells.tsv")
    params:
        cells=lambda w: sweep.labels(),
        repeats=len(sweep.repeats),
        level=study.verdicts.level,
        code=plan.code("tabulate_cells"),
    conda:
        CONDA
    script:
        "../scripts/tabulate_cells.py"
