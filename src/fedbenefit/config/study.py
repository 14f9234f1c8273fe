"""The validated configuration. Defaults live in config.yaml, and unknown keys are errors."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

import platformdirs
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from fedbenefit.config.acs import TASK_NAMES, Acs, Treatment
from fedbenefit.config.attributes import (
    Attribute,
    Count,
    Distinct,
    Grouping,
    Section,
    TableSource,
    Unit,
    distinct,
)
from fedbenefit.config.pages import Pages
from fedbenefit.config.states import PAPER_TASKS, RELEASED_STATES
from fedbenefit.config.sweep import Sample, Sweep
from fedbenefit.core.errors import suggest
from fedbenefit.core.names import fold

Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9_][A-Za-z0-9_.-]*$")]
Share = Annotated[float, Field(gt=0, lt=1)]
Fairness = Literal["demographic_parity", "equal_opportunity", "equalised_odds"]
_DEFAULT_LIMIT = 0.05


def _federations(names: list[str]) -> list[str]:
    for name in names:
        if not re.fullmatch(r"mixed|cluster|random|reported_(?!0*\.?0*$)\d+(\.\d+)?", name):
            raise ValueError(
                f"has {name!r}. Choose from mixed, cluster, random, and reported_ with a positive "
                "ε, such as reported_0.5"
            )
    if "mixed" not in names:
        raise ValueError("needs mixed: the others are compared with it")
    return names


Federations = Annotated[list[str], Distinct, AfterValidator(_federations)]


class Tuning(Section):
    trials: Count
    """Trials of a Bayesian search. Without any range, every combination is tried."""
    validation_share: Share
    """Share of the training rows that tuning holds out."""
    disparity: Literal["pooled", "mean_client"]
    """What the target bounds: the disparity on all clients' rows (`pooled`), or the mean of the
    clients' own (`mean_client`)."""
    min_gain: Unit
    """A trial that beats the majority class's accuracy by less is degenerate."""
    early_stopping: bool
    """Whether trials [start on a tenth of the rows](methods.md#early-stopping), and only the best
    go on to all."""


class Settings(Section):
    """A method's entry. What it leaves out comes from the method's class and from `tuning`."""

    use: str | None = None
    """The method to run under this name: [`FILE.py:Class`](own-methods.md), or a built-in one as a
    variant, as in `plain_minmax: {use: fedminmax, params: {groups: attribute}}`. Add the name to
    `methods`. A variant starts from the method's defaults, not from what the study sets for that
    method."""
    label: str | None = None
    """Its name in figures."""
    params: dict[str, Any] = {}
    """Its [hyperparameters](configuration.md#hyperparameters)."""
    target: Unit | None = None
    """The disparity that tuning must stay under, or `null`."""
    trials: Count | None = None
    """Replaces `tuning.trials`."""
    disparity: Literal["pooled", "mean_client"] | None = None
    """Replaces `tuning.disparity`."""
    swap_objective: list[str] = []
    """Datasets on which `local_fair` mitigates the attribute after a client's own."""
    encoding: Literal["default", "onehot", "crossed"] = "default"
    """`default`; `onehot`: a slot for every category, and numbers in about 16 bins; `crossed`:
    that, and each number's bins paired with each input of at most 30 levels."""
    federations: Federations | None = None
    """Replaces `federations`."""


class Frontier(Section):
    methods: Annotated[list[Name], Distinct]
    """Methods to rerun at each target, to show how much accuracy they give up for fairness. The
    results are only in `frontier.csv` and [its figure](figures.md#frontier-and-disclosure)."""
    targets: Annotated[list[Share], Field(min_length=1), Distinct]
    """The targets, as disparities on a client's own rows. Each becomes a method's `bound` if it has
    one, and otherwise its target for the clients' mean disparity."""


class Stable(Section):
    methods: Annotated[list[Name], Distinct]
    """Federated methods for which to find a [stable federation](methods.md#stable-federations)."""


class Verdicts(Section):
    level: Annotated[float, Field(ge=0.5, lt=1)]
    """Confidence level of the grid's intervals."""
    margin: Unit
    """A verdict is clear only if the whole interval lies beyond this."""
    min_group_rows: Annotated[int, Field(ge=0)]
    """A group with fewer test rows at a client is left out of that client's disparity, and `note`
    says so. The two largest groups always count."""


