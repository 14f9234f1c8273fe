"""From a table and a few column names to a study, and to the rows that it trains on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from fedbenefit.config.loading import merge, validate
from fedbenefit.config.study import Study
from fedbenefit.core.errors import UserError, suggest
from fedbenefit.core.findings import Driver, Finding, condensed, note
from fedbenefit.core.rows import Inputs, Rows
from fedbenefit.core.splits import Holdout
from fedbenefit.data.attributes import Groups, assign_groups
from fedbenefit.data.checks.federation import rare_group_findings
from fedbenefit.data.columns import CLIENT, LABEL, PERSON, TEST
from fedbenefit.data.objectives import objective_by_rule
from fedbenefit.data.table import naming
from fedbenefit.data.table.describe import describe, printable
from fedbenefit.data.table.flags import AttributeSpec, parse_attributes
from fedbenefit.data.table.newcomer import newcomer_keys
from fedbenefit.data.table.options import ReadOptions
from fedbenefit.data.table.reader import Reading, read
from fedbenefit.data.table.sources import Source, load
from fedbenefit.data.table.table import Table
from fedbenefit.data.table.typed import as_labels
from fedbenefit.data.values import key_of


@dataclass(frozen=True)
class TableStudy:
    overlay: dict[str, Any]
    """The study, as it differs from config.yaml."""
    rows: pd.DataFrame = field(repr=False)
    data_findings: list[Finding]
    summary: str
    """Each column's type and role, the label, the groups and the clients."""
    study_notes: list[Finding]
    """On the settings that were added to the study. The result tables do not list them."""

    @property
    def findings(self) -> list[Finding]:
        return [*self.data_findings, *self.study_notes]

    def describe(self, driver: Driver) -> str:
        lines = [f"{each.severity.title()}: {each.worded(driver)}" for each in self.findings]
        return "\n".join([self.summary, *map(printable, lines)])


def draft_study(
    source: pd.DataFrame | Table,
    sensitive: Sequence[AttributeSpec],
    keys: Mapping[str, Any],
    objectives: Mapping[str, str],
) -> TableStudy:
    """Make a study of a table, with the types and the positive label that the data suggest.

    `sensitive` has attributes as --sensitive or a study's `attributes` takes them, and
    `objectives` has one of those by client. `keys` are any keys of a study, with `table.label`.
    """
    table = load(source, ReadOptions().replace(decimal=keys["table"].get("decimal")))
    if (keys.get("decision") or {}).get("federation"):
        keys = newcomer_keys(table, keys, has_own_attributes=bool(sensitive))
    if reported := keys["table"].get("report_groups"):
        entries = parse_attributes([reported] if isinstance(reported, str) else reported, table)
        keys = merge(keys, {"table": {"report_groups": entries}})
    start = {"name": "compare", "source": "table", "datasets": ["data"]}
    overlay = merge(start | {"attributes": parse_attributes(sensitive, table)}, keys)
    if not overlay["attributes"] and overlay.get("methods") not in ([], ()):
        raise UserError("Name at least one sensitive column (--sensitive).")
    draft = validate(overlay)
    reading = read(table, _options_of(draft, "infer"))
    options = reading.options
    if options.outcome == "binary" and not options.site:  # One site may lack a positive value.
        positives = as_labels(reading.table, options)[1]
        positive = sorted(positives) if len(options.positive_values) > 1 else positives[0]
        overlay["table"] = overlay["table"] | {"positive": positive}
    objectives = {c: _attribute_name(z, draft, table) for c, z in objectives.items()}
    overlay["table"] = overlay["table"] | {
        "columns": options.columns,
        "objectives": objectives | draft.table.objectives,
        **{key: value for key in ("keep_spellings", "units") if (value := getattr(options, key))},
    }
    if pages := naming.with_labels(overlay.get("pages", {}), draft, reading.table):
        overlay["pages"] = pages
    return _summarised(reading, overlay, is_draft=True)


def open_study(source: Source, overlay: dict[str, Any]) -> TableStudy:
    """What a finished study makes of a table. Raises what its workflow would raise."""
    return _summarised(read(source, _options_of(validate(overlay), "refuse")), overlay)


