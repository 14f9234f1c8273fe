"""What has no effect gets a warning, and what cannot run is refused before the run."""

import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from builders import training
from own_data import ROLES, patients
from packaging.requirements import Requirement
from test_further_methods import CLIENTS

import fedbenefit
from fedbenefit import api
from fedbenefit.cli import build_parser, main
from fedbenefit.config.loading import load_study, merge, validate
from fedbenefit.config.studyfile import read_overlay
from fedbenefit.core.space import normalise
from fedbenefit.methods.fairfed import FairFed
from fedbenefit.methods.registry import register
from fedbenefit.pipeline.plan import Plan
from fedbenefit.pipeline.study_warnings import study_warnings
from fedbenefit.runtimes.inprocess import InProcess
from fedbenefit.workflow.launch import Ending

ROOT = Path(__file__).parents[2]
TABLE = {"source": "table", "datasets": ["data"], "table": {"label": "ill"}}
TABLE |= {"attributes": [{"name": "sex"}]}
DECIDE = TABLE | {"methods": [], "attributes": []}
RANGE = {"low": 0.01, "high": 0.1, "log": 1}


@pytest.mark.parametrize(
    ("base", "key", "value"),
    [
        (TABLE, "acs.year", 2019),
        (TABLE, "mirror", "here"),
        (TABLE, "federations", ["mixed", "random"]),
        (TABLE, "settings.puffle.federations", ["mixed", "reported_1"]),
        (TABLE, "settings.local_fair.swap_objective", ["data"]),
        ({"datasets": ["income"]}, "settings.local_fair.swap_objective", ["employment"]),
        (
            TABLE | {"attributes": [{"name": "a"}, {"name": "b"}]},
            "settings.local_fair.swap_objective",
            ["dta"],
        ),
        (DECIDE, "seeds", [1]),
        (DECIDE, "tuning.trials", 3),
        (DECIDE, "figures.width", 3.3),
        (DECIDE, "decision.limit", 0.1),
        ({}, "frontier.targets", [0.3]),
        ({}, "settings.fedavg.target", 0.1),
        ({}, "settings.fedavg.disparity", "mean_client"),
        ({}, "settings.fedminmax.trials", 3),
        ({}, "settings.fairfed", {"params": {"beta": 1}}),
        ({}, "settings.fedavg.params.learning_rate", RANGE),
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


def test_log_1_is_a_log_scale_where_there_can_be_one():
    assert normalise(RANGE, None)["log"] is True
    assert normalise(RANGE | {"low": 0}, None)["log"] is False


def test_five_year_files_get_no_warning():
    assert not study_warnings(load_study(acs={"horizon": "5-Year"}))


def test_a_target_without_an_attribute_counts_only_if_the_method_reads_it():
    class Plain(fedbenefit.Method):
        intervenes = "none"

    class Reading(Plain):
        def broadcast(self):
            return {"aim": np.array(self.target)}

    def cautions(kind):
        settings = {"mine": {"use": register(kind), "target": 0.1}}
        return study_warnings(
            load_study(methods=["local", "local_fair", "mine"], settings=settings)
        )

    (caution,) = cautions(Plain)
    assert caution.startswith("`settings.mine.target` has no effect") and not cautions(Reading)


def test_a_misspelt_hook_is_named_and_a_helper_is_not():
    class Mine(fedbenefit.Method):
        spaces = {"step": 1}

        def trainig_loss(self, client, received):
            return [self.helper() for _ in range(2)]

        def helper(self):
            return 1

    settings = {"mine": {"use": register(Mine)}}
    study = load_study(methods=["local", "local_fair", "mine"], settings=settings)
    attribute, hook = study_warnings(study)
    assert "Mine.spaces" in attribute and "'space'" in attribute
    assert "Mine.trainig_loss" in hook and "'training_loss'" in hook


@pytest.mark.parametrize(
    ("keys", "named"),
    [
        ({"output": "out"}, "`output`"),
        ({"cache": "here"}, "`cache`"),
        ({"table": {"path": "a.csv"}}, "`table.path`"),
        ({"limit": 0.1, "decision": {"limit": 0.2}}, "`decision.limit`"),
        ({"positive": "yes", "table": {"positive": "no"}}, "`table.positive`"),
    ],
)
def test_the_api_warns_once_and_goes_on(keys, named, monkeypatch, recwarn):
    monkeypatch.setattr(api, "run_locally", lambda plan, rows, cores: ({"rows": rows}, [], None))
    assert len(fedbenefit.decide(patients(), **ROLES, **keys).tables["rows"]) == 120
    assert sum(named in str(warning.message) for warning in recwarn) == 1


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_api_reads_the_rows_by_its_table_keys(monkeypatch):
    monkeypatch.setattr(api, "run_locally", lambda plan, rows, cores: ({"rows": rows}, [], None))
    frame = patients()
    frame.loc[0, "ill"] = None
    results = fedbenefit.compare(frame, **ROLES, table={"drop_incomplete": True})
    assert len(results.tables["rows"]) == 119


def dry_run(command, frame, folder, *options):
    frame.to_csv(folder / "data.csv", index=False)
    roles = ["--client", "site", "--label", "ill", "--out", str(folder / "out")]
    return main([command, str(folder / "data.csv"), *roles, "--dry-run", *options])


def test_a_repeated_flag_adds_up_or_warns(tmp_path, capsys):
    build_parser().parse_args(["decide", "a.csv", "--seed", "1", "--seed", "2"])
    assert capsys.readouterr().err.count("--seed takes one value") == 1
    frame = patients().assign(ill=np.resize(["mild", "no", "severe", "no"], 120))
    options = ["--sensitive", "sex,zip", "--positive", "mild", "--positive", "severe"]
    for objective in ("NO=sex", "NO=zip", "Zürich=sex"):
        options += ["--objective", objective]
    assert dry_run("compare", frame, tmp_path, *options) == 0
    assert "--objective names 'NO' more than once" in capsys.readouterr().err
    table = read_overlay(tmp_path / "out" / "study.yaml")["table"]
    assert table["positive"] == ["mild", "severe"]
    assert table["objectives"] == {"NO": "zip", "Zürich": "sex"}


def test_run_warns_of_a_second_mirror(monkeypatch, capsys):
    monkeypatch.setattr("fedbenefit.workflow.launch.run_study", lambda *_, **__: Ending(0))
    assert main(["run", "demo", "--mirror", "a", "--mirror=b"]) == 0
    assert capsys.readouterr().err.count("--mirror takes one value") == 1


@pytest.mark.parametrize("words", [["decide"], ["compare", "--sensitive", "sex,ward"]])
def test_a_saved_study_raises_none_until_it_is_edited(words, tmp_path, capsys):
    assert dry_run(words[0], patients(), tmp_path, *words[1:]) == 0
    file = tmp_path / "out" / "study.yaml"
    assert study_warnings(validate(read_overlay(file))) == []
    file.write_text(file.read_text() + "acs: {year: 2019}\n")
    assert main([words[0], str(file), "--dry-run"]) == 0
    assert capsys.readouterr().err.count("`acs.year` has no effect") == 1


@pytest.mark.parametrize("command", ["compare", "decide"])
def test_a_dry_run_refuses_too_many_inputs(command, tmp_path, capsys, monkeypatch):
    for module in ("data.encoding", "pipeline.widths"):
        monkeypatch.setattr(f"fedbenefit.{module}.MAX_WIDTH", 40)
    codes = pd.Series(np.arange(120) // 2).map("c{}".format)
    options = ["--sensitive", "sex", "--category", "code"]
    assert dry_run(command, patients().assign(code=codes), tmp_path, *options) == 1
    assert "model inputs, and the limit is 40" in capsys.readouterr().err


def test_fedminmax_can_return_the_mean_of_its_rounds():
    both = [training("fedminmax", CLIENTS, iterate=word) for word in ("last", "average")]
    last, average = InProcess(CLIENTS).run(both)
    np.testing.assert_allclose(average[-1], last[1:].mean(0), atol=1e-6)
    assert np.abs(average[-1] - last[-1]).max() > 1e-4


@pytest.mark.parametrize(("rule", "expected"), [("keep", [0.5, 0.5]), ("accuracy", [0.525, 0.475])])
def test_fairfed_for_a_client_with_one_group(rule, expected):
    # a's gap is 0.2 and the federation's 0.25. Accuracies of 0.9 and 0.7 put b 0.1 from the mean.
    server, sizes = FairFed({"beta": 1, "undefined_gap": rule}), {"a": 200, "b": 200}
    server.start(sizes, {"a": {"rows": np.array([100, 100])}, "b": {"rows": np.array([200, 0])}})
    a = {"selected": np.array([50, 30]), "correct": np.array([180])}
    server.update({"a": a, "b": {"selected": np.array([115, 0]), "correct": np.array([140])}})
    assert list(server.shares(sizes).values()) == pytest.approx(expected)


def test_libraries_whose_undocumented_parts_we_use_are_bounded():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    needed = map(Requirement, project["dependencies"] + project["optional-dependencies"]["flower"])
    bounded = {each.name for each in needed if any(s.operator == "<" for s in each.specifier)}
    assert bounded >= {"flwr", "numba", "openpyxl", "snakemake"}
    assert "--prefer-binary" in (ROOT / "Makefile").read_text()
