"""What a study will make: its runs, tables and figures. It is worked out once, without any rows."""

import platform
from collections.abc import Sequence
from dataclasses import replace
from importlib import metadata
from importlib.util import find_spec
from typing import Any

from fedbenefit.config.cells import cells_of, swept_values
from fedbenefit.config.loading import merge
from fedbenefit.config.specs import NONE, RunSpec, Search
from fedbenefit.config.study import Study
from fedbenefit.core.errors import UserError, suggest
from fedbenefit.core.names import fold
from fedbenefit.core.notions import NOTIONS
from fedbenefit.data.inputs import own_problems, stated_objectives, surveyed_states
from fedbenefit.methods.registry import BUILT_IN
from fedbenefit.pipeline.grid import kind_of, plan_runs, space_of
from fedbenefit.report.catalogue import plan_figures, plan_sweep_figures
from fedbenefit.training.federations import REPORTED

_PACKAGES = (
    *("fedbenefit", "snakemake", "numpy", "scipy", "pandas", "pyarrow", "numba", "scikit-learn"),
    *("lightgbm", "optuna", "matplotlib"),
)
_READING = {"missing", "missing_by_column", "decimal", "units", "client"}

DECISION_TABLES = (
    "decision",
    "decision_groups",
    "decision_curves",
    "decision_summary",
    "data_checks",
    "coefficients",
    "importance",
    *("performance", "calibration", "net_benefit", "pooled_performance"),
)
# Only the rows name the sites, so this listing stands for their files among a rule's outputs.
SITE_LISTING = "decision/sites.json"
LISTED = ("sites/", "federation")
"""How the names of those files start. Not every run has a federation's model."""


class Plan:
    def __init__(self, study: Study) -> None:
        self.study, runs = study, plan_runs(study)
        self.problems = own_problems(study)
        self.runs = {(run.dataset, run.id): run for run in runs}
        self.labels = {name: _label(study, name) for name in study.methods}
        self.attributes = study.attribute_entries
        self.encodings = sorted({run.encoding for run in runs})
        self.has_grid = bool(study.methods)
        self.decision_tables = list(DECISION_TABLES)
        if study.decision.partners:
            self.decision_tables.append("partners")
        # All that a decision gives for the whole study, by its path in the result folder.
        self.decision_files = [f"tables/{name}.csv" for name in self.decision_tables]
        self.surveyed = surveyed_states(study) if self.has_grid else []
        # Stored with each model, so it must hold nothing that names a client.
        self.reading = study.table.model_dump(include=_READING) | {"attributes": self.attributes}
        self.reading["same"] = {
            name: spellings
            for name, spellings in study.table.same.items()
            if fold(name) != fold(study.table.client or "client")
        }
        sweeps = {
            "frontier": any(run.sweep for run in runs),
            "disclosure": any(run.federation.startswith(REPORTED) for run in runs),
        }
        self.sweeps = [name for name, present in sweeps.items() if present]
        federated = [run for run in runs if run.is_federated]
        self.compared_runs = _mixed_runs(runs, study.decision.methods, "decision.methods")
        stable = _mixed_runs(runs, study.stable.methods, "stable.methods")
        self.stable_runs = _with_baselines(stable, runs)
        figures, self.left_out = (
            ([], {})
            if not self.has_grid
            else plan_figures(
                datasets=study.datasets,
                own_tasks=[problem.name for problem in self.problems],
                attributes=study.attribute_names,
                federations=["mixed", *(run.federation for run in federated)],
                has_fair_methods=any(run.intervention != NONE for run in federated),
                has_survey=bool(self.surveyed),
                level=study.verdicts.level,
                sweeps=self.sweeps,
                gap_name=NOTIONS[study.fairness].gap_name,
            )
        )
        self.cells = cells_of(study)
        if self.cells:
            datasets = list(dict.fromkeys(cell.dataset for cell in self.cells))
            figures, self.left_out = plan_sweep_figures(datasets, list(self.cells[0].values)), {}
        look = study.figures
        if look.font or look.colours:  # Said before any training. The check loads matplotlib.
            from fedbenefit.report.style import check

            check(look.font, look.colours)
        self.figures = {figure.name: replace(figure, **look.model_dump()) for figure in figures}

    def stated(self, dataset: str) -> dict[str, str]:
        """The objectives that hold without a grid. The decision chooses the others."""
        by_config = self.study.objective_from == "config"
        return stated_objectives(self.study, dataset) if by_config else {}

    def search(self, run: RunSpec) -> Search:
        settings = self.study.settings_of(run.sweep or run.method)
        own = settings.model_dump(include={"trials", "disparity"}, exclude_none=True)
        # On a frontier, a target means what a local method's does: a client's disparity.
        own |= {"disparity": "mean_client"} if run.sweep else {}
        return Search(**self.study.tuning.model_dump() | own)

    def resolved(self) -> dict[str, Any]:
        """The whole study as a study file, without where its files were fetched to and from."""
        study = self.study
        unused = {"acs"} if study.source == "table" else None
        content = study.model_dump(mode="json", exclude_unset=True, exclude=unused)
        defaults: dict[str, Any] = {n: {"params": space_of(study, n)} for n in study.methods}
        for run in self.runs.values():
            if run.target is not None and not run.sweep:
                defaults[run.method]["target"] = run.target
        if self.cells:
            content["sweep"]["over"] = swept_values(self.cells)
        settings = merge(defaults, content["settings"])
        return content | {"mirror": None, "cache": None, "settings": settings}

    def versions(self) -> dict[str, str]:
        used = [*_PACKAGES, *(["torch"] if self.study.trainer == "torch" else [])]
        if self.study.fairness_library == "aif360":
            used += filter(find_spec, ("aif360", "fairlearn"))
        if self.problems:
            used.append("folktables")
        return {"python": platform.python_version()} | {p: metadata.version(p) for p in used}


def _mixed_runs(runs: list[RunSpec], methods: Sequence[str], key: str) -> list[RunSpec]:
    """The mixed federations of the methods that the study's `key` names, or of "all"."""
    mixed = [run for run in runs if run.federation == "mixed" and not run.sweep]
    if methods == "all":
        return mixed
    known = list(dict.fromkeys(run.method for run in mixed))
    for name in methods:
        if name not in known:
            raise UserError(
                f"The study's `{key}` has {name!r}, which is not one of its federated `methods`. "
                f"{suggest(name, known)}"
            )
    return [run for run in mixed if run.method in methods]


def _with_baselines(chosen: list[RunSpec], runs: list[RunSpec]) -> list[RunSpec]:
    baselines = {run.baseline for run in chosen}
    return [run for run in runs if run.method in baselines] + chosen


def _label(study: Study, name: str) -> str:
    settings = study.settings_of(name)
    # A variant of a built-in method, or a subclass of one, must not borrow its label.
    own = "" if settings.use in BUILT_IN else vars(kind_of(study, name)).get("label")
    return settings.label or own or name
