# Without a grid, this job reads the user's table itself, so that no copy of its rows is written.
rule decide_dataset:
    input:
        clients=client_files() if plan.keeps_rows else [],
        receipts=[] if plan.keeps_rows else downloads(),
        objectives=[path("data/{dataset}/objectives.json")] if plan.has_grid else [],
    output:
        decision=path("decision/{dataset}.npz"),
    log:
        path("logs/decide_dataset/{dataset}.log"),
    benchmark:
        path("benchmarks/decide_dataset/{dataset}.tsv")
    # Snakemake lowers this to the cores that it was given.
    threads: MOST_CORES
    params:
        decision_config=lambda w: asdict(decision_config(study, w.dataset)),
        table=lambda w: None if plan.keeps_rows else plan.table_reading(),
        stated=lambda w: plan.stated(w.dataset),
        clients=study.acs.states,
        code=plan.code("decide_dataset"),
    conda:
        CONDA
    script:
        "../scripts/decide_dataset.py"


# `sites/` is not an output, because Snakemake would delete it whole, with whatever else a user
# keeps there. A listing stands for its files.
rule write_sites:
    input:
        decisions=for_datasets("decision/{dataset}.npz"),
    output:
        [path(name) for name in plan.decision_files],
        listing=path(SITE_LISTING),
    log:
        path("logs/write_sites.log"),
    benchmark:
        path("benchmarks/write_sites.tsv")
    params:
        study={key: value for key, value in plan.resolved().items() if key != "figures"},
        reading=plan.reading,
        code=plan.code("write_sites"),
    conda:
        CONDA
    script:
        "../scripts/write_sites.py"


rule challenge_alone:
    input:
        clients=[file for pattern in client_files() for file in expand(pattern, dataset=study.datasets)],
        objectives=for_datasets("data/{dataset}/objectives.json"),
        runs=[path(f"runs/{run.dataset}/{run.id}.npz") for run in plan.compared_runs],
    output:
        table=table("decision_methods"),
    log:
        path("logs/challenge_alone.log"),
    benchmark:
        path("benchmarks/challenge_alone.tsv")
    threads: MOST_CORES
    params:
        decision_configs=[[dataset, asdict(decision_config(study, dataset))] for dataset in study.datasets],
        code=plan.code("challenge_alone"),
    conda:
        CONDA
    script:
        "../scripts/challenge_alone.py"
