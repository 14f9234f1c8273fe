"""Which figures a study has. The Snakefile imports this, so it imports nothing heavy."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from fedbenefit.config.states import FURTHER_TASKS, PAPER_TASKS
from fedbenefit.core.errors import UserError
from fedbenefit.core.names import slug


@dataclass(frozen=True)
class FigureSpec:
    """One figure: `kind` says what is drawn, and `tables` names the tables it reads."""

    name: str
    kind: str
    dataset: str
    title: str
    caption: str
    tables: tuple[str, ...]
    width: float | None = None
    """In inches. This and the next two are a study's `figures` keys."""
    font: str | None = None
    colours: Sequence[str] = ()
    key: str = ""
    """In the figure of a sweep, the key along its panels."""


# The paper's numbers for each kind: Income's, then Employment's.
_NUMBERS: dict[str, tuple[int, ...]] = {
    "survey": (1,),
    "labels": (2, 10),
    "disparity_vs_local": (3, 12),
    "accuracy_vs_local": (11, 13),
    "disparity_vs_local_fair": (4, 14),
    "accuracy_vs_local_fair": (5, 15),
    "disparity_vs_other_intervention": (6, 16),
    "accuracy_vs_other_intervention": (7, 17),
    "disparity_vs_mixed": (8, 18),
    "accuracy_vs_mixed": (9, 19),
}

# By baseline: the end of the title, and the difference that is drawn.
_COMPARISONS = {
    "local": (
        "against the plain local model",
        "under each fair method, alone or in the mixed federation of all clients, minus that of "
        "the plain model it trains alone",
    ),
    "local_fair": (
        "of fair federations against the fair local model",
        "in each fair federation of all clients (mixed, not a cluster), minus that of the fair "
        "model it trains alone",
    ),
    "other_intervention": (
        "under one intervention against another",
        "when the federation mitigates the first attribute in the panel's heading, "
        "minus that when it mitigates the second",
    ),
    "mixed": (
        "in a client's cluster against the mixed federation",
        "in a federation of the clients that share its objective, minus that in the "
        "federation of all clients with the same method and intervention",
    ),
}

# The other kinds: the title and the caption.
_CAPTIONED = {
    "survey": (
        "Label disparity in each state before biasing",
        "Disparity of the true labels before any rows are removed, ranked, with one panel "
        "for each sensitive attribute.",
    ),
    "labels": (
        "Training-label disparity of each client{after}",
        "Disparity of each client's training labels{after}, ranked, with one panel for each "
        "sensitive attribute. Colour and shape give the client's objective.",
    ),
    "frontier": (
        "Each client's accuracy against its disparity, alone and federated",
        "Test accuracy and disparity on the client's own objective as the fairness target moves. "
        "A curve that lies higher and further left offers better choices.",
    ),
    "disclosure": (
        "What clustering changes as clients disclose less",
        "The clients' mean difference from the mixed federation when clusters are formed from "
        "objectives reported by randomised response. A lower ε means more false reports.",
    ),
}


def plan_figures(
    *,
    datasets: list[str],
    attributes: list[str],
    federations: list[str],
    has_fair_methods: bool,
    has_survey: bool,
    level: float = 0.95,
    sweeps: Sequence[str] = (),
    gap_name: str = "disparity",
    own_tasks: Sequence[str] = (),
) -> tuple[list[FigureSpec], dict[str, str]]:
    """Work out which figures a study has.

    A study of the user's own data has Income's numbers, and Employment's are not missed there. A
    further ACS task has Income's numbers followed by its name, as in fig04_mobility.

    Parameters
    ----------
    datasets, attributes, federations
        Their names in the study.
    has_fair_methods
        Whether some federated method mitigates an attribute.
    has_survey
        Whether the study has the unbiased states of figure 1.
    level
        The intervals' confidence level, for the captions.
    sweeps
        Which of the tables "frontier" and "disclosure" the study has.
    gap_name
        What the fairness notion's gap is called in titles.
    own_tasks
        The datasets that are ACS tasks of the study's own.

    Returns
    -------
    figures : list[FigureSpec]
        In order.
    left_out : dict[str, str]
        By name, why a figure is left out.
    """
    further = (*FURTHER_TASKS, *own_tasks)
    describe = partial(_describe, level=level, gap_name=gap_name, tasks=(*PAPER_TASKS, *further))
    others = [name for name in datasets if name not in ("employment", *further)]
    if len(others) > 1:
        raise UserError(
            f"The datasets {others[0]!r} and {others[1]!r} would get the same figure numbers. "
            "Give each its own study."
        )
    first = others[0] if others else "income"
    obstacles = _obstacles(attributes, federations, has_fair_methods, has_survey)
    figures, left_out = [], {}
    for kind, numbers in _NUMBERS.items():
        for dataset, number in zip((first, "employment"), numbers, strict=False):
            name = f"fig{number:02d}"
            if dataset not in datasets:
                if first in PAPER_TASKS and set(datasets) & set(PAPER_TASKS):
                    left_out[name] = f"The study does not run the {dataset.title()} task."
            elif reason := obstacles.get(kind.split("_vs_")[-1]):
                left_out[name] = reason
            else:
                figures.append(describe(name, kind, dataset))
        for dataset in (name for name in datasets if name in further):
            name = f"fig{numbers[0]:02d}_{dataset}"
            if reason := obstacles.get(kind.split("_vs_")[-1]):
                left_out[name] = reason
            else:
                figures.append(describe(name, kind, dataset))
    for kind in sweeps:
        figures += [describe(f"{kind}_{dataset}", kind, dataset) for dataset in datasets]
    return sorted(figures, key=lambda spec: spec.name), dict(sorted(left_out.items()))