class Figures(Section):
    width: Annotated[float, Field(ge=3, le=30)] | None
    """In inches, from 3 to 30, such as 3.3 for a journal's column. By default 7.2, or more for very
    many panels."""
    font: Annotated[str, Field(min_length=1)] | None
    """The name of an installed font. By default DejaVu Sans. `STIXGeneral` is like Times, and
    always installed."""
    colours: list[str]
    """The colours of the markers and curves, in order: names, or codes in quotes such as
    `"#0072b2"`. The default palette supplies the rest, and the shading."""

    @model_validator(mode="before")
    @classmethod
    def _quoted(cls, content: Any) -> Any:
        colours = content.get("colours") if isinstance(content, dict) else []
        if colours is None or (isinstance(colours, list) and None in colours):
            raise ValueError('has an empty colour. A # starts a comment, so quote it: ["#0072b2"]')
        return content


class DecisionSettings(Section):
    fairness: Fairness
    """The decision's notion, if it is not the study's `fairness`. `--fairness` sets this key."""
    limit: Annotated[Share | None, BeforeValidator(lambda x: None if x == "none" else x)]
    """The largest gap that a client accepts, or `none`."""
    measure: Literal["accuracy", "balanced_accuracy", "brier"] | None
    """`accuracy`, `balanced_accuracy` or `brier`. By default `balanced_accuracy`, if the rarer
    class is under 20% of the rows."""
    miss_cost: Annotated[float, Field(gt=0, le=10_000)] | None
    """In place of a measure: how many false alarms one missed case is worth."""
    threshold: Share | None
    """In place of a measure: the risk at which the net benefit is measured."""
    attribute_at_decision: bool
    """Whether the decision's models and rule may read the attributes."""
    margin: Unit
    """The smallest gain that is worth joining for. See [the verdicts](decision.md#verdicts)."""
    min_cell: Count
    """The minimum cell size. A site names no category, and gives no count, of fewer people."""
    methods: Annotated[list[Name], Distinct] | Literal["all"]
    """Federated methods of the grid to set against each client's best alone, or `all`."""
    save_predictions: bool
    """Whether each site's out-of-fold predictions are written. They are personal data."""
    partners: bool
    """Whether to measure what each of the ten largest contributors is worth to the others."""
    federation: Annotated[str, Field(min_length=1)] | None
    """A consortium's `federation.npz`, to [answer one new site](python.md#answering-a-new-site).
    The path starts from the study file's folder."""

    @model_validator(mode="after")
    def _one_measure(self) -> Self:
        if len(named := self.measure_keys) > 1:
            raise ValueError(
                f"takes either `{named[0]}` or `{named[1]}`, which is a measure of its own"
            )
        return self

    @property
    def measure_keys(self) -> list[str]:
        """Those that are set, of the keys that choose a measure."""
        return [key for key in ("measure", "miss_cost", "threshold") if getattr(self, key)]


