"""From flags to options. Only the cells can tell where a text such as `a,b=c` is to be split."""

import csv
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

from fedbenefit.config.specs import NONE, OWN
from fedbenefit.core.errors import UserError
from fedbenefit.data.table.column import Column
from fedbenefit.data.table.options import ReadOptions
from fedbenefit.data.table.sources import Source, load
from fedbenefit.data.table.table import MISSING, Table
from fedbenefit.data.values import as_text, key_of

AttributeSpec = str | Mapping[str, Any]
_AS_TYPED = (
    *("client", "label", "person", "outcome", "time", "horizon", "weight", "current_score"),
    *("drop_incomplete", "decimal", "encoding", "sheet", "extra_headers"),
)


@dataclass(frozen=True, kw_only=True)
class ReadFlags:
    """The command line's reading options, as they were typed."""

    client: str | None = None
    label: str | None = None
    person: str | None = None
    outcome: str | None = None
    time: str | None = None
    horizon: float | None = None
    weight: str | None = None
    current_score: str | None = None
    report_groups: Sequence[str] = ()
    positive: Sequence[str] = ()
    sensitive: Sequence[str] = ()
    ignore: Sequence[str] = ()
    category: Sequence[str] = ()
    number: Sequence[str] = ()
    names: Sequence[str] = ()
    missing: Sequence[str] = ()
    same: Sequence[str] = ()
    drop: Sequence[str] = ()
    recode_label: Sequence[str] = ()
    drop_incomplete: bool = False
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    extra_headers: int = 0

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        """From parsed arguments or a message, whose other entries are passed over."""
        return cls(**{f.name: values[f.name] for f in fields(cls) if values.get(f.name)})

    def load(self, source: Source, start: ReadOptions) -> tuple[Table, ReadOptions]:
        """The cells, and `start` with these flags on top, except for `kinds` and the groups."""
        options = start.replace(**{key: v for key in _AS_TYPED if (v := getattr(self, key))})
        # As in a header line, a name with a comma stands in double quotes.
        lines = csv.reader((" ".join(t.splitlines()) for t in self.names), skipinitialspace=True)
        options = options.replace(names=[name.strip() for line in lines for name in line] or None)
        # Some files of a folder may lack an ignored column.
        ignored = {name: "ignore" for text in self.ignore for name in text.split(",")}
        table = load(source, options.replace(columns=options.columns | ignored))
        columns = list(table.columns.values())
        codes = [text for text in self.missing if "=" in text and not _is_cell(text, columns)]
        words = _values([text for text in self.missing if text not in codes], columns)
        label = [table.column(options.label)] if options.label else []
        changes = {
            "positive": _values(self.positive, label),
            "missing": [*words, *MISSING] if words else None,
            "missing_by_column": _by_column(codes, table, "--missing"),
            "same": _spellings(self.same, table),
            "drop": _by_column(self.drop, table, "--drop"),
            "recode_label": _recodings(self.recode_label),
        }
        return table, options.replace(**{key: value for key, value in changes.items() if value})

    def kinds(self, table: Table) -> dict[str, str]:
        """The types that the flags give, by `key_of` the column's name."""
        kinds: dict[str, str] = {}
        for kind in ("number", "category", "ignore"):
            for text in getattr(self, kind):
                for name in _split(text, table.__contains__):
                    if (other := kinds.setdefault(key_of(name), kind)) != kind:
                        raise UserError(f"{name!r} has --{other} and --{kind}. Keep one.")
        return kinds


def parse_attributes(specs: Sequence[AttributeSpec], table: Table) -> list[dict[str, Any]]:
    """Entries for a study's `attributes`, from `sex`, `age:30:50` for cuts, or `sex*race`."""
    attributes: list[dict[str, Any]] = []
    for spec in specs:
        if isinstance(spec, Mapping):
            attributes.append(dict(spec))
        else:
            attributes += [_attribute(t, table) for t in _split(str(spec), table.__contains__)]
    return attributes


