"""`fedbenefit diff`: two result folders side by side."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from fedbenefit.cli import main
from fedbenefit.core.csvfiles import read_tables, write_table
from fedbenefit.report.summary import summary_table

RELEASED = Path(__file__).parents[1] / "released" / "format1" / "results"


def test_a_released_folder_beside_a_newer_one(tmp_path, capsys):
    tables, new, out = read_tables(RELEASED / "tables"), tmp_path / "new", tmp_path / "diff.csv"
    tables["pooled"]["accuracy"] += 0.01
    write_table(summary_table(tables), new / "tables/summary.csv")
    site = {"dataset": "data", "client": "=<b>", "verdict": "join", "measure": "accuracy"}
    site |= {"alone": 0.6, "joined": 0.7, "gain": 0.1, "low": 0.05, "high": 0.15}
    write_table(pd.DataFrame([site]), new / "tables/decision.csv")
    stored = (RELEASED / "config.resolved.yaml").read_text()
    (new / "config.resolved.yaml").write_text(stored.replace("seed: 2025", "seed: 7"))
    command = ["diff", str(RELEASED), str(new)]

    assert main(command) == 0
    printed = capsys.readouterr().out
    assert "A has no tables/decision.csv" in printed and "0.100 [0.050, 0.150]" in printed
    for file in (out, out, out.with_suffix(".html")):
        assert main([*command, "--out", str(file)]) == 0
    assert "<b>" not in out.with_suffix(".html").read_text()
    rows = pd.read_csv(out)
    settings = rows.query("section == 'settings'")
    assert settings[["item", "a", "b"]].to_numpy().tolist() == [["seed", "2025", "7"]]
    assert rows.query("measure == 'accuracy'")["b_minus_a"].tolist() == pytest.approx([0.01] * 5)
    assert rows.query("measure == 'verdict'")[["item", "b"]].to_numpy().tolist() == [
        ["'=<b>", "join"]
    ]

    assert main([*command, "--out", str(new / "tables/summary.csv")]) == 1
    assert "would replace" in capsys.readouterr().err
    (new / "tables/decision.csv").write_text("")
    assert main(command) == 1
    assert "Cannot read the tables" in capsys.readouterr().err
    shutil.rmtree(new)
    assert main(command) == 1
    assert "no finished results" in capsys.readouterr().err
