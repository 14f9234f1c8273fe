"""What each repeat of a sweep draws from its source: clients, their rows, and a split.

Some rows are reserved. Tuning sees only those, and no repeat tests on them. A draw depends on the
repeat and not on the cell, so cells differ as little as their settings allow.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fedbenefit.config.study import Study
from fedbenefit.core.errors import UserError, suggest
from fedbenefit.core.names import fold
from fedbenefit.core.seeds import derive, generator
from fedbenefit.core.splits import Holdout
from fedbenefit.data.acs.bias import apply_steps
from fedbenefit.data.columns import CLIENT, PERSON, TEST
from fedbenefit.data.inputs import bias_steps, stated_objectives
from fedbenefit.data.table.partition import partition_rows

_RESERVED = "__reserved__"


@dataclass(frozen=True)
class Draw:
    rows: pd.DataFrame
    """With the columns CLIENT, LABEL and TEST."""
    objectives: dict[str, str]
    """By client, those that are stated."""
    seed: int


def draw_repeat(source: pd.DataFrame, study: Study, repeat: int) -> Draw:
    """One repeat of a study of one dataset. `source` has all its rows, before any biasing."""
    seed = derive(study.seed, "repeat", repeat)
    rows, objectives = _federation(source, study, seed)
    is_open, is_test = ~rows[_RESERVED].to_numpy(), np.zeros(len(rows), bool)
    share = study.test_share / (1 - _reserved_share(study))
    is_test[is_open] = _held_out(rows[is_open], Holdout(share, seed))
    return Draw(_limited(rows.assign(**{TEST: is_test}), study.sample.rows, seed), objectives, seed)


def draw_for_tuning(source: pd.DataFrame, study: Study) -> Draw:
    """A federation like a repeat's, of reserved rows alone. It has no test rows."""
    seed = derive(study.seed, "tuning rows")
    rows, objectives = _federation(source, study, seed)
    rows = _limited(rows[rows[_RESERVED]].assign(**{TEST: False}), study.sample.rows, seed)
    present = _places(rows)
    return Draw(rows, {name: z for name, z in objectives.items() if name in present}, seed)


def _reserved_share(study: Study) -> float:
    """Half of a split's training rows. More would make the repeats' test rows more alike."""
    return (1 - study.test_share) / 2


def _federation(
    source: pd.DataFrame, study: Study, seed: int
) -> tuple[pd.DataFrame, dict[str, str]]:
    """The rows of the clients that take part, and their stated objectives."""
    (dataset,) = study.datasets
    reserved = _held_out(source, Holdout(_reserved_share(study), study.seed, "reserved"))
    rows = source.assign(**{_RESERVED: reserved})
    if study.source == "table" and study.table.partition:
        rows[CLIENT] = partition_rows(rows, study.table.partition, study.attribute_entries, seed)
        rows = rows.sort_values(CLIENT, kind="stable")
    places = _places(rows)
    objectives = _members(_stated(study, list(places)), study, seed)
    parts = {name: rows.take(places[name]) for name in objectives}
    if study.source in ("census", "synthetic"):
        for state, own in parts.items():
            steps = bias_steps(study, dataset, state)
            parts[state] = apply_steps(own, steps, seed=derive(seed, "bias", dataset, state))
    rows = _shuffled(pd.concat(parts.values(), ignore_index=True), study.sample.shuffle, seed)
    return rows, {name: objective for name, objective in objectives.items() if objective}


def _stated(study: Study, clients: list[str]) -> dict[str, str]:
    """For every client, its objective or ""."""
    stated = {fold(c): z for c, z in stated_objectives(study, study.datasets[0]).items()}
    for client in sorted(stated.keys() - set(map(fold, clients))):
        hint = suggest(client, clients)
        raise UserError(f"An objective is stated for {client!r}, which is not a client. {hint}")
    return {client: stated.get(fold(client), "") for client in clients}


def _members(stated: Mapping[str, str], study: Study, seed: int) -> dict[str, str]:
    """The clients that `sample` asks for, in the source's order, with their objectives."""
    count = study.sample.clients or len(stated)
    if count > len(stated):
        raise UserError(
            f"`sample.clients` is {count}, and the data have only {len(stated)} clients. Lower it."
        )
    order = sorted(stated, key=lambda client: derive(seed, "clients", client))
    if not study.sample.objectives:
        return {client: z for client, z in stated.items() if client in order[:count]}
    chosen: dict[str, str] = {}
    for objective, n in _apportioned(study.sample.shares(study.attribute_names), count).items():
        # A stated objective goes with the client's rows, so it is never replaced.
        able = [client for client in order if stated[client] == objective]
        able += [client for client in order if not stated[client] and client not in chosen]
        if len(able) < n:
            raise UserError(
                f"`sample.objectives` needs {n} of {count} clients with the objective {objective}, "
                f"and only {len(able)} have it or are free to take it. Lower `sample.clients`."
            )
        chosen |= dict.fromkeys(able[:n], objective)
    return {client: chosen[client] for client in stated if client in chosen}


def _apportioned(shares: Mapping[str, float], total: int) -> dict[str, int]:
    """Whole numbers that add up to `total`, by largest remainder."""
    quotas = np.round(np.array(list(shares.values())) * total, 9)
    counts = np.floor(quotas).astype(int)
    counts[np.argsort(counts - quotas, kind="stable")[: total - counts.sum()]] += 1
    return dict(zip(shares, counts.tolist(), strict=True))


def _shuffled(rows: pd.DataFrame, share: float, seed: int) -> pd.DataFrame:
    """`share` of the rows swap clients at random. Every client keeps its size."""
    rng, order = generator(seed, "shuffle"), np.arange(len(rows))
    moved = rng.permutation(len(rows))[: round(share * len(rows))]
    order[moved] = rng.permutation(moved)
    return rows.take(order).reset_index(drop=True).assign(**{CLIENT: rows[CLIENT]})


def _limited(rows: pd.DataFrame, most: int | None, seed: int) -> pd.DataFrame:
    """At most `most` training rows per client. A larger limit keeps the rows of a smaller one."""
    is_test = rows[TEST].to_numpy()
    keep = is_test.copy()
    for client, own in _places(rows).items():
        keep[generator(seed, "rows", client).permutation(own[~is_test[own]])[:most]] = True
    return rows[keep].drop(columns=_RESERVED).reset_index(drop=True)


def _held_out(rows: pd.DataFrame, holdout: Holdout) -> np.ndarray:
    places, held = _places(rows), np.zeros(len(rows), bool)
    if PERSON in rows:
        masks = holdout.by_person({c: rows[PERSON].to_numpy()[own] for c, own in places.items()})
    else:
        masks = {client: holdout.mask(len(own), client) for client, own in places.items()}
    for client, own in places.items():
        held[own] = masks[client]
    return held


def _places(rows: pd.DataFrame) -> dict[str, np.ndarray]:
    """Each client's row numbers, in the order in which the clients first appear."""
    found = rows.groupby(CLIENT, sort=False, observed=True).indices
    return {str(client): found[client] for client in sorted(found, key=lambda c: found[c][0])}
