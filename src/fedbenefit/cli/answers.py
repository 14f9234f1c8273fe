"""A finished study's answers, as text for a terminal."""

import textwrap
from pathlib import Path

import pandas as pd

from fedbenefit.core.csvfiles import read_table
from fedbenefit.core.names import listed
from fedbenefit.data.table.describe import aligned, printable
from fedbenefit.decision.measures import MEASURES
from fedbenefit.decision.results import CURRENT, ClientResult
from fedbenefit.decision.tables import findings_in
from fedbenefit.report.scales import scale_of
from fedbenefit.report.wording import Words
from fedbenefit.workflow.events import RunStarted
from fedbenefit.workflow.failures import relative_to_cwd

# Beyond this many sites, a table no longer fits a screen.
_MOST_ROWS = 50
_HEADINGS: tuple[str, ...] = (
    *("Dataset", "Site", "Rows", "Alone", "Joined", "Score in use", "Expected gain"),
    *("95% interval", "Chance better", "Verdict"),
)


def print_made(run: RunStarted) -> None:
    """After part of a study, the answers in its folder may be stale or absent."""
    folder = relative_to_cwd(Path(run.folder))
    made = [relative_to_cwd(file) for file in map(Path, run.targets) if file.exists()]
    if run.is_whole and run.has_sweep:
        print_sweep(folder)
    elif run.is_whole:
        print_results(folder, has_grid=run.has_grid)
    elif 0 < len(made) <= 10:
        print(*(f"Ready: {printable(str(file))}" for file in made), sep="\n")
    else:
        print(f"Part of the study has run. Its files are in {printable(str(folder))}")


def print_results(folder: Path, *, has_grid: bool) -> None:
    print_decision(folder)
    if has_grid:
        print_answers(folder)
        if (file := folder / "tables" / "stable.csv").exists():
            _print_stable(file)
    print(f"\nReport: {printable(str(folder / 'report.html'))}")
    print(f"Each site's page and models: {printable(str(folder / 'sites'))}")
    if (partners := folder / "tables" / "partners.csv").exists():
        print(f"What each partner is worth: {printable(str(partners))}")


def print_sweep(folder: Path) -> None:
    tables = folder / "tables"
    print(f"\nEach repeat: {printable(str(tables / 'sweep.csv'))}")
    print(f"Each cell, with intervals: {printable(str(tables / 'sweep_summary.csv'))}")
    print(f"Figures: {printable(str(folder / 'figures'))}")


def _print_stable(file: Path) -> None:
    print("\nWho stays, once the clients that are clearly worse off than alone have left?\n")
    runs = read_table(file).groupby(["dataset", "method", "intervention"], sort=False)
    lines: list[tuple[str, ...]] = [("Dataset", "Method", "Mitigates", "Stay", "Leave")]
    for run, rows in runs:
        left = listed(list(rows.loc[~rows["stays"], "client"]), 10, str)
        lines.append((*map(str, run), f"{rows['stays'].sum()} of {len(rows)}", left))
    print("\n".join(aligned(lines)))


