"""The Python API's keywords and study keys, without any training."""

from types import SimpleNamespace

import pytest
from own_data import ROLES, patients

import fedbenefit
from fedbenefit import api


@pytest.fixture(autouse=True)
def without_training(monkeypatch):
    decision = SimpleNamespace(all_findings=list)
    monkeypatch.setattr(api, "run_locally", lambda plan, rows, *_: ({"rows": rows}, [], decision))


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
def test_the_api_warns_once_and_goes_on(keys, named, recwarn):
    assert len(fedbenefit.decide(patients(), **ROLES, **keys).tables["rows"]) == 120
    assert sum(named in str(warning.message) for warning in recwarn) == 1


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_api_reads_the_rows_by_its_table_keys():
    frame = patients()
    frame.loc[0, "ill"] = None
    results = fedbenefit.compare(frame, **ROLES, table={"drop_incomplete": True})
    assert len(results.tables["rows"]) == 119