def plan_sweep_figures(datasets: Sequence[str], keys: Sequence[str]) -> list[FigureSpec]:
    """One figure for each dataset and swept key, or for each dataset if no key is swept."""
    caption = "The clients' mean difference from training alone, with intervals over repeats."
    figures = []
    for dataset in datasets:
        is_task = dataset in (*PAPER_TASKS, *FURTHER_TASKS)
        start = f"{dataset.replace('_', ' ').capitalize()}: what" if is_task else "What"
        for key in keys or [""]:
            name = f"sweep_{dataset}_{slug(key.replace('.', '_'))}" if key else f"sweep_{dataset}"
            title = f"{start} joining changes, by {key}" if key else f"{start} joining changes"
            figures.append(
                FigureSpec(name, "sweep", dataset, title, caption, ("sweep_summary",), key=key)
            )
    return figures


def _obstacles(
    attributes: list[str], federations: list[str], has_fair_methods: bool, has_survey: bool
) -> dict[str, str]:
    """Why a kind or a baseline can't be drawn. The most basic reason comes last, and so wins."""
    found = {}
    need_mixed = ("local_fair", "other_intervention", "mixed")
    if not has_survey:
        found["survey"] = "The study's source has no unbiased rows to set beside the clients' own."
    if "cluster" not in federations:
        found["mixed"] = "The study has no cluster runs."
    if len(attributes) < 2:
        only_one = "The study has only one sensitive attribute, so "
        found["other_intervention"] = only_one + "there is no other intervention to compare with."
        found["mixed"] = only_one + "the clients do not fall into clusters."
    if "mixed" not in federations:
        found |= dict.fromkeys(need_mixed, "The study has no runs in the mixed federation.")
    if not has_fair_methods:
        found |= dict.fromkeys(need_mixed, "The study has no fair federated method.")
    return found


def _describe(
    name: str, kind: str, dataset: str, level: float, gap_name: str, tasks: Sequence[str]
) -> FigureSpec:
    tables: tuple[str, ...]
    if kind in _CAPTIONED:
        after = " after biasing" if dataset in PAPER_TASKS else ""
        title, caption = (text.format(after=after) for text in _CAPTIONED[kind])
        tables = ("data" if kind == "labels" else kind,)
    else:
        metric, baseline = kind.split("_vs_")
        ending, difference = _COMPARISONS[baseline]
        title = f"{metric.title()} {ending}"
        caption = (
            f"Each client's test {metric} {difference}. "
            f"{'Positive' if metric == 'accuracy' else 'Negative'} values are gains. "
            f"Clients are ranked within each panel, and lines are paired {100 * level:g}% "
            "intervals. Solid green marks a clear benefit, pale green a favourable sign that is "
            "not clear, and grey-violet a clear harm."
        )
        tables = ("data", "runs", "benefit")
    if kind not in ("survey", "labels"):  # labels have no gap but that of demographic parity
        title = title.replace("Disparity", gap_name.capitalize()).replace("disparity", gap_name)
        caption = caption.replace("disparity", gap_name)
    if dataset in tasks:
        title = f"{dataset.replace('_', ' ').capitalize()}: {title[0].lower()}{title[1:]}"
    return FigureSpec(name, kind, dataset, title, caption, tables)