def print_decision(folder: Path) -> None:
    file = folder / "tables" / "decision.csv"
    decision = read_table(file)
    records = decision.to_dict("records")
    sites = [(row.get("dataset", ""), ClientResult.from_record(row)) for row in records]
    if len(sites) > _MOST_ROWS:
        gains = {i: gain.value for i, (_, site) in enumerate(sites) if (gain := site.best_gain)}
        ranked = [sites[i] for i in sorted(gains, key=lambda i: -gains[i])]
        sites = [*ranked[:10], *ranked[10:][-10:]]
    has_several = len(_by_dataset(decision)) > 1
    lines = [_HEADINGS, *((name if has_several else "", *_cells(site)) for name, site in sites)]
    filled = [i for i in range(len(_HEADINGS)) if any(line[i] for line in lines[1:])]
    measure = next(filter(None, decision["measure"].dropna()), "")
    title = MEASURES[measure].title if measure in MEASURES else "score"
    if "synthetic" in decision and decision["synthetic"].any():
        print("\nThe data are synthetic, so these answers say nothing about real sites.")
    print(f"\nShould a site join? Its best {title}, alone and in the federation:\n")
    print("\n".join(aligned([tuple(line[i] for i in filled) for line in lines])))
    if any(site.best_gain for _, site in sites):
        scale = scale_of(measure, Words(unit="rows"))
        meaning = f"{scale.change(0.01)} {scale.noun}{scale.per}. {scale.note}".strip()
        print(f"A gain of +0.010 is {meaning}")
    if len(sites) < len(decision):
        print(f"\nThese gain most and least. All {len(decision)} are in {printable(str(file))}")
    if len(decision) > 10:
        print()
        _print_counts(decision, "verdict", "Verdicts")
    if "use" in decision and (keep := list(decision["client"][decision["use"] == CURRENT])):
        print(f"\nKeep the score in use today, not a new model, at {printable(listed(keep, 10))}.")
    checks = folder / "tables" / "data_checks.csv"
    found = findings_in(read_table(checks)) if checks.exists() else []
    if findings := [finding for finding in found if finding.severity == "warning"]:
        print("\nCheck the data before you act on these answers:")
        for finding in findings:
            print(f"Warning: {printable(str(finding))}")


def _cells(site: ClientResult) -> tuple[str, ...]:
    """A site on another machine keeps some figures to itself, and those cells stay empty."""
    sides = site.alone, site.joined, site.current
    gain, chance = site.best_gain, site.chance_better
    return (
        site.client,
        "" if site.n is None else f"{site.n:,.0f}",
        *(f"{side.score:.3f}" if side else "" for side in sides),
        f"{gain.value:+.3f}" if gain else "",
        f"{gain.low:+.3f} to {gain.high:+.3f}" if gain else "",
        "" if chance is None else f"{min(max(chance, 0.01), 0.99):.0%}",
        site.verdict.replace("_", " "),
    )


def print_answers(folder: Path) -> None:
    file = folder / "tables" / "answers.csv"
    answers = read_table(file)
    verdicts = {
        "answer": "Against its own fair model",
        "answer_vs_local": "Against its plain model",
    }
    print("\nIs a client's best federation better than training alone?\n")
    is_listed = len(answers) <= _MOST_ROWS and len(_by_dataset(answers)) == 1
    if is_listed:
        _print_clients(answers, {"client": "Client", "objective": "Objective", **verdicts})
    print("Better means clearly better in accuracy or disparity, and clearly worse in neither.")
    for column, heading in verdicts.items():
        _print_counts(answers, column, heading)
    if not is_listed:
        print(f"Each client's answer: {printable(str(file))}")


def _print_clients(answers: pd.DataFrame, headings: dict[str, str]) -> None:
    head, *lines = aligned(
        [list(headings.values()), *answers[list(headings)].to_numpy(str).tolist()]
    )
    print(head)
    for line, text in zip(lines, answers["text"], strict=True):
        print(line)
        if len(answers) <= 20:
            print(
                textwrap.fill(printable(text), 100, initial_indent="    ", subsequent_indent="    ")
            )
    print()


def _print_counts(table: pd.DataFrame, column: str, heading: str) -> None:
    parts = _by_dataset(table)
    for dataset, rows in parts.items():
        counts = (f"{n} {name}" for name, n in rows[column].value_counts().items())
        where = f" on {dataset}" if len(parts) > 1 else ""
        print(f"{heading}{where}: {', '.join(counts).replace('_', ' ')}.")


def _by_dataset(table: pd.DataFrame) -> dict[str, pd.DataFrame]:
    if "dataset" not in table:
        return {"": table}
    return {str(name): rows for name, rows in table.groupby("dataset", sort=False)}
