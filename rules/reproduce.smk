# These rules read two finished studies. `make reproduction` runs those first.
REFERENCE_FIGURES = ["fig03", "fig04", "fig05", "fig08"]
COMPARED = ["findings", "runs", "pooled", "benefit"]


rule compare_published:
    localrule: True  # It downloads.
    input:
        clients="results/released/tables/clients.csv",
    output:
        numbers="results/released/tables/published.csv",
        summary="results/reference/published.csv",
    log:
        path("logs/compare_published.log"),
    params:
        code=plan.code("compare_published"),
    conda:
        CONDA
    script:
        "../scripts/compare_published.py"


rule compare_studies:
    input:
        released=expand("results/released/tables/{name}.csv", name=COMPARED),
        corrected=expand("results/corrected/tables/{name}.csv", name=COMPARED),
        figures=expand("results/corrected/figures/{name}.png", name=REFERENCE_FIGURES),
    output:
        claims="results/reference/claims.csv",
        runs="results/reference/runs.csv",
        verdicts="results/reference/verdicts.csv",
        figures=expand("results/reference/corrected_{name}.png", name=REFERENCE_FIGURES),
    log:
        path("logs/compare_studies.log"),
    params:
        code=plan.code("compare_studies"),
    conda:
        CONDA
    script:
        "../scripts/compare_studies.py"


rule reproduction:
    input:
        rules.compare_published.output,
        rules.compare_studies.output,
