"""Inputs that look like part of the study's design: a follow-up time, or a sampling weight."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from fedbenefit.core.findings import Finding
from fedbenefit.data.table.options import ReadOptions

_UNIT = "(time|days?|weeks?|months?|years?|yrs|duration)"
_ENDPOINT = "(event|death|dead|died|censor(ed|ing)?|relapse|recurrence|failure|os|[pder]fs)"
_FOLLOW_UP = re.compile(
    rf"{_UNIT}?(of)?followup{_UNIT}?|(fu|surv|survival|{_ENDPOINT}){_UNIT}|tte|persontime"
    rf"|{_UNIT}(to|until)({_ENDPOINT}|lastfollowup|lastcontact)|{_UNIT}(survived|atrisk)"
)
_ANY_TIME = re.compile(rf"t|{_UNIT}|survival|tenure")
_EVENT = re.compile(rf"e|d|delta|cens|cnsr|churn(ed)?|(vital|fu|os)?stat(us)?|{_ENDPOINT}+")
_SAMPLING_WEIGHT = re.compile(
    r"(sampl(e|ing)|samp|survey|svy|design|analysis|final|fnl|poststrat|raked|inverseprobability|p)"
    r"(weights?|wt|wgt|wght)|ipt?w|pwgtp|perwt|pspwght|llcpwt|wt(int|mec)\dyr"
)
_ANY_WEIGHT = re.compile(r"weights?|wt|wgt|w")
_MIN_TIMES = 10


def role_findings(inputs: pd.DataFrame, options: ReadOptions) -> Iterator[Finding]:
    """The names decide. A plain `time` or `weight` needs a second sign."""
    label = _letters(options.roles["label"])
    for name in (str(name) for name in inputs if inputs[name].dtype.kind == "f"):
        letters, values = _letters(name), inputs[name].dropna().to_numpy()
        may_be_time = options.outcome_type == "binary" and _names_follow_up(letters, label)
        if may_be_time and len(np.unique(values)) >= _MIN_TIMES and values.min() >= 0:
            yield Finding(
                check="follow_up_time",
                problem="It looks like the label's follow-up time. As an input it is not known in "
                "advance, so the models look better than they are. And people who left early "
                "count as having had no event.",
                remedy="If it is, analyse the time to the event, with a horizon in its unit.",
                option="time",
                column=name,
            )
        elif not options.weight and _is_sampling_weight(letters, values):
            yield Finding(
                check="sampling_weight",
                problem="It looks like a sampling weight, but is an input. The figures then "
                "describe the sample, and not the population that it was drawn from.",
                remedy="If it is one, name it as the weight.",
                option="weight",
                column=name,
            )


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _names_follow_up(name: str, label: str) -> bool:
    if _FOLLOW_UP.fullmatch(name):
        return True
    own = re.escape(label)
    if re.fullmatch(f"{own}{_UNIT}|{_UNIT}(to|until){own}", name):
        return True
    return bool(_ANY_TIME.fullmatch(name) and _EVENT.fullmatch(label))


def _is_sampling_weight(name: str, values: np.ndarray) -> bool:
    if _ANY_WEIGHT.fullmatch(name):  # unlike a body's weight, it is scaled to a mean of 1
        return len(values) > 0 and values.min() > 0 and abs(values.mean() - 1) < 0.02
    return bool(_SAMPLING_WEIGHT.fullmatch(name)) and len(values) > 0 and values.min() >= 0
