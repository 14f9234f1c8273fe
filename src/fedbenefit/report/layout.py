"""Setting a chart on a page: title, legend, a grid of panels and footnotes."""

import math
from dataclasses import dataclass

import pandas as pd
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from fedbenefit.report import dotplot, lettering, style
from fedbenefit.report.caveats import FLAGGED
from fedbenefit.report.options import FLAGS
from fedbenefit.report.page import MARGIN, Page
from fedbenefit.report.panels import Chart, Panel

MOST_NAMED = 60
_NAME_ROOM = 72.0
_NARROWEST = 46.0
_GAP = 8.0
# Past this height the page grows sideways too, so that it does not become a ribbon.
_TALLEST = 30 * 72


@dataclass(frozen=True)
class _Grid:
    """A cell holds the clients' names, then a plot. `names` is empty where they can't be read."""

    page_width: float
    columns: int
    names: dict[str, str]
    name_width: float
    plot_width: float
    plot_height: float
    pitch: float


def lay_out(chart: Chart, title: str, *, synthetic: bool, width: float | None = None) -> Figure:
    """Without a `width`, the page grows sideways for very many panels."""
    grid = _grid(chart, width)
    page = Page(grid.page_width)
    if synthetic:
        box = {"boxstyle": "round,pad=0.25", "facecolor": "#fff1c2", "edgecolor": style.ALERT}
        page.text(
            *(page.width - MARGIN - 2, page.y + 1, "Synthetic data", style.HEADING, True),
            ha="right",
            color=style.ALERT,
            bbox={**box, "linewidth": 0.5},
        )
    page.paragraph(lettering.printable(title), style.TITLE, True, spare=80 if synthetic else 0)
    page.y += 5
    _legends(page, chart)
    for heading, panels in chart.blocks.items():
        page.y += 5
        page.paragraph(heading, style.HEADING, True)
        if not panels:
            page.paragraph("The study has no runs for this comparison.", style.BODY)
            continue
        scale = dotplot.shared_scale(panels, grid.plot_width)
        for start in range(0, len(panels), grid.columns):
            _row(page, grid, chart, panels[start : start + grid.columns], scale)
    page.y += 3
    for note in _footnotes(chart, grid):
        page.paragraph(note, style.SMALL, color=style.MUTED, gid="footnote")
    return page.finish()


