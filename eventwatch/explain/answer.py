"""From a Monitor that has diagnosed some owners to what `explain` shows. The Monitor's source may be any."""

import dataclasses
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from eventwatch.diagnosis.monitor import Monitor, MonitoredOwner
from eventwatch.diagnosis.settings import Settings
from eventwatch.diagnosis.state import OperationState
from eventwatch.explain.doubt import conventional_verdict, doubt_about
from eventwatch.explain.explanation import Explanation, explanation_of
from eventwatch.explain.holders import holders_outside
from eventwatch.explain.namespace_data import last_runs, lies_outside, narrowed
from eventwatch.explain.owners import Owner
from eventwatch.explain.pace import Paces
from eventwatch.explain.scheduled_runs import last_failures
from eventwatch.kinds.rules import CLAIM, NAMESPACE, named
from eventwatch.model.objects import Custom, Kind
from eventwatch.model.selectors import Selector
from eventwatch.model.view import View

_URGENCY = ["stuck", "failed", "misconfigured", "unknown", "running", "idle", "deleted"]


@dataclass(frozen=True)
class Question:
    kind: str = ""
    name: str = ""
    namespaces: tuple[str, ...] | None = None
    """None is kubectl's default; an empty name is every namespace."""
    selector: Selector = field(default_factory=Selector)
    """It narrows a list."""
    upward: bool = False
    """Also the operations that await the named object, or that hold the data of the namespaces that are listed."""

    def outside(
        self, view: View, kinds: list[Kind], namespaces: Sequence[str], settings: Settings, *, optional: bool = False
    ) -> list[Owner]:
        """For a list: the owners in other namespaces that hold the data of these."""
        found = holders_outside(view, kinds, namespaces, settings, optional=optional) if self.upward else []
        return [Owner(obj, profile) for obj, profile in found if self.selector.matches(obj.metadata.labels)]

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
    failed_earlier: int = 0
    paused: int = 0
    """These two say, where nothing is listed, how many of those at rest are not simply done."""
    unseen: list[str] = field(default_factory=list)
    """Each reason why the answer may lack something."""
    above: frozenset[str] = frozenset()
    """The uids of the operations that are shown because they await the object that was named."""

    def set_paces(self, paces: Paces) -> None:
        for member in (member for each in self.explanations for member in each.family()):
            member.paces = paces.of(member.diagnosis.operation.uid, self.now)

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
    if question.name:
        return [monitor.follow(*owner) for owner in found]
    added = [owner for each in found if (owner := monitor.put(each.obj, at_start=True))]
    for run in last_failures((owner.obj for owner in added), monitor.settings.catalog):
        monitor.follow(run, monitor.owners[run.metadata.uid].profile)
    return added


