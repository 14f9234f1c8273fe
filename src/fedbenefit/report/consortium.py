"""What the report opens with: the decision for all the sites of each dataset."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fedbenefit.core.findings import Finding
from fedbenefit.decision.results import SIDES, ClientResult, Estimate, MeanGain
from fedbenefit.decision.tables import findings_in
from fedbenefit.decision.validation.records import FEDERATION, PooledPerformance
from fedbenefit.decision.verdicts import Reason, breaks_limit
from fedbenefit.report import gains, terms
from fedbenefit.report.caveats import title
from fedbenefit.report.fairness import is_over_limit
from fedbenefit.report.links import site_link
from fedbenefit.report.options import Tables
from fedbenefit.report.scales import Scale, scale_of
from fedbenefit.report.wording import Words

_FURTHER_TABLES = ("importance", "partners", "pooled_performance")
_CAUSES: dict[str, str] = {
    Reason.NO_FEDERATION: "the other sites are too small to build a model",
    Reason.NO_USEFUL_MODEL: "neither model beats guessing at the site",
    Reason.NO_USEFUL_MODEL_ANYWHERE: "the models beat guessing neither there nor elsewhere",
    Reason.NOTHING_TO_BORROW: "too small for a test, and no larger site to borrow from",
    Reason.ONLY_JOINED_KEEPS_LIMIT: "only the joined model keeps the fairness limit",
    Reason.ONLY_ALONE_KEEPS_LIMIT: "only the own model keeps the fairness limit",
    Reason.LIKELY_LOSS: "the own model is likely to be better",
    Reason.LESS_FAIR: "the gain may come from being less fair",
    Reason.CHECKED_GAIN: "a likely gain, checked on the site’s own data",
    Reason.PROBABLE_GAIN: "a probable gain, but not yet sure",
    Reason.UNCHECKED_GAIN: "a probable gain, going by the other sites",
    Reason.UNDER_MARGIN: "the gain is probably too small to matter",
    Reason.TOO_UNCERTAIN: "too little evidence of a gain that matters",
    # A Flower server, and a result of release 0.1, know only the obstacle.
    "too_few_rows": "too small for a test",
    "withheld": "the site keeps its result to itself",
}


class LimitCounts(NamedTuple):
    """Numbers of sites, for one side."""

    met: int
    clearly_missed: int


@dataclass(frozen=True)
class Consortium:
    """One dataset's part of the page. A Flower server lacks most figures, and whole sites'."""

    title: str
    words: Words
    results: list[ClientResult]
    means: dict[str, MeanGain]
    """By scope."""
    findings: list[Finding]
    links: dict[str, str]
    """By site, the address of its page, if that lies beside the report."""
    records: dict[str, list[dict[Any, Any]]]
    """The rows of the decision's further tables, by name."""

    @property
    def predicted(self) -> str:
        return self.words.outcome

    @cached_property
    def compared(self) -> list[ClientResult]:
        """Those that have a gain to show, with the largest first."""
        return gains.ranked(self.results)

    @property
    def listed(self) -> list[ClientResult]:
        return [*self.compared, *(result for result in self.results if not result.best_gain)]

    @cached_property
    def picture(self) -> str:
        """Without links, so that it can stand alone."""
        return gains.picture(self.results, self.means.get("all")) if self.compared else ""

    @property
    def linked_pictures(self) -> list[str]:
        return gains.pictures(self.results, self.means.get("all"), self.links, self.words)

    @property
    def measure(self) -> terms.MeasureWords:
        return terms.measure(self.results)

    @cached_property
    def scale(self) -> Scale:
        return scale_of(self.results[0].measure, self.words)

    @property
    def mean_by_person(self) -> Estimate | None:
        """The plain gains, with each site weighted by its rows."""
        tested = [(r.n, r.gain) for r in self.results if r.is_compared and r.n and r.gain]
        if not tested:
            return None
        shares = np.array([n for n, _ in tested]) / sum(n for n, _ in tested)
        error = np.linalg.norm(shares * [gain.standard_error for _, gain in tested])
        return Estimate.normal(shares @ [gain.value for _, gain in tested], float(error))

    @property
    def counts(self) -> dict[str, int]:
        counts = Counter(result.verdict for result in self.results)
        return {verdict: counts[verdict] for verdict in terms.VERDICTS if counts[verdict]}

    def causes(self, verdict: str) -> list[tuple[str, int]]:
        """Why sites have this verdict, as far as that is known here."""
        alike = (result for result in self.results if result.verdict == verdict)
        return Counter(filter(None, map(self.cause, alike))).most_common()

    @staticmethod
    def cause(result: ClientResult) -> str:
        if result.verdict == "no_verdict" and not result.reason and result.is_compared:
            return _CAUSES[Reason.NO_USEFUL_MODEL]
        return _CAUSES.get(result.reason or result.obstacle, "")

    def scores(self, result: ClientResult) -> str:
        return " → ".join(self.scale.score(side.score) for side in result.sides.values()) or "–"

    def pooled(self, by_group: bool) -> dict[tuple[str, str, str], dict[str, PooledPerformance]]:
        """By attribute, group and side, and then by metric."""
        order = {side: place for place, side in enumerate((FEDERATION, *SIDES))}
        rows = map(PooledPerformance.from_record, self.records["pooled_performance"])
        found: dict[tuple[str, str, str], dict[str, PooledPerformance]] = {}
        for row in sorted(
            rows, key=lambda r: (r.attribute, r.group, order.get(r.side, len(order)))
        ):
            if bool(row.attribute) == by_group:
                found.setdefault((row.attribute, row.group, row.side), {})[row.metric] = row
        return found

    @property
    def contributors(self) -> list[ClientResult]:
        return [result for result in self.results if result.contributed]

    @property
    def useless(self) -> int:
        """A site that could be compared lacks a verdict only if neither side beats guessing."""
        return sum(result.verdict == "no_verdict" for result in self.compared)

    @property
    def limit(self) -> float | None:
        return self.results[0].limit

    @property
    def gap(self) -> str:
        """Empty if no groups were compared."""
        notion = next((result.fairness for result in self.results if result.fairness), "")
        return terms.gap(notion, self.words) if notion else ""

    @cached_property
    def with_gaps(self) -> list[ClientResult]:
        return [r for r in self.results if r.is_compared and r.alone and r.alone.gap is not None]

    @property
    def enforced(self) -> list[ClientResult]:
        return [result for result in self.results if result.limit_enforced]

    def limit_counts(self, side: str) -> LimitCounts:
        pairs = [(r, r.sides[side]) for r in self.enforced if side in r.sides]
        met = sum(not is_over_limit(*pair) for pair in pairs)
        return LimitCounts(met, sum(breaks_limit(*pair) for pair in pairs))

    @property
    def mean_gap_change(self) -> Estimate | None:
        """Gaps can widen on the whole, though no single site's clearly does."""
        if not (changes := [result.gap_change for result in self.with_gaps if result.gap_change]):
            return None
        error = np.linalg.norm([change.standard_error for change in changes]) / len(changes)
        return Estimate.normal(float(np.mean([change.value for change in changes])), float(error))

    def mean_gap(self, side: str) -> float:
        return float(np.mean([result.sides[side].gap or 0 for result in self.with_gaps]))


