"""From a node's own file to the training and test rows of a study of methods."""

import pandas as pd

from fedbenefit.config.federation import Federation
from fedbenefit.core.errors import Refusal
from fedbenefit.core.findings import log_findings
from fedbenefit.core.rows import Rows
from fedbenefit.core.splits import Holdout
from fedbenefit.data.attributes import groups_of
from fedbenefit.data.columns import PERSON
from fedbenefit.data.prepare import to_rows
from fedbenefit.data.values import key_of, natural
from fedbenefit.flower.node_config import NodeConfig, refused_as
from fedbenefit.flower.own_file import OwnFile

_OF_THE_DECISION = ("category", "number", "drop_incomplete", "time", "weight", "current_score")


def load_rows(node: NodeConfig, study: Federation, encoding: str) -> tuple[Rows, Rows]:
    if unused := [key for key in _OF_THE_DECISION if key in node.options]:
        flag = unused[0].replace("_", "-")
        raise Refusal(f"it was started with --{flag}, which only `flower decide` follows.")
    entries, kinds = study.encodings[encoding], {}
    levels: dict[str, list[str]] = {}
    for entry in entries:
        if entry["kind"] == "category":
            levels.setdefault(entry["column"], []).extend(entry["levels"])
        else:  # also for a column that is a category too
            kinds[entry["column"]] = "number"
    for attribute in study.attributes:
        for group in (attribute.groups or {}).values():
            levels.setdefault(attribute.column or attribute.name, []).extend(group)
    asked = {"label": study.table.label, "person": study.table.person}
    file = OwnFile(node, asked, positive=study.table.positive, levels=levels)
    reading = file.read(columns=dict.fromkeys(levels, "category") | kinds)
    log_findings(reading.table.findings)
    if len(table := reading.rows) < 2:
        raise Refusal("its file has fewer than two rows. Give it more, or leave the client out.")
    table = table.assign(**{n: _as_declared(table[n], levels[n]) for n in levels if n not in kinds})
    for name in study.attribute_names:
        with refused_as(f"its attribute {name!r} has a value that is in no group"):
            groups_of(table, study.attribute_entries, name)
    rows = to_rows(table, study.attribute_entries, entries)[0]
    holdout, name = Holdout(study.test_share, study.seed), key_of(node.client)
    if PERSON in table:
        is_test = holdout.by_person({name: table[PERSON].to_numpy()})[name]
    else:
        is_test = holdout.mask(len(rows), name)
    return rows.take(~is_test), rows.take(is_test)


def _as_declared(values: pd.Series, levels: list[str]) -> pd.Series:
    """A file's 01, +1 or 1.50 is the level 1 or 1.5, unless it is a level as it stands."""
    keys, by_number = set(map(key_of, levels)), {natural(level): level for level in levels}
    return values.map(
        lambda value: value if key_of(value) in keys else by_number.get(natural(value), value),
        na_action="ignore",
    )
