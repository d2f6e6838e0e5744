"""One step for an owner that has not failed: weighs the evidence, ends what is over, and looks for stalls."""

from collections.abc import Iterator
from typing import NamedTuple

from eventwatch.diagnosis.observation import walk
from eventwatch.diagnosis.settings import SETTLE, WARNING_LIFE
from eventwatch.diagnosis.state import OperationState, OwnersFinding
from eventwatch.diagnosis.tracking.causes import Causes
from eventwatch.diagnosis.tracking.endings import Endings
from eventwatch.diagnosis.tracking.judge import Weighed, due, has_settled
from eventwatch.diagnosis.tracking.lifecycle import FindingOrigin, Holds, Over, Stage, TrackedFinding, Unsure, advance
from eventwatch.diagnosis.tracking.moment import Moment
from eventwatch.diagnosis.tracking.operators import operator_findings
from eventwatch.diagnosis.tracking.overdue import overdue
from eventwatch.diagnosis.tracking.stalls import FROZEN, Stall, Stalls
from eventwatch.model.evidence import Finding, Place, Rank, Resolution, Wait

_MOST_LOST = 20


class StepResult(NamedTuple):
    tracked: dict[str, TrackedFinding]
    findings: list[Finding]
    ended: dict[str, Resolution]
    lost: dict[str, tuple[float, Finding]]
    cause: OwnersFinding | None = None
    examine_operator: bool = False
    to_look_at: tuple[Place, ...] = ()


def step(moment: Moment, weighed: Weighed, moved_at: float | None) -> StepResult:
    before, timers, holding = moment.history.findings, moment.timers, weighed.holding
    endings = Endings(moment, {h.finding.place.uid for h in holding.values() if h.due or _reported(moment, h.finding)})
    absent = {id_: old for id_, old in before.items() if old.origin is FindingOrigin.EVIDENCE and id_ not in holding}
    tracked = {id_: advance(old, _ending(endings, old), timers) for id_, old in absent.items()}
    standing = {id_: each.finding for id_, each in tracked.items() if each.reported}
    stuck_below = [c for peer in moment.related("child") if peer.state is OperationState.ACTIVE and (c := peer.cause)]

    ids, stalls = _due_findings_and_stalls(moment, weighed, standing, moved_at, explained=bool(stuck_below))
    signals = {id_: holds._replace(due=id_ in ids) for id_, holds in holding.items()}
    signals |= {stall.finding.id: _open(moment, stall.finding, stall.origin) for stall in stalls}
    has_a_cause = {stall.finding.id for stall in stalls if stall.follows}
    unexplained = [
        h for id_, h in signals.items() if h.due and h.finding.evidence.type == "stall" and id_ not in has_a_cause
    ]
    examining = bool(unexplained) and (not moment.observation.follow_up.operator or bool(moment.observation.loading))
    if examining:
        # The operator's pods are looked at first, so that a cause among them is printed first.
        signals |= {holds.finding.id: holds._replace(due=False) for holds in unexplained}
    elif unexplained:
        since = min(holds.finding.evidence.since or moment.began for holds in unexplained)
        # Progress that has never been seen to move may have stopped long before eventwatch started.
        undated = not moved_at and any(holds.finding.evidence.reason == FROZEN for holds in unexplained)
        causes = operator_findings(moment, since, or_earlier=undated)
        signals |= {finding.id: _open(moment, finding, FindingOrigin.OPERATOR) for finding in causes}
    tracked |= {id_: advance(before.get(id_), signal, timers) for id_, signal in signals.items()}
    for id_, old in before.items():
        if id_ not in tracked:
            signal = Unsure() if examining and old.origin is FindingOrigin.OPERATOR else _ending(endings, old)
            # A stall that gives way to another has not recovered.
            replaced = old.origin is FindingOrigin.STALL and stalls and isinstance(signal, Over)
            tracked[id_] = advance(
                old, Over("movedOn", rests_on_absence=not moment.moved) if replaced else signal, timers
            )

    below = [cause for node in walk(moment.observation.tree) if (cause := moment.waits.cause_below(node))]
    below += [stall.follows for stall in stalls if stall.follows]
    reported = (each.finding for each in tracked.values() if each.reported)
    findings = Causes(reported, moment.waits, (cause.finding for cause in below)).ordered()
    return StepResult(
        {id_: each for id_, each in tracked.items() if each.stage is not Stage.ENDED},
        findings,
        {id_: each.resolution for id_, each in tracked.items() if each.resolution and before[id_].reported},
        _lost(moment, tracked),
        first_cause(moment, findings, below) or next(iter(stuck_below), None),
        bool(unexplained),
        tuple(endings.to_look_at),
    )