def fill(survey: Survey, monitor: Monitor, question: Question, owners: list[MonitoredOwner], unseen: list[str]) -> None:
    """Once the monitor has nothing left to do and `survey.now` is set. `unseen` says what could not be read."""
    if not question.name:
        # A schedule's runs are listed, though they have no label of their own.
        runs = (run for owner in owners for run, role in owner.related.items() if role == "run")
        owners = [*owners, *(run for run in runs if not lies_outside(run, survey.namespaces))]
    explanations, whose = [], _data_namespaces(owners) if question.name else survey.namespaces
    for owner in dict.fromkeys(owners):
        if (question.name or not _is_inert(owner)) and (each := explanation_of(owner, checks=bool(question.name))):
            each.doubt = "" if each.findings else doubt_about(owner, survey.now, monitor.settings.stall_after)
            is_outside = (not question.name or owner.obj.metadata.uid in survey.above) and lies_outside(owner, whose)
            its_part = narrowed(each, whose, survey.now) if is_outside else each
            # A schedule whose only trouble is its last run is shown as that run, or not at all.
            if not (question.name and each.diagnosis.recurrence and each.findings and not its_part.findings):
                explanations.append(its_part)
    _share_causes(explanations, survey.above)
    oldest = survey.now - monitor.settings.lookback
    standing = {*last_runs(owners, survey.namespaces), *(each.obj.metadata.uid for each in owners if each.asked_for)}
    shown = (
        each
        for each in explanations
        if question.name
        or monitor.settings.trace
        or _going_on(each, 0 if each.diagnosis.operation.uid in standing else oldest)
    )
    survey.explanations = sorted(shown, key=_urgent_first)
    # The object that was named comes before the operations that await it.
    survey.explanations.sort(key=lambda each: each.diagnosis.operation.uid in survey.above)
    survey.at_rest = len(explanations) - len(survey.explanations)
    survey.failed_earlier = sum(each.diagnosis.state is OperationState.FAILED for each in explanations)
    survey.paused = sum(bool((past := each.diagnosis.recurrence) and past.paused) for each in explanations)

    reasons = list(unseen)
    diagnoses = [member.diagnosis for each in survey.explanations for member in each.family()]
    for diagnosis in diagnoses:
        profile, ref = diagnosis.operation.profile, diagnosis.operation.owner
        reasons += [f"An expression of profile {profile} fails on {ref}: {error}" for error in diagnosis.errors]
    reasons = reasons or [
        f"No answer has come yet for what {each.operation.owner} waits on."
        if each.loading
        else f"There is no telling which cluster holds what {each.operation.owner} waits on."
        for each in diagnoses
        if not each.complete
    ]
    reasons += _doubts(survey.explanations)
    for monitored in monitor.owners.values():
        if monitored.bug:
            reasons.append(f"Cannot diagnose {named(monitored.obj)}; this is a bug in eventwatch: {monitored.bug!r}")
    survey.unseen = list(dict.fromkeys(reasons))


def _data_namespaces(owners: list[MonitoredOwner]) -> tuple[str, ...]:
    """That of the claim or namespace that was named. Anything else is about any data."""
    metas = (owner.obj.metadata for owner in owners[:1] if owner.obj.type in (CLAIM, NAMESPACE))
    return tuple(meta.namespace or meta.name for meta in metas) or ("",)


def _share_causes(explanations: list[Explanation], above: frozenset[str]) -> None:
    """What is wrong with the object that was named is found again by each operation above it, and is one cause."""
    theirs = (finding for each in explanations if each.diagnosis.operation.uid in above for _, finding in each.causes())
    ids = {(finding.place.ref, finding.evidence.canonical_reason): finding.cause_id for finding in theirs}
    for each in (each for each in explanations if ids and each.diagnosis.operation.uid not in above):
        each.findings = [
            replace(f, cause_id=ids.get((f.place.ref, f.evidence.canonical_reason), f.cause_id)) for f in each.findings
        ]


def _is_inert(owner: MonitoredOwner) -> bool:
    """It has no status and is not expected to get one, so it only mirrors or configures something."""
    verdict, obj = conventional_verdict(owner), owner.obj
    is_blank = verdict and verdict.state == "unknown" and isinstance(obj, Custom) and not obj.status
    return bool(is_blank and not (owner.diagnosis and owner.diagnosis.cause))


def _doubts(explanations: list[Explanation]) -> list[str]:
    """One for each kind."""
    by_kind: dict[Kind, list[str]] = {}
    for each in (each for each in explanations if each.doubt):
        by_kind.setdefault(each.diagnosis.operation.owner.kind, []).append(each.doubt)
    return [first + (f" The same goes for {len(more)} more." if more else "") for first, *more in by_kind.values()]


def _going_on(explanation: Explanation, oldest: float) -> bool:
    diagnosis = explanation.diagnosis
    runs_again = diagnosis.recurrence and not diagnosis.operation.parent
    if diagnosis.state is OperationState.FAILED and diagnosis.end and diagnosis.end < oldest and not runs_again:
        return False
    return bool(explanation.findings) or not explanation.complete or diagnosis.state is OperationState.ACTIVE


def _urgent_first(explanation: Explanation) -> tuple[int, bool, str, str, str]:
    owner = explanation.diagnosis.operation.owner
    is_schedule = bool(explanation.diagnosis.recurrence and explanation.diagnosis.recurrence.runs)
    return _URGENCY.index(explanation.verdict), is_schedule, owner.namespace, owner.name, owner.kind.name
