"""A setting that has no effect gets one warning."""

import numpy as np
import pytest
from workflows import ROOT

import fedbenefit
from fedbenefit.config.loading import load_study, merge, validate
from fedbenefit.methods.registry import register
from fedbenefit.pipeline.plan import Plan
from fedbenefit.pipeline.study_warnings import study_warnings

TABLE = {"source": "table", "datasets": ["data"], "table": {"label": "ill"}}
TABLE |= {"attributes": [{"name": "sex"}]}
DECIDE = TABLE | {"methods": [], "attributes": []}


@pytest.mark.parametrize(
    ("base", "key", "value"),
    [
        (TABLE, "acs.year", 2019),
        (TABLE, "mirror", "here"),
        (TABLE, "federations", ["mixed", "random"]),
        (TABLE, "settings.puffle.federations", ["mixed", "reported_1"]),
        (TABLE, "settings.local_fair.swap_objective", ["data"]),
        ({"datasets": ["income"]}, "settings.local_fair.swap_objective", ["employment"]),
        (DECIDE, "seeds", [1]),
        (DECIDE, "tuning.trials", 3),
        (DECIDE, "figures.width", 3.3),
        (DECIDE, "decision.limit", 0.1),
        ({}, "frontier.targets", [0.3]),
        ({}, "settings.fedavg.target", 0.1),
        ({}, "settings.fedavg.disparity", "mean_client"),
        ({}, "settings.fedminmax.trials", 3),
        ({}, "settings.fairfed", {"params": {"beta": 1}}),
        ({}, "table.decimal", ","),
        ({}, "acs.synthetic_rows", 500),
        ({}, "acs.bias.income.C", {"objective": "SEX", "steps": []}),
        ({"source": "release"}, "test_share", 0.3),
    ],
)
def test_a_key_without_effect_gets_one_warning(base, key, value):
    assert study_warnings(validate(base)) == []
    for part in reversed(key.split(".")):
        value = {part: value}
    (warning,) = study_warnings(validate(merge(base, value)))
    assert warning.startswith(f"`{key}")


@pytest.mark.parametrize("name", ["paper", *(path.stem for path in ROOT.glob("studies/*.yaml"))])
def test_built_in_studies_raise_none_even_when_resolved(name):
    study = load_study(name)
    assert study_warnings(study) == study_warnings(validate(Plan(study).resolved())) == []


def test_five_year_files_get_no_warning():
    assert not study_warnings(load_study(acs={"horizon": "5-Year"}))


def test_a_target_without_an_attribute_counts_only_if_the_method_reads_it():
    class Plain(fedbenefit.Method):
        intervenes = "none"

    class Reading(Plain):
        reads_target = True

        def broadcast(self):
            return {"aim": np.array(self.target)}

    def warnings_of(kind):
        settings = {"mine": {"use": register(kind), "target": 0.1}}
        return study_warnings(
            load_study(methods=["local", "local_fair", "mine"], settings=settings)
        )

    (warning,) = warnings_of(Plain)
    assert warning.startswith("`settings.mine.target` has no effect") and not warnings_of(Reading)


def test_a_misspelt_hook_is_named_and_a_helper_is_not():
    class Mine(fedbenefit.Method):
        spaces = {"step": 1}

        def trainig_loss(self, client, received):
            return [self._helper() for _ in range(2)]

        def _helper(self):
            return 1

    settings = {"mine": {"use": register(Mine)}}
    study = load_study(methods=["local", "local_fair", "mine"], settings=settings)
    attribute, hook = study_warnings(study)
    assert "Mine.spaces" in attribute and "'space'" in attribute
    assert "Mine.trainig_loss" in hook and "'training_loss'" in hook


def test_a_loss_under_the_name_objective_is_refused():
    class Mine(fedbenefit.Method):
        def objective(self, client, received):
            return fedbenefit.Loss(penalty=0.5)

    with pytest.raises(fedbenefit.UserError, match="training_loss"):
        register(Mine)
