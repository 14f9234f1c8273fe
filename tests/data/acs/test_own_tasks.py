"""A study's own tasks, which folktables defines and works out."""

import re
import zipfile

import numpy as np
import pandas as pd
import pytest
import yaml
from workflows import ROOT

from fedbenefit.config.loading import load_study
from fedbenefit.core.errors import UserError
from fedbenefit.data.acs import census, synthetic
from fedbenefit.data.columns import LABEL
from fedbenefit.data.inputs import decision_config, input_roles
from fedbenefit.pipeline.plan import Plan
from fedbenefit.pipeline.study_warnings import study_warnings

PAGE = (ROOT / "docs/data.md").read_text(encoding="utf-8").partition("### A task of your own")[2]
CODE, STUDY = (re.search(f"```{kind}\n(.*?)```", PAGE, re.DOTALL)[1] for kind in ("python", "yaml"))


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    file = tmp_path_factory.mktemp("state") / "wy.zip"
    synthetic.write_state(file, "WY", year=2018, rows=800, seed=0)
    return file


def plan_of(folder, code=CODE, **task):
    content = yaml.safe_load(STUDY)
    content["acs"]["tasks"]["degree"] |= task
    (folder / "tasks.py").write_text(code)
    (folder / "study.yaml").write_text(yaml.safe_dump(content))
    return Plan(load_study(folder / "study.yaml"))


def test_the_documented_task_gives_the_rows_that_it_describes(archive, tmp_path):
    plan = plan_of(tmp_path)
    tables = census.extract(archive, ["degree", "income"], problems=plan.problems)
    with zipfile.ZipFile(archive) as opened:
        (member,) = (name for name in opened.namelist() if name.endswith(".csv"))
        adults = pd.read_csv(opened.open(member)).query("AGEP >= 25").fillna(0)
    table = tables["degree"]
    np.testing.assert_array_equal(table[LABEL], adults["SCHL"] >= 21)
    columns = ["AGEP", "COW", "WKHP", "PINCP", "SEX", "MAR"]
    assert set(table) == {*columns, LABEL}
    np.testing.assert_array_equal(table[columns], adults[columns])
    assert tables["income"].equals(census.extract(archive)["income"])

    roles = {"AGEP": "standard", "COW": "category", "WKHP": "standard", "PINCP": "standard"}
    assert input_roles(plan.study, "degree") == roles
    assert set(decision_config(plan.study, "degree").kinds) == set(roles)
    assert plan.figures["fig04_degree"].title.startswith("Degree: ")
    assert plan_of(tmp_path, CODE.replace("25", "30")).problems != plan.problems


def test_folktables_own_problem_gives_the_built_in_task(archive, tmp_path):
    plan = plan_of(tmp_path, use="folktables:ACSMobility")
    tables = census.extract(archive, ["degree", "mobility"], problems=plan.problems)
    pd.testing.assert_frame_equal(tables["degree"], tables["mobility"], check_dtype=False)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("Degree =", "Degre =", "has no problem 'Degree'. Did you mean 'Degre'"),
        ("folktables.BasicProblem", "dict", "must be a folktables.BasicProblem"),
        ('"COW"', '"CWO"', "needs the column 'CWO'"),
        (">= 21", "", "labels other than 0 and 1"),
        (">= 25", ">= 250", "keeps no rows"),
        (">= 25", ">= old", "failed in .*NameError"),
        ("    target=", "    postprocess=lambda x: x / 3,\n    target=", "fractions in COW"),
    ],
)
def test_a_faulty_problem_is_explained(archive, tmp_path, old, new, message):
    with pytest.raises(UserError, match=message):
        census.extract(
            archive, ["degree"], problems=plan_of(tmp_path, CODE.replace(old, new)).problems
        )


@pytest.mark.parametrize(
    ("task", "message"),
    [
        ({"use": "other.py:Degree"}, "no task file"),
        ({"use": "ACSIncome"}, "Write `file.py:Name`"),
        ({"use": "folktables:ACSIncom"}, "Did you mean 'ACSIncome'"),
        ({"numbers": ["AGE"]}, "no feature of that task"),
    ],
)
def test_a_faulty_entry_is_explained(tmp_path, task, message):
    with pytest.raises(UserError, match=message):
        plan_of(tmp_path, **task)


def test_a_task_needs_a_name_of_its_own_and_a_place_in_datasets():
    entry = {"use": "folktables:ACSIncome"}
    with pytest.raises(UserError, match="which is built in"):
        load_study(acs={"tasks": {"income": entry}})
    with pytest.raises(UserError, match="which the release lacks"):
        load_study("corrected", datasets=["pay"], acs={"tasks": {"pay": entry}})
    (warning,) = study_warnings(load_study(acs={"tasks": {"pay": entry}}))
    assert warning == "`acs.tasks.pay` has no effect, because pay is not in `datasets`."
