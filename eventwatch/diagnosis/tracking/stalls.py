"""Work that goes nowhere: the findings for the deadlines that have passed, and their messages."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from eventwatch.diagnosis.identity import make_finding
from eventwatch.diagnosis.observation import AwaitedObject, walk
from eventwatch.diagnosis.state import OperationState, OwnersFinding
from eventwatch.diagnosis.tracking.context import TrackContext
from eventwatch.diagnosis.tracking.deadlines import (
    STALLED,
    Deadline,
    Deadlines,
    Missed,
    annotated_limit,
    sources,
    usual_duration,
)
from eventwatch.diagnosis.tracking.lifecycle import Holds, Origin
from eventwatch.diagnosis.tracking.overdue import ScheduleDeadline, overdue, schedule_deadlines
from eventwatch.kinds.rules import POD
from eventwatch.model.evidence import Finding, Level, Note, Stall
from eventwatch.model.text import cut, listing
from eventwatch.model.times import format_duration


class Stalls(NamedTuple):
    missed: list[tuple[Holds, OwnersFinding | None]]
    """Each with the other owner's cause that it comes from."""
    deadlines: list[float]
    run_due_at: float
    """When a scheduled run that has not begun is to."""


def find(context: TrackContext, notes: Sequence[Note], *, explained: bool) -> Stalls:
    """`explained` says that a finding accounts for the wait."""
    observation, missed = context.observation, []
    finding, cause, deadlines = _of_run(context, explained)
    if finding:
        missed.append((_holds(context, finding, Origin.STALL, cause, notes), cause))
    recurrence = observation.recurrence
    scheduled = schedule_deadlines(context, recurrence) if recurrence else []
    first_passed: dict[str, ScheduleDeadline] = {}
    for each in (each for each in scheduled if each.due_at <= context.now):
        first_passed.setdefault(each.other, each)
    for passed in first_passed.values():
        assert recurrence
        finding, cause = overdue(context, recurrence, passed)
        if not missed or context.is_open(finding.id):
            missed.append((_holds(context, finding, Origin.SCHEDULE, cause, observation.notes), cause))
    run_due_at = min((each.since for each in scheduled if each.is_a_start), default=math.inf)
    return Stalls(missed, [*deadlines, *(each.due_at for each in scheduled)], run_due_at)


def _of_run(context: TrackContext, explained: bool) -> tuple[Finding | None, OwnersFinding | None, list[float]]:
    observed, phase = context.observation.phase, context.phase
    if not (context.observation.state == "active" and phase and observed):
        return None, None, []
    is_open = any(each.is_open and each.origin is Origin.STALL for each in context.history.findings.values())
    ahead = (peer for peer in context.related("ahead") if peer.state is OperationState.ACTIVE)
    stuck = next((peer for peer in ahead if peer.cause), None)
    deadlines = Deadlines(context, phase, observed, explained=bool(stuck) or (explained and not is_open))
    if stuck and not deadlines.queued:
        due_at = phase.since + min(deadlines.limit, context.timing.patience)
        words = f"It is queued behind {stuck.operation.owner}, which is stuck."
        return _stalled(context, phase.since, words, ()) if due_at <= context.now else None, stuck.cause, [due_at]
    passed = [each for each in deadlines.all if each.due_at <= context.now]
    return _first_missed(context, passed), None, [each.due_at for each in deadlines.all]


def _holds(
    context: TrackContext, finding: Finding, origin: Origin, cause: OwnersFinding | None, notes: Sequence[Note]
) -> Holds:
    since = finding.evidence.since or 0
    # What it quotes may change from one diagnosis to the next, which prints no line.
    hint = cause.quoted if cause else f"{_meanwhile(notes, since)} {context.observation.log_hint}".strip()
    hinted = make_finding(finding.id, replace(finding.evidence, hint=hint), finding.place)
    return Holds(replace(hinted, cause_id=finding.cause_id), since, 0, origin)


def _meanwhile(notes: Sequence[Note], since: float) -> str:
    """Quotes the newest Warning since that time among the notes. Empty if there is none."""
    recent = [note for note in notes if note.evidence.event and (note.evidence.observed or 0) >= since]
    if not (note := max(recent, key=lambda each: each.evidence.observed or 0, default=None)):
        return ""
    return f"Meanwhile {note.place.ref} had the Warning {note.evidence.reason}: {cut(note.evidence.message, 400)}"


def _first_missed(context: TrackContext, passed: list[Deadline]) -> Finding | None:
    by_reason: dict[str, Finding] = {}
    for first in passed:
        if first.missed.reason not in by_reason:
            alike = [each for each in passed if each.missed is first.missed]
            nodes = list(dict.fromkeys(node for each in alike for node in each.nodes))
            by_reason[first.missed.reason] = _missed(context, first.missed, min(each.since for each in alike), nodes)
    # One that is open and still holds is not replaced by another.
    return min(by_reason.values(), key=lambda finding: finding.id not in context.history.findings, default=None)


