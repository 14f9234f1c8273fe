"""The cells of a sweep: one study for each combination of its values, and each dataset."""

import itertools
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from fedbenefit.config.loading import merge, validate
from fedbenefit.config.study import Study
from fedbenefit.config.sweep import FIXED_KEYS
from fedbenefit.core.errors import UserError
from fedbenefit.core.names import slug


@dataclass(frozen=True)
class Cell:
    values: dict[str, Any]
    """By swept key, as the schema reads them."""
    dataset: str
    study: Study

    @property
    def id(self) -> str:
        """Its name in paths, which does not depend on the other cells or the order of the keys."""
        text = json.dumps([self.values[key] for key in sorted(self.values)])
        return f"{self.dataset}-{slug(text)}" if self.values else self.dataset

    @property
    def settings(self) -> dict[str, Any]:
        """A study of this cell alone, without the keys on which its results do not depend."""
        content = self.study.model_dump(mode="json", exclude_unset=True, exclude=set(FIXED_KEYS))
        content["verdicts"] = {"min_group_rows": self.study.verdicts.min_group_rows}
        return content | {"datasets": [self.dataset], "sweep": {}}


def cells_of(study: Study) -> list[Cell]:
    """In the order of the tables: the last key varies fastest. Without a sweep there are none."""
    if study.sweep is None:
        return []
    base, over = study.model_dump(mode="json", exclude_unset=True), study.sweep.over
    cells: dict[str, Cell] = {}
    for combination in itertools.product(*over.values()):
        given = dict(zip(over, combination, strict=True))
        content: dict[str, Any] = base | {"sweep": {}}
        try:
            for key, value in given.items():
                content = _with_value(content, key.split("."), value)
            own = validate(content)
        except UserError as error:
            raise in_cell(given, error) from None
        checked = own.model_dump(mode="json", exclude_unset=True)
        values = {key: _value_at(checked, key.split(".")) for key in over}
        for cell in (Cell(values, dataset, own) for dataset in own.datasets):
            if cells.setdefault(cell.id, cell) is not cell:
                raise in_cell(values, UserError("`sweep.over` lists a value twice. Keep one."))
    return list(cells.values())


def swept_values(cells: Sequence[Cell]) -> dict[str, list[Any]]:
    """`sweep.over`, with its values as the schema reads them."""
    return {
        key: list({json.dumps(cell.values[key]): cell.values[key] for cell in cells}.values())
        for key in cells[0].values
    }


def in_cell(values: Mapping[str, Any], error: UserError) -> UserError:
    """The same error, with the cell that it arose in."""
    named = ", ".join(f"{key}={as_label(value)}" for key, value in values.items())
    return UserError(f"In the sweep's cell {named}: {error}") if values else error


def as_label(value: Any) -> str:
    """A swept value as it stands in tables and figures."""
    if isinstance(value, float):
        return f"{value:.12g}"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _with_value(section: Any, path: Sequence[str], value: Any) -> Any:
    """A copy. As in a study file, a mapping merges and anything else replaces."""
    if not path:
        are_mappings = isinstance(section, Mapping) and isinstance(value, Mapping)
        return merge(section, value) if are_mappings else value
    name, *rest = path
    if isinstance(section, list):
        if not (name.isdecimal() and int(name) < len(section)):
            raise UserError(
                f"A swept key has {name!r} where it needs the position of an entry in a list of "
                f"{len(section)}. Count from 0."
            )
        at = int(name)
        return [*section[:at], _with_value(section[at], rest, value), *section[at + 1 :]]
    section = section if isinstance(section, Mapping) else {}
    return {**section, name: _with_value(section.get(name), rest, value)}


def _value_at(section: Any, path: Sequence[str]) -> Any:
    for name in path:
        section = section[int(name) if isinstance(section, list) else name]
    return section
