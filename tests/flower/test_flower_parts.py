"""What the Flower runtime sends, refuses and reads, without starting Flower."""

import importlib.util
import json
from dataclasses import replace

import builders
import numpy as np
import pandas as pd
import pytest
from flower_page import EXAMPLE, PRIVACY, write_federation

from fedbenefit.cli import main
from fedbenefit.config.federation import read_federation
from fedbenefit.core.errors import Refusal, UserError
from fedbenefit.core.files import write_json
from fedbenefit.flower.answers import answer
from fedbenefit.flower.comparison import check_study, given_params
from fedbenefit.flower.node_config import NodeConfig
from fedbenefit.flower.table import load_rows
from fedbenefit.flower.wire import pack, unpack
from fedbenefit.methods.registry import BUILT_IN
from fedbenefit.pipeline.plan import Plan
from fedbenefit.pipeline.study_warnings import study_warnings
from fedbenefit.pipeline.train import Unfinished
from fedbenefit.runtimes.protocol import Payload
from fedbenefit.workflow import fingerprints as code
from fedbenefit.workflow.layout import Layout


def task_of(folder, **changes):
    study = read_federation(write_federation(folder, **changes)[0])
    check_study(study)
    return study


def asked(study, **request):
    return pack({"study": study.model_dump(mode="json", exclude_unset=True), **request})


def rows_of(file, study):
    return load_rows(NodeConfig(client="north", data=str(file)), study, "default")


def test_values_keep_their_types_on_the_wire():
    training = builders.training("puffle", ["a"], hidden=(4,), seed=2**63 - 1)
    payload = Payload(np.array([np.nan, 1], np.float32), {"n": np.int16(3)})
    found, payloads = unpack(pack([training, {7: payload}]))
    assert found == training
    np.testing.assert_array_equal(payloads[7].weights, payload.weights, strict=True)
    assert type(payloads[7].message["n"]) is np.int16


def test_only_our_own_dataclasses_are_built():
    from workflows import Outcome

    with pytest.raises(ValueError, match="not one of fedbenefit's"):
        unpack(pack(Outcome(0, "")))


def test_any_name_survives_the_node_config():
    site = NodeConfig(
        client='St. Mary\'s "2" é%20', data="/a b/c.toml", methods=["a, b.py:C", "d.py:E"]
    )
    assert NodeConfig.from_json(site.to_json()) == site


def test_a_node_loads_only_the_methods_that_its_operator_allows(tmp_path):
    task, mark = task_of(tmp_path), tmp_path / "loaded"
    (tmp_path / "own.py").write_text(
        f"open({str(mark)!r}, 'w').close()\nfrom fedbenefit.methods.base import Method as Own"
    )
    reference = f"{tmp_path / 'own.py'}:Own"
    training = replace(builders.training("fedavg", ["north"]), method=reference)
    request = asked(task, encoding="default", trainings=[training])
    site = NodeConfig(client="north", data=str(tmp_path / "north.csv"))
    with pytest.raises(Refusal, match="--allow-method"):
        answer(site, "introduce", request)
    with pytest.raises(Refusal, match="--allow-method"):
        spec = replace(next(iter(Plan(task).runs.values())), use=reference)
        answer(site, "count", pack({"runs": [Unfinished(spec, [0], {}, [], {})]}))
    assert not mark.exists()
    assert answer(replace(site, methods=[reference]), "introduce", request).size == 480


def test_a_node_with_real_rows_refuses_noise_that_the_server_can_undo(tmp_path):
    training = builders.training("puffle_private", ["north"], noise="seeded")
    request = asked(task_of(tmp_path), encoding="default", trainings=[training])
    with pytest.raises(Refusal, match="for simulations"):
        answer(NodeConfig(client="north", data=str(tmp_path / "north.csv")), "introduce", request)


def test_any_dialect_gives_the_same_rows(tmp_path):
    schema = task_of(tmp_path)
    pd.read_csv(tmp_path / "north.csv").to_parquet(tmp_path / "north.parquet")
    table = pd.read_csv(tmp_path / "north.csv")
    table.to_csv(tmp_path / "north.csv", sep=";", decimal=",", encoding="utf-16", index=False)
    files = (tmp_path / "north.csv", tmp_path / "north.parquet")
    first, second = (rows_of(file, schema)[0] for file in files)
    np.testing.assert_array_equal(first.inputs.matrix(), second.inputs.matrix())
    np.testing.assert_array_equal(first.counts("region"), second.counts("region"))


def test_a_declared_level_is_a_value_however_it_is_spelt(tmp_path):
    study = task_of(
        tmp_path, encoding=[{"column": "job", "kind": "category", "levels": ["NA", "01234"]}]
    )
    file = tmp_path / "north.csv"
    pd.read_csv(file)[:10].assign(job=["NA", "01234"] * 5).to_csv(file, index=False)
    assert sum(rows.inputs.matrix().sum(0) for rows in rows_of(file, study)).tolist() == [5, 5]


def test_a_padded_code_is_the_level_of_its_number(tmp_path):
    study = task_of(tmp_path, encoding=[{"column": "job", "kind": "category", "levels": [1, 2.5]}])
    file = tmp_path / "north.csv"
    pd.read_csv(file)[:10].assign(job=["01", "1", "2.50", "03", ""] * 2).to_csv(file, index=False)
    assert sum(rows.inputs.matrix().sum(0) for rows in rows_of(file, study)).tolist() == [4, 2]