def split_rows(reading: Reading, holdout: Holdout) -> pd.DataFrame:
    """The rows client by client, with the column TEST."""
    clients = reading.rows[CLIENT].array
    order, sizes = np.argsort(clients.codes, kind="stable"), np.bincount(clients.codes)
    rows, names = reading.rows.take(order), list(map(key_of, clients.categories))
    if TEST in reading.table:  # a published split
        published = reading.table.column(TEST)
        masks = [published.number[published.codes[order]] == 1]
    elif PERSON in rows:
        persons = np.split(rows[PERSON].to_numpy(), np.cumsum(sizes)[:-1])
        masks = list(holdout.by_person(dict(zip(names, persons, strict=True))).values())
    else:
        masks = [holdout.mask(n, name) for name, n in zip(names, sizes, strict=True)]
    return rows.reset_index(drop=True).assign(**{TEST: np.concatenate(masks)})


def _options_of(study: Study, other_columns: str) -> ReadOptions:
    further = {"attributes": study.attribute_entries, "seed": study.seed}
    return ReadOptions.of(study.table, other_columns=other_columns, **further)


def _summarised(reading: Reading, overlay: dict[str, Any], is_draft: bool = False) -> TableStudy:
    study = validate(overlay)
    if not study.decision_columns:
        raise UserError(
            "No column is left for the model to learn from: each is the client, the label, "
            "sensitive or ignored. Add one, or keep an ignored one with --number or --category."
        )
    rows = split_rows(reading, Holdout(study.test_share, study.seed))
    # A newcomer inherits the consortium's attributes, and may be a women's hospital.
    groups = assign_groups(rows, study.attribute_entries, needs_two=not study.table.site)
    naming.check_columns(study)
    for message in naming.unknown_groups(study, rows):
        raise UserError(message)
    objectives, findings = _objectives(rows, groups, study), list(reading.findings)
    reported = assign_groups(rows, study.table.reported_entries)
    if study.methods:
        findings += rare_group_findings(rows, groups)
    notes = _fit_the_grid(overlay, groups, objectives) if study.methods and is_draft else []
    shown = (groups[0] | reported[0], groups[1] | reported[1])
    summary = describe(replace(reading, rows=rows), shown, objectives, study)
    return TableStudy(overlay, rows, condensed(findings), summary, notes)


def _fit_the_grid(overlay: dict, groups: Groups, objectives: dict[str, str]) -> list[Finding]:
    """Adds to the overlay what the data call for, unless it is given, and says so."""
    findings, verdicts = [], overlay.get("verdicts", {})
    alike = len(groups[1]) > 1 and len(set(objectives.values()) - {""}) == 1
    if alike and "federations" not in overlay:
        overlay["federations"] = ["mixed"]
        problem = "All sites have the same objective, so there are no clusters to try."
        remedy = "To try some, give a site another objective, without `federations`."
        findings.append(note("no_clusters", problem, remedy, "objectives"))
    if max(map(len, groups[1].values())) > 2 and "min_group_rows" not in verdicts:
        overlay["verdicts"] = {**verdicts, "min_group_rows": 20}
        problem = "Of three or more groups, one with under 20 test rows stays out of a disparity."
        findings.append(note("small_groups", problem, "`verdicts.min_group_rows` sets this."))
    return findings


def _objectives(rows: pd.DataFrame, groups: Groups, study: Study) -> dict[str, str]:
    """By client, as given or as its labels suggest."""
    places = rows.groupby(CLIENT, observed=True).indices
    for client in study.table.objectives:
        if key_of(client) not in map(key_of, places):
            hint = suggest(client, places)
            raise UserError(f"An objective is stated for {client!r}, which is not a client. {hint}")
    given = {key_of(client): name for client, name in study.table.objectives.items()}
    if study.table.outcome == "number":  # The decision chooses among several.
        only = study.attribute_names[0] if len(study.attributes) == 1 else ""
        return {str(client): given.get(key_of(client), only) for client in places}
    nothing, is_test = np.empty((len(rows), 0)), rows[TEST].to_numpy()
    n_groups = {attribute: len(names) for attribute, names in groups[1].items()}
    every = Rows(Inputs(nothing, nothing, 0), rows[LABEL].to_numpy(), groups[0], n_groups)
    objectives = {}
    for client, index in places.items():
        train = every.take(index[~is_test[index]])
        objectives[client] = objective_by_rule(train, given.get(key_of(client), ""), None)["config"]
    return objectives


def _attribute_name(spec: str, study: Study, table: Table) -> str:
    names = {key_of(name): name for name in study.attribute_names}
    key = key_of(spec)
    if key not in names and set(spec) & set("*×:"):
        key = key_of(parse_attributes([spec], table)[0]["name"])
    if key not in names:
        hint = suggest(spec, names.values())
        raise UserError(f"The objective {spec!r} is not a sensitive attribute. {hint}")
    return names[key]
