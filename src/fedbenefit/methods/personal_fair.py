from collections.abc import Mapping

from fedbenefit.core.models import Model
from fedbenefit.core.rows import Rows
from fedbenefit.methods import personal
from fedbenefit.methods.base import Method, Target


class PersonalFair(Method):
    """The federation learns P(label | x) and P(group | x); each client makes its own fair model.

    Every attribute is modelled, so the server does not learn which one a client cares about.
    A client sends the weights of each of these models, every round.
    """

    label = "Personal fair"
    intervenes = "own"
    linear_only = True
    untuned = tuple(personal.SPACE)
    # A client's own model takes many times as long to fit as a whole trial.
    tunes_shared_model = True
    target = None
    space = {**Method.space, "rounds": 20, **personal.SPACE}
    allowed = {**Method.allowed, **personal.ALLOWED}

    def further_targets(self, n_groups: Mapping[str, int]) -> list[Target]:
        return [(name, z) for name, n in n_groups.items() for z in personal.modelled_groups(n)]

    def personalise(
        self, rows: Rows, attribute: str, shared: Mapping[Target | None, Model]
    ) -> Model:
        priors = {
            None if target is None else target[1]: model.weights[0].astype(float)
            for target, model in shared.items()
            if target is None or target[0] == attribute
        }
        return personal.fit_personal(rows, attribute, priors, self.params)
