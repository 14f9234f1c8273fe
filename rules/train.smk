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
