"""The study of a site that was not in a run. It starts from the keys that federation.npz holds."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fedbenefit.config.loading import merge
from fedbenefit.config.study import Study
from fedbenefit.core.errors import UserError
from fedbenefit.core.files import StrPath, read_arrays
from fedbenefit.core.manifest import Manifest
from fedbenefit.core.names import listed
from fedbenefit.data.columns import CLIENT
from fedbenefit.data.table.options import ReadOptions
from fedbenefit.data.table.table import Table
from fedbenefit.data.values import key_of

VERSION = 1
"""Of the part of federation.npz that is for newcomers."""
_OPTIONAL_ROLES = ("person", "weight", "current_score")
_OF_TABLE = {"client", "label", "positive", "outcome", "time", "horizon", "missing"}
_BY_COLUMN = ("columns", "missing_by_column", "same", "units", "drop")
_OF_MEASURE = ("measure", "miss_cost", "threshold")
_OF_DECISION = {*_OF_MEASURE, "fairness", "limit", "attribute_at_decision", "margin"}
_OF_PAGES = {"title", "outcome_name", "good_outcome", "unit"}


def keys_to_pass_on(study: Study, measure: str) -> dict[str, Any]:
    """Those that ask a newcomer the same question. `measure` is the one that the run chose.

    Options for other columns stay behind, since their values may name a site or a person.
    """
    source = study.table
    kinds = {name: kind for name, kind in source.columns.items() if kind != "ignore"}
    used = set(map(key_of, [*kinds, source.label]))
    table = source.model_dump(include={*_OF_TABLE, *_OPTIONAL_ROLES}, exclude_none=True)
    for key in _BY_COLUMN:
        table[key] = {n: value for n, value in getattr(source, key).items() if key_of(n) in used}
    table["keep_spellings"] = source.keep_spellings
    decision = study.decision.model_dump(include=_OF_DECISION)
    if source.outcome != "number" and not study.decision.measure_keys:
        decision["measure"] = measure
    return {
        "attributes": [each.model_dump(exclude_none=True) for each in study.attributes],
        "sensitive_inputs": study.sensitive_inputs,
        "table": {key: value for key, value in table.items() if value or key == "missing"},
        "decision": decision,
        "pages": study.pages.model_dump(include=_OF_PAGES),
    }


def read_for_newcomer(path: StrPath) -> tuple[dict[str, Any], dict[str, Any]]:
    """The header and arrays of a federation.npz that can answer a newcomer."""
    header, arrays = read_arrays(Path(path).expanduser())
    if not isinstance(part := header.get("newcomers"), dict):
        raise UserError(
            f"{path} cannot answer a new site. Ask the consortium for the federation.npz that "
            "`fedbenefit decide` wrote for its own data. A site's model does not do."
        )
    if part.get("version") != VERSION:
        raise UserError(f"{path} is from a later release. Upgrade fedbenefit.")
    return header, arrays


def check_federation_untouched(path: StrPath, folder: Path) -> None:
    """A newcomer's results must not replace those that its federation came from."""
    file, name = Path(path).expanduser().resolve(), "federation.npz"
    if file == (folder / name).resolve() and name in Manifest(folder).entries:
        raise UserError(
            f"The results would replace {path} and the answers beside it. Write them to another "
            "folder."
        )


def newcomer_keys(
    table: Table, given: Mapping[str, Any], *, has_own_attributes: bool
) -> dict[str, Any]:
    """The keys of the consortium's study, with those that the newcomer has given on top.

    `given` has `decision.federation`, and the result has `table.site` in place of `table.client`.
    With `has_own_attributes`, the newcomer's sensitive attributes replace the consortium's.
    """
    header = read_for_newcomer(given["decision"]["federation"])[0]
    keys = header["newcomers"]["study"]
    theirs = keys["table"]
    own = {key: value for key, value in given["table"].items() if value not in (None, "", {})}
    inputs = {entry["column"] for entry in header["encoding"]}
    if lacking := sorted(name for name in inputs if name not in table):
        raise UserError(
            f"The federation's model needs {listed(lacking, 20)}, which the data lack. Rename "
            "your columns to match. If you do not record one, add it as an empty column."
        )
    groupings = ReadOptions(attributes=keys["attributes"]).groupings
    if not has_own_attributes and any(name not in table for name, _ in groupings):
        keys["attributes"], keys["decision"]["attribute_at_decision"] = [], False
    retyped = set(map(key_of, own.get("columns", ())))
    if has_own_attributes:
        if not keys.pop("attributes"):  # Its study had no use for a limit.
            del keys["decision"]["limit"]
        retyped |= set(map(key_of, theirs["columns"].keys() - inputs))
    theirs["columns"] = {n: k for n, k in theirs["columns"].items() if key_of(n) not in retyped}
    for key in (key for key in _BY_COLUMN if key in theirs):
        theirs[key] = {name: value for name, value in theirs[key].items() if name in table}
    for role in ("client", *_OPTIONAL_ROLES):
        if role in theirs and theirs[role] not in table:
            del theirs[role]
    chosen = given["decision"]
    has_groups = has_own_attributes or keys["attributes"] or given.get("attributes")
    if not has_groups and (chosen.get("fairness") or chosen.get("limit") not in (None, "none")):
        raise UserError("A fairness limit needs groups. Name a sensitive attribute too.")
    if chosen.keys() & _OF_MEASURE:
        keys["decision"] |= dict.fromkeys(_OF_MEASURE)

    keys = merge(keys, {**given, "table": own})
    column = keys["table"].get("client") or (CLIENT if CLIENT in table else None)
    site = _only_site(table, column) if column else own.get("site", "new site")
    keys["table"] |= {"path": None, "client": None, "site": site}
    return keys


def _only_site(table: Table, name: str) -> str:
    column = table.column(name, "the client")
    sites = list(column.categories(column.is_empty)[0].categories)
    if len(sites) != 1:
        raise UserError(
            f"A federation's model answers one new site at a time, and the data name "
            f"{len(sites)}. Keep the rows of one."
        )
    return str(sites[0])
