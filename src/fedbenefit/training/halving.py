"""Successive halving with two rungs: all trials on a sample of the rows, then a few on all.

The resource is rows, not rounds. Disparity grows as a model learns, so the first rounds say little
about which trials will end within their target.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fedbenefit.training.validation import Trial, Validator

_SHARE = 0.1
_FEWEST_ROWS = 2000  # in the sample, over all clients
_LARGEST_SHARE = 1 / 3  # A larger sample saves too little.
_ONE_IN, _ONE_IN_TOGETHER = 8, 3  # that go on to all rows
_FEWEST_FINALISTS = 3


def sample_share(n_rows: int, n_trials: int) -> float:
    """The share of the rows in the first rung. It is 1 where the search is too small for two."""
    share = max(_SHARE, _FEWEST_ROWS / max(n_rows, 1))
    return share if share <= _LARGEST_SHARE and n_trials > 2 * _FEWEST_FINALISTS else 1.0


def promote(screened: Sequence[Trial], validator: Validator, *, together: bool) -> list[Trial]:
    """Train the most promising trials on all rows.

    Parameters
    ----------
    screened
        The trials of the first rung.
    validator
        On all rows.
    together
        Whether trials share their passes over the rows, so that a third can go on at once.

    Returns
    -------
    list of Trial
        In the same order, with the new result in place of each that went on.
    """
    trials = list(screened)
    wanted = max(len(trials) // (_ONE_IN_TOGETHER if together else _ONE_IN), _FEWEST_FINALISTS)
    waiting, errors = list(range(len(trials))), [0.0]

    def expected(i: int) -> Trial:
        # Small batches bias the disparity, by about as much as in the latest trials that went on.
        disparity = screened[i].disparity + float(np.mean(errors[-2:]))
        feasible = validator.meets(disparity)
        return replace(screened[i], disparity=disparity, feasible=feasible)

    while waiting and (done := len(trials) - len(waiting)) < 2 * wanted:
        waiting.sort(key=lambda i: -expected(i).merit)
        has_choice = any(trial.is_sound for trial in trials if not trial.stopped)
        if done >= wanted and (has_choice or not expected(waiting[0]).is_sound):
            break
        chosen = waiting[: wanted if together else 1]
        del waiting[: len(chosen)]
        for i, trial in zip(chosen, validator([screened[i].params for i in chosen]), strict=True):
            trials[i] = trial
            if np.isfinite(error := trial.disparity - screened[i].disparity):
                errors.append(error)
    return trials
