"""From a Monitor that has diagnosed some owners to what `explain` shows. The Monitor's source may be any."""

import dataclasses
from collections.abc import Iterable
from dataclasses import dataclass, field

from eventwatch.diagnosis.monitor import Monitor, MonitoredOwner
from eventwatch.diagnosis.settings import Settings
from eventwatch.diagnosis.state import OperationState
from eventwatch.explain.explanation import Explanation, explanation_of
from eventwatch.explain.owners import Owner
from eventwatch.kinds.rules import named
from eventwatch.model.objects import Kind

_URGENCY = ["stuck", "failed", "misconfigured", "unknown", "running", "idle", "deleted"]


@dataclass(frozen=True)
class Question:
    kind: str = ""
    name: str = ""
    namespaces: tuple[str, ...] | None = None
    """None is kubectl's default; an empty name is every namespace."""

    def settings(self, given: Settings) -> Settings:
        return dataclasses.replace(given, check_idle=True, check_finished=False) if self.name else given


@dataclass(repr=False)  # asyncio's runner spells out its task's result, which can be a thousand explanations.
class Survey:
    namespaces: tuple[str, ...]
    kinds: list[Kind]
    """All that have a profile."""
    now: float = 0
    explanations: list[Explanation] = field(default_factory=list)
    at_rest: int = 0
    """The owners that are not listed: idle, finished, or failed long ago."""
    unseen: list[str] = field(default_factory=list)
    """Each reason why the answer may lack something."""

    @property
    def where(self) -> str:
        return where(self.namespaces)

    @property
    def exit_code(self) -> int:
        if any(explanation.causes() for explanation in self.explanations):
            return 1
        return 2 if self.unseen else 0


def where(namespaces: tuple[str, ...]) -> str:
    if "" in namespaces:
        return "in any namespace"
    return f"in namespace{'s' if len(namespaces) > 1 else ''} {', '.join(namespaces)}"


def add_owners(monitor: Monitor, question: Question, found: Iterable[Owner]) -> list[MonitoredOwner]:
    """The monitor has to be made with `question.settings(...)`, and not release its watches on failure."""
    added = (monitor.follow(*owner) if question.name else monitor.put(owner.obj, at_start=True) for owner in found)
    return [owner for owner in added if owner]


def fill(survey: Survey, monitor: Monitor, question: Question, owners: list[MonitoredOwner], unseen: list[str]) -> None:
    """Once the monitor has nothing left to do and `survey.now` is set. `unseen` says what could not be read."""
    if not question.name:
        # A schedule's runs are listed, though they have no label of their own.
        owners = [*owners, *(run for owner in owners for run, role in owner.related.items() if role == "run")]
    explanations = [
        each for owner in dict.fromkeys(owners) if (each := explanation_of(owner, checks=bool(question.name)))
    ]
    oldest = survey.now - monitor.settings.lookback
    shown = (each for each in explanations if question.name or monitor.settings.trace or _going_on(each, oldest))
    survey.explanations = sorted(shown, key=_urgent_first)
    survey.at_rest = len(explanations) - len(survey.explanations)

    reasons = list(unseen)
    diagnoses = [member.diagnosis for each in survey.explanations for member in each.family()]
    for diagnosis in diagnoses:
        profile, owner = diagnosis.operation.profile, diagnosis.operation.owner
        reasons += [f"An expression of profile {profile} fails on {owner}: {error}" for error in diagnosis.errors]
    reasons = reasons or [
        f"No answer has come yet for what {each.operation.owner} waits on."
        if each.loading
        else f"There is no telling which cluster holds what {each.operation.owner} waits on."
        for each in diagnoses
        if not each.complete
    ]
    for monitored in monitor.owners.values():
        if monitored.bug:
            reasons.append(f"Cannot diagnose {named(monitored.obj)}; this is a bug in eventwatch: {monitored.bug!r}")
    survey.unseen = list(dict.fromkeys(reasons))


def _going_on(explanation: Explanation, oldest: float) -> bool:
    diagnosis = explanation.diagnosis
    if diagnosis.state is OperationState.FAILED and diagnosis.end and diagnosis.end < oldest:
        return False
    return bool(explanation.findings) or not explanation.complete or diagnosis.state is OperationState.ACTIVE


def _urgent_first(explanation: Explanation) -> tuple[int, bool, str, str, str]:
    owner = explanation.diagnosis.operation.owner
    is_schedule = bool(explanation.diagnosis.recurrence and explanation.diagnosis.recurrence.runs)
    return _URGENCY.index(explanation.verdict), is_schedule, owner.namespace, owner.name, owner.kind.name
