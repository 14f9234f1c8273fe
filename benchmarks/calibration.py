"""Are the expected gains and the verdicts right? A simulation on real rows.

    python benchmarks/calibration.py FOLDER [--sites 150] [--cores 2]

FOLDER has the public files in `consortia/`, and the authors' release in `release/`. Sites of 3 to
800 rows are cut from the large sites of five data sets. The truth is the gain of a site's two saved
models on that large site's other rows. Each data set is judged with constants that were fitted on
the other four.
"""

import argparse
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import sites
from scipy import stats
from scipy.optimize import minimize

from fedbenefit.core.parallel import in_parallel
from fedbenefit.decision.borrowing import Borrowed, borrow
from fedbenefit.decision.evidence import ModelBasedGain
from fedbenefit.decision.expected_gain import (
    DEGREES_OF_FREEDOM,
    FITTED,
    Constants,
    combined_gain,
)
from fedbenefit.decision.results import ClientResult, Estimate
from fedbenefit.decision.verdicts import with_verdict

# The lower bounds keep the labels' check on β, and a large site's plain gain, at work.
_BOUNDS = [(0.5, 1.5), (0.1, 1), (0.1, 1), (0.003, 0.02)]
_MAX_PEERS = 20


@dataclass(frozen=True)
class Case:
    trial: sites.Trial
    borrowed: Borrowed


