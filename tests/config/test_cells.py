"""A sweep's cells, and what is wrong with one before any job starts."""

import pytest

from fedbenefit.config.cells import cells_of
from fedbenefit.config.loading import load_study, merge, parse_overrides, validate
from fedbenefit.config.studyfile import read_overlay
from fedbenefit.core.errors import UserError
from fedbenefit.pipeline.plan import Plan
from fedbenefit.pipeline.study_warnings import study_warnings
from fedbenefit.workflow.layout import Layout
from fedbenefit.workflow.sweep_layout import SweepLayout


def swept(over, **keys):
    return {"datasets": ["income"], "sweep": {"over": over}, **keys}


def test_there_is_a_cell_for_each_combination_and_dataset():
    over = {"sample.rows": ["50", 100], "acs.bias.income.A.steps.0.remove": [0, 0.3]}
    cells = cells_of(validate({"sweep": {"over": over}}))
    found = [
        (c.study.sample.rows, c.study.acs.bias["income"]["A"].steps[0].remove, c.dataset)
        for c in cells
    ]
    assert found == [
        (n, r, d) for n in (50, 100) for r in (0, 0.3) for d in ("income", "employment")
    ]
    assert [(*cell.values.values(), cell.dataset) for cell in cells] == found
    assert len({cell.id for cell in cells}) == 8


def test_a_cell_does_not_depend_on_the_others_or_on_how_it_is_shown():
    def last(overlay):
        cell = cells_of(validate(overlay))[-1]
        return cell.id, cell.settings

    alone = swept({"sample.rows": [50], "seed": [1]})
    among = swept({"seed": [2, 1], "sample.rows": [20, 50]}, name="b", verdicts={"level": 0.9})
    assert last(alone) == last(merge(among, {"sweep": {"repeats": 9}, "figures": {"width": 4}}))


def test_a_typed_list_replaces_that_of_the_file():
    typed = parse_overrides(["sweep.over.sample.rows=[20, 30]"])
    cells = cells_of(validate(merge(swept({"sample.rows": [50]}), typed)))
    assert [cell.values for cell in cells] == [{"sample.rows": 20}, {"sample.rows": 30}]


def test_a_resolved_sweep_has_the_same_cells():
    plan = Layout(swept({"settings.puffle": [{"trials": "3"}, {"target": None}], "seed": ["1"]}))
    again = Layout(plan.resolved())
    assert plan.resolved()["sweep"]["over"]["seed"] == [1]
    for cells in (plan.cells, again.cells):
        runs = (Plan(cell.study).runs["income", "puffle-mixed-SEX"] for cell in cells)
        assert [run.target for run in runs] == [0.05, None]


def test_a_swept_value_is_read_as_under_its_own_key(tmp_path):
    (file := tmp_path / "study.yaml").write_text(
        "sweep:\n  over:\n    table.positive: [NO, 01, null]\n    table.path: [a.csv]\n"
        "    sensitive_inputs: [no]\n"
    )
    assert read_overlay(file)["sweep"]["over"] == {
        "table.positive": ["NO", "01", None],
        "table.path": [str(tmp_path.resolve() / "a.csv")],
        "sensitive_inputs": [False],
    }


def test_cells_share_their_rows_unless_a_key_changes_them():
    sweep = SweepLayout(Layout(swept({"acs.year": [2017, 2018], "acs.max_rows": [500, 900]})))
    assert len(sweep.cells) == 4 and len(set(sweep.rows.values())) == 2
    assert [request["year"] for request in sweep.requests.values()] == [2017, 2018]
    assert len(sweep.downloads) == 40


@pytest.mark.parametrize(
    ("overlay", "message"),
    [
        (swept({"sample.row": [50]}), "cell sample.row=50.*Did you mean 'rows'"),
        (swept({"sample.rows": 50}), "needs a list of values for `sample.rows`"),
        (swept({"sample.rows": []}), "needs a list of values"),
        (swept({"sample.rows": [50, "50"]}), "lists a value twice"),
        (swept({"sample.rows": [50, 2]}), "cell sample.rows=2: .*`sample.rows` is 2"),
        (swept({"seeds.7": [1]}), "position of an entry in a list of 5"),
        (swept({"decision.limit": [0.1]}), "cannot vary `decision.limit`"),
        (swept({"verdicts": [{"level": 0.9}]}), "cannot vary `verdicts`"),
        (swept({"sample": [{}], "sample.rows": [50]}), "varies both"),
        (swept({"seed": list(range(1001))}), "The limits are 1,000 cells"),
        (swept({"settings.puffle.params.lambda": [0.5, 2]}), "lambda=2: .*from 0 up to 1"),
        (swept({"sample.objectives.AGE": [1]}), "not in `attributes`"),
        (swept({}, sample={"objectives": {"SEX": 0.5, "MAR": 0.2}}), "add up to 0.7"),
        (swept({}, methods=[]), "compares `methods`"),
        ({"sample": {"rows": 50}}, "needs a `sweep`"),
        ({"stable": {"methods": ["local"]}}, "not one of its federated"),
    ],
)
def test_a_mistake_in_a_sweep_is_named(overlay, message):
    with pytest.raises(UserError, match=message):
        SweepLayout(Layout(overlay))


def test_a_swept_key_without_effect_is_named():
    assert study_warnings(load_study("size_and_objectives", test_share=0.3)) == []
    (warning,) = study_warnings(validate(swept({"acs.year": [2017, 2018]}, source="release")))
    assert "`acs.year` has no effect" in warning


def test_a_release_state_in_the_other_group_is_said_to_keep_its_bias():
    groups = {"A": ["UT", "TX"], "B": ["CA"]}
    (warning,) = study_warnings(load_study("corrected", acs={"groups": groups}))
    assert "changes only the objective of TX:" in warning
    assert study_warnings(load_study("paper", acs={"groups": groups})) == []
