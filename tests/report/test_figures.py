"""The figures say what the tables say, and can be read in print."""

import subprocess
import sys

import matplotlib
import numpy as np
import pytest
from fake_tables import STATES, fake_tables
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex

from fedbenefit.core.csvfiles import read_tables, write_table
from fedbenefit.core.errors import UserError
from fedbenefit.report import lettering, style
from fedbenefit.report.catalogue import plan_figures
from fedbenefit.report.figures import draw, save
from fedbenefit.report.panels import comparison_chart

# A glyph that the font lacks is only a warning.
pytestmark = pytest.mark.filterwarnings("error::UserWarning")

PAPER = {
    "datasets": ["income", "employment"],
    "attributes": ["SEX", "MAR"],
    "federations": ["mixed", "cluster"],
    "has_fair_methods": True,
    "has_survey": True,
}
SPECS = {spec.name: spec for spec in plan_figures(**PAPER)[0]}
AWKWARD = [
    *("$x$", r"$\frac{$", "_hidden", "two\nlines", "two lines", "東京病院", "Київ", "007"),
    *(f"University Hospital number {n} of the Northern Coastal Region" for n in (1, 2)),
]


@pytest.fixture
def tables():
    return fake_tables()


def where(table, **values):
    return np.logical_and.reduce([table[column] == value for column, value in values.items()])


def texts(figure):
    found = [*figure.texts, *(t for legend in figure.legends for t in legend.texts)]
    for axes in figure.axes:
        found += [*axes.texts, *axes.get_xticklabels()]
    return found


def words(figure):
    return " ".join(text.get_text() for text in texts(figure))


def headings(figure):
    return [axes.get_label() for axes in figure.axes]


def names(axes):
    """The clients' names from the top down."""
    assert axes.yaxis_inverted()
    labels = sorted(axes.findobj(lambda a: a.get_gid() == "name"), key=lambda t: t.get_position())
    return [label.get_text() for label in labels]


def drawn(axes):
    """What the panel shows for each named client that has a marker."""
    clients, shown = names(axes), {}
    for line in axes.findobj(lambda a: a.get_gid() == "clients"):
        for x, y in line.get_xydata():
            shown[clients[int(y)]] = {
                "value": x,
                "symbol": (line.get_color(), line.get_marker()),
                "filled": line.get_markerfacecolor() != "white",
                "shade": None,
            }
    layers = {collection.get_gid(): collection for collection in axes.collections}
    for (low, y), (high, _) in layers["intervals"].get_segments():
        shown[clients[int(y)]]["interval"] = (low, high)
    shading = layers["shading"]
    for band, colour in zip(shading.get_paths(), shading.get_facecolors(), strict=True):
        for y, client in enumerate(clients):
            if band.contains_point((0, y)):
                shown[client]["shade"] = to_hex(colour)
    return shown


def assert_legible(figure):
    """No text is under 6 pt, off the canvas, on other text or on another panel."""
    figure.set_dpi(220)
    with style.settings():
        renderer = FigureCanvasAgg(figure).get_renderer()
        figure.draw_without_rendering()
        found = texts(figure)
        boxes = np.array([text.get_window_extent(renderer).extents for text in found])
    assert min(text.get_fontsize() for text in found) >= 6
    outside = (boxes[:, :2] < 0).any(axis=1) | (boxes[:, 2:] > figure.bbox.max).any(axis=1)
    assert [found[i].get_text() for i in np.flatnonzero(outside)] == []

    def collisions(others):
        low = np.maximum(boxes[:, None, :2], others[None, :, :2])
        high = np.minimum(boxes[:, None, 2:], others[None, :, 2:])
        return np.argwhere((high > low).all(axis=2))

    assert [(found[i], found[j]) for i, j in collisions(boxes) if i < j] == []
    plots = np.array([axes.bbox.extents for axes in figure.axes]).reshape(-1, 4)
    assert {found[i].get_text() for i, _ in collisions(plots)} <= {"n/a", "no results"}


def test_the_paper_has_its_19_figures():
    figures, left_out = plan_figures(**PAPER)
    assert [spec.name for spec in figures] == [f"fig{n:02d}" for n in range(1, 20)]
    assert left_out == {}
    employment = [int(spec.name[3:]) for spec in figures if spec.dataset == "employment"]
    assert employment == [10, *range(12, 20)]
    assert len({spec.title for spec in figures}) == 19


