"""What the report opens with: the decision for all the sites of each dataset."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from fedbenefit.core.findings import Finding
from fedbenefit.decision.results import ClientResult, MeanGain
from fedbenefit.decision.tables import findings_in
from fedbenefit.report import gains, terms
from fedbenefit.report.caveats import title
from fedbenefit.report.options import Tables


@dataclass(frozen=True)
class Consortium:
    """One dataset's part of the page. A Flower server lacks most figures, and whole sites'."""

    title: str
    predicted: str
    results: list[ClientResult]
    means: dict[str, MeanGain]
    """By scope."""
    findings: list[Finding]

    @property
    def compared(self) -> list[ClientResult]:
        return gains.ranked(self.results)

    @property
    def picture(self) -> str:
        return gains.picture(self.results, self.means.get("all")) if self.compared else ""

    @property
    def measure(self) -> terms.MeasureWords:
        return terms.measure(self.results)

    @property
    def counts(self) -> dict[str, int]:
        counts = Counter(result.verdict for result in self.results)
        return {verdict: counts[verdict] for verdict in terms.VERDICTS if counts[verdict]}

    @property
    def borrowed(self) -> int:
        return sum(result.evidence == "borrowed" for result in self.results)

    @property
    def useless(self) -> int:
        """A site that could be compared lacks a verdict only if neither side beats guessing."""
        return sum(result.verdict == "no_verdict" for result in self.compared)

    @property
    def limit(self) -> float | None:
        return self.results[0].limit

    @property
    def gap(self) -> str:
        return terms.GAPS.get(self.results[0].fairness, "the decisions")

    @property
    def unenforced(self) -> int:
        return sum(not result.limit_enforced for result in self.compared)


def decisions(tables: Tables, study: Mapping[str, Any]) -> list[Consortium]:
    """One for each dataset."""
    consortia = []
    for dataset in tables["decision"]["dataset"].unique() if "decision" in tables else ():
        own = {
            name: tables[name][tables[name]["dataset"] == dataset]
            for name in ("decision", "decision_summary", "data_checks")
            if name in tables
        }
        results = list(map(ClientResult.from_record, own["decision"].to_dict("records")))
        means = map(MeanGain.from_record, own["decision_summary"].to_dict("records"))
        consortia.append(
            Consortium(
                title(dataset),
                terms.predicted(study, dataset),
                results,
                {mean.scope: mean for mean in means if mean.gain is not None},
                findings_in(own["data_checks"]) if "data_checks" in own else [],
            )
        )
    return consortia
