"""The further ACS tasks in a study. test_census.py holds their rows against folktables."""

import pytest

from fedbenefit.config.loading import load_study
from fedbenefit.config.states import FURTHER_TASKS, PAPER_TASKS
from fedbenefit.core.errors import UserError
from fedbenefit.data.acs import census, synthetic
from fedbenefit.data.acs.tasks import RACE_FLAGS, TASKS
from fedbenefit.data.columns import CLIENT, LABEL, TEST
from fedbenefit.data.inputs import bias_steps, decision_config, input_roles, stated_objectives
from fedbenefit.data.prepare import prepare
from fedbenefit.paper.scope import has_claims
from fedbenefit.pipeline.plan import Plan


def test_every_task_gives_both_labels_and_inputs_without_the_attributes(tmp_path):
    assert tuple(TASKS) == (*PAPER_TASKS, *FURTHER_TASKS)
    study = load_study(source="synthetic", datasets=list(FURTHER_TASKS))
    synthetic.write_state(tmp_path / "wy.zip", "WY", year=2018, rows=1000, seed=0)
    for task in FURTHER_TASKS:
        (table,) = census.extract(tmp_path / "wy.zip", [task]).values()
        assert 0.05 < table[LABEL].mean() < 0.95
        roles = input_roles(study, task)
        assert set(roles) == set(TASKS[task].features) - {"SEX", "MAR", "RAC1P", *RACE_FLAGS}
        assert set(roles) == set(decision_config(study, task).kinds)
        table = table.assign(**{CLIENT: "WY", TEST: table.index % 5 == 0})
        data = prepare(task, table, attributes=[{"name": "SEX"}], roles=roles)
        assert abs(data.train["WY"].inputs.matrix()).max() < 20


def test_a_further_task_is_biased_only_where_the_study_says():
    bias = {"mobility": {"A": {"steps": [{"cap": True}]}, "B": {"objective": "MAR", "steps": []}}}
    study = load_study(datasets=["mobility", "travel_time"], acs={"bias": bias})
    assert bias_steps(study, "mobility", "WY") == [{"cap": 20000}]
    assert bias_steps(study, "travel_time", "WY") == []
    assert stated_objectives(study, "mobility") == dict.fromkeys(study.acs.groups["B"], "MAR")
    assert stated_objectives(study, "travel_time") == {}
    assert not has_claims(study)


def test_each_task_has_figures_of_its_own():
    figures = Plan(load_study(datasets=["income", "mobility", "travel_time"])).figures
    names = ("fig04", "fig04_mobility", "fig04_travel_time")
    assert [figures[name].dataset for name in names] == ["income", "mobility", "travel_time"]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"datasets": ["mobility"], "source": "release"}, "which the release lacks"),
        ({"datasets": ["traveltime"]}, "unknown dataset 'traveltime'.*travel_time"),
        ({"acs": {"bias": {"mobilty": {}}}}, "unknown dataset 'mobilty' in `bias`"),
    ],
)
def test_a_task_that_is_not_there_is_named(keys, message):
    with pytest.raises(UserError, match=message):
        load_study(**keys)