@pytest.mark.parametrize(
    ("change", "numbers", "reason"),
    [
        ({"has_survey": False}, [1], "unbiased rows"),
        ({"federations": ["mixed"]}, [8, 9, 18, 19], "no cluster runs"),
        ({"attributes": ["SEX"]}, [6, 7, 8, 9, 16, 17, 18, 19], "one sensitive attribute"),
        ({"has_fair_methods": False}, [*range(4, 10), *range(14, 20)], "no fair federated"),
        ({"datasets": ["income"]}, [10, *range(12, 20)], "Employment"),
    ],
)
def test_figures_left_out_have_a_reason(change, numbers, reason):
    figures, left_out = plan_figures(**PAPER | change)
    assert list(left_out) == [f"fig{n:02d}" for n in numbers]
    assert all(reason in sentence for sentence in left_out.values())
    assert len(figures) + len(left_out) == 19


def test_own_data_takes_incomes_numbers_without_its_words():
    figures, left_out = plan_figures(**PAPER | {"datasets": ["data"], "has_survey": False})
    assert [int(spec.name[3:]) for spec in figures] == [*range(2, 10), 11]
    assert list(left_out) == ["fig01"]
    for word in ("Income", "bias", "state", "SEX"):
        assert not any(word in spec.title + spec.caption for spec in figures)
    with pytest.raises(UserError, match="same figure numbers"):
        plan_figures(**PAPER | {"datasets": ["income", "data"]})


def test_the_catalogue_imports_nothing_heavy():
    code = "import sys, fedbenefit.report.catalogue; sys.exit('numpy' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("name", "count"), [("fig01", 2), ("fig02", 2), ("fig03", 14), ("fig05", 6), ("fig06", 6)]
)
def test_the_papers_figures_fit_a_page(name, count):
    tables = fake_tables(synthetic=True)
    tables["runs"][["target_missed", "degenerate", "fedavg_meets_target"]] = True
    spec = SPECS[name]
    figure = draw(spec, {table: tables[table] for table in spec.tables})
    assert len(figure.axes) == count
    assert (figure.get_size_inches() <= (7.2 + 1e-9, 9.5)).all()
    assert spec.title in words(figure)
    assert "Synthetic data" in words(figure)
    assert_legible(figure)


@pytest.mark.parametrize(
    ("name", "panel", "metric", "rows"),
    [
        ("fig03", 7, "disparity_MAR", {"method": "local_fair", "baseline": "local"}),
        ("fig13", 2, "accuracy", {"intervention": "MAR", "baseline": "local"}),
        ("fig04", 0, "disparity_SEX", {"intervention": "SEX", "baseline": "local_fair"}),
        ("fig07", 0, "accuracy", {"intervention": "SEX", "baseline": "other_intervention"}),
        ("fig18", 3, "disparity_MAR", {"federation": "cluster", "baseline": "mixed"}),
    ],
)
def test_a_panel_shows_its_rows_ranked_and_shaded(name, panel, metric, rows):
    tables = fake_tables(datasets=["income", "employment"])
    if "method" not in rows:
        rows = {"method": "puffle", "federation": "mixed"} | rows
    benefit = tables["benefit"]
    expected = benefit[where(benefit, dataset=SPECS[name].dataset, metric=metric, **rows)]
    sign = 1 if metric == "accuracy" else -1
    figure = draw(SPECS[name], tables)
    axes = figure.axes[panel]
    assert len(expected) == 20
    assert names(axes) == list(expected.sort_values("difference", ascending=sign < 0)["client"])
    shown = drawn(axes)
    for row in expected.itertuples():
        hopeful = style.SHADES["favourable"] if sign * row.difference > 0 else None
        assert shown[row.client] == {
            "value": row.difference,
            "interval": (row.low, row.high),
            "symbol": ("#0072b2", "o") if row.objective == "SEX" else ("#d55e00", "s"),
            "filled": row.verdict != "unclear",
            "shade": style.SHADES.get(row.verdict, hopeful),
        }
    left, right = axes.get_xlim()
    assert left < min(0, expected["low"].min()) and max(0, expected["high"].max()) < right
    assert "Synthetic" not in words(figure)


