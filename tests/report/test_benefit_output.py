"""The LaTeX table of benefits, degenerate runs in figures, and whom pooled.csv covers."""

import re

import pytest
from builders import people
from fake_tables import fake_study

import fedbenefit
from fedbenefit.data.columns import CLIENT, LABEL, TEST
from fedbenefit.report.benefit_latex import benefit_latex
from fedbenefit.report.panels import comparison_chart


@pytest.fixture
def tables():
    """Every disparity is clearly better, and PUFFLE's mixed run on SEX is degenerate."""
    tables = fake_study(datasets=["income"])
    runs, benefit = tables["runs"], tables["benefit"]
    runs["degenerate"] = runs.eval(
        "method == 'puffle' and federation == 'mixed' and intervention == 'SEX'"
    )
    benefit.loc[benefit["metric"].str.startswith("disparity"), "verdict"] = "better"
    return tables


def shades(tables, baseline):
    chart = comparison_chart(tables, "disparity", baseline)
    block = next(iter(chart.blocks.values()))
    return chart, [panel.rows.groupby("objective")["shade"].agg(set).to_dict() for panel in block]


def test_a_degenerate_run_is_never_shaded_as_a_benefit(tables):
    chart, (on_sex, on_mar, *_) = shades(tables, "local_fair")
    assert on_sex == {"SEX": {"degenerate"}, "MAR": {"degenerate"}} and "degenerate" in chart.shades
    assert on_mar == {"SEX": {"better"}, "MAR": {"better"}}

    # As the other side of a comparison, it is not shaded as clearly the better one.
    tables["benefit"]["verdict"] = "worse"
    assert shades(tables, "mixed")[1][0] == {"SEX": {"degenerate"}, "MAR": {"worse"}}
    tables["runs"]["degenerate"] = False
    assert "degenerate" not in shades(tables, "mixed")[0].shades


def test_the_latex_table_has_each_clients_benefit_on_its_own_objective(tables):
    text = benefit_latex(tables)
    first = text.partition(r"\end{table*}")[0]
    headings = re.findall(r"\\multicolumn\{2\}\{c\}\{(.*?)\}", first)
    place = 2 + 2 * headings.index("PUFFLE (mixed)")
    benefit = tables["benefit"].query(
        "method == 'puffle' and federation == 'mixed' and baseline == 'local_fair'"
    )
    for client, objective in tables["data"][["client", "objective"]].to_numpy():
        cells = re.search(f"^{client} & .*", first, re.MULTILINE)[0].split(" & ")
        assert len(cells) == 2 + 2 * len(headings)
        own = benefit[(benefit["client"] == client) & (benefit["intervention"] == objective)]
        for cell, metric in zip(
            cells[place:], ("accuracy", f"disparity_{objective}"), strict=False
        ):
            expected = 100 * own.set_index("metric").loc[metric, ["difference", "low", "high"]]
            shown = list(map(float, re.findall(r"[-+]?\d+\.\d", cell)))
            assert shown == pytest.approx(expected.tolist(), abs=0.051)
        assert ("mathbf" in cells[place + 1]) == (objective == "MAR")
    assert "degenerate" in first


@pytest.mark.filterwarnings("ignore::fedbenefit.DataWarning")
def test_benefit_csv_notes_a_degenerate_run_on_either_side():
    table = people(rows=120).drop(columns=TEST).rename(columns={CLIENT: "site", LABEL: "y"})
    params = {"rounds": 2, "learning_rate": 0.1, "batch_size": 32, "optimizer": "adam", "epochs": 1}
    benefit = fedbenefit.compare(
        table,
        client="site",
        label="y",
        sensitive=["sex", "region"],
        seeds=[0],
        methods=["local", "local_fair", "reweighing"],
        federations=["mixed"],
        tuning={"min_gain": 0.9},  # No trial beats the majority class by that much.
        settings={"reweighing": {"params": params}},
    ).tables["benefit"]
    benefit = benefit.dropna(subset="difference")
    is_flagged = {
        "run": benefit["method"] == "reweighing",
        "baseline": benefit["baseline"] == "other_intervention",
    }
    for side, expected in is_flagged.items():
        assert expected.any() and not expected.all()
        assert (benefit["note"].str.contains(f"the {side} is degenerate") == expected).all()


def test_pooled_says_which_clients_a_run_covers():
    table = people(rows=120).drop(columns=TEST).rename(columns={CLIENT: "site", LABEL: "y"})
    table.loc[table["site"] == "c1", ["site", "y"]] = "R&D_1", 1
    params = {"rounds": 2, "learning_rate": 0.1, "batch_size": 32, "optimizer": "adam", "epochs": 1}
    with pytest.warns(fedbenefit.DataWarning):
        tables = fedbenefit.compare(
            table,
            client="site",
            label="y",
            sensitive="sex",
            seeds=[0],
            methods=["local", "local_fair", "fedavg"],
            settings={"fedavg": {"params": params}},
        ).tables
    pooled, sizes = (
        tables["pooled"].set_index("method"),
        tables["data"].set_index("client")["n_test"],
    )
    assert pooled.loc["fedavg", ["n_clients", "n_test", "note"]].tolist() == [3, sizes.sum(), ""]
    assert pooled.loc["local", ["n_clients", "n_test"]].tolist() == [2, sizes[["c0", "c2"]].sum()]
    assert re.fullmatch("covers 2 of 3 clients.*no result for 'R&D_1'", pooled.loc["local", "note"])
    assert r"R\&D\_1 & sex & -- & -- \\" in benefit_latex(tables)