def _missed(context: TrackContext, missed: Missed, since: float, nodes: list[AwaitedObject]) -> Finding:
    observation, lasted = context.observation, format_duration(context.now - since)
    assert context.phase
    if missed is Missed.NEXT_STEP:
        done = listing([str(node.place.ref) for node in nodes])
        words = f"Its work has ended ({done}), but the phase has not. {observation.advice}"
        is_named = observation.phase and observation.phase.spec.ends_with
        return _stalled(context, since, words, (), key="" if is_named else None)
    if missed is Missed.PROGRESS:
        percent = observation.progress.percent if observation.progress else None
        amount = "the same" if percent is None else f"at {percent}%"
        if (
            observation.progress
            and (best := context.history.work_done)
            and any(done < best.amounts.get(key, done) for key, done in observation.progress.amounts.items())
        ):
            amount = "below what an earlier attempt had reached"
        message = f"Progress has stayed {amount} for {lasted} in phase {context.phase.name}."
    elif missed is Missed.USUAL_END:
        usual = format_duration(usual_duration(context) or 0)
        message = f"This run has lasted {lasted}, with no progress to show. The last successful one took {usual}."
    elif missed is Missed.LATEST_END:
        limit = format_duration(annotated_limit(context) or context.settings.max_duration)
        message = (
            f"This run has lasted {lasted}, with no progress to show, and the limit is {limit}. "
            "If it needs longer, set its annotation eventwatch/max-duration."
        )
    else:
        return _stalled(context, since, _waits_on(context, nodes), nodes)
    pods = [node for node in walk(observation.tree) if node.place.ref.kind == POD and not node.gone]
    if running := [node for node in pods if node.health.level in (Level.HEALTHY, Level.WORKING)]:
        ref = running[0].place.ref
        command = f", and its log may say on what: kubectl logs -n {ref.namespace} {ref.name}"
        message += f" {ref} is running{'.' if observation.log_hint else command}"
    elif busy := [_describe(node) for node in context.waits.by_uid.values() if node.activity]:
        message += f" It waits on {listing(busy, between='; and on ')}."
    else:
        message += f" {observation.advice}"
    return _finding(context, Stall(missed.reason, message, since=since, dedup_key="run"), running)


def _waits_on(context: TrackContext, blockers: list[AwaitedObject]) -> str:
    observation, kind = context.observation, context.observation.owner.ref.kind.name
    if blockers:
        awaited = f"It waits on {listing([_describe(node) for node in blockers], between='; and on ')}."
        remedies = dict.fromkeys(node.remedy for node in blockers if node.sought)
        return " ".join(filter(None, [awaited, *remedies, observation.waits_for]))
    if observation.waits_for:
        return f"{observation.waits_for} {observation.advice if observation.profile.spec.operator else ''}"
    why = (
        "No awaited object shows a fault."
        if observation.has_status
        else f"No controller has written a status to this {kind}."
    )
    return f"{why} {observation.advice}"


def _stalled(
    context: TrackContext, since: float, words: str, about: Sequence[AwaitedObject], key: str | None = None
) -> Finding:
    phase = context.observation.phase
    assert phase
    message = f"No progress for {format_duration(context.now - since)} in phase {phase.name}. {words}".strip()
    key = next(each for each in (key, phase.spec.slot, f"phase/{phase.name}") if each is not None)
    return _finding(context, Stall(STALLED, message, since=since, dedup_key=key, shared=_lacking(about)), about)


def _finding(context: TrackContext, stall: Stall, about: Sequence[AwaitedObject]) -> Finding:
    owner, tree = context.observation.owner, context.observation.tree
    place = next((node.place for node in about if node.obj), owner)
    keys = dict.fromkeys((*sources(context), *(key for node in walk(tree) for key in node.place.sources)))
    return make_finding(context.identify(stall, owner), stall, replace(place, sources=tuple(keys)))


def _lacking(blockers: Sequence[AwaitedObject]) -> str:
    """If all that it waits on is one missing object, such as a Node's agent, what tells that object from others."""
    if len(blockers) != 1 or not (query := blockers[0].sought):
        return ""
    return repr((query.cluster.name, *query.kind, query.namespace, query.name, query.link, query.labels, query.fields))


def _describe(node: AwaitedObject) -> str:
    if not node.obj:
        return f"{node.place.ref if node.place.ref.name else 'the ' + node.place.what}, which does not exist"
    words = [node.health.words]
    words += [node.activity.words] if node.activity and node.health.level is Level.WAITING else []
    words += ["but none of its pods is running"] if node.has_no_worker else []
    return f"{node.place.ref} ({', '.join(words)}){' to go away' if node.lookup.to_go else ''}"
