"""Where the sites' columns disagree, found from summaries and told to someone without the files."""

import difflib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from statistics import median
from typing import Any

from fedbenefit.core.findings import Finding
from fedbenefit.core.names import listed
from fedbenefit.data.values import key_of

Facts = Mapping[str, Any]
"""A column's `kind`, with its `levels` or its `n`, `mean` and `sd` if the site can give them."""
BySite = Mapping[str, Facts]

# A change of unit multiplies mean and spread alike, which a different population seldom does.
_LEAST_FACTOR = 1.9  # pounds against kilograms are 2.2
_LEAST_FACTOR_IF_SKEWED = 5  # There, a site with milder cases has a smaller spread too.
_SKEWED = 0.6  # the ratio of spread to mean
_LEAST_SHARE_OF_FLAG = 0.2
_ALIKE = 1.5
_HUGE_FACTOR = 8
_DECIMAL_FACTOR = 80
_MOST_SPELLINGS = 5
_FEW_ROWS = 60


@dataclass(frozen=True)
class Disagreement:
    finding: Finding
    fatal: bool = False
    """Whether the sites can't train together until it is settled."""

    @classmethod
    def of(
        cls, check: str, problem: str, remedy: str, fatal: bool = False, **place: Any
    ) -> "Disagreement":
        return cls(Finding(check=check, problem=problem, remedy=remedy, **place), fatal)

    @property
    def text(self) -> str:
        return self.finding.worded("flag")


def disagreements(outlines: Mapping[str, Mapping[str, Facts]]) -> list[Disagreement]:
    """From each site's facts by column. The fatal ones come first."""
    columns: dict[str, dict[str, Facts]] = defaultdict(dict)
    for site, own in outlines.items():
        for name, facts in own.items():
            columns[name][site] = facts
    found = list(_absent(columns, list(outlines)))
    for check in (_types, _spellings, _units):
        found += [each for name, sites in columns.items() for each in check(name, sites)]
    return [*found, *_blank(columns, outlines)]


def _absent(columns: Mapping[str, BySite], sites: list[str]) -> Iterator[Disagreement]:
    partial = [name for name, own in columns.items() if len(own) < len(sites)]
    partial.sort(key=lambda name: -len(columns[name]))
    unmatched: dict[tuple[str, ...], list[str]] = defaultdict(list)
    while partial:
        name = partial.pop(0)
        apart = {n.casefold(): n for n in partial if not columns[n].keys() & columns[name].keys()}
        lacking = tuple(site for site in sites if site not in columns[name])
        if not (close := difflib.get_close_matches(name.casefold(), apart, n=1, cutoff=0.7)):
            unmatched[lacking].append(name)
            continue
        partial.remove(other := apart[close[0]])
        yield Disagreement.of(
            "absent_column",
            f"The column {name!r} is missing at {_sites(lacking)}. Is it {other!r} at "
            f"{_sites(columns[other])}?",
            "If so, rename it there. If not, leave both out.",
            fatal=True,
            option="ignore",
        )
    for lacking, names in unmatched.items():
        subject, it = ("columns {} are", "them") if names[1:] else ("column {} is", "it")
        yield Disagreement.of(
            "absent_column",
            f"The {subject.format(listed(names, 30))} missing at {_sites(lacking)}.",
            f"Add {it} there, or leave {it} out.",
            fatal=True,
            option="ignore",
        )


def _types(name: str, sites: BySite) -> Iterator[Disagreement]:
    by_kind = defaultdict(list)
    for site, facts in sites.items():
        if facts.keys() - {"kind"}:  # The kind of an empty column is a guess.
            by_kind[facts["kind"]].append(site)
    if len(by_kind) > 1:
        kinds = " but ".join(f"a {kind} at {_sites(own)}" for kind, own in by_kind.items())
        yield Disagreement.of(
            "different_types",
            f"The column {name!r} is {kinds}.",
            "Say which it is with --number or --category. If a site writes a word for a missing "
            "number, name that word with --missing.",
            fatal=True,
        )


def _spellings(name: str, sites: BySite) -> Iterator[Disagreement]:
    # Sites that share a level, even by way of another site, spell alike.
    camps: list[tuple[list[str], dict[str, str]]] = []
    for site, facts in sites.items():
        if levels := {key_of(level): level for level in facts.get("levels", ())}:
            members = [site]
            for camp in [camp for camp in camps if camp[1].keys() & levels.keys()]:
                camps.remove(camp)
                members, levels = camp[0] + members, camp[1] | levels
            camps.append((members, levels))
    sizes = [len(levels) for _, levels in camps]
    if len(camps) < 2 or max(sizes) < 2:
        return
    if len(camps) > 2 and max(sizes) > _MOST_SPELLINGS and all(len(c[0]) == 1 for c in camps):
        return  # Each site has codes of its own, as for its wards or doctors.
    camps.sort(key=lambda camp: -len(camp[0]))
    uses = [f"{listed(list(levels.values()), 4)} at {_sites(own)}" for own, levels in camps]
    yield Disagreement.of(
        "different_spellings",
        f"It has different values by site: {'; '.join(uses[:6])}.",
        "If they mean the same, merge them.",
        option="same",
        column=name,
    )


