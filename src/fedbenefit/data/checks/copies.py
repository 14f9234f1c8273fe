"""Rows that were copied. Counted as different people, they would test a model on its own rows."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import pdtrc

from fedbenefit.core.findings import Finding
from fedbenefit.data.checks.lines import at_rows
from fedbenefit.data.columns import LABEL, PERSON, TIME
from fedbenefit.data.values import codes_of

_DEPENDENCE = 10
"""How much more often rows may agree by chance than they would if columns were independent."""
_MIN_SHARE_EXACT = 0.6
_MIN_PATTERNS = 12


def with_copies_as_one_person(
    rows: pd.DataFrame, columns: Sequence[str], client: str
) -> tuple[pd.DataFrame, list[Finding]]:
    """The rows, with one PERSON for a row and its copies, and the finding if there are any."""
    originals = _originals(rows, [*columns, *rows.columns.intersection([LABEL, TIME])])
    is_copy = originals != np.arange(len(rows))
    if not is_copy.any():
        return rows, []
    persons = originals
    if PERSON in rows:
        stated = pd.factorize(rows[PERSON])[0]
        # One person may well have the same row twice, and counts once already.
        is_copy &= stated != stated[originals]
        if not is_copy.any():
            return rows, []
        persons = _connected(stated, originals)
    finding = Finding(
        check="copied_rows",
        problem="Rows repeat an earlier row in every column. Each counts as one person with it.",
        remedy="Remove the copies from the file.",
        client=client,
    )
    return rows.assign(**{PERSON: persons}), [at_rows(finding, rows, is_copy)]


def _originals(rows: pd.DataFrame, columns: Sequence[str]) -> np.ndarray:
    """For each row, the position of the row that it is a copy of, or its own."""
    own = np.arange(len(rows))
    rng, whole, codes, hashes = np.random.default_rng(0), np.zeros(len(rows), np.uint64), [], []
    for name in columns:
        codes.append(codes_of(rows[name]))
        hashes.append(rng.integers(2**63, size=len(rows), dtype=np.uint64)[codes[-1]])
        whole += hashes[-1]
        if len(pd.unique(whole)) == len(rows):  # At a small client, a few columns settle it.
            return own
    _, first, pattern, counts = np.unique(
        whole, return_index=True, return_inverse=True, return_counts=True
    )
    if _are_beyond_chance(whole, hashes, codes):
        return first[pattern]
    # With few inputs rows agree by chance, but not all of them a multiple of k times.
    times = int(np.gcd.reduce(counts))
    if times > 1 and len(counts) >= _MIN_PATTERNS and len(np.unique(counts)) > 2:
        order = np.argsort(pattern, kind="stable")
        own[order] = order[::times].repeat(times)
    return own


def _are_beyond_chance(
    whole: np.ndarray, hashes: Sequence[np.ndarray], codes: Sequence[np.ndarray]
) -> bool:
    n, pairs = len(whole), _equal_pairs(whole)
    agreement = np.prod([np.sum((np.bincount(each) / n) ** 2) for each in codes])
    if pdtrc(pairs - 1, _DEPENDENCE * agreement * n * (n - 1) / 2) > 1e-3:
        return False
    # Where rows agree by chance, many more agree in all columns but one.
    return all(pairs >= _MIN_SHARE_EXACT * _equal_pairs(whole - each) for each in hashes)


def _equal_pairs(hashes: np.ndarray) -> int:
    counts = np.unique(hashes, return_counts=True)[1]
    return int(counts @ (counts - 1) // 2)


def _connected(persons: np.ndarray, originals: np.ndarray) -> np.ndarray:
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    size = persons.max() + 1
    links = coo_array((np.ones(len(persons)), (persons, persons[originals])), shape=(size, size))
    return connected_components(links, directed=False)[1][persons]
