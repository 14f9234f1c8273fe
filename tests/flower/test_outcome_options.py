"""The further outcomes and roles across nodes."""

import numpy as np
import pandas as pd
import pytest
from flower_nodes import decided, federate, for_operators, node

import fedbenefit
from fedbenefit.cli import main
from fedbenefit.core.csvfiles import read_table
from fedbenefit.core.errors import Refusal, UserError

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
ASKED = "--label dead --time days --horizon 1 --weight w --current-score old --report-groups ward"
OWN = for_operators(ASKED.split())


@pytest.fixture
def frame(tmp_path):
    rng, n = np.random.default_rng(0), 360
    dose = rng.normal(size=n).round(2)
    event, end = rng.exponential(np.exp(-dose)), rng.exponential(3, n)
    frame = pd.DataFrame({"site": np.repeat(["a", "b", "c"], 120), "dose": dose}).assign(
        ward=rng.choice(["x", "y"], n),
        days=np.minimum(event, end).round(3),
        dead=(event <= end) * 1,
        w=rng.uniform(1, 2, n).round(2),
        old=(dose + rng.normal(size=n)).round(1),
    )
    for name, own in frame.groupby("site"):
        own.drop(columns="site").to_csv(tmp_path / f"{name}.csv", index=False)
    return frame


def test_nodes_give_one_machines_answers_and_send_only_the_federations_figures(frame, tmp_path):
    sites = {name: node(tmp_path / f"{name}.csv", name, *OWN) for name in "abc"}
    rounds = federate(sites, tmp_path / "server", *ASKED.split())
    roles = {"time": "days", "horizon": 1, "weight": "w", "current_score": "old"}
    here = fedbenefit.decide(
        frame, client="site", label="dead", report_groups="ward", **roles
    ).tables
    expected = here["decision"].set_index("client")
    assert list(decided(tmp_path / "server").use) == list(expected.use)
    own = decided(tmp_path / "a").gain_over_current["a"]
    assert own == pytest.approx(expected.gain_over_current["a"], abs=1e-5)
    assert set(read_table(tmp_path / "a/tables/performance.csv").group) == {"", "x", "y"}

    for _, sent in rounds[-1][1].values():
        (performance,) = sent.validation.performance
        assert (performance.side, performance.observed) == ("federation", None)
        assert not (sent.validation.calibration or sent.result.current)
    pooled = read_table(tmp_path / "server/tables/pooled_performance.csv")
    figures = ["estimate", "prediction_low", "prediction_high"]
    same = here["pooled_performance"].query("side == 'federation' and group == ''")
    assert pooled[figures].to_numpy() == pytest.approx(same[figures].to_numpy(), abs=2e-3)


@pytest.mark.parametrize("column", ["days", "w", "old", "ward"])
def test_no_role_reaches_a_column_that_a_node_keeps_back(frame, tmp_path, column):
    sites = {name: node(tmp_path / f"{name}.csv", name, *OWN, "--ignore", column) for name in "ab"}
    with pytest.raises(Refusal, match=f"keeps its column '{column}'"):
        federate(sites, tmp_path / "server", *ASKED.split())


def test_a_dry_run_takes_the_time_and_the_weight(frame, tmp_path, capsys):
    words = ["flower", "node", str(tmp_path / "a.csv"), "--client", "a", "--dry-run"]
    assert main([*words, *ASKED.split()]) == 0
    assert "rows: 120" in capsys.readouterr().out


def test_partners_need_one_machine(tmp_path):
    with pytest.raises(UserError, match="all rows on one machine"):
        federate({"a": None, "b": None}, tmp_path, "--label", "dead", "--partners")
