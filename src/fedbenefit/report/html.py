"""report.html: one offline file, made from the result tables alone."""

import base64
import io
import json
from collections.abc import Mapping, Sequence
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

import pandas as pd
import yaml
from PIL import Image

from fedbenefit.config.specs import NONE, RUN
from fedbenefit.core.errors import UserError
from fedbenefit.report import charts
from fedbenefit.report.answers import answers_against, tally
from fedbenefit.report.catalogue import FigureSpec
from fedbenefit.report.caveats import caveats, title
from fedbenefit.report.consortium import decisions
from fedbenefit.report.options import (
    OUTCOMES,
    Tables,
    baselines,
    judge,
    judged_attributes,
    named_runs,
    notion_of,
)
from fedbenefit.report.picker import picker_data
from fedbenefit.report.templating import fill
from fedbenefit.report.terms import METRICS, SIDE_NAMES, VERDICTS, decimals
from fedbenefit.report.wording import Words

_MOST_COLUMNS = 13


def render(
    tables: Tables,
    figures: Sequence[tuple[FigureSpec, Path]],
    left_out: Mapping[str, str],
    provenance: Mapping[str, Any],
    *,
    has_site_pages: bool = True,
    warnings: Sequence[str] = (),
) -> str:
    """The report: the decision, the grid, or both, as far as the tables have them.

    Parameters
    ----------
    tables
        A study's result tables, by name.
    figures
        Each with its PNG file.
    left_out
        By name, why a figure is missing.
    provenance
        The study, the packages' versions and the inputs' checksums.
    has_site_pages
        Whether the sites' folders lie beside the report. A Flower server has none.
    warnings
        Those of the run that are in no table.

    Returns
    -------
    str
        One HTML file that needs no other.
    """
    study = provenance["study"]
    decided = decisions(tables, study, has_site_pages=has_site_pages, warnings=warnings)
    has_grid = not decided or len(tables.get("runs", ())) > 0
    grid = _grid(tables, study) if has_grid else {}
    origins = [tables[name] for name in ("data", "decision") if "synthetic" in tables.get(name, ())]
    return fill(
        "report.html",
        study=study,
        words=Words.of(study),
        provenance=provenance,
        study_text=yaml.safe_dump(dict(study), sort_keys=False, allow_unicode=True),
        synthetic=any(table["synthetic"].eq(True).any() for table in origins),
        decisions=decided,
        verdicts=VERDICTS,
        metric_names=METRICS,
        side_names=SIDE_NAMES,
        decimals=decimals,
        has_grid=has_grid,
        figures=[(spec, _embedded(path)) for spec, path in figures],
        left_out=left_out,
        **grid,
    )


def _grid(tables: Tables, study: Mapping[str, Any]) -> dict[str, Any]:
    """The paper's claims are shown only if there is a table of findings."""
    for name in ("data", "runs", "clients", "benefit", "pooled", "tuning", "convergence"):
        if name not in tables:
            raise UserError(f"The report is made from the table {name}.csv, which is missing.")
    data, level = tables["data"], study["verdicts"]["level"]
    runs = named_runs(tables)
    judged, alone = judge(tables, runs), baselines(runs)
    answers = {name: answers_against(data, runs, judged, name) for name in alone}
    datasets = [
        {
            "title": title(name),
            "tallies": {b: tally(answers[b], judged, name, b, level) for b in alone},
            "overviews": {b: _overview(answers[b], runs, judged, name, b) for b in alone},
            "runs": _federated_runs(tables, runs[runs["dataset"] == name], study),
            "claims": _claims(tables, name),
        }
        for name in data["dataset"].unique()
    ]
    return {
        "level": f"{100 * level:g}%",
        "margin": study["verdicts"]["margin"],
        "outcomes": OUTCOMES,
        "notion": notion_of(runs),
        "baselines": alone,
        "attributes": judged_attributes(tables),
        "datasets": datasets,
        "is_tuned": len(tables["tuning"]) > 0,
        "caveats": caveats(tables, runs, study),
        "picker": picker_data(tables, runs, judged, answers),
    }


