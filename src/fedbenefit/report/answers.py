"""In plain words: is some federation clearly better for a client than training alone?"""

from collections import defaultdict
from typing import Any

import pandas as pd

from fedbenefit.report.options import (
    OUTCOMES,
    Tables,
    baselines,
    joinable,
    judge,
    named_runs,
    notion_of,
)

_COUNTS = [f"n_{outcome}".replace("-", "_").replace(" ", "_") for outcome in OUTCOMES]
_COLUMNS = ["dataset", "client", "objective", "answer", "text", "baseline", "best", "n_options"]


def client_answers(tables: Tables) -> pd.DataFrame:
    """Each client's answer, against the fair local model or, without one, the plain one.

    Parameters
    ----------
    tables
        A study's result tables, by name.

    Returns
    -------
    pandas.DataFrame
        The rows of answers.csv. `answer` is `better` if some federation is clearly better, else
        `trade-off` if some offers one, `worse` if all with a verdict are, `no verdict` if none can
        be judged, and otherwise `unclear`. Each further way to train alone adds a column
        `answer_vs_<method>`.
    """
    runs = named_runs(tables)
    judged = judge(tables, runs)
    lead, *others = baselines(runs)
    answers = answers_against(tables["data"], runs, judged, lead)
    for name in others:
        answers[f"answer_vs_{name}"] = answers_against(tables["data"], runs, judged, name)["answer"]
    return answers.assign(synthetic=tables["data"]["synthetic"].to_numpy())


def answers_against(
    data: pd.DataFrame, runs: pd.DataFrame, judged: pd.DataFrame, baseline: str
) -> pd.DataFrame:
    """The clients' answers against one way to train alone, from the result of `judge`."""
    alone = f"training alone ({baselines(runs)[baseline]})"
    gap_name = notion_of(runs).gap_name
    joined = judged[(judged["baseline"] == baseline) & joinable(judged)]
    joined = joined.join(runs[["name", "target_missed", "drifted"]], on="run")
    options = defaultdict(list)
    for option in joined.sort_values("worst", kind="stable").to_dict("records"):
        options[option["dataset"], option["client"]].append(option)
    rows = []
    for dataset, client, objective in data[["dataset", "client", "objective"]].to_numpy():
        own = options[dataset, client]
        counts = {outcome: sum(o["outcome"] == outcome for o in own) for outcome in OUTCOMES}
        answer = next((outcome for outcome, n in counts.items() if n), "no verdict")
        hopeful = answer in ("better", "trade-off")
        best = next((o for o in own if hopeful and o["outcome"] == answer), None)
        text = _summary(answer, counts, alone)
        if best:
            text += _example(best, counts[answer], objective, gap_name)
        if answer == "unclear":
            text += _reach([o for o in own if o["outcome"] == answer], objective, gap_name)
        if halves := sum(o["half_judged"] for o in own):
            text += f" Of those that are worse, {halves} could be judged on accuracy only."
        if any(o["baseline_guesses"] for o in own):
            text += " The local model is not clearly better than guessing, so it sets a low bar."
        if causes := dict.fromkeys(o["note"].rstrip(".") for o in own if o["note"]):
            lacking = "Cause" if answer == "no verdict" else f"No verdict on {counts['no verdict']}"
            text += f" {lacking}: {'; '.join(list(causes)[:3])}."
        known = [dataset, client, objective, answer, text, baseline, best["name"] if best else ""]
        rows.append([*known, len(own), *counts.values()])
    return pd.DataFrame(rows, columns=[*_COLUMNS, *_COUNTS])


def tally(
    answers: pd.DataFrame, judged: pd.DataFrame, dataset: str, baseline: str, level: float
) -> dict[str, Any]:
    """The clients by answer, and the clear verdicts behind them beside what chance would give."""
    answers = answers[answers["dataset"] == dataset]
    chosen = (judged["dataset"] == dataset) & (judged["baseline"] == baseline)
    joined = judged[chosen & joinable(judged)]
    metrics = ("accuracy", "disparity")
    defined = sum(int(joined[f"{metric}_low"].notna().sum()) for metric in metrics)
    verdicts = joined[[f"{metric}_verdict" for metric in metrics]]
    wins = joined[joined["outcome"] == "better"]
    leaning = (wins["accuracy_difference"] < 0) | (wins["disparity_difference"] > 0)
    return {
        "clients": len(answers),
        "answers": answers["answer"].value_counts().to_dict(),
        "in_both": joined.loc[joined["in_both"], "client"].nunique(),
        "options": len(joined),
        "most_options": int(answers["n_options"].max()),
        "wins": len(wins),
        "risk": float(wins.groupby("client")["worst"].min().max()),
        "partly_worse": int(((answers["answer"] == "worse") & (answers["n_no_verdict"] > 0)).sum()),
        "guessing": joined.loc[joined["baseline_guesses"], "client"].nunique(),
        "leaning": int(leaning.sum()),
        "defined": defined,
        "gains": int(verdicts.eq("better").to_numpy().sum()),
        "losses": int(verdicts.eq("worse").to_numpy().sum()),
        "by_chance": (1 - level) * defined,
    }


def _summary(answer: str, counts: dict[str, int], alone: str) -> str:
    if answer == "no verdict":
        return f"No federation could be compared with {alone}."
    n, total = counts[answer], sum(counts.values())
    some = f"{n} of {total} federation{'s' * (total > 1)}"
    if answer == "worse" and n == total:
        return f"Every federation is clearly worse than {alone}."
    if answer in ("better", "worse"):
        return f"{some} {'is' if n == 1 else 'are'} clearly {answer} than {alone}."
    text = f"No federation is clearly better than {alone}."
    if answer == "trade-off":
        return f"{text} {some} offer{'s' * (n == 1)} a trade-off."
    worse = f", and {counts['worse']} clearly worse" if counts["worse"] else ""
    return f"{text} {some} {'is' if n == 1 else 'are'} unclear{worse}."


def _reach(unclear: list[dict[str, Any]], objective: str, gap_name: str) -> str:
    """Unclear is close only if the intervals are narrow, so the reader gets their ends."""

    def span(metric: str) -> str:
        low = min(option[f"{metric}_low"] for option in unclear)
        high = max(option[f"{metric}_high"] for option in unclear)
        return f"{low:+.3f} to {high:+.3f}".replace("-", "−")

    return (
        f" The unclear differences could be {span('accuracy')} in accuracy, "
        f"and {span('disparity')} in {objective} {gap_name}."
    )


def _example(option: dict[str, Any], among: int, objective: str, gap_name: str) -> str:
    def change(metric: str) -> str:
        middle, low, high = (option[f"{metric}_{c}"] for c in ("difference", "low", "high"))
        return f"{middle:+.3f} ({low:+.3f} to {high:+.3f})".replace("-", "−")

    flags = [f.replace("_", " ") for f in ("target_missed", "drifted") if option[f]]
    risk = ""
    if option["outcome"] == "better" and option["worst"] >= 0.0005:
        widen = "raise disparity" if gap_name == "disparity" else f"widen the {gap_name}"
        loss = "lower accuracy" if option["worst"] > option["disparity_high"] else widen
        risk = f" It could still {loss} by up to {option['worst']:.3f}."
    return (
        f" {'It is' if among == 1 else 'The one that risks least is'} {option['name']}: "
        f"accuracy {change('accuracy')}, {objective} {gap_name} {change('disparity')}"
        f"{''.join(f'; {flag}' for flag in flags)}.{risk}"
    )
