from fedbenefit.methods import personal
from fedbenefit.methods.base import LocalMethod
from fedbenefit.models import Model
from fedbenefit.rows import Rows


class PersonalFairAlone(LocalMethod):
    """`personal_fair` without a federation: the penalty pulls toward zero."""

    label = "Personal fair, alone"
    space = personal.SPACE
    allowed = personal.ALLOWED

    def fit(self, rows: Rows, attribute: str | None) -> Model:
        assert attribute is not None
        return personal.fit_personal(rows, attribute, {}, self.params)
