"""Writing a finished study to a folder, with the names that the workflow gives its files."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from fedbenefit.core.csvfiles import write_table
from fedbenefit.core.errors import UserError
from fedbenefit.core.files import write_text
from fedbenefit.core.lock import hold
from fedbenefit.core.manifest import Manifest, writing
from fedbenefit.data.table.newcomer import check_federation_untouched
from fedbenefit.decision.stored import Decision, save_model
from fedbenefit.pipeline.newcomer import save_federation
from fedbenefit.pipeline.plan import LISTED
from fedbenefit.report.links import site_folder

if TYPE_CHECKING:
    from fedbenefit.pipeline.plan import Plan
    from fedbenefit.training.runs import Run

_SITE_TABLES = {
    name: f"tables/{name}.csv" for name in ("decision", "performance", "calibration", "net_benefit")
}
SITE_FILES = ("answer.html", "alone.npz", "joined.npz", "predictions.csv", *_SITE_TABLES.values())


def publish(
    plan: "Plan",
    tables: Mapping[str, pd.DataFrame],
    runs: Sequence["Run"],
    decisions: Sequence[Decision],
    folder: Path,
) -> Path:
    """Replaces our earlier results in `folder`. Returns the report."""
    if saved := plan.study.decision.federation:
        check_federation_untouched(saved, folder)
    names = ["report.html", *(f"tables/{name}.csv" for name in tables), *map(_run_file, runs)]
    names += [f"figures/{name}.{kind}" for name in plan.figures for kind in ("png", "pdf")]
    if "summary" in tables:
        names += ["tables/summary.tex", "tables/benefit.tex"]
    # Flower saves no runs, and may be writing beside those of the study that tuned for it.
    within = ("",) if decisions else ("tables/", "figures/")
    with hold(folder):
        earlier = _earlier_settings(folder) if decisions else []
        with writing(folder, [*names, *_site_files(decisions)], within):
            # What this study does not write again must not pass for part of it.
            for name in [*names, *earlier]:
                (folder / name).unlink(missing_ok=True)
            _write_study(plan, tables, runs, decisions, folder)
    return folder / "report.html"


def _earlier_settings(folder: Path) -> list[str]:
    """The files that describe a command's results here. Raises for an edited study.yaml."""
    from fedbenefit.data.table.saving import check_replaceable

    ours, study = Manifest(folder).entries, folder / "study.yaml"
    names = sorted(ours.keys() & {"provenance.json", "config.resolved.yaml"})
    if not study.is_file():
        return names
    try:
        check_replaceable(study, "decide")
    except UserError:
        if not names and b"# What `fedbenefit" not in study.read_bytes():
            return names  # no command has used the folder, so it is some other file of the user's
        raise UserError(
            f"{study} has been edited, and would stand beside results that it does not describe. "
            "Save to another folder, or move that file away."
        ) from None
    return [*names, study.name]


def _run_file(run: "Run") -> str:
    return f"runs/{run.spec.dataset}/{run.spec.id}.npz"


def _write_study(
    plan: "Plan",
    tables: Mapping[str, pd.DataFrame],
    runs: Sequence["Run"],
    decisions: Sequence[Decision],
    folder: Path,
) -> None:
    from fedbenefit.report import figures, html, latex, options
    from fedbenefit.report.benefit_latex import benefit_latex

    for name, table in tables.items():
        write_table(table, folder / "tables" / f"{name}.csv")
    if "summary" in tables:
        write_text(folder / "tables" / "summary.tex", latex.summary_latex(tables["summary"]))
        write_text(folder / "tables" / "benefit.tex", benefit_latex(tables))
    for run in runs:
        run.save(folder / _run_file(run))
    write_sites(decisions, plan.resolved(), plan.reading, folder)
    images, left_out = [], dict(plan.left_out)
    for name, spec in plan.figures.items():
        if spec.kind == "labels" and not options.attributes(tables["data"]):
            left_out[name] = "The clients give no figures about their training labels."
            continue
        images.append((spec, image := folder / "figures" / f"{name}.png"))
        figures.save(figures.draw(spec, tables), image, image.with_suffix(".pdf"))
    origin = {"study": plan.resolved(), "versions": plan.versions(), "inputs": {}}
    write_text(folder / "report.html", html.render(tables, images, left_out, origin))


def tables_of(decisions: Sequence[Decision]) -> dict[str, pd.DataFrame]:
    parts = [decision.tables() for decision in decisions]
    return {name: pd.concat([part[name] for part in parts], ignore_index=True) for name in parts[0]}


def write_sites(
    decisions: Sequence[Decision],
    study: Mapping[str, Any],
    reading: Mapping[str, Any],
    folder: Path,
) -> list[Path]:
    """Replace the sites' folders and the federation's model. Returns the files."""
    names = _site_files(decisions)
    with writing(folder, names, within=LISTED):
        for decision in decisions:
            if decision.federation:
                file = folder / _federation_file(decisions, decision)
                save_federation(file, decision, study, reading)
            for client in decision.clients:
                own = folder / _site_folder(decisions, decision, client)
                _write_site(decision, client, study, reading, own)
    return [folder / name for name in names]


def _site_folder(decisions: Sequence[Decision], decision: Decision, client: str) -> str:
    return site_folder(client, decision.dataset if len(decisions) > 1 else "")


def _federation_file(decisions: Sequence[Decision], decision: Decision) -> str:
    return f"federation/{decision.dataset}.npz" if len(decisions) > 1 else "federation.npz"


def _site_files(decisions: Sequence[Decision]) -> list[str]:
    models = [_federation_file(decisions, each) for each in decisions if each.federation]
    return models + [
        f"{_site_folder(decisions, decision, client)}/{name}"
        for decision in decisions
        for client in decision.clients
        for name in _own_files(decision, client)
    ]


def _own_files(decision: Decision, client: str) -> list[str]:
    assessment = decision.clients[client]
    names = ["answer.html", *(f"{side}.npz" for side in assessment.models)]
    return [*names, "predictions.csv"] if assessment.predictions else names


def publish_site(
    decision: Decision, study: Mapping[str, Any], reading: Mapping[str, Any], folder: Path
) -> None:
    """On a site's own machine, from a decision that holds only that site."""
    (client,) = decision.clients
    with writing(folder, [*_own_files(decision, client), *_SITE_TABLES.values()], SITE_FILES):
        _write_site(decision, client, study, reading, folder)
        tables = decision.tables()
        for name, file in _SITE_TABLES.items():
            write_table(tables[name], folder / file)


def _write_site(
    decision: Decision,
    client: str,
    study: Mapping[str, Any],
    reading: Mapping[str, Any],
    folder: Path,
) -> None:
    from fedbenefit.report.site import render

    assessment, findings = decision.clients[client], decision.findings_of(client)
    page = render(
        assessment, study, findings, dataset=decision.dataset, synthetic=decision.synthetic
    )
    write_text(folder / "answer.html", page)
    for side, saved in assessment.models.items():
        save_model(folder / f"{side}.npz", saved, reading)
    if assessment.predictions:
        write_table(pd.DataFrame(assessment.predictions), folder / "predictions.csv", private=True)
