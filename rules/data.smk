if study.source == "table":

    if study.table.download:

        rule download_table:
            localrule: True  # Compute nodes are often offline.
            output:
                receipt=path("data/sources/{table}.json"),
            wildcard_constraints:
                table=study.table.download,
            log:
                path("logs/download_table/{table}.log"),
            params:
                request=plan.request,
            conda:
                CONDA
            script:
                "../scripts/download_table.py"

    # The user's files are tracked by checksum, not as inputs: their paths may hold braces, and
    # a file that replaces one may well be older than the results.
    rule read_table:
        input:
            receipts=downloads(),
        output:
            rows=path("data/data/rows.parquet"),
        log:
            path("logs/read_table.log"),
        benchmark:
            path("benchmarks/read_table.tsv")
        params:
            table=lambda w: plan.table_reading(),
            code=plan.code("read_table"),
        conda:
            CONDA
        script:
            "../scripts/read_table.py"

elif study.source == "synthetic":

    rule generate_state:
        output:
            archive=path("data/sources/{state}.zip"),
        log:
            path("logs/generate_state/{state}.log"),
        benchmark:
            path("benchmarks/generate_state/{state}.tsv")
        params:
            year=study.acs.year,
            rows=study.acs.synthetic_rows,
            seed=study.seed,
            code=plan.code("generate_state"),
        conda:
            CONDA
        script:
            "../scripts/generate_state.py"

else:

    # The files go to the cache that studies share, and the output is a receipt. The mirror and
    # the cache are not params: where a file comes from and is kept must not rerun a study.
    rule download_state:
        localrule: True  # Compute nodes are often offline.
        output:
            receipt=path("data/sources/{state}.json"),
        log:
            path("logs/download_state/{state}.log"),
        benchmark:
            path("benchmarks/download_state/{state}.tsv")
        resources:
            downloads=1,
        params:
            request=plan.request,
        conda:
            CONDA
        script:
            "../scripts/download_state.py"


if study.source == "release":

    rule load_release:
        input:
            receipt=path("data/sources/{state}.json"),
        output:
            rows=path("data/{dataset}/clients/{state}.parquet"),
        log:
            path("logs/load_release/{dataset}/{state}.log"),
        benchmark:
            path("benchmarks/load_release/{dataset}/{state}.tsv")
        params:
            code=plan.code("load_release"),
        conda:
            CONDA
        script:
            "../scripts/load_release.py"

elif study.source != "table":

    rule extract_state:
        input:
            source=path("data/sources/{state}." + ("zip" if study.source == "synthetic" else "json")),
        output:
            **{task: path(f"data/{task}/states/{{state}}.parquet") for task in study.datasets},
        log:
            path("logs/extract_state/{state}.log"),
        benchmark:
            path("benchmarks/extract_state/{state}.tsv")
        params:
            adjust_income=study.acs.applies_adjinc,
            problems=[asdict(problem) for problem in plan.problems],
            code=plan.code("extract_state"),
        conda:
            CONDA
        script:
            "../scripts/extract_state.py"

    rule bias_state:
        input:
            rows=path("data/{dataset}/states/{state}.parquet"),
        output:
            rows=path("data/{dataset}/clients/{state}.parquet"),
        log:
            path("logs/bias_state/{dataset}/{state}.log"),
        benchmark:
            path("benchmarks/bias_state/{dataset}/{state}.tsv")
        params:
            steps=lambda w: bias_steps(study, w.dataset, w.state),
            test_share=study.test_share,
            seed=study.seed,
            code=plan.code("bias_state"),
        conda:
            CONDA
        script:
            "../scripts/bias_state.py"


rule encode_dataset:
    input:
        clients=client_files(),
    output:
        data=path("data/{dataset}/{encoding}.npz"),
    log:
        path("logs/encode_dataset/{dataset}/{encoding}.log"),
    benchmark:
        path("benchmarks/encode_dataset/{dataset}/{encoding}.tsv")
    params:
        attributes=lambda w: plan.attributes,
        roles=lambda w: input_roles(study, w.dataset, w.encoding),
        clients=study.acs.states,
        code=plan.code("encode_dataset"),
    conda:
        CONDA
    script:
        "../scripts/encode_dataset.py"


rule choose_objectives:
    input:
        data=path("data/{dataset}/default.npz"),
        local=[path("runs/{dataset}/local-none-none.npz")] if study.objective_from == "local_model" else [],
    output:
        objectives=path("data/{dataset}/objectives.json"),
    log:
        path("logs/choose_objectives/{dataset}.log"),
    benchmark:
        path("benchmarks/choose_objectives/{dataset}.tsv")
    params:
        rule=study.objective_from,
        stated=lambda w: stated_objectives(study, w.dataset),
        code=plan.code("choose_objectives"),
    conda:
        CONDA
    script:
        "../scripts/choose_objectives.py"
