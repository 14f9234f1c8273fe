"""What `--partners` and `--save-predictions` add to a decision."""

import stat
from dataclasses import replace

import builders
import numpy as np
import pandas as pd
import pytest
from decision_cases import CONFIG
from scipy.stats import norm

from fedbenefit.cli import main
from fedbenefit.core.csvfiles import read_table
from fedbenefit.data.columns import CLIENT, LABEL, TEST
from fedbenefit.decision.partners import PartnerEffect, partner_worths
from fedbenefit.decision.results import Estimate
from fedbenefit.pipeline.clients import LocalTables
from fedbenefit.pipeline.decide import decide


def tables(rows, **settings):
    return decide(LocalTables("data", rows), replace(CONFIG, limit=None, **settings), {}).tables()


def test_a_partner_is_worth_what_the_others_lose_when_it_declines():
    rows = builders.people(clients=1, rows=1000)
    rows[CLIENT] = np.repeat(["large", "a", "b", "c"], [850, 50, 50, 50])
    found = tables(rows, partners=True)
    worth = found["partners"].set_index("partner")
    assert list(worth.index) == ["large", "a", "b", "c"] and (worth["sites"] == 3).all()
    assert worth.loc["large", "worth"] > 5 * worth["worth"][1:].abs().max()

    with_it = found["decision"].query("client != 'large'")["brier_joined"].mean()
    assert worth.loc["large", "error_with"] == pytest.approx(with_it)
    # This run also takes its scales and bins from fewer sites.
    without_it = tables(rows[rows[CLIENT] != "large"])
    assert "partners" not in without_it
    expected = without_it["decision"]["brier_joined"].mean() - with_it
    assert worth.loc["large", "worth"] == pytest.approx(expected, abs=0.003)


def test_intervals_widen_with_the_number_of_partners():
    effects = [
        {"p": PartnerEffect(n, 0.2, Estimate.normal(value, 0.01))}
        for n, value in ((100, 0.04), (300, 0.0))
    ]
    first, second = partner_worths({"p": 500, "q": 50}, effects)
    assert first.worth == pytest.approx(0.01) and (second.sites, second.worth) == (0, None)
    half_width = norm.ppf(1 - 0.05 / 4) * 0.01 * np.hypot(0.25, 0.75)
    assert (first.low, first.high) == pytest.approx((0.01 - half_width, 0.01 + half_width))


def test_predictions_are_private_follow_the_file_and_go_without_the_flag(tmp_path):
    rows = builders.people(clients=3, rows=60)[:128].drop(columns=[TEST, "region", "sex"])
    rows = rows.rename(columns={CLIENT: "site", LABEL: "y"}).sample(frac=1, random_state=0)
    rows.to_csv(tmp_path / "data.csv", index=False)
    rows.index, out = np.arange(len(rows)) + 2, tmp_path / "out"
    command = ["decide", str(tmp_path / "data.csv"), "--client", "site", "--label", "y"]
    command += ["--out", str(out), "--cores", "1"]

    assert main([*command, "--save-predictions", "--partners"]) == 0
    assert len(read_table(out / "tables/partners.csv")) == 2
    decision = read_table(out / "tables/decision.csv").set_index("client")
    for site, own in rows.groupby("site"):
        file = out / "sites" / site / "predictions.csv"
        saved = pd.read_csv(file, index_col="line")
        assert stat.S_IMODE(file.stat().st_mode) == 0o600
        assert list(saved["outcome"].items()) == list(own["y"].items())
        assert saved["risk_joined"].between(0, 1).all()
        for side in ("alone", "joined"):
            accuracy = 1 - (saved[f"decision_{side}"] - saved["outcome"]).abs().mean()
            assert accuracy == pytest.approx(decision.loc[site, side], nan_ok=True)
    assert stat.S_IMODE((out / "decision/data.npz").stat().st_mode) == 0o600

    assert main(command) == 0
    assert not [*out.rglob("predictions.csv"), *out.rglob("partners.csv")]
    with np.load(out / "decision/data.npz") as stored:
        assert not [name for name in stored if name.startswith("predictions")]
