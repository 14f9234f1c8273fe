"""The server's side of a decision whose rows stay on the nodes."""

from collections.abc import Callable, Mapping, Sequence
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

from fedbenefit.config.loading import merge, validate
from fedbenefit.config.study import Study
from fedbenefit.core.csvfiles import write_table
from fedbenefit.core.errors import UserError, suggest, warn
from fedbenefit.core.files import write_text
from fedbenefit.core.lock import hold
from fedbenefit.core.manifest import writing
from fedbenefit.core.names import listed
from fedbenefit.data.inputs import decision_config
from fedbenefit.data.table.naming import check_columns
from fedbenefit.data.values import key_of
from fedbenefit.decision.stored import Decision
from fedbenefit.flower.deciding import survey
from fedbenefit.flower.draft import FILES, TABLES, draft, study_of
from fedbenefit.flower.jobs import Decide
from fedbenefit.flower.sites import Sites, agreed
from fedbenefit.flower.stored_reading import with_reading_options
from fedbenefit.pipeline import decide as stage
from fedbenefit.pipeline.clients import Ask
from fedbenefit.pipeline.newcomer import save_federation
from fedbenefit.pipeline.plan import Plan
from fedbenefit.report import html

Surveys = Mapping[str, Mapping[str, Any]]


class _Vote(NamedTuple):
    site: str
    name: str
    kind: str
    constant: bool


def decide(task: Decide, names: Sequence[str], ask: Ask, absent: Sequence[str] = ()) -> None:
    warnings: list[str] = []

    def record(text: str) -> None:
        warnings.append(text)
        warn(text)

    for name in absent:
        record(f"The site {name!r} never connected. The answers are for a federation without it.")
    if len(names) < 2:
        raise UserError("A federation needs at least two sites. Start another node.")
    request = {"flags": task.flags, "cell": draft(task).decision.min_cell}
    surveys = ask(survey, dict.fromkeys(names, request))
    study = settled(task, surveys, record)
    config = decision_config(study, Sites.dataset)
    sites = Sites(names, ask, task, config, record)
    decision = stage.decide(sites, config, _objectives(task, study))
    stored = Plan(with_reading_options(study, task.flags, record))
    _write(decision, study, stored, warnings, Path(task.out))


def settled(task: Decide, surveys: Surveys, warn: Callable[[str], None]) -> Study:
    """One type for each column. Where sites disagree on using it at all, the largest decides."""
    if absent := set.intersection(*(set(each["lacks"]) for each in surveys.values())):
        raise UserError(f"No site has the column {listed(sorted(absent))}. Check the options.")
    ranked = sorted(surveys, key=lambda name: (-(surveys[name]["n"] or 0), name))
    votes: dict[str, list[_Vote]] = {}
    for site in ranked:
        for name, kind in surveys[site]["kinds"].items():
            vote = _Vote(site, name, kind, constant=name in surveys[site]["constant"])
            votes.setdefault(key_of(name), []).append(vote)
    kinds: dict[str, str] = {}
    seen: dict[str, dict[str, Any]] = {site: {} for site in surveys}
    for cast in votes.values():
        # An empty or constant column takes the type that it has elsewhere.
        _, name, kind, _ = min(cast, key=lambda v: (v.constant, v.constant and v.kind == "ignore"))
        kinds[name] = kind
        if kind == "ignore":
            warn(
                f"The column {name!r} is left out: it is empty, or has dates, identifiers or text."
            )
            continue
        for vote in cast:
            own = kind if vote.constant or vote.kind == "ignore" else vote.kind
            seen[vote.site][name] = {"kind": own, "levels": []}
    agreed(seen)
    has = [each["has"] for each in surveys.values()]
    for value in has[0] if None not in has else ():
        if not any(each.get(value) for each in has):
            warn(f"The value of {value} is rare or absent at every site. Is it spelt right?")
    attributes, reported = (surveys[ranked[0]][key] for key in ("attributes", "reported"))
    study = validate(merge(study_of(task.flags, attributes, kinds, reported), task.keys))
    check_columns(study)
    if not decision_config(study, Sites.dataset).kinds:
        raise UserError("No column is left to learn from. Keep one with --number or --category.")
    return study


def _objectives(task: Decide, study: Study) -> dict[str, str]:
    names = {key_of(name): name for name in study.attribute_names}
    chosen = {}
    for client, spec in task.objectives.items():
        key = key_of(" × ".join(part.partition(":")[0].strip() for part in spec.split("*")))
        if not (name := names.get(key_of(spec)) or names.get(key)):
            known = suggest(spec, names.values())
            raise UserError(f"The objective {spec!r} is not a sensitive attribute. {known}")
        chosen[client] = name
    return chosen


def _write(decision: Decision, study: Study, stored: Plan, warnings: list[str], out: Path) -> None:
    """`stored` is the study as federation.npz passes it on."""
    tables = decision.tables()
    shown = {"name", "source", "seed", "table", "decision", "pages"}
    content = study.model_dump(mode="json", include=shown)
    content["attributes"] = [each.model_dump(exclude_none=True) for each in study.attributes]
    origin = {"study": content, "versions": {"fedbenefit": metadata.version("fedbenefit")}}
    with hold(out), writing(out, FILES):
        for name in TABLES:
            write_table(tables[name], out / "tables" / f"{name}.csv")
        (out / "federation.npz").unlink(missing_ok=True)
        if decision.federation:
            save_federation(out / "federation.npz", decision, stored.resolved(), stored.reading)
        write_text(out / "warnings.txt", "".join(f"{text}\n" for text in warnings))
        page = html.render(tables, [], {}, origin, has_site_pages=False, warnings=warnings)
        write_text(out / "report.html", page)