def _units(name: str, sites: BySite) -> Iterator[Disagreement]:
    known = {site: facts for site, facts in sites.items() if facts.get("sd")}
    if len(known) < 2:
        return

    def support(site: str) -> tuple[int, int]:
        alike = [facts["n"] for facts in known.values() if not _factor(facts, known[site])]
        return len(alike), sum(alike)

    usual = known[max(known, key=support)]
    others = [site for site in known if not _factor(known[site], usual)]
    typical = {key: median(known[site][key] for site in others) for key in ("mean", "sd")}
    for site in (site for site in known if site not in others):
        if not (factor := _factor(known[site], typical)):
            continue
        size = max(factor, 1 / factor)
        remedy, option = "If the units differ, convert the column at one site.", ""
        if size >= _DECIMAL_FACTOR:
            remedy, option = f"{remedy} If a decimal mark was misread, give it.", "decimal"
        yield Disagreement.of(
            "different_units",
            f"It is about {float(f'{size:.2g}'):,.10g} times "
            f"{'larger' if factor > 1 else 'smaller'} at {site} than at {_sites(others)} "
            f"(mean {known[site]['mean']:.4g} against {typical['mean']:.4g}).",
            remedy,
            option=option,
            column=name,
            client=site,
        )


def _factor(own: Facts, usual: Facts) -> float | None:
    """How many times larger a site's numbers are, if that looks like another unit."""
    spread = own["sd"] / usual["sd"]
    if all(abs(facts["mean"]) < facts["sd"] / 4 for facts in (own, usual)):
        # Means near zero have no steady ratio.
        return spread if max(spread, 1 / spread) >= _HUGE_FACTOR else None
    if own["mean"] * usual["mean"] <= 0:
        return None
    mean = own["mean"] / usual["mean"]
    low, high = sorted((mean, spread) if mean > 1 else (1 / mean, 1 / spread))
    is_skewed = usual["sd"] > _SKEWED * abs(usual["mean"])
    least = _LEAST_FACTOR_IF_SKEWED if is_skewed else _LEAST_FACTOR
    alike = max(mean, 1 / mean) >= least and high / low <= _ALIKE
    return mean if alike or low >= _HUGE_FACTOR else None


def _blank(
    columns: Mapping[str, BySite], outlines: Mapping[str, Mapping[str, Facts]]
) -> Iterator[Disagreement]:
    """One warning for all, since many sites would give many."""
    useful = {name for name, sites in columns.items() if any(map(_described, sites.values()))}
    expected = [name for name in columns if name in useful and not _is_rare_flag(columns[name])]
    alike = defaultdict(list)
    for site, own in outlines.items():
        blank = tuple(n for n in expected if n in own and not _described(own[n]))
        # A small site can describe little, which is no disagreement.
        sizes = [own[n].get("n", 0) for n in own if n in useful and own[n]["kind"] != "category"]
        is_small = max(sizes, default=0) < _FEW_ROWS and (any(sizes) or len(sizes) > 1)
        if blank and not is_small:
            alike[blank].append(site)
    cases = [
        f"{listed(names, 8)} {'are' if names[1:] else 'is'} empty or constant at {_sites(sites)}"
        for names, sites in sorted(alike.items(), key=lambda case: -len(case[0]))
    ]
    if cases:
        more = f"; there are {len(cases) - 4} more such cases" if len(cases) > 4 else ""
        yield Disagreement.of(
            "blank_column",
            f"Some columns say little or nothing at a site: {'; '.join(cases[:4])}{more}.",
            "If that is a fault of the export, correct it, or leave the column out.",
            option="ignore",
        )


def _is_rare_flag(sites: BySite) -> bool:
    """Whether it holds 0 and 1, and one of them so seldom that a site may well lack it."""
    known = [facts for facts in sites.values() if facts.get("sd")]
    if not known or any(abs(f["sd"] ** 2 - f["mean"] * (1 - f["mean"])) > 0.005 for f in known):
        return False
    share = median(facts["mean"] for facts in known)
    return min(share, 1 - share) < _LEAST_SHARE_OF_FLAG


def _described(facts: Facts) -> bool:
    return bool(facts.get("levels") or facts.get("sd"))


def _sites(names: Iterable[str]) -> str:
    return listed(list(names), 6, str)
