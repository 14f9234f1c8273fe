"""Numbers, times, weights, a current score and reported groups, from flags to rows."""

import numpy as np
import pandas as pd
import pytest

from fedbenefit.cli import main
from fedbenefit.config.loading import validate
from fedbenefit.config.studyfile import read_overlay
from fedbenefit.core.errors import UserError
from fedbenefit.data.checks.leaks import leak_findings
from fedbenefit.data.columns import CURRENT_SCORE, LABEL, TIME, WEIGHT
from fedbenefit.data.inputs import decision_config
from fedbenefit.data.table.options import ReadOptions
from fedbenefit.data.table.reader import read
from fedbenefit.data.table.study import open_study

ROLES = ("follow_up_time", "sampling_weight")


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    numbers = {name: rng.uniform(1, 90, 60).round(1) for name in ("age", "days", "w", "old")}
    kinds = {"site": ["a", "b"] * 30, "sex": rng.choice(["f", "m"], 60)}
    return pd.DataFrame({**numbers, **kinds, "status": rng.choice([1, 2], 60)})


def dry_run(frame, folder, options, command="decide"):
    frame.to_csv(folder / "data.csv", index=False)
    start = [command, str(folder / "data.csv"), "--client", "site", "--out", str(folder), "-n"]
    return main([*start, *options.split()])


def test_the_roles_reach_the_rows_and_the_decision_through_a_study_file(frame, tmp_path):
    frame.loc[3, "old"] = np.nan
    options = "--label status --positive 2 --time days --horizon 30 --weight w --current-score old "
    options += "--report-groups age:50,sex --ignore sex --threshold 0.2"
    assert dry_run(frame, tmp_path, options) == 0
    overlay = read_overlay(tmp_path / "study.yaml")
    config, rows = decision_config(validate(overlay), "data"), open_study(frame, overlay).rows
    assert config.kinds == {"age": "number"}
    assert (config.outcome, config.horizon, config.threshold) == ("survival", 30, 0.2)
    assert config.current_score == "old"
    assert [(z["name"], z["cuts"]) for z in config.reported_groups] == [
        ("age", [50]),
        ("sex", None),
    ]
    frame = frame.sort_values("site", kind="stable").assign(status=lambda f: f.status == 2)
    for ours, theirs in {TIME: "days", WEIGHT: "w", CURRENT_SCORE: "old", LABEL: "status"}.items():
        np.testing.assert_array_equal(rows[ours], frame[theirs])
    assert list(rows["sex"]) == list(frame["sex"])


def test_a_number_has_no_limit_by_default(frame):
    table = {"client": "site", "label": "age", "outcome": "number"}
    study = {"source": "table", "datasets": ["data"], "methods": [], "table": table}
    assert validate(study).decision.limit is None
    np.testing.assert_array_equal(read(frame, ReadOptions(**table)).rows[LABEL], frame["age"])
    for key, value in (("limit", 0.1), ("measure", "brier"), ("threshold", 0.1)):
        with pytest.raises(UserError, match=f"`decision.{key}`, which needs a binary outcome"):
            validate(study | {"decision": {key: value}})
    with pytest.raises(UserError, match="the grid of methods needs a binary outcome"):
        validate(study | {"methods": ["local", "local_fair"]})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--label status --time days", "--time needs --horizon"),
        ("--label status --horizon 5", "--horizon needs --time"),
        ("--label status --time days --horizon 365", "Nobody is followed up to the horizon 365"),
        ("--label status --time days --horizon 5 --weight days", "as the weight, but it is the t"),
        ("--label status --time gaps --horizon 5", "gives no time in 1 row"),
        ("--label status --time low --horizon 5", "must be 0 or more, but line 2"),
        ("--label status --weight low", "must be above 0, but line 2"),
        ("--label status --weight w --number w", "it is the weight, and no input"),
        ("--label status --current-score sex", "Column 'sex' holds numbers"),
        ("--label status --report-groups age", "Say where to cut it"),
        ("--label status --report-groups status", "is the label"),
        ("--label status --report-groups sex --sensitive sex", "is a sensitive attribute"),
        ("--label age", "--outcome number"),
        ("--label age --outcome number --sensitive sex --limit 0.05", "--limit needs a label"),
        ("--label age --outcome number --measure brier", "--measure needs a label"),
    ],
)
def test_what_cannot_hold_is_refused(frame, tmp_path, capsys, options, message):
    frame = frame.assign(gaps=[np.nan, *frame.days[1:]], low=[-1, *frame.days[1:]])
    assert dry_run(frame, tmp_path, options) != 0
    assert message in capsys.readouterr().err


def test_compare_takes_no_weights(frame, tmp_path, capsys):
    assert dry_run(frame, tmp_path, "--label status --sensitive sex --weight w", "compare") != 0
    assert "use `fedbenefit decide`" in capsys.readouterr().err


def test_a_missing_code_in_a_score_and_a_copy_of_a_number_get_findings(frame):
    frame.loc[5, "old"], frame["w"] = -999, np.log(frame["age"])
    options = ReadOptions(client="site", label="age", outcome="number", current_score="old")
    reading = read(frame, options)
    assert [each.column for each in reading.findings if each.check == "far_code"] == ["old"]
    leaks = leak_findings(reading.rows, {"w": "number", "days": "number", "sex": "category"}, "a")
    assert [each.column for each in leaks] == ["w"]


def found(source, **options):
    findings = read(source, ReadOptions(**options)).findings
    return {each.column: each for each in findings if each.check in ROLES}


@pytest.mark.parametrize(
    ("label", "name", "mean", "way"),
    [
        ("E", "T", 400, "--time T --horizon H"),
        ("status", "time", 400, "--time time"),
        ("ill", "Follow-up (days)", 400, "--time"),
        ("stroke", "days_to_stroke", 400, "--time"),
        ("ill", "sample_weight", 120, "--weight sample_weight"),
        ("ill", "weight", 1, "--weight weight"),
        ("ill", "weight", 70, None),
        ("ill", "time", 400, None),
        ("death", "wait_time", 400, None),
    ],
)
def test_a_follow_up_time_or_a_weight_gets_a_finding(frame, label, name, mean, way):
    columns = {"site": frame.site, label: frame.status, name: frame.w * mean / frame.w.mean()}
    findings = found(pd.DataFrame(columns), client="site", label=label)
    assert list(findings) == ([name] if way else [])
    assert all(way in each.worded("flag") for each in findings.values())


@pytest.mark.parametrize(
    ("file", "label", "expected"),
    [
        ("breast_cancer", "E", ["T"]),
        ("lung_cancer", "status", ["time"]),
        ("fractures", "fracture", []),
        ("burns", "death", []),
        ("head_injury", "mort", []),
        ("stroke_trial", "ID14", []),
        ("oulad_students", "disability", []),
    ],
)
def test_real_consortia_get_no_false_finding(real_data, file, label, expected):
    rows = pd.read_csv(real_data / "consortia" / f"{file}.csv")
    rows[label] = rows[label] == rows[label][0]
    assert list(found(rows, scope="one_client", label=label)) == expected
