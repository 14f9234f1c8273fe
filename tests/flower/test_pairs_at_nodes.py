"""Interactions across nodes, with a masked group among the contributors."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from flower_nodes import federate, nodes_of

import fedbenefit
from fedbenefit.core.errors import Refusal
from fedbenefit.decision.federation.factors import Pairs
from fedbenefit.flower.answers import answer
from fedbenefit.flower.limits import check_model
from fedbenefit.flower.wire import pack

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("pairs"), np.random.default_rng(0)
    site = np.repeat(list("pqwxyz"), [140, 140, 25, 25, 25, 25])
    rows = pd.DataFrame({"a": rng.normal(size=len(site)).round(2), "site": site})
    rows["b"] = rng.choice(["on", "off"], len(site))
    rows["ill"] = ((rows.a > 0) ^ (rows.b == "on") ^ (rng.random(len(site)) < 0.05)) * 1
    sites = nodes_of(rows, "site", folder)
    last = dict(federate(sites, folder / "server", "--label", "ill"))
    return SimpleNamespace(folder=folder, rows=rows, sites=sites, last=last)


def test_nodes_find_and_fit_the_pairs_of_the_pooled_rows(run, tmp_path):
    assert set(run.last["pair_scores"]) == set("pq")
    assert set(run.last["group_pair_counts"]) == set("wxyz")
    fedbenefit.decide(run.rows, client="site", label="ill").save(tmp_path)
    found, pooled = (
        fedbenefit.load_model(folder / "federation.npz").risk(run.rows)
        for folder in (run.folder / "server", tmp_path)
    )
    np.testing.assert_allclose(found, pooled, atol=1e-4)
    assert np.mean((found > 0.5) == run.rows.ill) > 0.88


@pytest.mark.parametrize(
    ("site", "question", "changes", "refusal"),
    [
        ("p", "pair_scores", {"n_cuts": 3}, "changed the cuts"),
        ("p", "local_statistics", {"pairs": Pairs(1, np.array([[0, 0]]))}, "do not fit"),
        ("p", "local_statistics", {"pairs": Pairs(1, np.array([[0, 1]] * 61))}, "do not fit"),
    ],
)
def test_a_node_refuses_other_pairs(run, site, question, changes, refusal):
    request = run.last[question][site][0] | {"round": 100} | changes
    with pytest.raises(Refusal, match=refusal):
        answer(run.sites[site], question, pack(request))


def test_a_small_site_sends_no_scores(run):
    request = run.last["pair_scores"]["p"][0] | {"round": 100}
    request["group"] = run.last["local_statistics"]["w"][0]["group"]
    with pytest.raises(Refusal, match="only a large site"):
        answer(run.sites["w"], "pair_scores", pack(request))


def test_a_model_to_be_tested_has_no_cut_of_the_servers_choice(run):
    request = run.last["assessment"]["p"][0]
    *additive, pair = request["federation"].encoding
    chosen = [part | {"cut": 1.23} if "cut" in part else part for part in pair["of"]]
    with pytest.raises(Refusal, match="do not fit"):
        check_model([*additive, pair | {"of": chosen}], request["config"].kinds)
