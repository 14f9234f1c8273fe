"""The server's reading options in federation.npz, so that new rows are read as the sites' were."""

from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd

from fedbenefit.config.loading import merge, validate
from fedbenefit.config.study import Study
from fedbenefit.core.errors import UserError
from fedbenefit.data.table.flags import ReadFlags
from fedbenefit.data.table.options import ReadOptions
from fedbenefit.data.values import key_of
from fedbenefit.flower.own_file import possible_columns

_KEYS = {"missing": {"missing", "missing_by_column"}, "same": {"same"}, "drop": {"drop"}}
"""By flag, the keys of a study's `table` that it sets."""


def with_reading_options(
    study: Study, flags: Mapping[str, Any], warn: Callable[[str], None]
) -> Study:
    """The study with the server's --decimal, --missing, --same and --drop.

    A site's own options stay at the site. The server has no cells that would show a value to hold
    a comma, so it takes every comma to part two values.

    Parameters
    ----------
    study
        With the columns that the sites have settled on.
    flags
        The server's.
    warn
        Is told of each option that cannot be stored.

    Returns
    -------
    Study
        Options for columns that are neither an input nor the label are left out, since their
        values may name a site or a person.
    """
    inputs = [name for name, kind in study.table.columns.items() if kind != "ignore"]
    columns = [*inputs, flags["label"]]
    no_cells = pd.DataFrame([[""] * len(columns)], columns=columns)
    used = set(map(key_of, columns))
    study = _with_table(study, {"decimal": flags.get("decimal")})
    for flag, keys in _KEYS.items():
        texts = [
            text
            for text in flags.get(flag) or ()
            if "=" not in text or used.intersection(map(key_of, possible_columns([text])))
        ]
        try:
            _, options = ReadFlags.of({flag: texts}).load(no_cells, ReadOptions(scope="new_rows"))
            study = _with_table(study, options.model_dump(include=keys))
        except UserError:
            warn(
                f"federation.npz cannot store --{flag} as it is given. Give it again for new rows."
            )
    return study


def _with_table(study: Study, keys: Mapping[str, Any]) -> Study:
    return validate(merge(study.model_dump(mode="json", exclude_unset=True), {"table": keys}))
