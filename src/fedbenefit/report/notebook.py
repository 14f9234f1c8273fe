"""What a notebook shows of a decision: a summary in HTML, and the gains as a matplotlib figure."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from fedbenefit.report import terms
from fedbenefit.report.consortium import decisions
from fedbenefit.report.options import Tables
from fedbenefit.report.templating import fill

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_LISTED = 30


def summary_html(tables: Tables, study: Mapping[str, Any], figures: list[str]) -> str:
    """A fragment whose styles touch nothing else in the notebook."""
    (found,) = decisions(tables, study)
    return fill(
        "notebook.html",
        found=found,
        listed=found.listed[:_MOST_LISTED],
        verdicts=terms.VERDICTS,
        tables=list(tables),
        figures=figures,
    )


def gains_figure(tables: Tables, study: Mapping[str, Any]) -> "Figure":
    """In the width and font of the study's `figures`."""
    from fedbenefit.report import forest, style

    (found,), look = decisions(tables, study), study.get("figures", {})
    with style.settings(look.get("font")):
        return forest.draw(found, look.get("width"))
