"""Small clients for the decision's tests."""

from dataclasses import replace

import builders

from fedbenefit.config.loading import validate
from fedbenefit.data.inputs import decision_config
from fedbenefit.decision.cross_validation import CrossValidation
from fedbenefit.decision.fairness.groups import choose_attribute
from fedbenefit.decision.families import Binomial
from fedbenefit.decision.goal import Goal

KINDS = {"skill": "number", "hours": "number", "job": "category"}
CONFIG = replace(
    decision_config(validate({}), "income"), kinds=KINDS, attributes=[{"name": "sex"}], seed=0
)


def client_of(rows, attribute="sex", kinds=KINDS):
    outcome = Binomial().outcome(rows)
    membership = choose_attribute(rows, builders.ATTRIBUTES, attribute, outcome, Goal().notion)
    return CrossValidation("a", rows, kinds, Binomial(), membership, 0)
