"""The summary, the look of figures, paths to a figure, and two folders side by side."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from fake_tables import fake_tables
from scipy import stats
from test_figures import SPECS, assert_legible, drawn, texts

from fedbenefit.cli import main
from fedbenefit.config.loading import load_study
from fedbenefit.core.csvfiles import read_tables, write_table
from fedbenefit.core.errors import UserError
from fedbenefit.pipeline.plan import Plan
from fedbenefit.report import style
from fedbenefit.report.catalogue import FigureSpec
from fedbenefit.report.figures import draw
from fedbenefit.report.latex import escape, summary_latex
from fedbenefit.report.summary import summary_table
from fedbenefit.workflow.launch import _from_here
from fedbenefit.workflow.layout import Layout
from fedbenefit.workflow.targets import as_the_rules_name

RELEASED = Path(__file__).parents[1] / "released" / "format1" / "results"


@pytest.mark.parametrize(
    ("fairness", "column"),
    [("demographic_parity", "disparity_age"), ("equal_opportunity", "equal_opportunity_age")],
)
def test_the_summary_has_students_intervals_over_seeds(fairness, column):
    tables = read_tables(RELEASED / "tables")
    tables["runs"]["fairness"] = fairness
    summary = summary_table(tables, 0.5)
    assert len(summary) == 2 * len(tables["runs"])
    assert summary.query("method == 'local'")["accuracy_low"].isna().all()
    for run in ("method == 'puffle' and intervention == 'sex'", "method == 'personal_fair'"):
        (row,) = summary.query(f"{run} and attribute == 'age'").to_dict("records")
        pooled = tables["pooled"].query(run)
        gaps = tables["clients"].query(run).pivot(index="seed", columns="client", values=column)
        expected = {
            "accuracy": pooled["accuracy"],
            "pooled_gap": pooled[column],
            "mean_client_gap": gaps.mean(axis=1),
            "worst_client_gap": gaps.max(axis=1),
        }
        for name, values in expected.items():
            half = stats.t.ppf(0.75, len(values) - 1) * stats.sem(values)
            wanted = np.clip(values.mean() + np.array([0, -half, half]), 0, 1)
            assert [row[name + end] for end in ("", "_low", "_high")] == pytest.approx(wanted)


def test_the_summary_says_when_its_accuracy_leaves_a_client_out():
    tables = read_tables(RELEASED / "tables")
    clients = tables["clients"]
    gone = (clients["method"] == "local") & (clients["client"] == clients["client"].iloc[0])
    clients.loc[gone, ["accuracy", "disparity_age", "disparity_sex"]] = np.nan
    notes = set(summary_table(tables).query("method == 'local'")["note"])
    assert notes == {f"no result for 1 of {clients['client'].nunique()} clients"}


def test_latex_writes_greek_letters_as_maths():
    assert escape("μ ≤ 1, ε, α, ω") == r"$\mu$ $\leq$ 1, $\varepsilon$, $\alpha$, $\omega$"


def test_latex_keeps_text_as_text():
    summary = summary_table(read_tables(RELEASED / "tables"))
    text = summary_latex(summary.assign(label="[a]_b & 5% \\input{x}\n$#~"))
    escaped = r"{[}a]\_b \& 5\% \textbackslash{}input\{x\} \$\#\textasciitilde{}"
    rows = [line for line in text.splitlines() if line.startswith(escaped)]
    assert [row.count(" & ") for row in rows] == [6] * len(summary)
    assert "& alone & none & 0.722 & 0.256 & 0.267 &" in rows[0]


@pytest.mark.parametrize("name", ["fig02", "fig07"])
def test_a_figure_fits_a_column_in_the_studys_font_and_colours(name):
    look = {"width": 3.3, "font": "STIXGeneral", "colours": ["purple", "#008080"]}
    spec = Plan(load_study("demo", figures=look)).figures[name]
    assert replace(spec, width=None, font=None, colours=()) == SPECS[name]
    clients = [f"The General Hospital of region {n}" for n in range(4)]
    figure = draw(spec, fake_tables(clients=clients, methods=2, synthetic=True))
    assert figure.get_figwidth() == pytest.approx(3.3)
    assert_legible(figure)
    assert {text.get_fontfamily()[0] for text in texts(figure)} == {"STIXGeneral"}
    assert {mark["symbol"][0] for mark in drawn(figure.axes[0]).values()} == {"#800080", "#008080"}
    assert style.symbol(0)[0] == "#0072b2"


@pytest.mark.parametrize("kind", ["frontier", "disclosure"])
def test_curves_fit_a_column(kind):
    same = {"dataset": "d", "objective": "sex", "federation": "mixed", "model": "own"}
    same |= {"target_missed": False, "synthetic": True, "level": 0.95, "low": 0, "high": 0.2}
    table = pd.DataFrame(
        same
        | dict.fromkeys(["target", "disparity", "accuracy", "epsilon", "difference"], x)
        | {"client": metric, "metric": metric, "method": method, "label": method * 12}
        for metric in ("accuracy", "own_disparity")
        for method in ("One ", "Two ", "Six ")
        for x in (0.1, 0.2)
    )
    spec = FigureSpec(kind, kind, "d", "A title of many words " * 4, "", (kind,), width=3.3)
    figure = draw(spec, {kind: table})
    with style.settings():
        figure.draw_without_rendering()
        box = figure.get_tightbbox()
    assert (box.min >= 0).all() and (box.max <= [3.3, figure.get_figheight()]).all()


@pytest.mark.parametrize(
    ("look", "message"),
    [
        ({"font": "DejaVu Serf"}, "not installed. Did you mean 'DejaVu Serif'"),
        ({"colours": ["red", "bleu"]}, "'bleu', which is not a colour"),
        ({"colours": [None]}, "quote it"),
        ({"width": 84}, "figures.width"),
    ],
)
def test_a_bad_look_stops_the_study_before_it_starts(look, message):
    with pytest.raises(UserError, match=message):
        Plan(load_study("demo", figures=look))


def test_any_path_to_a_figure_is_its_target(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("link").symlink_to(tmp_path)
    for output in ("results/x", str(tmp_path / "results/x")):
        plan = Layout({"output": output, "federations": ["mixed"]})
        for start in (".", tmp_path, "link"):
            found = as_the_rules_name(f"{start}/results/x/figures/fig04.pdf", plan)
            assert found == f"{output}/figures/fig04.pdf"
    for target, message in {
        "results/x/figures/fig08.pdf": "no cluster runs",
        "results/x/figures/fig4.pdf": "Did you mean",
        "results/x/figures/fig04.svg": "fig04.png",
        "results/y/figures/fig04.pdf": "not a figure of the study",
    }.items():
        with pytest.raises(UserError, match=message):
            as_the_rules_name(target, plan)
    assert _from_here("out/figures/fig04.pdf", Path("out")) == f"{tmp_path}/out/figures/fig04.pdf"
    assert _from_here("figures/fig04.pdf", Path("out")) == "figures/fig04.pdf"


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
