"""config.yaml, the schema and docs/configuration.md stay in step, and mistakes are explained."""

import json
import re

import pytest
import yaml
from workflows import ROOT

from fedbenefit.config.loading import parse_overrides, read_yaml, validate
from fedbenefit.config.study import Study
from fedbenefit.core.errors import UserError
from fedbenefit.methods.registry import BUILT_IN, method_class
from fedbenefit.workflow.layout import Layout

PAGE = (ROOT / "docs" / "configuration.md").read_text(encoding="utf-8")
CONFIG = read_yaml(ROOT / "config.yaml")
STUDIES = sorted(ROOT.glob("studies/*.yaml"))


def documented(heading):
    """The first two columns of the page's tables that start with `heading`."""
    tables = [block for block in PAGE.split("\n\n") if block.startswith(f"| {heading} |")]
    return dict(re.findall(r"^\| `([^`]+)` \|([^|]*)\|", "\n".join(tables), re.MULTILINE))


def test_config_yaml_has_a_default_for_every_key():
    assert set(CONFIG) == set(Study.model_fields)


def test_the_page_has_every_hyperparameter():
    known = {key for name in BUILT_IN for key in method_class(name).space}
    assert set(documented("Parameter")) == known


def test_the_examples_on_the_page_are_valid():
    examples = re.findall(r"```yaml\n(.*?)```", PAGE, re.DOTALL)
    assert examples
    for example in examples:
        assert Layout(yaml.safe_load(example)).runs


@pytest.mark.parametrize("file", STUDIES, ids=lambda file: file.stem)
def test_a_built_in_study_is_valid_and_documented(file):
    assert Layout(read_yaml(file)).study.name == file.stem
    assert file.read_text(encoding="utf-8").startswith("# "), "docs/keys.md shows that comment"


def test_numbers_that_arrive_as_text_are_read():
    plan = Layout({"seeds": ["1", "2"], "settings": {"puffle": {"params": {"lambda": "1e-5"}}}})
    assert plan.study.seeds == [1, 2]
    assert plan.runs["income", "puffle-mixed-SEX"].space["lambda"] == 1e-5


def settings_in(section, prefix=""):
    for key, value in section.items():
        if isinstance(value, dict) and value and all(map(str.isidentifier, value)):
            yield from settings_in(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}={json.dumps(value)}"


@pytest.mark.parametrize("file", [ROOT / "config.yaml", *STUDIES], ids=lambda file: file.stem)
def test_every_setting_can_be_typed_with_a_dotted_key(file):
    study = read_yaml(file)
    study.pop("format", None)
    typed, read = Layout(parse_overrides(settings_in(study))), Layout(study)
    assert typed.resolved() | {"settings": {}} == read.resolved() | {"settings": {}}
    assert typed.runs == read.runs  # Hyperparameters get their types here.


def test_typed_values_stay_text_unless_they_are_null():
    typed = ["decision.limit=null", "table.positive=[yes, 01, 'null']", "output=a: b: c"]
    assert parse_overrides(typed) == {
        "decision": {"limit": None},
        "table": {"positive": ["yes", "01", "null"]},
        "output": "a: b: c",
    }


@pytest.mark.parametrize("entry", ["results/demo/report.html", "decision..limit=1", "=1"])
def test_a_malformed_setting_is_named(entry):
    with pytest.raises(UserError, match="--config takes KEY=VALUE"):
        parse_overrides([entry])


def test_mappings_merge_and_lists_replace():
    study = validate({"acs": {"groups": {"A": ["WY"]}}})
    assert study.acs.groups == {"A": ["WY"], "B": CONFIG["acs"]["groups"]["B"]}


@pytest.mark.parametrize(
    ("overlay", "message"),
    [
        ({"trainr": "torch"}, "Did you mean 'trainer'"),
        ({"acs": {"groups": {"A": ["WY", "XX"]}}}, "Unknown state 'XX'"),
        ({"acs": {"year": 2020}}, "Choose the year 2019 or 2021"),
        ({"seeds": [1, 1]}, "has 1 twice"),
        ({"test_share": 20}, "`test_share` is 20"),
        ({"output": "a/{b}"}, "brace in `output`"),
        ({"hidden": [8]}, "need `trainer: torch`"),
        ({"methods": ["puffle"]}, "needs local and local_fair"),
        ({"methods": ["local", "local_fair", "pufle"]}, "Did you mean 'puffle'"),
        ({"acs": {"groups": {"C": ["OH"]}}}, "needs `acs.bias.income.C`"),
        ({"source": "release", "acs": {"groups": {"A": ["OH"]}}}, "the release has only"),
        ({"settings": {"puffle": {"params": {"lamda": 0.5}}}}, "Did you mean 'lambda'"),
        ({"settings": {"puffle": {"params": {"lambda": 2}}}}, "must be a number from 0 up to 1"),
        ({"settings": {"puffle": {"swap_objective": ["income"]}}}, "has no effect"),
        ({"settings": {"local_fair": {"swap_objective": ["incme"]}}}, "Did you mean 'income'"),
        ({"settings": {"local_fair": {"target": 0.05}}}, "has no effect.*bound"),
    ],
)
def test_a_mistake_is_named(overlay, message):
    with pytest.raises(UserError, match=message):
        Layout(overlay)
