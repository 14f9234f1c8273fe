from fedbenefit.core.models import Model
from fedbenefit.core.rows import Rows
from fedbenefit.methods import personal
from fedbenefit.methods.base import LocalMethod


class PersonalFairAlone(LocalMethod):
    """`personal_fair` without a federation: the penalty shrinks toward zero."""

    label = "Personal fair, alone"
    space = personal.SPACE
    allowed = personal.ALLOWED

    def fit(self, rows: Rows, attribute: str | None) -> Model:
        assert attribute is not None
        return personal.fit_personal(rows, attribute, {}, self.params)