class Study(Section):
    format: Literal[1]
    """Version of this file format."""
    name: Name
    """Letters, digits, `_`, `.` and `-`."""
    output: str | None
    """Folder for the results; `null` is `results/<name>`."""
    source: Literal["census", "release", "synthetic", "table"]
    """`census`, `release` or `synthetic` (see [Data](data.md)), or `table` (see [Your own
    data](own-data.md)), which needs `datasets: [data]`."""
    mirror: str | None
    """A folder or URL that [stands in for the download site](data.md#downloads-and-the-cache). A
    URL may hold a user, a password or a query, which messages leave out. Its cached files serve
    only studies that name it, except for the release's, which are known by their checksums."""
    cache: str | None
    """Folder for downloads; `null` is the user's cache folder. A cached file is used without asking
    the site again, unless it fails its check. A changed file in a mirror folder is copied again."""
    seed: int
    """Every random draw derives from it: biasing, splits, tuning, training. [Private
    noise](methods.md#privacy) does so only with `noise: seeded`."""
    seeds: Annotated[list[int], Field(min_length=1), Distinct]
    """Each federated run is trained once per seed, with the same data and hyperparameters."""
    datasets: Annotated[list[Name], Field(min_length=1), Distinct]
    """The [tasks](data.md#tasks): these two, six more of folktables, and those of `acs.tasks`."""
    test_share: Share
    """Share of each client's rows held out for testing. The release has its own split, except in a
    sweep."""
    attributes: Annotated[list[Attribute], Field(max_length=12)]
    """The sensitive attributes. By default they are SEX and MAR."""
    sensitive_inputs: bool
    """Whether the models see SEX, MAR, RAC1P and any other attribute's column."""
    objective_from: Literal["config", "labels", "local_model"]
    """How a client's objective is chosen. `config` takes it from `acs.bias` or `table.objectives`.
    `labels` takes the attribute with the largest disparity in its training labels, and
    `local_model` the one with the largest in its plain local model."""
    fairness: Fairness
    """The [notion](methods.md#fairness-notions) that methods, tuning, answers and figures follow:
    `demographic_parity`, `equal_opportunity` or `equalised_odds`."""
    acs: Acs
    table: TableSource
    methods: Annotated[list[Name], Distinct]
    """Must hold the baselines `local` and `local_fair`, or be empty for a study with only the
    [decision](decision.md)."""
    federations: Federations
    """`mixed` (required) has all clients; `cluster` has those whose objective is the intervention.
    For `random` and `reported_<ε>`, see [Methods](methods.md#other-ways-to-form-clusters)."""
    trainer: Literal["linear", "torch"]
    """`linear` (compiled), or `torch`, which needs the `torch` extra."""
    hidden: list[Count]
    """Widths of an MLP's hidden layers, with `trainer: torch`."""
    fairness_library: Literal["builtin", "aif360"]
    """What runs `local_fair` and `reweighing`: `builtin`, or `aif360`, which needs the `aif360`
    extra. AIF360's reweighing equals ours. Its fair model keeps the same bound with another
    mixture, and takes no `hidden` layers. For one variant, write `use: local_fair_aif360` or `use:
    reweighing_aif360`."""
    runtime: Literal["inprocess", "flower"]
    """What carries the final federated runs: `inprocess`, or
    [`flower`](flower.md#trying-a-study-over-flower), which needs the `flower` extra. Tuning and
    evaluation stay in process. One Flower federation runs at a time, or N with `--resources
    superlinks=N`. If a node dies, the job fails with the client's name. However a job ends, its
    processes and files go with it."""
    tuning: Tuning
    settings: dict[str, Settings]
    """By method name, what differs from [its defaults](#defaults-of-the-methods)."""
    frontier: Frontier
    stable: Stable
    sweep: Sweep | None
    """As in `{over: {sample.rows: [100, 1000]}, repeats: 5}`. The study then makes only the sweep's
    tables and figures."""
    sample: Sample
    verdicts: Verdicts
    figures: Figures
    pages: Pages
    decision: DecisionSettings

    @model_validator(mode="before")
    @classmethod
    def _decision_follows(cls, given: Any) -> Any:
        decision, fairness = given.get("decision"), given.get("fairness")
        if not isinstance(decision, dict) or decision.get("fairness") is not None:
            return given
        # A wrong value is reported once, under the key that has it.
        fairness = fairness if fairness in get_args(Fairness) else "demographic_parity"
        return {**given, "decision": {**decision, "fairness": fairness}}

    @model_validator(mode="before")
    @classmethod
    def _number_has_no_limit(cls, given: Any) -> Any:
        table, decision = given.get("table"), given.get("decision")
        if not (isinstance(table, dict) and isinstance(decision, dict)):
            return given
        # Snakemake has merged config.yaml in, so only the value tells that it is the default.
        if table.get("outcome") == "number" and decision.get("limit") == _DEFAULT_LIMIT:
            return {**given, "decision": {**decision, "limit": None}}
        return given

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        distinct(self.attribute_names)
        self._check_outcome()
        self._check_newcomer()
        if set(self.output or "") & set("{}"):
            raise ValueError("has a brace in `output`, which Snakemake reserves; rename the folder")
        if self.pages.good_outcome and self.table.outcome == "number":
            raise ValueError("has `pages.good_outcome` (--good-outcome), which a number cannot be")
        if self.hidden and self.trainer != "torch":
            raise ValueError("has `hidden` layers, which need `trainer: torch`")
        if self.methods and not self.attributes:
            raise ValueError(
                "needs an entry in `attributes`, or `methods: []` for only the decision"
            )
        if self.decision.attribute_at_decision and not self.attributes:
            raise ValueError("has `decision.attribute_at_decision`, but no `attributes`")
        if self.objective_from == "local_model" and not self.methods:
            raise ValueError("needs local in `methods` for `objective_from: local_model`")
        if self.methods and not {"local", "local_fair"} <= set(self.methods):
            raise ValueError("needs local and local_fair in `methods`: they are the baselines")
        for name in sorted(set(self.frontier.methods) - set(self.methods)):
            raise ValueError(f"has {name} in `frontier.methods`, so it needs it in `methods` too")
        self._check_sweep()
        if self.source == "table":
            self._check_table()
        else:
            self._check_acs()
        return self

    def _check_outcome(self) -> None:
        table, decision = self.table, self.decision
        is_number = table.outcome == "number"
        further = {"outcome: number": is_number, "time": table.time, "weight": table.weight}
        for key, is_set in further.items():
            if is_set and self.methods:
                raise ValueError(
                    f"has `table.{key}`, but the grid of methods needs a binary outcome without "
                    "weights. Use `decide`, or `methods: []`"
                )
        if is_number:
            for key in (*decision.measure_keys, *(["limit"] if decision.limit else [])):
                raise ValueError(
                    f"has `decision.{key}`, which needs a binary outcome. A number is judged by "
                    "its root mean square error, and its groups are only reported on"
                )
        for attribute in table.report_groups:
            if fold(attribute.name) in map(fold, self.attribute_names):
                raise ValueError(
                    f"has {attribute.name!r} in `table.report_groups`, but it is a sensitive "
                    "attribute, and is reported on as such. Keep one"
                )

    def _check_newcomer(self) -> None:
        table, decision = self.table, self.decision
        if bool(decision.federation) != bool(table.site):
            raise ValueError(
                "needs `decision.federation` and `table.site` together: a saved federation, and "
                "the name of the one new site that it is to answer"
            )
        others: dict[str, Any] = {"methods": self.methods, "decision.partners": decision.partners}
        others |= {"table.client": table.client, "table.partition": table.partition}
        for key in (key for key, value in others.items() if value and table.site):
            raise ValueError(f"answers one new site from `decision.federation`, so remove `{key}`")

    def _check_sweep(self) -> None:
        if self.sweep is None and not self.sample.takes_all:
            raise ValueError("has a `sample`, which needs a `sweep`, such as `sweep: {repeats: 5}`")
        if self.sweep and not self.methods:
            raise ValueError("has a `sweep`, which compares `methods`. List some")
        if self.sweep and self.runtime != "inprocess":
            raise ValueError("has a `sweep`, which needs `runtime: inprocess`")
        for objective in self.sample.objectives:
            self._check_objective(objective, "a key of `sample.objectives`")
        if self.sample.objectives and self.objective_from != "config":
            raise ValueError("has `sample.objectives`, which need `objective_from: config`")
        total = sum(self.sample.shares(self.attribute_names).values())
        if self.sample.objectives and abs(total - 1) > 1e-6:
            raise ValueError(f"has shares in `sample.objectives` that add up to {total:g}, not 1")

    def _check_table(self) -> None:
        if not self.table.label:
            raise ValueError("needs `table.label`, the column to predict")
        if self.datasets != ["data"] and type(self) is Study:
            raise ValueError("needs `datasets: [data]` with `source: table`")
        distinct([fold(name) for name in self.attribute_names])
        for column, _ in self.attribute_columns:
            for role, name in self.table.roles.items():
                if fold(column) == fold(name):
                    raise ValueError(f"has {column!r} as an attribute, but it is the {role}")
        known = [self.table.label, *self.attribute_names]
        by = self.table.partition.by if self.table.partition else None
        if by and fold(by) not in map(fold, known):
            hint = suggest(by, known)
            raise ValueError(f"has a partition by {by!r}, which is no label or attribute. {hint}")
        for dataset in (name for entry in self.settings.values() for name in entry.swap_objective):
            if dataset not in (*self.datasets, *TASK_NAMES):
                hint = suggest(dataset, self.datasets)
                raise ValueError(f"has the unknown dataset {dataset!r} in `swap_objective`. {hint}")
        for client, objective in self.table.objectives.items():
            self._check_objective(objective, f"the objective of {client!r}")
        if self.table.objectives and self.objective_from != "config":
            raise ValueError("has `table.objectives`, which need `objective_from: config`")

    def _check_acs(self) -> None:
        self.pages.check_columns([], self.attribute_names)
        if self.table.path or self.table.download or self.table.roles or self.table.report_groups:
            raise ValueError("has a `table`, which needs `source: table`")
        if self.source == "release":
            for state in sorted(set(self.acs.states) - set(RELEASED_STATES)):
                known = " ".join(RELEASED_STATES)
                raise ValueError(f"has {state}, but the release has only {known}")
            for task in (task for task in self.datasets if task in self.acs.further_tasks):
                raise ValueError(f"has {task}, which the release lacks. Set `source: census`")
        swapped = [task for entry in self.settings.values() for task in entry.swap_objective]
        for where, tasks in ((" in `swap_objective`", swapped), ("", self.datasets)):
            for task in (task for task in tasks if task not in self.acs.task_names):
                hint = suggest(task, self.acs.task_names)
                raise ValueError(f"has the unknown dataset {task!r}{where}. {hint}")
        for task in self.datasets:
            for group in (group for group, states in self.acs.groups.items() if states):
                key = f"acs.bias.{task}.{group}"
                treatment = self.acs.bias.get(task, {}).get(group, Treatment(steps=[]))
                if task in PAPER_TASKS and not treatment.objective:
                    raise ValueError(f"needs `{key}`, with an objective and a list of steps")
                if treatment.objective and self.objective_from == "config":
                    self._check_objective(treatment.objective, f"`{key}.objective`")

    def _check_objective(self, objective: str, role: str) -> None:
        if objective not in self.attribute_names:
            hint = suggest(objective, self.attribute_names)
            raise ValueError(f"has {objective!r} as {role}, which is not in `attributes`. {hint}")

    def settings_of(self, method: str) -> Settings:
        return self.settings.get(method, Settings())

    def implementation_of(self, method: str) -> str:
        """The built-in name or the `file.py:Class` that runs under this name."""
        use = self.settings_of(method).use or method
        on_aif360 = self.fairness_library == "aif360" and use in ("local_fair", "reweighing")
        return f"{use}_aif360" if on_aif360 else use

    @property
    def attribute_names(self) -> list[str]:
        return [attribute.name for attribute in self.attributes]

    @property
    def attribute_entries(self) -> list[dict[str, Any]]:
        """As plain mappings, which a job's params and a stored model can hold."""
        return [attribute.model_dump() for attribute in self.attributes]

    @property
    def decision_sees_attributes(self) -> bool:
        return self.sensitive_inputs or self.decision.attribute_at_decision

    @property
    def attribute_columns(self) -> list[tuple[str, bool]]:
        """The columns that attributes read, each with whether some attribute cuts it."""
        plain = [attribute for attribute in self.attributes if not attribute.cross]
        parts = [Grouping(column=a.column or a.name, groups=a.groups, cuts=a.cuts) for a in plain]
        for part in (part for attribute in self.attributes for part in attribute.cross or ()):
            if isinstance(part, Grouping):
                parts.append(part)
            elif part not in [attribute.name for attribute in plain]:
                parts.append(Grouping(column=part))
        cut = {part.column for part in parts if part.cuts}
        return list({str(part.column): part.column in cut for part in parts}.items())

    @property
    def input_columns(self) -> dict[str, str]:
        return self._columns_seen(self.sensitive_inputs)

    @property
    def decision_columns(self) -> dict[str, str]:
        return self._columns_seen(self.decision_sees_attributes)

    def _columns_seen(self, with_attributes: bool) -> dict[str, str]:
        """The type of each column of `table` that the models see, in alphabetical order."""
        kinds = {fold(name): (name, kind) for name, kind in self.table.columns.items()}
        for name, is_cut in self.attribute_columns:
            _, kind = kinds.pop(fold(name), (name, "category"))
            if with_attributes and kind != "ignore":
                kinds[fold(name)] = name, "number" if is_cut else kind
        return dict(kinds[key] for key in sorted(kinds) if kinds[key][1] != "ignore")

    @property
    def folder(self) -> Path:
        return Path(self.output or f"results/{self.name}").expanduser()

    @property
    def cache_folder(self) -> Path:
        return Path(self.cache or platformdirs.user_cache_dir("fedbenefit")).expanduser()
