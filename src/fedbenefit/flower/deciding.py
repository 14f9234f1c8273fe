"""A node's side of the decision. It holds to its operator's rules, whatever the server asks."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from fedbenefit.config.specs import Brief
from fedbenefit.core.errors import warn
from fedbenefit.core.parallel import one_thread
from fedbenefit.data.encoding import Encoding
from fedbenefit.data.table.stated import units_of
from fedbenefit.decision.assessment import Assessment, Row
from fedbenefit.decision.disclosure import Outline
from fedbenefit.decision.shared import Sums
from fedbenefit.decision.stored import Decision
from fedbenefit.decision.verdicts import concluded
from fedbenefit.flower.own_file import OwnFile, study_of
from fedbenefit.flower.site import Refusal, Site
from fedbenefit.pipeline import decide
from fedbenefit.pipeline.clients import Member

Told = Mapping[str, Any]
"""The options of the server's command that say how to read a file."""
DIGITS = {
    **dict.fromkeys(("gain", "gain_error", "gain_without_largest", "error_without_largest"), 4),
    **dict.fromkeys(("brier_gain", "brier_error"), 5),
}
"""The figures of its answer that a site sends, and their decimals."""
WITHHELD = "withheld"
_PENDING = ".pending.npz"
_READS = {"number": "number", "bins": "number", "category": "category"}


def survey(site: Site, told: Told, cell: int) -> dict[str, Any]:
    """Its columns' names and types, from which the server settles one type for each."""
    file, cell = OwnFile(site, told), max(cell, site.cell)
    kinds, attributes = file.columns()
    n = len(file.labels())
    for value in (value for value, occurs in file.stated_values(1).items() if not occurs):
        warn(f"No row of this file has the value of {value}.")
    # The operator's own values are none of the server's business.
    own = any(site.options.get(key) for key in ("positive", "drop", "same"))
    return {
        "n": n if n >= cell else None,
        "kinds": kinds,
        "constant": [name for name in kinds if not file.varies(name)],
        "attributes": attributes,
        "lacks": file.lacking(told),
        "has": None if own else file.stated_values(cell),
    }


def outline(site: Site, told: Told, brief: Brief) -> Outline:
    return decide.outline(_member(site, told, brief), brief)


@one_thread()
def add_up(site: Site, told: Told, brief: Brief, encoding: Encoding, **round: Any) -> Sums:
    member = _member(site, told, brief)
    if not decide.outline(member, brief).contributes:
        raise Refusal("it has too few rows to send sums of them.")
    if any(_READS.get(e["kind"], "") != brief.kinds.get(e["column"]) for e in encoding):
        raise Refusal("the server's encoding does not fit the columns that it outlined.")
    return decide.add_up(member, brief, encoding=encoding, **round)


@one_thread()
def assessment(site: Site, told: Told, brief: Brief, run: str, **request: Any) -> Assessment:
    """The whole assessment waits on disk for the last message, in case the node restarts."""
    found = decide.assessment(_member(site, told, brief), brief=brief, **request)
    Decision(run, {site.client: found}, "").save(Path(site.folder, _PENDING))
    row = found.row
    if _withholds(site, brief, row):
        return Assessment({"obstacle": WITHHELD})
    sent = {key: float(np.round(row[key], DIGITS[key])) for key in DIGITS if key in row}
    plain = {key: row[key] for key in ("n", "obstacle", "limit_enforced") if key in row}
    return Assessment(plain | sent)


def conclusion(
    site: Site, told: Told, brief: Brief, run: str, borrowed: Row, contributed: bool
) -> Row:
    """Writes the site's own answer. Its sentences stay here, since they can name a small group."""
    pending = Path(site.folder, _PENDING)
    if not pending.is_file() or (decision := Decision.load(pending)).dataset != run:
        raise Refusal("another run has asked it in between. Run one at a time.")
    found = decision.sites[site.client]
    borrowed = {key: value for key, value in borrowed.items() if key.startswith("borrowed_")}
    row = concluded(found.row | {"contributed": contributed}, borrowed, brief.margin)
    if site.out:
        _publish(site, OwnFile(site, told), brief, replace(found, row=row))
    pending.unlink()
    for finding in found.findings:
        warn(str(finding))
    print(f"{site.client}: {row['text']}", flush=True)
    if _withholds(site, brief, row):
        return {"verdict": WITHHELD, "evidence": ""}
    return {key: row[key] for key in ("verdict", "evidence")}


def _publish(site: Site, file: OwnFile, brief: Brief, found: Assessment) -> None:
    # Imported here, because only the last message needs the pages.
    from fedbenefit.pipeline.publish import publish_site

    attributes = list(brief.attributes)
    study = study_of(file.told, attributes, brief.kinds)
    study["decision"] = {"attribute_at_decision": brief.attribute_at_decision}
    reading = file.source.model_dump(include={"missing", "missing_by_column", "same", "decimal"})
    reading["units"] = units_of(file.table, brief.kinds)
    decision = Decision("data", {site.client: found}, "")
    publish_site(decision, study, reading | {"attributes": attributes}, Path(site.out))


def _withholds(site: Site, brief: Brief, row: Row) -> bool:
    return site.private or row["n"] < max(site.cell, brief.min_cell)


def _member(site: Site, told: Told, brief: Brief) -> Member:
    rows = OwnFile(site, told).rows(brief)
    return Member(site.client, table=lambda: rows, min_cell=site.cell)
