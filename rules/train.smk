rule train_alone:
    input:
        unpack(plan.run_inputs),
    output:
        run=path("runs/{dataset}/{run}.npz"),
    log:
        path("logs/train_alone/{dataset}/{run}.log"),
    benchmark:
        path("benchmarks/train_alone/{dataset}/{run}.tsv")
    wildcard_constraints:
        run=one_of(plan.run_ids(federated=False)),
    priority: 2
    threads: threads_alone
    params:
        spec=lambda w: plan.spec(w),
        reading=plan.reading,
        code=lambda w: plan.code("train_alone", w),
    conda:
        CONDA
    script:
        "../scripts/train_alone.py"


rule train_together:
    input:
        unpack(plan.run_inputs),
        tuned=path("tuning/{dataset}/{run}.json"),
    output:
        run=path("runs/{dataset}/{run}.npz"),
    log:
        path("logs/train_together/{dataset}/{run}.log"),
    benchmark:
        path("benchmarks/train_together/{dataset}/{run}.tsv")
    wildcard_constraints:
        run=one_of(plan.run_ids(federated=True)),
    resources:
        superlinks=int(study.runtime == "flower"),
    params:
        spec=lambda w: plan.spec(w),
        seeds=study.seeds,
        runtime=study.runtime,
        reading=plan.reading,
        code=lambda w: plan.code("train_together", w),
    conda:
        CONDA
    script:
        "../scripts/train_together.py"


rule find_stable:
    input:
        data=[file for name in plan.encodings for file in for_datasets(f"data/{{dataset}}/{name}.npz")],
        objectives=for_datasets("data/{dataset}/objectives.json"),
        runs=[path(f"runs/{run.dataset}/{run.id}.npz") for run in plan.stable_runs],
    output:
        table=table("stable"),
    log:
        path("logs/find_stable.log"),
    benchmark:
        path("benchmarks/find_stable.tsv")
    params:
        validation_share=study.tuning.validation_share,
        verdicts=study.verdicts.model_dump(),
        code=plan.code("find_stable", runs=plan.stable_runs),
    conda:
        CONDA
    script:
        "../scripts/find_stable.py"
