report: "captions/workflow.rst"


rule tabulate_survey:
    input:
        [
            path(f"data/{dataset}/states/{state}.parquet")
            for dataset in study.datasets
            for state in plan.surveyed
        ],
    output:
        table=table("survey"),
    log:
        path("logs/tabulate_survey.log"),
    benchmark:
        path("benchmarks/tabulate_survey.tsv")
    params:
        states=[[dataset, state] for dataset in study.datasets for state in plan.surveyed],
        attributes=plan.attributes,
        code=plan.code("tabulate_survey"),
    conda:
        CONDA
    script:
        "../scripts/tabulate_survey.py"


rule tabulate_data:
    input:
        data=for_datasets("data/{dataset}/default.npz"),
        local=for_datasets("runs/{dataset}/local-none-none.npz"),
    output:
        table=table("data"),
    log:
        path("logs/tabulate_data.log"),
    benchmark:
        path("benchmarks/tabulate_data.tsv")
    params:
        rule=study.objective_from,
        stated={dataset: stated_objectives(study, dataset) for dataset in study.datasets},
        code=plan.code("tabulate_data"),
    conda:
        CONDA
    script:
        "../scripts/tabulate_data.py"


rule tabulate_tuning:
    input:
        tuned=plan.run_files("tuning/{dataset}/{run}.json", federated_only=True),
    output:
        table=table("tuning"),
    log:
        path("logs/tabulate_tuning.log"),
    benchmark:
        path("benchmarks/tabulate_tuning.tsv")
    params:
        order=list(plan.labels),  # only so that another order of `methods` reruns this
        code=plan.code("tabulate_tuning"),
    conda:
        CONDA
    script:
        "../scripts/tabulate_tuning.py"


rule evaluate_runs:
    input:
        data=for_datasets("data/{dataset}/default.npz"),
        objectives=for_datasets("data/{dataset}/objectives.json"),
        runs=plan.run_files("runs/{dataset}/{run}.npz"),
        tuned=plan.run_files("tuning/{dataset}/{run}.json", federated_only=True),
    output:
        **{name: table(name) for name in RESULT_TABLES},
    log:
        path("logs/evaluate_runs.log"),
    benchmark:
        path("benchmarks/evaluate_runs.tsv")
    params:
        labels=list(plan.labels.items()),
        verdicts=study.verdicts.model_dump(),
        code=plan.code("evaluate_runs"),
    conda:
        CONDA
    script:
        "../scripts/evaluate_runs.py"


rule tabulate_sweep:
    input:
        data=[file for name in plan.encodings for file in for_datasets(f"data/{{dataset}}/{name}.npz")],
        objectives=for_datasets("data/{dataset}/objectives.json"),
        runs=lambda w: plan.run_files("runs/{dataset}/{run}.npz", w.sweep),
        tuned=lambda w: plan.run_files("tuning/{dataset}/{run}.json", w.sweep, federated_only=True),
    output:
        table=table("{sweep,frontier|disclosure}"),
    log:
        path("logs/tabulate_sweep/{sweep}.log"),
    benchmark:
        path("benchmarks/tabulate_sweep/{sweep}.tsv")
    conda:
        CONDA
    params:
        labels=plan.labels,
        level=study.verdicts.level,
        min_group_rows=study.verdicts.min_group_rows,
        code=plan.code("tabulate_sweep"),
    script:
        "../scripts/tabulate_sweep.py"


rule tabulate_answers:
    input:
        tables=[table(name) for name in ["data", *RESULT_TABLES]],
    output:
        answers=report(table("answers"), caption="captions/answers.rst", category="Answer"),
        summary=table("summary"),
        latex=path("tables/summary.tex"),
        benefit_latex=path("tables/benefit.tex"),
    log:
        path("logs/tabulate_answers.log"),
    benchmark:
        path("benchmarks/tabulate_answers.tsv")
    params:
        level=study.verdicts.level,
        code=plan.code("tabulate_answers"),
    conda:
        CONDA
    script:
        "../scripts/tabulate_answers.py"


rule judge_claims:
    input:
        benefit=table("benefit"),
    output:
        table=table("findings"),
    log:
        path("logs/judge_claims.log"),
    benchmark:
        path("benchmarks/judge_claims.tsv")
    params:
        code=plan.code("judge_claims"),
    conda:
        CONDA
    script:
        "../scripts/judge_claims.py"


rule draw_figure:
    input:
        unpack(lambda w: {name: table(name) for name in plan.figures[w.figure].tables}),
    output:
        pdf=path("figures/{figure}.pdf"),
        png=report(
            path("figures/{figure}.png"),
            caption="captions/figure.rst",
            category="Figures",
            labels=lambda w: {"Figure": w.figure, "Shows": plan.figures[w.figure].title},
        ),
    log:
        path("logs/draw_figure/{figure}.log"),
    benchmark:
        path("benchmarks/draw_figure/{figure}.tsv")
    params:
        figure=lambda w: asdict(plan.figures[w.figure]),
        code=plan.code("draw_figure"),
    conda:
        CONDA
    script:
        "../scripts/draw_figure.py"


rule list_figures:
    localrule: True
    output:
        listing=path("figures/README.txt"),
    log:
        path("logs/list_figures.log"),
    params:
        drawn={name: figure.title for name, figure in plan.figures.items()},
        left_out=plan.left_out,
    conda:
        CONDA
    script:
        "../scripts/list_figures.py"


rule record_provenance:
    localrule: True
    input:
        sources=downloads(),
    output:
        provenance=path("provenance.json"),
        study=path("config.resolved.yaml"),
    log:
        path("logs/record_provenance.log"),
    params:
        study=plan.resolved(),
        versions=plan.versions(),
        inputs=lambda w: plan.table_checksums,
    conda:
        CONDA
    script:
        "../scripts/record_provenance.py"


rule write_report:
    input:
        tables=report_tables(),
        figures=[path(f"figures/{name}.png") for name in plan.figures],
        provenance=path("provenance.json"),
    output:
        page=report(path("report.html"), caption="captions/page.rst", category="Answer"),
    log:
        path("logs/write_report.log"),
    benchmark:
        path("benchmarks/write_report.tsv")
    params:
        figures=[asdict(figure) for figure in plan.figures.values()],
        left_out=plan.left_out,
        code=plan.code("write_report"),
    conda:
        CONDA
    script:
        "../scripts/write_report.py"
