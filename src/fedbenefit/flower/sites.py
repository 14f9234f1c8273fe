"""The decision's clients, as the server sees them when their rows stay on the nodes."""

import uuid
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from fedbenefit.config.specs import DecisionConfig
from fedbenefit.core.errors import UserError, suggest
from fedbenefit.core.findings import Finding
from fedbenefit.core.names import listed
from fedbenefit.data.agreement import disagreements
from fedbenefit.data.values import key_of, merged_levels
from fedbenefit.decision.federation.disclosure import ClientSummary
from fedbenefit.flower import masking, sums
from fedbenefit.flower.absent import Declined, Lost
from fedbenefit.flower.jobs import Decide
from fedbenefit.pipeline.clients import Answer, Ask, Clients, Contributors, Requests
from fedbenefit.pipeline.decide import conclusion
from fedbenefit.pipeline.federate import summary


class Sites(Clients):
    """One run. A node may restart at any time, so each message says how to read the file.

    Parameters
    ----------
    names
        The sites.
    ask
        Puts a question to their nodes.
    task
        How they are to read their files, and the levels that the server declares.
    config
        Of the decision.
    warn
        Gets each warning.
    """

    dataset = "data"

    def __init__(
        self,
        names: Sequence[str],
        ask: Ask,
        task: Decide,
        config: DecisionConfig,
        warn: Callable[[str], None],
    ) -> None:
        self.names, self._ask, self._warn = list(names), ask, warn
        self.findings: list[Finding] = []
        self.dropped: set[str] = set()
        self._config, self._declared = config, _declared_levels(task.levels, config)
        self._run, self._round = uuid.uuid4().hex, 0
        self._common = {"flags": task.flags, "config": config, "run": self._run}
        self._pages = task.keys.get("pages", {})
        self._summaries: Mapping[str, ClientSummary] = {}
        self._members: set[str] = set()
        self._lost: dict[str, Lost] = {}
        self._keys: dict[str, sums.MaskKey | Lost] = {}
        self._shares: dict[str, dict[str, Mapping[str, masking.Share]]] = {}
        """By group, question and member."""

    def ask(self, question: Callable[..., Answer], requests: Requests) -> dict[str, Answer]:
        """A group's member that is lost has no answer."""
        common = self._common | ({"pages": self._pages} if question is conclusion else {})
        answers = self._exchange(question, {n: {**common, **requests[n]} for n in requests})
        if question is summary:
            self._summaries = answers
            small = [name for name, each in answers.items() if not each.contributes]
            for text in agreed({name: each.columns for name, each in answers.items()}, small):
                self._warn(text)
        return {name: each for name, each in answers.items() if not isinstance(each, Lost)}

    def sum(
        self, question: Callable[..., Answer], requests: Requests, contributors: Contributors
    ) -> dict[str, Answer]:
        """A large site sends its own sums, and a group's members send masked shares of theirs."""
        groups = {name: contributors[name] for name in requests if contributors[name] != (name,)}
        self._fetch_keys(groups)
        self._round += 1
        asked = {}
        for name in (name for name in requests if name not in self.dropped):
            request = {**self._common, **requests[name], "round": self._round}
            if name in groups:
                request["group"] = {member: self._keys[member] for member in groups[name]}
                for member in groups[name]:
                    asked[member] = request | {"shares": self._shares_for(member, name)}
            else:
                asked[name] = request
        answers = self._exchange(question, asked)

        totals = {}
        for name in (name for name in requests if name not in self.dropped):
            own = {client: answers[client] for client in contributors[name]}
            if self._drop_if_incomplete(name, own):
                continue
            totals[name] = masking.total(own.values()) if name in groups else own[name]
            if question.__name__ in sums.CHECKED:
                self._shares[name] = {**self._shares.get(name, {}), question.__name__: own}
        return totals

    def level_names(self, members: Sequence[str], config: DecisionConfig) -> dict[str, list[str]]:
        """Those that the server declares or any site names, and the one for a missing value."""
        names = {}
        for column in (column for column, kind in config.kinds.items() if kind == "category"):
            named = [each.columns[column]["levels"] for each in self._summaries.values()]
            names[column] = merged_levels([self._declared.get(column, ()), [""], *named])
        return names

    def _check_levels_are_named(self) -> None:
        names = self.level_names((), self._config)
        if unnamed := [column for column, own in names.items() if len(set(own) - {""}) < 2]:
            self._warn(
                f"No site has two levels of {listed(unnamed)} often enough to name them. Declare "
                "the names with --levels COL=A,B, so that groups of small sites can count them."
            )

    def _shares_for(self, member: str, group: str) -> dict[str, dict[str, masking.Share]]:
        """A member needs only the tags that are meant for it."""
        return {
            question: {n: replace(s, tags={member: s.tags[member]}) for n, s in shares.items()}
            for question, shares in self._shares.get(group, {}).items()
        }

    def _fetch_keys(self, groups: Contributors) -> None:
        new = [name for name in groups if groups[name][0] not in self._keys]
        members = [member for name in new for member in groups[name]]
        if members:
            self._check_levels_are_named()
        self._members.update(members)
        self._keys |= self._exchange(sums.mask_key, {n: {"run": self._run} for n in members})
        for name in new:
            self._drop_if_incomplete(name, {member: self._keys[member] for member in groups[name]})

    def _exchange(self, question: Callable, requests: Requests) -> dict[str, Any]:
        """The run can go on without a group's member, but not without a large site."""
        present = {name: requests[name] for name in requests if name not in self._lost}
        answers = self._ask(question, present, self._members) if present else {}
        for name, answer in answers.items():
            if isinstance(answer, Lost):
                self._lost[name] = answer
                problem = f"The site {name!r} {answer.reason}, so it gets no answer."
                self._report("lost_site", problem, "Check its node, and run again.")
        return {name: self._lost.get(name) or answers[name] for name in requests}

    def _drop_if_incomplete(self, name: str, answers: Mapping[str, Any]) -> bool:
        """Without one share, the masks of a group do not cancel."""
        failed = [site for site, each in answers.items() if isinstance(each, Declined | Lost)]
        if failed:
            self.dropped.add(name)
            who = (
                f"The site {name!r}"
                if name in answers
                else f"The group of {listed([*answers], 99)}"
            )
            problem = f"{who} is left out of the federation's model."
            self._report("dropped", problem, f"The site {failed[0]!r} {answers[failed[0]].reason}.")
        return bool(failed)

    def _report(self, check: str, problem: str, remedy: str) -> None:
        self.findings.append(
            Finding(check=check, problem=problem, remedy=remedy, names_clients=True)
        )
        self._warn(str(self.findings[-1]))


def agreed(columns: Mapping[str, Mapping[str, Any]], small: Collection[str] = ()) -> list[str]:
    """The differences between the sites' files that training can live with. Raises for others."""
    found = disagreements(columns)
    if fatal := [each.text for each in found if each.fatal]:
        raise UserError("\n".join(["The sites' files do not agree:", *fatal]))
    # A small site can describe little, which is no fault of its file.
    of_large = disagreements({name: own for name, own in columns.items() if name not in small})
    kept = [each for each in found if each.finding.check != "blank_column"]
    kept += [each for each in of_large if each.finding.check == "blank_column"]
    return [each.text for each in kept]


def _declared_levels(
    levels: Mapping[str, Sequence[str]], config: DecisionConfig
) -> dict[str, list[str]]:
    categories = {key_of(name): name for name, kind in config.kinds.items() if kind == "category"}
    declared: dict[str, list[str]] = {}
    for column, names in levels.items():
        if key_of(column) not in categories:
            raise UserError(
                f"--levels names {column!r}, which the models do not read as a category. "
                f"{suggest(column, categories.values())}"
            )
        declared.setdefault(categories[key_of(column)], []).extend(names)
    return declared