def _attribute(spec: str, table: Table) -> dict[str, Any]:
    parts = [_grouping(text, table) for text in _split(spec, table.__contains__, "*×")]
    if len(parts) == 1:
        (part,) = parts
        if part["column"] in (NONE, OWN):  # the tables use these words for other things
            return {"name": part["column"].title(), **part}
        return {"name": part.pop("column"), **part}
    cross = [part if "cuts" in part else part["column"] for part in parts]
    return {"name": " × ".join(part["column"] for part in parts), "cross": cross}


def _grouping(spec: str, table: Table) -> dict[str, Any]:
    name, *texts = _split(spec, table.__contains__, ":") or [spec]
    table.column(name, "the groups")
    try:
        cuts = [int(cut) if cut.is_integer() else cut for cut in map(float, texts)]
    except ValueError:
        raise UserError(f"The cuts in {spec!r} must be numbers, as in age:30:50.") from None
    return {"column": name, "cuts": cuts} if cuts else {"column": name}


def _split(text: str, is_whole: Callable[[str], bool], separators: str = ",") -> list[str]:
    """Split at `separators`, but keep the longest stretches that are whole."""
    pieces = re.split(f"([{separators}])", text)
    parts, start = [], 0
    while start < len(pieces):
        ends = range(len(pieces), start + 1, -2)
        end = next((e for e in ends if is_whole("".join(pieces[start:e]))), start + 1)
        parts.append(as_text("".join(pieces[start:end])))
        start = end + 1
    return [part for part in parts if part]


def _is_cell(text: str, columns: Sequence[Column]) -> bool:
    return any((column.keys == key_of(text)).any() for column in columns)


def _values(texts: Iterable[str], columns: Sequence[Column]) -> list[str]:
    lists = (_split(text, lambda part: _is_cell(part, columns)) or [text] for text in texts)
    return [value for values in lists for value in values]


def _by_column(texts: Iterable[str], table: Table, flag: str) -> dict[str, list[str]]:
    values: dict[str, list[str]] = {}
    spelt: dict[str, str] = {}
    for text in texts:
        if "=" not in text or text in table:
            example = "sex=male:M" if flag == "--same" else "age=0"
            raise UserError(f"{flag} takes COLUMN=VALUE, as in {example}, not {text!r}.")
        starts = [text[:i] for i, sign in enumerate(text) if sign == "="]
        name = next((start for start in reversed(starts) if start in table), starts[0])
        found = _values([text[len(name) + 1 :]], [table.column_or_client(name, f"{flag} {text!r}")])
        values.setdefault(spelt.setdefault(key_of(name), name.strip()), []).extend(found)
    return values


def _spellings(texts: Iterable[str], table: Table) -> dict[str, dict[str, list[str]]]:
    same: dict[str, dict[str, list[str]]] = {}
    for name, groups in _by_column(texts, table, "--same").items():
        column = table.column_or_client(name, "--same")
        for group in dict.fromkeys(groups):
            # A value may itself have a colon, as a time does.
            parts = [(group[:i], group[i + 1 :]) for i, sign in enumerate(group) if sign == ":"]
            kept, rest = next((p for p in parts if _is_cell(p[1], [column])), [*parts, ("", "")][0])
            others = [rest] if _is_cell(rest, [column]) else rest.split(":")
            if not all(map(str.strip, [kept, *others])):
                raise UserError(
                    f"--same takes COLUMN=KEPT:OTHER, as in sex=male:M,female:F, not {group!r}."
                )
            same.setdefault(name, {}).setdefault(kept.strip(), []).extend(map(str.strip, others))
    return same


def _recodings(texts: Iterable[str]) -> dict[str, dict[str, str]]:
    recodings: dict[str, dict[str, str]] = {}
    for text in texts:
        if not (found := re.fullmatch(r"(.+):([^=,]+=[^=,]+(?:,[^=,]+=[^=,]+)*)", text)):
            raise UserError(f"--recode-label takes SITE:OLD=NEW, as in B:1=0,2=1, not {text!r}.")
        changes = recodings.setdefault(found[1].strip(), {})
        for old, new in (map(str.strip, change.split("=")) for change in found[2].split(",")):
            if changes.setdefault(old, new) != new:
                raise UserError(f"--recode-label gives {old!r} two new values. Keep one.")
    return recodings
