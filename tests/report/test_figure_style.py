"""A study's own width, font and colours for its figures."""

from dataclasses import replace

import pandas as pd
import pytest
from fake_tables import fake_tables
from test_figures import SPECS, assert_legible, drawn, texts

from fedbenefit.config.loading import load_study
from fedbenefit.core.errors import UserError
from fedbenefit.pipeline.plan import Plan
from fedbenefit.report import style
from fedbenefit.report.catalogue import FigureSpec
from fedbenefit.report.figures import draw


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
