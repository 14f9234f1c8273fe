"""How a measure is told to a lay reader: as a count per 1,000 people, where there is one."""

from dataclasses import dataclass, replace

from fedbenefit.decision.results import Estimate
from fedbenefit.report.templating import figure
from fedbenefit.report.wording import Words


@dataclass(frozen=True, kw_only=True)
class Scale:
    """A gain is positive if joining is better, also where the thing that is counted is an error."""

    noun: str
    per: str = ""
    """What follows the noun."""
    note: str = ""
    """A sentence on how it is counted, where that is not obvious."""
    factor: float = 1000
    symbol: str = ""
    better: str = "more"
    worse: str = "fewer"
    is_error: bool = False
    form: str = ".1%"
    """How the field writes a score."""

    def amount(self, gain: float) -> str:
        """Without its sign. A small one keeps a decimal, so that it does not pass for none."""
        size = abs(self.factor * gain)
        digits = 1 if 0.05 <= size < 0.95 or (self.symbol and size < 9.95) else 0
        return f"{size:,.{digits}f}{self.symbol}"

    def change(self, gain: float) -> str:
        """As in "32 more"."""
        return f"{self.amount(gain)} {self.better if gain >= 0 else self.worse}"

    def level(self, score: float | None) -> str:
        """A model's score. Where the gain is relative, that is in the outcome's own unit."""
        if score is None or not self.symbol:
            return figure(score, ",.0f", self.factor)
        return figure(score, ",.0f" if score >= 99.95 else "#.3g")

    def score(self, score: float | None) -> str:
        """A model's score, for a reader who knows the measure."""
        return self.level(score) if self.symbol else figure(score, self.form)

    def sentence(self, gain: Estimate) -> str:
        """As in "about 32 more right decisions per 1,000 people, likely between 2 and 63"."""
        if gain.low >= 0 or gain.high < 0:
            ends = [self.amount(end) for end in sorted((gain.low, gain.high), key=abs)]
        else:
            ends = [self.change(gain.low), self.change(gain.high)]
        change = f"about {self.change(gain.value)}"
        if abs(self.factor * gain.value) < (0.05 if self.symbol else 0.5):
            change = "about no change in"
            ends = [self.change(gain.low), self.change(gain.high)]
        noun = self.noun
        if change in ("about 1 more", "about 1 fewer"):
            noun = noun.replace("decisions", "decision")
        return f"{change} {noun}{self.per}, likely between {ends[0]} and {ends[1]}"


def scale_of(measure: str, words: Words) -> Scale:
    """The scale of a measure in `decision.measures`. An unknown one is given in points."""
    say, unit = words.say, words.unit
    right = Scale(noun="right decisions", per=f" per 1,000 {unit}")
    match measure:
        case "accuracy":
            return right
        case "balanced_accuracy":
            return replace(right, note=f"This is counted as if half of them were {say.cases}.")
        case "cost_weighted_accuracy":
            weight = f"{words.miss_cost:g}" if words.miss_cost else "the stated number of"
            note = f"A missed {say.case} counts as much as {weight} {say.false_alarms}."
            return replace(right, note=note)
        case "net_benefit":
            note = f"The {say.false_alarms} are taken off, at the odds of the threshold."
            if words.threshold:
                odds = f"{(1 - words.threshold) / words.threshold:.3g}"
                note = (
                    f"Net means that {odds} {say.false_alarms} cancel one {say.case} {say.caught}."
                )
            return replace(right, noun=f"net {say.cases} {say.caught}", note=note, form=".3f")
        case "brier":
            note = (
                "A wrong prediction counts as a whole error if it was sure, and as a quarter if it "
                "was fifty-fifty."
            )
            errors = replace(right, noun="errors", better="fewer", worse="more", is_error=True)
            return replace(errors, note=note, form=".3f")
        case "rmse":
            error = Scale(noun="error", per=" in the predictions", factor=100, symbol="%")
            return replace(error, better="less", worse="more", is_error=True)
    return Scale(noun=f"points of {measure.replace('_', ' ') or 'the score'}", factor=100)