def _due_findings_and_stalls(
    moment: Moment, weighed: Weighed, standing: dict[str, Finding], moved_at: float | None, *, explained: bool
) -> tuple[set[str], list[Stall]]:
    """A stall opens only if no finding explains the wait. One that is open stays so beside a later cause."""
    ids = due(moment, weighed, standing)
    found = (*standing.values(), *(weighed.holding[id_].finding for id_ in ids))
    explained = explained or any(f.evidence.rank is not Rank.ADVICE and not f.evidence.bypassed for f in found)
    stalls = list(_stalls(moment, weighed, moved_at, explained))
    if stalls and not explained and (causes := _pending_causes(weighed, ids)):
        # A stall has come due, so what would explain it need not wait any longer.
        causes = {id_ for id_ in causes if has_settled(moment, weighed.holding[id_].finding)}
        lasted = {id_: holds._replace(due=holds.due or id_ in causes) for id_, holds in weighed.holding.items()}
        ids, explained = due(moment, weighed._replace(holding=lasted), standing), True
    return ids, [stall for stall in stalls if _reported(moment, stall.finding) or (not explained and _is_sure(moment))]


def _open(moment: Moment, finding: Finding, origin: FindingOrigin) -> Holds:
    return Holds(finding, finding.evidence.since or moment.now, True, origin)


def first_cause(moment: Moment, findings: list[Finding], below: list[OwnersFinding]) -> OwnersFinding | None:
    """The first finding, or the finding of another owner that it follows from."""
    if not findings:
        return None
    others = (cause for cause in below if cause.finding.cause_id == findings[0].cause_id)
    own = OwnersFinding(moment.observation.owner.ref, findings[0])
    return own if findings[0].root_cause else next(others, own)


def _reported(moment: Moment, finding: Finding) -> bool:
    before = moment.history.findings.get(finding.id)
    return bool(before and before.reported)


def _ending(endings: Endings, old: TrackedFinding) -> Over | Unsure:
    # Only an awaited object's pending trouble is worth following: it may pass to a successor, or explain a failure.
    is_followed = old.reported or (old.origin is FindingOrigin.EVIDENCE and old.finding.place.root)
    return endings.of(old.finding) if is_followed else Over("recovered")


def _stalls(moment: Moment, weighed: Weighed, moved_at: float | None, explained: bool) -> Iterator[Stall]:
    observation = moment.observation
    stall = None
    if observation.state == "active" and moment.phase and observation.phase:
        is_open = any(t.reported and t.origin is FindingOrigin.STALL for t in moment.history.findings.values())
        stall = Stalls(moment, moment.phase, weighed.notes, moved_at).find(explained and not is_open)
        yield from [stall] if stall else []
    late = observation.recurrence and overdue(moment, observation.recurrence)
    if late and (not stall or _reported(moment, late.finding)):
        yield late


def _pending_causes(weighed: Weighed, ids: set[str]) -> set[str]:
    return {
        id_
        for id_, holds in weighed.holding.items()
        if id_ not in ids and id_ not in weighed.quiet and not holds.due
        if holds.finding.evidence.wait is Wait.PATIENCE and holds.finding.evidence.rank < Rank.WAITING
    }


def _is_sure(moment: Moment) -> bool:
    """Whether a stall can be told from a cause that has not been seen."""
    observation = moment.observation
    telling = {"queue", *(("lookup", name) for name in observation.awaited)}
    telling |= {("events", uid) for uid in moment.waits.by_uid}
    if observation.loading or moment.awaits_peers or telling & observation.unreadable_sources:
        return False
    # The owner's watch can bring an old phase before the other watches bring its objects.
    return moment.timers.reached(moment.phase_seen + SETTLE) if moment.history.settled else True


def _lost(moment: Moment, tracked: dict[str, TrackedFinding]) -> dict[str, tuple[float, Finding]]:
    now = moment.now
    lost = {**moment.history.lost, **{id_: (now, t.finding) for id_, t in tracked.items() if t.resolution == "deleted"}}
    if not lost:
        return lost
    sound = {node.place.slot for node in moment.waits.by_uid.values() if node.health.ok and not node.children}
    fresh = [
        (id_, (time, finding))
        for id_, (time, finding) in lost.items()
        if time > now - WARNING_LIFE and finding.place.slot not in sound
        if id_ not in tracked or tracked[id_].stage is Stage.ENDED
    ]
    return dict(fresh[-_MOST_LOST:])