@pytest.mark.parametrize(
    ("name", "direction"),
    [
        ("fig08", "← better"),
        ("fig09", "better →"),
        ("fig06", "← SEX run better  |  MAR run better →"),
        ("fig07", "← MAR run better  |  SEX run better →"),
    ],
)
def test_the_axis_says_which_way_is_better(name, direction):
    figure = draw(SPECS[name], fake_tables(clients=2, methods=1))
    arrows = {text.get_text() for text in texts(figure) if set(text.get_text()) & set("←→")}
    assert arrows == {direction}


def test_label_disparities_are_ranked(tables):
    axes = draw(SPECS["fig02"], tables).axes[1]
    data = tables["data"].sort_values("disparity_MAR", ascending=False)
    assert names(axes) == list(data["client"])
    assert [drawn(axes)[client]["value"] for client in names(axes)] == list(data["disparity_MAR"])


def test_flags_show_from_either_side_of_a_comparison(tables):
    runs = tables["runs"]
    mixed = runs["federation"] == "mixed"
    runs["target_missed"] = mixed & where(runs, method="reweighing", intervention="MAR")
    runs["fedavg_meets_target"] = mixed & where(runs, method="puffle", intervention="SEX")
    figure = draw(SPECS["fig05"], tables)
    assert headings(figure)[:4] == [
        *("PUFFLE on SEX (mixed) †", "PUFFLE on MAR (mixed)"),
        *("Reweighing on SEX (mixed)", "Reweighing on MAR (mixed) target missed"),
    ]
    assert "† FedAvg already meets" in words(figure)
    # In these two, the flagged run is the baseline.
    for name in ("fig07", "fig09"):
        flagged = ["target missed (MAR)" in h for h in headings(draw(SPECS[name], tables))]
        assert flagged == [False, True, False]


def test_methods_that_follow_each_clients_objective_get_one_panel():
    figure = draw(SPECS["fig05"], fake_tables(methods=1, own_methods=["Personal"]))
    assert headings(figure) == [
        "Method 1 on SEX (mixed)",
        "Method 1 on MAR (mixed)",
        "Personal on own objective",
    ]
    assert set(drawn(figure.axes[2])) == set(STATES)


def test_fedavg_stands_in_where_no_federation_is_fair():
    figure = draw(SPECS["fig11"], fake_tables(clients=3, methods=0))
    assert headings(figure) == ["Local fair on own objective", "FedAvg no mitigation"]
    assert len(drawn(figure.axes[1])) == 3


def test_gaps_are_shown_and_explained(tables):
    benefit = tables["benefit"]
    undefined = where(benefit, client="WY")
    benefit.loc[undefined, ["difference", "low", "high"]] = np.nan
    benefit.loc[undefined, ["verdict", "note"]] = ["unclear", "One group has no test rows."]
    empty_cluster = where(benefit, federation="cluster", intervention="MAR")
    tables["benefit"] = benefit[~empty_cluster & (benefit["method"] != "fedminmax")]
    tables["data"].loc[0, "objective"] = ""
    figure = draw(SPECS["fig09"], tables)
    axes = figure.axes[0]
    assert set(names(axes)[9:]) == {"WY", *STATES[10:]}
    assert len(drawn(axes)) == 9
    assert drawn(axes)["UT"]["symbol"] == style.NO_OBJECTIVE
    assert [text.get_text() for text in axes.texts].count("n/a") == 11
    assert [text.get_text() for text in figure.axes[2].texts] == ["no results"]
    assert "One group has no test rows." in words(figure)
    assert_legible(figure)


@pytest.mark.parametrize("emptied", ["benefit", "runs", "data"])
def test_an_empty_table_gives_a_figure(emptied, tmp_path):
    for name, table in fake_tables(clients=2, methods=1).items():
        write_table(table[:0] if name == emptied else table, tmp_path / f"{name}.csv")
    for name in ("fig02", "fig09"):
        assert_legible(draw(SPECS[name], read_tables(tmp_path)))