def _overview(
    answers: pd.DataFrame, runs: pd.DataFrame, judged: pd.DataFrame, dataset: str, baseline: str
) -> dict[str, Any]:
    """A row for each client and a column for each run, in tables that fit a phone or a sheet."""
    columns = runs[(runs["dataset"] == dataset) & (runs["federation"] != NONE)]
    own = judged[judged["run"].isin(columns["run"]) & (judged["baseline"] == baseline)]
    cells = {(c, r): (o, n) for c, r, o, n in own[["client", "run", "outcome", "note"]].to_numpy()}
    wins = own.loc[own["outcome"] == "better", "run"].value_counts()
    described = columns.assign(wins=[wins.get(n, 0) for n in columns["run"]]).to_dict("records")
    gaps = own[own["note"] != ""].groupby("note", sort=False)["client"].unique()
    return {
        "tables": _by_method(described),
        "rows": answers[answers["dataset"] == dataset].to_dict("records"),
        "cells": cells,
        "gaps": {note: list(clients) for note, clients in gaps.items()},
    }


def _by_method(runs: list[dict[Any, Any]]) -> list[list[list[dict[Any, Any]]]]:
    """The runs by table and method. A method is divided only if it needs more than a table."""
    tables: list[list[list[dict[Any, Any]]]] = []
    for _, same in groupby(runs, itemgetter("label")):
        of_method = list(same)
        for start in range(0, len(of_method), _MOST_COLUMNS):
            part = of_method[start : start + _MOST_COLUMNS]
            if not tables or sum(map(len, tables[-1])) + len(part) > _MOST_COLUMNS:
                tables.append([])
            tables[-1].append(part)
    return tables


def _federated_runs(
    tables: Tables, runs: pd.DataFrame, study: Mapping[str, Any]
) -> list[dict[str, Any]]:
    parts = [tables[name] for name in ("tuning", "convergence", "pooled")]
    by_run = [dict(iter(part.groupby(RUN))) if len(part) else {} for part in parts]
    described = []
    for run in runs[runs["federation"] != NONE].to_dict("records"):
        key = tuple(run[column] for column in RUN)
        trials, points, pooled = (part.get(key) for part in by_run)
        settings = study.get("settings", {}).get(run["method"], {})
        bounded = settings.get("disparity") or study.get("tuning", {}).get("disparity", "pooled")
        target = float(run["target"])
        run["params"] = json.loads(run.get("params", "{}"))
        run["tuning"] = None if trials is None else charts.tuning_chart(trials, target)
        run["curves"] = [] if points is None else charts.convergence_chart(points, target, bounded)
        run["pooled"] = {} if pooled is None else pooled.mean(numeric_only=True).to_dict()
        described.append(run)
    return described


def _claims(tables: Tables, dataset: str) -> list[dict[str, list[Any]]]:
    """Each claim's rows of findings.csv, by rule."""
    claims: dict[str, dict[str, list[Any]]] = {}
    for row in tables.get("findings", pd.DataFrame()).to_dict("records"):
        if row["dataset"] == dataset:
            filled = {key: "" if pd.isna(value) else value for key, value in row.items()}
            claims.setdefault(row["claim"], {}).setdefault(row["rule"], []).append(filled)
    return list(claims.values())


def _embedded(path: Path) -> dict[str, Any]:
    """With a palette, a figure keeps its resolution at about a quarter of the size."""
    with Image.open(path) as image:
        small = image.convert("RGB").quantize(256, Image.Quantize.FASTOCTREE)
    # The octree averages near-whites into the background, which would show as a grey box.
    palette = small.getpalette() or []
    colours = [palette[i : i + 3] for i in range(0, len(palette), 3)]
    small.putpalette([v for rgb in colours for v in ([255] * 3 if min(rgb) > 250 else rgb)])
    small.save(stream := io.BytesIO(), "PNG")
    encoded = base64.b64encode(stream.getvalue()).decode("ascii")
    return {"source": f"data:image/png;base64,{encoded}", "size": small.size}