@pytest.mark.parametrize(("positive", "yes", "no"), [("+", "+", "-"), ("1", "+1", "-1")])
def test_signs_serve_as_labels(tmp_path, positive, yes, no):
    study, file = task_of(tmp_path), tmp_path / "north.csv"
    expected = rows_of(file, study)[0].counts("sex")
    study = task_of(tmp_path, positive=positive)
    pd.read_csv(file).replace({"approved": {"yes": yes, "no": no}}).to_csv(file, index=False)
    np.testing.assert_array_equal(rows_of(file, study)[0].counts("sex"), expected)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda t: t.assign(hours="secret"), "'hours' cannot be read as a number"),
        (lambda t: t.assign(sex="secret"), "'sex' has a value that is in no group"),
        (lambda t: t.rename(columns={"job": "secret"}), "no column 'job'"),
        (lambda t: t.replace({"yes": "secret"}), "matches all or none"),
        (lambda t: t.replace({"no": ""}), "empty cells"),
        (lambda t: t[:1], "fewer than two rows"),
        (lambda t: pd.DataFrame(), "cannot be read"),
    ],
)
def test_the_server_learns_the_column_but_no_value(tmp_path, spoil, message):
    schema, file = task_of(tmp_path), tmp_path / "north.csv"
    spoil(pd.read_csv(file)).to_csv(file, index=False)
    with pytest.raises(Refusal, match=message) as caught:
        rows_of(file, schema)
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"lable": "x"}, "Did you mean 'label'"),
        ({"clients": ["a", "a"]}, "twice"),
        ({"attributes": [{"name": "sex"}]}, "each with its `groups`"),
        ({"objectives": {"nort": "sex"}}, "Did you mean 'north'"),
        ({"encoding": [{"column": "a", "kind": "number"}]}, "offset"),
        ({"encoding": [{"column": "a", "kind": "bins", "cuts": [2, 1]}]}, "rising order"),
        ({"encoding": [{"column": "approved", "kind": "missing"}]}, "the label"),
        ({"encoding": "absent.json"}, "must name a JSON file"),
        ({"methods": ["local", "local_fair", "reweighing"]}, "one value each for learning_rate"),
    ],
)
def test_a_mistake_in_the_federations_file_is_named(tmp_path, changes, message):
    with pytest.raises(UserError, match=message):
        task_of(tmp_path, **changes)


def test_the_encoding_and_hyperparameters_can_come_from_files(tmp_path):
    (tmp_path / "inputs.json").write_text(json.dumps(EXAMPLE["encoding"]))
    trials = [{"params": {"epochs": epochs, "rounds": 3, "fraction": 0.5}} for epochs in (1, 2)]
    search = {"trials": trials, "chosen": 1}
    write_json(tmp_path / "tuning" / "fedavg-mixed-none.json", search)
    settings = {"fedavg": {"params": {"epochs": [1, 2]}}}
    task = task_of(tmp_path, encoding="inputs.json", tuned="tuning", settings=settings)
    assert task.encodings == {"default": EXAMPLE["encoding"]}
    # The file fixes the rounds, and says nothing of the fraction.
    found = given_params(task)["fedavg-mixed-none"]
    assert [found[key] for key in ("epochs", "rounds", "fraction")] == [2, 10, 0.5]


def test_settings_for_tuning_are_said_to_have_no_effect_across_nodes(tmp_path):
    assert study_warnings(task_of(tmp_path)) == []
    settings = {"puffle": {"trials": 3, "target": 0.1, "disparity": "pooled"}}
    (warning,) = study_warnings(task_of(tmp_path, settings=settings))
    assert all(f"`settings.puffle.{key}`" in warning for key in settings["puffle"])


@pytest.mark.parametrize(
    ("change", "warning"),
    [
        ({}, ""),
        ({"seed": 9, "test_share": 0.4}, "Set `seed: 9` and `test_share: 0.4`"),
        ({"table": {"person": "id"}}, "nodes cannot repeat"),
        (None, "cannot be checked"),
    ],
)
def test_tuning_under_another_split_is_named(tmp_path, recwarn, change, warning):
    search = {"trials": [{"params": {"rounds": 1}}], "chosen": 0}
    write_json(tmp_path / "tuning/data/fedavg-mixed-none.json", search)
    split = {"seed": 1, "test_share": 0.25}
    if change is not None:
        other = {"source": "table", "table": {}, **split, **change}
        write_json(tmp_path / "provenance.json", {"study": other})
    settings = {"fedavg": {"params": {"epochs": [1, 2]}}}
    task_of(tmp_path, tuned="tuning/data", settings=settings, **split)
    printed = " ".join(str(each.message) for each in recwarn)
    assert warning in printed
    assert ("tuned" in printed) == bool(warning)


def test_the_page_says_what_every_method_sends():
    sends = PRIVACY.partition("## What a node sends")[2]
    assert [name for name in BUILT_IN if f"`{name}`" not in sends] == []


def test_a_missing_extra_gives_the_install_command(monkeypatch, capsys):
    find = importlib.util.find_spec
    monkeypatch.setattr(importlib.util, "find_spec", lambda n: None if n == "flwr" else find(n))
    with pytest.raises(UserError, match="pip install"):
        Layout({"runtime": "flower"})
    assert main(["flower", "link", "--insecure"]) == 1
    assert "pip install" in capsys.readouterr().err


def test_editing_the_flower_code_reruns_only_its_jobs(monkeypatch):
    def fingerprints():
        code.fingerprint.cache_clear()
        plans = {runtime: Layout({"runtime": runtime}) for runtime in ("inprocess", "flower")}
        return {(r, s): plans[r].code(s) for r in plans for s in ("tune_run", "train_together")}

    before, text = fingerprints(), code._text
    with monkeypatch.context() as patch:
        patch.setattr(code, "_text", lambda module: text(module) + "#" * (".flower" in module))
        after = fingerprints()
    code.fingerprint.cache_clear()
    assert [key for key in before if before[key] != after[key]] == [("flower", "train_together")]