def _grid(chart: Chart, width: float | None) -> _Grid:
    clients = max(len(chart.clients), 1)
    named = clients <= MOST_NAMED
    page_width = width or style.PAGE_WIDTH
    # On a narrow page, names give way so that two panels fit side by side.
    name_room = min(_NAME_ROOM, page_width / 2 - MARGIN - _NARROWEST - _GAP - 3)
    names = lettering.short_names(chart.clients if named else [], name_room, style.SMALL)
    # Without names, the space still has to keep neighbours' tick labels apart.
    name_width = max([10, *(lettering.width(name, style.SMALL) + 2.5 for name in names.values())])
    panels = max([1, *map(len, chart.blocks.values())])
    # A figure with one block has the room for airier rows.
    pitch = 10.0 if len(chart.blocks) == 1 and clients <= 30 else 8.2
    height = max(clients * pitch, 30) if named else max(170, min(clients * 1.3, 300))

    cell = max(name_width + _NARROWEST, 60) + _GAP
    most = int((page_width - 2 * MARGIN) // cell)
    tall = len(chart.blocks) * math.ceil(panels / most) * (height + 60)
    if not width and tall > _TALLEST and panels > most:
        most = min(panels, math.ceil(most * math.sqrt(tall / _TALLEST)))
        page_width = max(page_width, most * cell + 2 * MARGIN)
    columns = math.ceil(panels / math.ceil(panels / most))
    plot_width = (page_width - 2 * MARGIN) / columns - _GAP - name_width
    return _Grid(page_width, columns, names, name_width, plot_width, height, height / clients)


def _legends(page: Page, chart: Chart) -> None:
    def marker(colour: str, shape: str, filled: bool = True) -> Line2D:
        face = colour if filled else "white"
        return Line2D([], [], color=colour, marker=shape, mfc=face, ms=3.8, mew=0.7, ls="none")

    held = {o for block in chart.blocks.values() for p in block for o in p.rows["objective"]}
    prefix = "Attribute" if chart.source == "survey" else "Objective"
    entries: list[tuple[Artist | tuple[Artist, ...], str]] = [
        (marker(*chart.symbols[name]), f"{prefix}: {label}")
        for name, label in chart.attributes.items()
        if name in held
    ]
    if held - set(chart.attributes):
        entries.append((marker(*style.NO_OBJECTIVE), "No objective"))
    if chart.interval:
        entries.append((Line2D([], [], color=style.MUTED, linewidth=0.8), chart.interval))
    if entries:
        page.legend(entries)
    entries = []
    for shade, label in chart.shades.items():
        band = Patch(facecolor=style.SHADES.get(shade, "white"), edgecolor=style.RULE, lw=0.3)
        entries.append(((band, marker(style.MUTED, "o", shade in ("better", "worse"))), label))
    if entries:
        page.legend(entries)


def _heading(panel: Panel, room: float) -> list[tuple[str, float, bool, str]]:
    """The lines above a panel, each with its size, boldness and colour."""
    dagger = " †" if "fedavg_meets_target" in panel.flags else ""
    parts = [
        (panel.heading, style.BODY, True, style.INK),
        (panel.detail + dagger, style.BODY - 0.5, False, style.INK),
    ]
    for flag in ("target_missed", "drifted", "degenerate"):
        if flag in panel.flags:
            which = f" ({', '.join(panel.flags[flag])})" if panel.flags[flag] else ""
            parts.append((flag.replace("_", " ") + which, style.SMALL, True, style.ALERT))
    return [
        (line, size, bold, colour)
        for text, size, bold, colour in parts
        for line in lettering.wrap(text, room, size, bold)
    ]


def _direction(panel: Panel, room: float) -> list[str]:
    line = "  |  ".join(panel.direction)
    if lettering.width(line, style.SMALL) <= room:
        return [line]
    return [line for part in panel.direction for line in lettering.wrap(part, room, style.SMALL)]


def _row(page: Page, grid: _Grid, chart: Chart, panels: list[Panel], scale: dotplot.Scale) -> None:
    # Text is centred on the plot, and may overhang it equally on both sides.
    room = grid.plot_width + min(grid.name_width + _GAP - 4, 2 * (_GAP + MARGIN) - 8)
    headings = [_heading(panel, room) for panel in panels]
    directions = [_direction(panel, room) for panel in panels]
    line_height = style.BODY * style.LEADING
    start = page.y + 3
    top = start + max(map(len, headings)) * line_height + 2
    below = top + grid.plot_height + 12
    for column, (panel, heading) in enumerate(zip(panels, headings, strict=True)):
        left = MARGIN + column * (grid.name_width + grid.plot_width + _GAP) + grid.name_width
        middle = left + grid.plot_width / 2
        axes = page.axes(left, top, grid.plot_width, grid.plot_height)
        axes.set_label(" ".join(line for line, *_ in heading))
        dotplot.draw_rows(axes, panel.rows, chart, scale, grid.pitch)
        for i, (line, size, bold, colour) in enumerate(heading):
            page.text(middle, start + i * line_height, line, size, bold, ha="center", color=colour)
        for i, line in enumerate(directions[column]):
            page.text(middle, below + i * line_height, line, style.SMALL, ha="center")
        if grid.names and panel.rows["value"].notna().any():
            for place, client in enumerate(panel.rows["client"]):
                name = grid.names[client]
                axes.text(
                    *(-2 / grid.plot_width, place, name),
                    transform=axes.get_yaxis_transform(),
                    ha="right",
                    va="center_baseline",
                    family=lettering.families(name),
                    gid="name",
                )
    page.y = below + max(map(len, directions)) * line_height + 1


def _footnotes(chart: Chart, grid: _Grid) -> list[str]:
    panels = [panel for block in chart.blocks.values() for panel in block]
    if not panels:
        return []
    table = f"tables/{chart.source}.csv"
    if chart.shades:
        notes = ["Clients are ranked within each panel, with the most favourable difference first."]
    else:
        notes = ["Disparity is the largest gap in a label's rate between a group and the rest."]
    for flag, (_, why) in FLAGGED.items():
        if any(flag in panel.flags for panel in panels):
            symbol = "†" if flag == "fedavg_meets_target" else f"{FLAGS[flag].capitalize()}:"
            notes.append(f"{symbol} {why}. This applies to a run on one side of the comparison.")
    if len(chart.clients) > MOST_NAMED:
        notes.append(f"The {len(chart.clients)} clients are too many to name here: see {table}.")
    elif any(name != label for name, label in grid.names.items()):
        listing = "survey" if chart.source == "survey" else "data"
        notes.append(
            f"Some names are abridged: tables/{listing}.csv has them in full. A number after # is "
            "the client's place there, and one in <> is a character that no installed font has."
        )
    rows = pd.concat([panel.rows for panel in panels])
    gaps = rows[rows["value"].isna()]
    if len(gaps):
        causes = [lettering.printable(note).rstrip(".") for note in gaps["note"].unique() if note]
        quoted = "".join(f" “{lettering.shorten(c, 400, style.SMALL)}.”" for c in causes[:3])
        run = ", or where it took no part in a run" if chart.shades else ""
        notes.append(
            "Gaps (n/a, at the foot of a panel): a client has no value where a group has no "
            f"rows{run}." + (f" Notes from {table}:{quoted}" if quoted else "")
        )
    return notes
