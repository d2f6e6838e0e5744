"""`track` says what an observation means over time. It reads no cluster, and holds every timer."""

import math
from collections.abc import Hashable, Iterable, Mapping
from typing import NamedTuple

from msgspec.structs import replace

from eventwatch.diagnosis.observation import Observation, Request
from eventwatch.diagnosis.settings import Settings
from eventwatch.diagnosis.state import Diagnosis, History, OperationState, OwnersFinding, Peers, Phase
from eventwatch.diagnosis.tracking import failure, running
from eventwatch.diagnosis.tracking.context import Step, TrackContext
from eventwatch.diagnosis.tracking.last_run import standing_failure
from eventwatch.diagnosis.tracking.lifecycle import Over, Stage, TrackedFinding, advance
from eventwatch.diagnosis.tracking.operation import concluded_as, described, history_of_this_operation
from eventwatch.diagnosis.tracking.phase import dated_phase, may_come_back
from eventwatch.diagnosis.tracking.progress import high_water, moved_at
from eventwatch.diagnosis.tracking.timers import Timer, TimerKind, Timers
from eventwatch.diagnosis.tracking.waits import Waits
from eventwatch.diagnosis.tracking.weighing import Weighed, weigh
from eventwatch.model.evidence import Finding, Resolution, Timing
from eventwatch.model.timeouts import SETTLE


class OwnerContext(NamedTuple):
    """What the Monitor knows of an owner, beyond what can be observed of it."""

    settings: Settings
    peers: Peers = {}
    at_start: bool = True
    """The owner was there when eventwatch started."""
    deleted: bool = False
    """This is its last state."""


def request_after(previous: Diagnosis | None, now: float, settings: Settings, *, wanted: bool) -> Request:
    """What the next observation has to include. `wanted`: somebody asks why it failed, however long ago that was."""
    if not previous or previous.state is OperationState.UNKNOWN:
        return Request(now, failed_since=0 if wanted else now - settings.lookback)
    if previous.state is OperationState.FAILED and (previous.findings or not wanted):
        return Request(now, known_failure=(previous.history.run, previous.end))
    findings = (each.finding for each in previous.history.findings.values())
    return Request(now, previous.stalled, tuple(each.place for each in findings if each.place.is_awaited))


def track(previous: Diagnosis | None, observation: Observation, owner: OwnerContext) -> Diagnosis:
    now, settings = observation.request.now, owner.settings
    before = previous or Diagnosis(
        operation=described(observation, None, None),
        state=OperationState.UNKNOWN,
        history=History(caches_synced=not owner.at_start),
    )
    if owner.deleted and not (observation.state == "failed" and before.state is not OperationState.FAILED):
        # An owner with a time to live may be deleted in the moment in which it ends.
        has_ended = before.state is OperationState.ACTIVE and not observation.recurrence
        return replace(track_deletion(before, now), concluded=observation.outcome if has_ended else None)
    if not observation.state:
        return _unchanged(before, observation)
    if observation.old_failure:
        return _old_failure(before, observation)
    history, ended = history_of_this_operation(before, observation, now)
    timers, last_phase = Timers(history.timers, now), before.operation.phase if history is before.history else None
    unsure = may_come_back(last_phase, history, observation)
    if unsure and now < (settled_at := timers.since(Timer(TimerKind.PHASE_CHANGE)) + SETTLE):
        history = replace(history, timers={**history.timers, **timers.kept(())})
        return replace(_unchanged(before, observation), history=history, wake_at=settled_at)

    phase = dated_phase(last_phase, history, observation, now)
    context = TrackContext(
        observation,
        history,
        settings,
        _timing(observation, phase, settings),
        timers,
        owner.peers,
        Waits(observation.tree, owner.peers, now),
        phase,
        phase_changed=bool(last_phase and phase and last_phase.name != phase.name),
        moved_at=moved_at(before, history, observation, owner.peers),
        failed_run=standing_failure(before, observation),
    )
    weighed = weigh(context)
    failed = observation.state == "failed"
    step = failure.step(context, weighed, before, owner.deleted) if failed else running.step(context, weighed)
    diagnosis = _diagnosis(context, weighed, before, step, ended)
    is_new = before.state is not OperationState.FAILED or history is not before.history
    return replace(diagnosis, concluded=concluded_as(before, diagnosis, observation, settings)) if is_new else diagnosis


def track_deletion(before: Diagnosis, now: float) -> Diagnosis:
    tracked = {id_: advance(each, Over("deleted"), now) for id_, each in before.history.findings.items()}
    return Diagnosis(
        operation=before.operation, state=OperationState.DELETED, history=History(), ended=_resolutions(tracked)
    )


def _resolutions(tracked: Mapping[str, TrackedFinding]) -> dict[str, Resolution]:
    return {id_: each.resolution for id_, each in tracked.items() if each.stage is Stage.RESOLVED and each.resolution}


def _unchanged(before: Diagnosis, observation: Observation) -> Diagnosis:
    """Nothing is known to have changed, so all stands as it stood."""
    return replace(
        before,
        ended={},
        concluded=None,
        trace=before.trace or observation.trace,
        wake_at=None,
        loading=bool(observation.loading),
        complete=not observation.unreadable_sources,
        errors=tuple(dict.fromkeys(observation.errors)),
    )