@pytest.mark.parametrize(
    ("name", "sizes"),
    [
        ("fig03", {"clients": 2, "attributes": 1, "methods": 1}),
        ("fig11", {"clients": 200, "attributes": 2, "methods": 12}),
        ("fig07", {"clients": 6, "attributes": 6, "methods": 1}),
    ],
)
def test_other_sizes_stay_legible(name, sizes):
    figure = draw(SPECS[name], fake_tables(**sizes))
    assert_legible(figure)
    many = sizes["clients"] == 200
    assert len(names(figure.axes[0])) == (0 if many else sizes["clients"])
    assert ("too many to name here: see tables/benefit.csv" in words(figure)) == many


@pytest.mark.parametrize("name", ["fig02", "fig07", "fig11"])
def test_names_are_arbitrary_text(name):
    attributes = [AWKWARD[1], "_" + AWKWARD[-1]]
    tables = fake_tables(clients=AWKWARD, attributes=attributes, methods=AWKWARD[-2:])
    figure = draw(SPECS[name], tables)
    assert_legible(figure)
    shown = set(names(figure.axes[0]))
    assert len(shown) == len(AWKWARD)
    assert {"$x$", "_hidden", "Київ", "007"} <= shown
    assert len(set(headings(figure))) == len(figure.axes)
    assert "Objective: _Uni" in words(figure)


def test_a_numbered_name_does_not_clash_with_a_real_one():
    labels = lettering.short_names(["a b", "a\nb", "a b #1"], 72, 6)
    assert len(set(labels.values())) == 3


def test_files_are_reproducible_whatever_the_users_settings(tmp_path):
    tables = fake_tables(clients=["$x$", r"$\frac{$"], methods=1)
    suffixes = ("pdf", "png", "svg")
    for stem, settings in (("a", {}), ("b", {"font.family": "serif", "savefig.bbox": "tight"})):
        with matplotlib.rc_context(settings):
            before = dict(matplotlib.rcParams.copy().items())
            save(draw(SPECS["fig09"], tables), *(tmp_path / f"{stem}.{s}" for s in suffixes))
            assert dict(matplotlib.rcParams.copy().items()) == before
    for suffix in suffixes:
        assert (tmp_path / f"a.{suffix}").read_bytes() == (tmp_path / f"b.{suffix}").read_bytes()
    pdf = (tmp_path / "a.pdf").read_bytes()
    assert b"/FontFile2" in pdf and b"/Type3" not in pdf and b"CreationDate" not in pdf


def test_mistakes_are_named(tmp_path):
    with pytest.raises(UserError, match=r"survey\.csv"):
        draw(SPECS["fig01"], {})
    figure = draw(SPECS["fig02"], fake_tables(clients=2, methods=0))
    with pytest.raises(UserError, match=r"\.pdf, \.png or \.svg"):
        save(figure, tmp_path / "a.png", tmp_path / "a.doc")
    assert list(tmp_path.iterdir()) == []


def test_figures_of_federations_show_no_local_method():
    tables = fake_tables(clients=2, methods=1, own_methods=["Solo"])
    for table in (tables["runs"], tables["benefit"]):
        table.loc[table["method"] == "solo", "federation"] = "none"
    for baseline, shown in (("local", True), ("local_fair", False)):
        (panels,) = comparison_chart(tables, "accuracy", baseline).blocks.values()
        assert ("Solo" in [panel.heading for panel in panels]) == shown


@pytest.fixture(scope="module")
def both_tasks():
    return fake_tables(clients=4, methods=1, datasets=PAPER["datasets"])


@pytest.mark.parametrize("name", [f"fig{number:02d}" for number in range(1, 20)])
def test_each_of_the_19_figures_is_drawn_with_its_own_datasets_numbers(name, both_tasks):
    spec = SPECS[name]
    figure = draw(spec, both_tasks)
    lines = [axes.findobj(lambda a: a.get_gid() == "clients") for axes in figure.axes]
    assert lines and all(lines)
    shown = {x for own in lines for line in own for x in line.get_xdata()}
    tables = []
    for table in spec.tables:
        rows = both_tasks[table]
        tables.append(
            rows[rows["dataset"] == spec.dataset].filter(regex="^(difference|disparity_)")
        )
    assert shown <= {value for table in tables for value in table.to_numpy().ravel()}
    assert spec.title in words(figure)
    assert_legible(figure)
