"""What federation.npz holds beside its model, so that a client outside the run can be answered."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from typing import Any, Self

from fedbenefit.decision.borrowing import Borrowed, SharedEvidence, borrow
from fedbenefit.decision.federation.model import FederationModel
from fedbenefit.decision.measures import Measure
from fedbenefit.decision.model import SavedModel
from fedbenefit.decision.results import ClientResult
from fedbenefit.decision.terms import FederationLinear


@dataclass(frozen=True, kw_only=True)
class ConsortiumEvidence:
    """Totals and means over the clients. It names none of them."""

    intercept_variance: float
    base_rate: float
    n_rows: int
    measure: dict[str, Any]
    """That of the learning curve: its name and its settings."""
    borrowed: Borrowed

    @classmethod
    def of(
        cls,
        model: FederationModel,
        measure: Measure,
        results: Iterable[ClientResult],
        shared: Mapping[str, SharedEvidence],
    ) -> Self:
        """From what `borrow` takes, for one more client that has shared nothing."""
        return cls(
            intercept_variance=model.intercept_variance,
            base_rate=model.base_rate,
            n_rows=model.n_rows,
            measure=described(measure),
            borrowed=borrow([*results, ClientResult(client="")], shared)[""],
        )

    def federation_model(self, saved: SavedModel) -> FederationModel:
        """The inverse of `federation_as_saved`."""
        (term,) = saved.model.terms
        assert isinstance(term, FederationLinear)
        return FederationModel(
            saved.encoding, term.coefficients, self.intercept_variance, self.base_rate, self.n_rows
        )


def described(measure: Measure) -> dict[str, Any]:
    return {"name": measure.name, **asdict(measure)}