def _old_failure(before: Diagnosis, observation: Observation) -> Diagnosis:
    """It has been reported already, or lies so far back that nobody asks why."""
    if before.state is OperationState.FAILED:
        return replace(_unchanged(before, observation), loading=False, complete=before.complete)
    operation, history = described(observation, None, None), History(caches_synced=True, run=observation.start)
    return Diagnosis(operation=operation, state=OperationState.FAILED, history=history, end=observation.end)


def _timing(observation: Observation, phase: Phase | None, settings: Settings) -> Timing:
    now = observation.request.now
    failed_at = observation.end or (phase.since if phase else now) if observation.state == "failed" else None
    since, lag = (phase.since, 0 if phase.dated_by_cluster else SETTLE) if phase else (0, 0)
    return Timing(now, settings.patience, settings.stall_after, since, lag, failed_at)


def _as_last_linked(step: Step, before: Diagnosis, unreadable: set[Hashable]) -> list[Finding]:
    """A finding keeps its cause while it cannot be seen, and in the moment by which it outlasts that cause."""
    unseen = {
        id_
        for id_, each in step.tracked.items()
        if each.is_open and (each.ends_at < math.inf or not unreadable.isdisjoint(each.finding.place.sources))
    }
    if not unseen:
        return step.findings
    last = {finding.id: finding for finding in before.findings if finding.id in unseen}
    return sorted((last.get(finding.id, finding) for finding in step.findings), key=lambda each: not each.root_cause)


def _cause_as_last_linked(step: Step, before: Diagnosis, findings: list[Finding]) -> OwnersFinding | None:
    """While a finding outlasts its cause, other owners still get that cause, and not the finding itself."""
    cause, last = step.cause, before.cause
    its = next((each for each in findings if cause and each.id == cause.finding.id), None)
    outlasts = cause and last and its and cause.finding.cause_id != its.cause_id == last.finding.cause_id
    return last if outlasts else cause


def _deadlines(context: TrackContext, weighed: Weighed, step: Step) -> Iterable[float]:
    """Every time at which the same observation would give another diagnosis."""
    observation = context.observation
    yield from step.deadlines
    yield from (min(each.opens_at, each.ends_at) for each in step.tracked.values() if not each.has_ended)
    yield from (holds.due_at for holds in weighed.holding.values())
    yield from (node.activity.until for node in context.waits.by_uid.values() if node.activity)
    yield from (item.evidence.expires_at() for item in observation.evidence)
    yield from observation.valid_until


def _diagnosis(
    context: TrackContext, weighed: Weighed, before: Diagnosis, step: Step, ended: Mapping[str, TrackedFinding]
) -> Diagnosis:
    observation, history, now, phase = context.observation, context.history, context.now, context.observation.phase
    is_final = step.state is OperationState.FAILED and bool(step.findings)
    live = {id_: each for id_, each in step.tracked.items() if not each.has_ended}
    checks = [holds for holds in weighed.holding.values() if holds.finding.evidence.type == "check"]
    needs_more = step.stalled and not observation.request.stalled
    loading = bool(observation.loading) or context.awaits_peers or needs_more
    times = () if is_final else (time for time in _deadlines(context, weighed, step) if now < time < math.inf)
    findings = _as_last_linked(step, before, observation.unreadable_sources)
    has_cause = step.cause and (step.findings or step.cause.owner != observation.owner.ref)
    return Diagnosis(
        operation=described(observation, context.phase, before.operation, context.failed_run),
        state=step.state,
        history=History(
            caches_synced=history.caches_synced or not loading,
            run=history.run,
            phase_stated=phase.stated_since if phase else history.phase_stated,
            phase_found=history.phase_found if not phase else None if phase.spec.idle else phase.present,
            work_done=high_water(history, observation),
            timers={} if is_final else context.timers.kept(observation.unreadable_sources),
            findings=live,
            cause_ids={} if is_final else {each.id: each.cause_id for each in step.findings if each.root_cause},
            follows={} if is_final else {each.id: each.cause_id for each in step.findings if not each.root_cause},
            dismissed=frozenset(context.identify(note.evidence, note.place) for note in weighed.notes),
            deleted={} if is_final else failure.recently_deleted(context, step.tracked),
            failure_evidence=step.failure_evidence,
            failed_run=context.failed_run,
        ),
        findings=findings,
        pending=[each.finding for id_, each in live.items() if not each.is_open and id_ in weighed.holding],
        notes=weighed.notes,
        ended=_resolutions(ended) | _resolutions(step.tracked),
        cause=_cause_as_last_linked(step, before, findings) if has_cause else None,
        moved_at=context.moved_at,
        measured=context.is_measured,
        percent=observation.progress.exact_percent if observation.progress else None,
        recurrence=observation.recurrence,
        end=observation.end,
        checks=[holds.finding for holds in checks],
        lasting_checks=frozenset(holds.finding.id for holds in checks if holds.due_at <= now),
        parts=observation.parts,
        tree=observation.tree,
        working=context.waits.working,
        wake_at=now if needs_more else min(times, default=None),
        stalled=step.stalled,
        loading=loading and not is_final,
        complete=not observation.unreadable_sources,
        errors=tuple(dict.fromkeys(observation.errors)),
        conditions=observation.conditions,
        trace=observation.trace,
    )