def decisions(
    tables: Tables,
    study: Mapping[str, Any],
    *,
    has_site_pages: bool = False,
    warnings: Sequence[str] = (),
) -> list[Consortium]:
    """One for each dataset. `warnings` are those of the run that are in no table."""
    datasets = list(tables["decision"]["dataset"].unique()) if "decision" in tables else []
    of_run = [Finding(check="run", problem=text, remedy="") for text in warnings]
    consortia = []
    for dataset in datasets:
        own = {
            name: table[table["dataset"] == dataset]
            for name, table in tables.items()
            if name in ("decision", "decision_summary", "data_checks", *_FURTHER_TABLES)
        }
        results = list(map(ClientResult.from_record, own["decision"].to_dict("records")))
        means = map(MeanGain.from_record, own["decision_summary"].to_dict("records"))
        folder = dataset if len(datasets) > 1 else ""
        consortia.append(
            Consortium(
                title(dataset),
                Words.of(study, dataset),
                results,
                {mean.scope: mean for mean in means if mean.gain is not None},
                [*of_run, *(findings_in(own["data_checks"]) if "data_checks" in own else ())],
                {r.client: site_link(r.client, folder) for r in results if has_site_pages},
                {
                    name: own[name].to_dict("records") if name in own else []
                    for name in _FURTHER_TABLES
                },
            )
        )
    return consortia
