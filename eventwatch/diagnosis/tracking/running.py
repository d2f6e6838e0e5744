"""One step for an owner that has not failed: opens what is due, ends what is over, and looks for stalls."""

import math
from collections.abc import Mapping

from eventwatch.diagnosis.state import OperationState
from eventwatch.diagnosis.tracking import operators, stalls
from eventwatch.diagnosis.tracking.causes import Causes, first_cause
from eventwatch.diagnosis.tracking.context import Step, TrackContext
from eventwatch.diagnosis.tracking.endings import ending
from eventwatch.diagnosis.tracking.last_run import last_run_failed
from eventwatch.diagnosis.tracking.lifecycle import Holds, Origin, Over, TrackedFinding, Unsure, advance
from eventwatch.diagnosis.tracking.reporting import opening_times
from eventwatch.diagnosis.tracking.weighing import Weighed
from eventwatch.model.evidence import Fault, Finding, Rank, Stall, Wait
from eventwatch.model.timeouts import WARNING_LIFE


def step(context: TrackContext, weighed: Weighed) -> Step:
    observation, before, now, holding = context.observation, context.history.findings, context.now, weighed.holding
    troubled = {h.finding.place.uid for id_, h in holding.items() if h.due_at <= now or context.is_open(id_)}

    def without_evidence(old: TrackedFinding) -> Over | Unsure:
        # Only an awaited object's pending trouble is followed: it may pass to a successor, or explain a failure.
        is_followed = old.is_open or (old.origin is Origin.EVIDENCE and old.finding.place.is_awaited)
        return ending(context, old.finding, troubled) if is_followed else Over("recovered")

    absent = {id_: old for id_, old in before.items() if old.origin is Origin.EVIDENCE and id_ not in holding}
    tracked = {id_: advance(old, without_evidence(old), now) for id_, old in absent.items()}
    standing = {id_: each.finding for id_, each in tracked.items() if each.is_open}
    stuck_below = [c for peer in context.related("child") if peer.state is OperationState.ACTIVE and (c := peer.cause)]
    signals, found = _findings_and_stalls(context, weighed, standing, explained=bool(stuck_below))

    unexplained = [
        holds
        for id_, holds in signals.items()
        if holds.due_at <= now and isinstance(holds.finding.evidence, Stall) and id_ not in found.follows
    ]
    # The operator is looked at first, so that a cause there is printed first.
    looking = bool(unexplained) and (not observation.request.stalled or bool(observation.loading))
    # An idle owner needs its operator, which is then watched, only once a run is late.
    runs_due = [h.since for h in holding.values() if isinstance(h.finding.evidence, Stall)] + found.runs_due
    late_at = min(runs_due, default=math.inf) + context.timing.patience if observation.state == "idle" else 0
    is_needed = late_at <= now and bool(observation.profile.spec.operator)
    signals |= (down := operators.down(context) if is_needed else {})
    if looking:
        held = unexplained if observation.request.stalled else signals.values()
        signals |= {holds.finding.id: holds._replace(due_at=math.inf) for holds in held}
    elif unexplained:
        signals |= operators.causes_of_stall(context, [holds.finding for holds in unexplained])
    signals |= last_run_failed(context)
    tracked |= {id_: advance(before.get(id_), signal, now) for id_, signal in signals.items()}
    for id_ in [id_ for id_ in before if id_ not in tracked]:
        old = before[id_]
        signal = Unsure() if looking and old.origin is Origin.OPERATOR else without_evidence(old)
        is_paused = old.origin is Origin.SCHEDULE and observation.recurrence and observation.recurrence.paused
        if (is_paused or (old.origin is Origin.STALL and found.holding)) and isinstance(signal, Over):
            # A stall that gives way to another has not recovered, nor has a schedule that is paused.
            signal = Over("movedOn", rests_on_absence=not context.phase_changed)
        tracked[id_] = advance(old, signal, now)

    below = [*context.waits.causes_below(), *found.follows.values()]
    reported = (each.finding for each in tracked.values() if each.is_open)
    findings = Causes(reported, context.waits, below).ordered(observation)
    cause = first_cause(observation.owner.ref, findings, below) or next(iter(stuck_below), None)
    deadlines = [late_at, *found.deadlines, *(item.evidence.expires_at() for item in observation.evidence)]
    deadlines += [(item.evidence.observed or 0) + WARNING_LIFE for item in observation.operator.stops if unexplained]
    stalled = bool(unexplained) or (is_needed and (bool(down) or observation.state == "idle"))
    return Step(OperationState(observation.state or ""), tracked, findings, cause, deadlines, stalled)


def _explains_a_wait(finding: Finding) -> bool:
    evidence = finding.evidence
    may_be_noise = evidence.rank is Rank.ADVICE or (isinstance(evidence, Fault) and evidence.came_once)
    return not (may_be_noise or finding.place.skipped)


def _findings_and_stalls(
    context: TrackContext, weighed: Weighed, standing: Mapping[str, Finding], *, explained: bool
) -> tuple[dict[str, Holds], stalls.Stalls]:
    """A stall opens only if no finding explains the wait. One that is open stays so beside a later cause."""
    holding, times = weighed.holding, opening_times(context, weighed, standing)
    due = [*standing.values(), *(holding[id_].finding for id_, time in times.items() if time <= context.now)]
    explained = explained or any(map(_explains_a_wait, due))
    found = stalls.find(context, weighed.notes, explained=explained)
    pending = [
        id_
        for id_, holds in holding.items()
        if min(times.get(id_, 0), holds.due_at) > context.now
        if holds.finding.evidence.wait is Wait.PATIENCE and holds.finding.evidence.rank < Rank.WAITING
    ]
    if found.holding and pending and not explained:
        # A stall has come due, so what would explain it need not wait any longer.
        times, explained = opening_times(context, weighed, standing, pending), True
    if explained or not found.is_sure:
        found = found.only([id_ for id_ in found.holding if context.is_open(id_)])
    signals = {id_: holds._replace(due_at=times.get(id_, math.inf)) for id_, holds in holding.items()}
    return signals | found.holding, found
