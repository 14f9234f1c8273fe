"""The encodings and weights at which a node takes sums. The server chooses both."""

from collections.abc import Mapping

import numpy as np

from fedbenefit.core.errors import Refusal
from fedbenefit.core.rows import slots_of
from fedbenefit.data.encoding import Encoding
from fedbenefit.decision.federation.factors import MANY_CUTS, Factors, Pairs
from fedbenefit.decision.federation.pairs import MAX_PAIRS_IN_ALL

MAX_MODELS = 64
"""In one round."""
FEW_PEOPLE, MAX_SHARE = 3, 0.75
"""The (n, k) dominance rule of statistical disclosure control: so few may not hold such a share."""
MAX_MEMBER_NORM, MAX_NORM = 8.0, 40.0
"""For `weight_norm`: at a group's member, and at a large site."""
_READS = {"number": "number", "bins": "number", "category": "category"}


def check_encoding(encoding: Encoding, kinds: Mapping[str, str]) -> None:
    """Refuse any encoding but one entry of a fitting kind per column, and its bins."""
    entries = [(entry["column"], entry["kind"]) for entry in encoding]
    if (
        any(_READS.get(kind, "") != kinds.get(column) for column, kind in entries)
        # Two sets of bins could differ by one row, and a far-off fill would mark a missing value.
        or len(set(entries)) < len(entries)
        or any(entry.get("fill") != entry.get("offset") for entry in encoding)
    ):
        raise Refusal("the server's encoding does not fit the columns that it summarised.")


def check_pairs(pairs: Pairs, encoding: Encoding) -> None:
    """Refuse more pairs than a run has, or any that is not of two columns' factors."""
    candidates = set(map(tuple, Factors(encoding, pairs.n_cuts).candidates.tolist()))
    asked = list(map(tuple, pairs.factors.tolist()))
    if len(asked) > MAX_PAIRS_IN_ALL or not candidates.issuperset(asked):
        raise Refusal("the server's pairs do not fit its encoding.")


def check_model(encoding: Encoding, kinds: Mapping[str, str]) -> None:
    """`check_encoding` for a fitted model, which may also have pairs of its columns' factors."""
    additive = [entry for entry in encoding if entry["kind"] != "pair"]
    check_encoding(additive, kinds)
    if parts := [part for entry in encoding if entry["kind"] == "pair" for part in entry["of"]]:
        factors = Factors(additive, MANY_CUTS).entries
        if any(part not in factors for part in parts):
            raise Refusal("the server's pairs do not fit its encoding.")


def weight_norm(coefficients: np.ndarray, encoding: Encoding) -> float:
    """The Euclidean norm of each entry's largest weight, since a row has one level of each.

    The coefficients are by [model, input], and the largest model counts. Any that follow those
    of the encoding belong to pairs, which count one by one.
    """
    entries = sorted(encoding, key=lambda entry: entry["kind"] != "number")  # as the inputs are
    *starts, end = np.cumsum([0, *map(slots_of, entries)])
    starts += range(end, coefficients.shape[1])
    largest = np.maximum.reduceat(np.abs(coefficients), starts, axis=1)
    return float(np.linalg.norm(largest, axis=1).max())


def share_of_few(by_row: np.ndarray, persons: np.ndarray, few: int = FEW_PEOPLE) -> float:
    """The largest share that a few people hold of a sum of terms by [model, row].

    It is 1 if a sum is 0 or not finite.
    """
    by_person = np.array([np.bincount(persons, terms) for terms in by_row])
    totals = by_person.sum(1)
    if not (np.isfinite(totals) & (totals > 0)).all():
        return 1.0
    return float((np.sort(by_person)[:, -few:].sum(1) / totals).max())


def singles_out(predictions: np.ndarray, persons: np.ndarray) -> bool:
    """Whether a model tells only a few people from the rest. A test of it shows their outcomes."""
    squares = (predictions - np.median(predictions)) ** 2
    few = int(np.clip(len(np.unique(persons)) // 30, 1, FEW_PEOPLE))
    return bool(squares.any()) and share_of_few(squares[None], persons, few) > 0.95
