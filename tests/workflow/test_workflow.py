"""One tiny study, run once: what it writes, and what each change would rerun."""

import ast
import json
import re
from importlib import metadata

import pytest
from workflows import ROOT, TINY, tiny

from fedbenefit.config.loading import load_study, validate
from fedbenefit.core.files import sha256
from fedbenefit.pipeline.plan import Plan

DATA = {"generate_state", "extract_state", "bias_state", "encode_dataset", "choose_objectives"}
FITTING = {"tune_run", "train_alone", "train_together"}
COLUMNS = {
    "data": "dataset client objective n_train n_test disparity_SEX disparity_MAR",
    "clients": "dataset method federation intervention seed client objective n_test accuracy "
    "disparity_SEX disparity_MAR",
    "tuning": "dataset method federation intervention trial learning_rate accuracy disparity "
    "feasible degenerate chosen",
    "benefit": "dataset client method federation intervention baseline metric difference low high "
    "verdict",
}


def costly(outcome):
    return {job for job in outcome.jobs if job.partition("/")[0] in DATA | FITTING}


def federated(rules, methods):
    runs = [f"{method}-mixed-{attribute}" for method in methods for attribute in ("SEX", "MAR")]
    return {f"{rule}/income/{run}" for rule in rules for run in runs}


def test_tables_have_their_columns_and_say_synthetic(finished):
    tables = finished.tables()
    for name, columns in COLUMNS.items():
        assert set(columns.split()) <= set(tables[name]), name
    for name, table in tables.items():
        assert len(table) and table["synthetic"].eq(True).all(), name


def test_each_figure_is_drawn_or_its_absence_explained(finished):
    folder = finished.results() / "figures"
    lines = dict(line.split(": ", 1) for line in (folder / "README.txt").read_text().splitlines())
    assert list(lines) == [f"fig{number:02}" for number in range(1, 20)]
    drawn = {name for name, text in lines.items() if not text.startswith("left out")}
    assert "fig03" in drawn and "fig08" not in drawn
    for kind in ("pdf", "png"):
        assert {file.stem for file in folder.glob(f"*.{kind}")} == drawn


def test_provenance_has_the_study_the_versions_and_the_checksums(finished):
    results = finished.results()
    record = json.loads((results / "provenance.json").read_text())
    assert record["versions"]["numpy"] == metadata.version("numpy")
    assert record["inputs"] == {zip.name: sha256(zip) for zip in results.glob("data/sources/*")}
    assert len(record["inputs"]) == 2
    recorded, given = load_study(results / "config.resolved.yaml"), validate(TINY)
    assert recorded.model_copy(update={"settings": given.settings}) == given
    assert Plan(recorded).runs == Plan(given).runs


def test_a_second_run_does_nothing_whatever_the_mirror_and_the_librarys_times(again):
    workspace = again.with_own_checkout()
    for file in workspace.checkout.glob("src/**/*.py"):
        file.touch()
    outcome = workspace.run(mirror="elsewhere")
    assert "Nothing to be done" in outcome.output and not outcome.jobs


def test_a_deleted_figure_takes_one_job(again):
    figure = again.results() / "figures" / "fig03.pdf"
    before = figure.read_bytes()
    figure.unlink()
    assert again.run("results/tiny/figures/fig03.pdf").jobs == {"draw_figure/fig03"}
    assert figure.read_bytes() == before


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"seeds": [0, 1, 2]}, federated(["train_together"], ["puffle", "fedminmax"])),
        (
            {"settings": {"puffle": {"target": 0.02}}},
            federated(["tune_run", "train_together"], ["puffle"]),
        ),
        (
            {"methods": [*TINY["methods"], "reweighing"]},
            federated(["tune_run", "train_together"], ["reweighing"]),
        ),
        (
            {"settings": {"local_fair": {"params": {"bound": 0.05}}}},
            {"train_alone/income/local_fair-none-own"},
        ),
        ({"verdicts": {"level": 0.9}}, set()),
    ],
    ids=["seed", "target", "method", "bound", "level"],
)
def test_a_setting_reruns_what_depends_on_it(again, change, expected):
    outcome = again.dry_run(study=tiny(**change))
    assert costly(outcome) == expected
    assert {"evaluate_runs", "record_provenance", "draw_figure/fig03"} <= outcome.jobs
    assert not {"draw_figure/fig01", "draw_figure/fig02"} & outcome.jobs
    assert "decide_dataset" not in outcome.rules


def test_the_decision_reruns_nothing_of_the_grid(again):
    outcome = again.dry_run(study=tiny(decision={"limit": 0.1}))
    expected = {"decide_dataset", "write_sites", "record_provenance", "write_report"}
    assert outcome.rules - {"all"} == expected


def test_a_bias_step_reruns_its_own_states(again):
    steps = [{"remove": 0.3, "where": {"SEX": [1], "label": [1]}}]
    outcome = again.dry_run(study=tiny(acs={"bias": {"income": {"B": {"steps": steps}}}}))
    by_state = {job for job in outcome.jobs if "_state/" in job}
    assert by_state == {"bias_state/income/VT"}
    assert outcome.rules >= FITTING and "draw_figure/fig01" not in outcome.jobs


@pytest.mark.parametrize(
    ("module", "expected", "evaluates"),
    [
        ("methods/puffle", federated(["tune_run", "train_together"], ["puffle"]), True),
        (
            "trainers/kernels",
            federated(["tune_run", "train_together"], ["puffle", "fedminmax"]),
            True,
        ),
        ("evaluation/intervals", set(), True),
        ("report/panels", set(), False),
    ],
    ids=["method", "trainer", "interval", "figure"],
)
def test_a_library_file_reruns_what_imports_it(again, module, expected, evaluates):
    workspace = again.with_own_checkout()
    with (workspace.checkout / "src" / "fedbenefit" / f"{module}.py").open("a") as file:
        file.write("EDITED = True\n")
    outcome = workspace.dry_run()
    assert costly(outcome) == expected
    assert ("evaluate_runs" in outcome.jobs) == evaluates
    assert "draw_figure/fig03" in outcome.jobs


def test_each_rule_has_the_script_of_its_name():
    text = "".join(file.read_text() for file in ROOT.glob("rules/*.smk"))
    pairs = re.findall(r'rule (\w+):(?:(?!rule \w+:).)*?"\.\./scripts/(\w+)\.py"', text, re.DOTALL)
    pairs.remove(("download_source", "download_state"))  # a sweep's rule for the same job
    assert sorted(pairs) == sorted((file.stem, file.stem) for file in ROOT.glob("scripts/*.py"))


def test_the_library_is_imported_in_the_one_way_that_fingerprints_follow():
    for file in [*ROOT.glob("src/**/*.py"), *ROOT.glob("scripts/*.py")]:
        for node in ast.walk(ast.parse(file.read_bytes())):
            relative = isinstance(node, ast.ImportFrom) and node.level
            plain = isinstance(node, ast.Import) and "fedbenefit" in ast.unparse(node)
            assert not (relative or plain), f"{file}: write `from fedbenefit.x import y`"