def with_peers(trials: Sequence[sites.Trial]) -> list[Case]:
    """A site borrows from unchanged sites of other donors, whatever was done to itself."""
    borrowed: dict[tuple[str, str, str], Borrowed] = {}
    for dataset, goal, donor in {(t.dataset, t.goal, t.donor) for t in trials}:
        alike = (t for t in trials if (t.dataset, t.goal, t.case) == (dataset, goal, "real"))
        peers = [t.assessment for t in alike if t.donor != donor and t.assessment.shared]
        peers = peers[:: -(len(peers) // _MAX_PEERS + 1)]
        results = [ClientResult(client="site"), *(peer.result for peer in peers)]
        shared = {peer.result.client: peer.shared for peer in peers}
        borrowed[dataset, goal, donor] = borrow(results, shared)["site"]
    return [Case(t, borrowed[t.dataset, t.goal, t.donor]) for t in trials]


def fit_constants(cases: Sequence[Case]) -> Constants:
    """Maximise the likelihood of the true gains, then scale the errors to 95% coverage."""
    cases = [case for case in cases if case.trial.dataset not in sites.TIMES]
    cases = [case for case in cases if case.trial.assessment.result.gain and case.borrowed.beta]

    def stacked(estimates) -> Estimate:
        return Estimate(*np.transpose([astuple(estimate) for estimate in estimates]))

    each = [case.trial.assessment.evidence.model_based for case in cases]
    numbers = ("gain_if_right", "gain_per_beta", "is_squared_error")
    own = ModelBasedGain(
        **{name: np.array([getattr(gain, name) for gain in each]) for name in numbers},
        beta=stacked(gain.beta for gain in each),
    )
    plain = stacked(case.trial.assessment.result.gain for case in cases)
    others = stacked(case.borrowed.beta for case in cases)
    truth = np.array([case.trial.true_gain for case in cases])

    def errors(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        gain = combined_gain(own, plain, others, Constants(*values))
        return truth - gain.means, gain.scales

    def loss(logarithms: np.ndarray) -> float:
        error, scale = errors(np.exp(logarithms))
        return -stats.t.logpdf(error, DEGREES_OF_FREEDOM, scale=scale)[~own.is_squared_error].mean()

    def widened(values: np.ndarray, which: list[int], among: np.ndarray) -> np.ndarray:
        for _ in range(60):
            covered = np.abs(np.divide(*errors(values))) < stats.t.ppf(0.975, DEGREES_OF_FREEDOM)
            if covered[among].mean() >= 0.95:
                break
            values[which] *= 1.02
        return values

    bounds = np.log(_BOUNDS)
    best = np.exp(minimize(loss, bounds.mean(1), bounds=bounds, method="Nelder-Mead").x)
    values = widened(np.append(best, 1), [2, 3], ~own.is_squared_error)
    values = widened(values, [4], own.is_squared_error)
    return Constants(*values.round(4).tolist())


def judged(cases: Sequence[Case], constants: Constants | None = None) -> pd.DataFrame:
    """One row per case. Without `constants`, each data set takes the others' fit."""
    records = []
    for dataset in dict.fromkeys(case.trial.dataset for case in cases):
        source = dataset.partition(",")[0]
        own = constants or fit_constants(
            [c for c in cases if not c.trial.dataset.startswith(source)]
        )
        for case in (case for case in cases if case.trial.dataset == dataset):
            trial, assessed = case.trial, case.trial.assessment
            result = with_verdict(assessed.result, assessed.evidence, case.borrowed, own)
            truths = {"truth": trial.true_gain, "true_brier_gain": -np.diff(trial.true_brier)[0]}
            truths |= dict(zip(("true_auc_alone", "true_auc_joined"), trial.true_auc, strict=True))
            keys = {"dataset": dataset, "goal": trial.goal, "case": trial.case}
            records.append(result.to_record() | keys | truths)
    return pd.DataFrame(records).fillna(np.nan).infer_objects()


def figures(table: pd.DataFrame) -> pd.Series:
    truth, verdict = table["truth"], table["verdict"]
    joins, leans, has_plain = verdict == "join", verdict == "lean_join", table["gain"].notna()
    errors = table[["expected_gain", "gain"]].sub(truth, axis=0)[has_plain]
    width = (table["expected_high"] - table["expected_low"])[has_plain].mean()
    return pd.Series(
        {
            "sites": len(table),
            "gainers told join": joins[truth > 0.01].mean(),
            "join, but loses": (truth[joins] < -0.01).mean(),
            "join, worse Brier": (table["true_brier_gain"][joins] < 0).mean(),
            "lean, but loses": (truth[leans] < -0.01).mean(),
            "losers told stay": (verdict[truth < -0.01] == "stay").mean(),
            "join": joins.mean(),
            "error ratio": np.sqrt(np.divide(*(errors**2).mean())),
            "coverage": truth.between(table["expected_low"], table["expected_high"]).mean(),
            "width ratio": width / (table["high"] - table["low"]).mean(),
            "following": truth.where(joins | leans, 0).mean(),
            "always joining": truth.mean(),
        }
    )


def report(table: pd.DataFrame) -> None:
    def show(title: str, found: pd.DataFrame) -> None:
        print(f"\n{title}\n{found.round(3).to_string()}")

    def by(rows: pd.DataFrame, key: str) -> pd.DataFrame:
        return rows.groupby(key, sort=False).apply(figures)

    others = table[~table["dataset"].isin(sites.DATASETS)]
    table = table[table["dataset"].isin(sites.DATASETS)]
    large = table[table["n"] >= 15]
    is_main = (table["goal"] == "accuracy") & table["case"].isin(["real", *sites.WRONG])
    main = table[is_main].assign(size=np.where(table["n"][is_main] >= 15, "15 to 800", "3 to 14"))
    show("Accuracy, with real and wrong federations. Never joining gains 0.", by(main, "size"))
    show("The same from 15 rows on, by data set", by(main[main["n"] >= 15], "dataset"))
    show("From 15 rows on, by case", by(large[large["goal"] == "accuracy"], "case"))
    show("From 15 rows on, by goal", by(large[large["case"] == "real"], "goal"))
    show("Times and numbers, from 15 rows on", by(others[others["n"] >= 15], "dataset"))
    show("The same under 15 rows", by(others[others["n"] < 15], "dataset"))
    for title, rows in (("accuracy", main[main["n"] >= 15]), ("every goal and case", large)):
        bins = pd.cut(rows["chance_better"], [0, 0.5, 0.7, 0.8, 0.9, 1], include_lowest=True)
        chances = rows.assign(gains=rows["truth"] > 0).groupby(bins, observed=True)
        shares = chances[["chance_better", "gains"]].mean().assign(sites=chances.size())
        show(f"The chance of a gain, and the share that gain: {title}", shares)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sites", type=int, default=150, help="for each data set")
    parser.add_argument("--start", type=int, default=3000, help="the first site's seed")
    parser.add_argument("--cores", type=int, default=2)
    options = parser.parse_args()
    # The form of the estimate and the verdicts' rules were chosen on the seeds below 2000.
    trials = []
    for name in (*sites.DATASETS, *sites.TIMES, *sites.NUMBERS):
        world = sites.consortium(options.folder, name)
        calls = [
            partial(sites.trials, world, *a) for a in sites.plan(name, options.sites, options.start)
        ]
        trials += [trial for each in in_parallel(calls, options.cores) for trial in each]
    cases = with_peers(trials)
    report(judged(cases))
    print(f"\nFitted on all five: {fit_constants(cases)}\nIn use: {FITTED}")


if __name__ == "__main__":
    main()
