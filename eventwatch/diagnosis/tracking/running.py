"""One step for an owner that has not failed: weighs the evidence, ends what is over, and looks for stalls."""

from collections.abc import Iterator
from typing import NamedTuple

from eventwatch.diagnosis.observation import walk
from eventwatch.diagnosis.settings import SETTLE, WARNING_LIFE
from eventwatch.diagnosis.state import OperationState, OwnersFinding
from eventwatch.diagnosis.tracking.causes import Causes
from eventwatch.diagnosis.tracking.endings import Endings
from eventwatch.diagnosis.tracking.judge import Weighed, due, has_settled
from eventwatch.diagnosis.tracking.lifecycle import Holds, Over, Stage, TrackedFinding, Unsure, advance
from eventwatch.diagnosis.tracking.moment import Moment
from eventwatch.diagnosis.tracking.operators import operator_findings
from eventwatch.diagnosis.tracking.overdue import overdue
from eventwatch.diagnosis.tracking.stalls import Stall, Stalls
from eventwatch.model.evidence import Finding, Place, Rank, Resolution, Wait

_MOST_LOST = 20


class Step(NamedTuple):
    tracked: dict[str, TrackedFinding]
    findings: list[Finding]
    ended: dict[str, Resolution]
    lost: dict[str, tuple[float, Finding]]
    cause: OwnersFinding | None = None
    examine_operator: bool = False
    to_look_at: tuple[Place, ...] = ()


def step(moment: Moment, weighed: Weighed, moved_at: float | None) -> Step:
    before, timers = moment.history.findings, moment.timers
    troubled = {h.finding.place.uid for id_, h in weighed.holding.items() if id_ in before and before[id_].reported}
    endings = Endings(moment, troubled | {h.finding.place.uid for h in weighed.holding.values() if h.due})
    tracked = {
        id_: advance(old, _ending(endings, old), timers)
        for id_, old in before.items()
        if id_ not in weighed.holding and not _is_derived(old.finding)
    }
    standing = {id_: each.finding for id_, each in tracked.items() if each.reported}
    ids = due(moment, weighed, standing)
    explaining = [*standing.values(), *(weighed.holding[id_].finding for id_ in ids)]
    explaining = [finding for finding in explaining if not finding.evidence.bypassed]
    below = [cause for node in walk(moment.observation.tree) if (cause := moment.waits.cause_below(node))]
    stuck_below = [c for peer in moment.related("child") if peer.state is OperationState.ACTIVE and (c := peer.cause)]
    explained = bool(stuck_below) or any(
        finding.evidence.rank < Rank.WAITING or _waits(finding) for finding in explaining
    )

    stalls = list(_stalls(moment, weighed, moved_at, explained))
    if stalls and not explained and (causes := _pending_causes(weighed, ids)):
        # A stall has come due, so what would explain it need not wait any longer.
        causes = {id_ for id_ in causes if has_settled(moment, weighed.holding[id_].finding)}
        lasted = {id_: holds._replace(due=holds.due or id_ in causes) for id_, holds in weighed.holding.items()}
        ids, explained = due(moment, weighed._replace(holding=lasted), standing), True
    stated = [weighed.holding[id_] for id_ in ids if weighed.holding[id_].finding.evidence.type == "stall"]
    opening = [stall for stall in stalls if _reported(moment, stall.finding) or (not explained and _is_sure(moment))]
    unexplained = [*(stall.finding for stall in opening if not stall.follows), *(holds.finding for holds in stated)]
    examined = moment.observation.follow_up.operator and not moment.observation.loading
    if unexplained and not examined:
        # The operator's pods are looked at first, so that a cause among them is printed first.
        opening = [stall for stall in opening if _reported(moment, stall.finding)]
        ids -= {holds.finding.id for holds in stated if not _reported(moment, holds.finding)}

    signals = {id_: holds._replace(due=id_ in ids) for id_, holds in weighed.holding.items()}
    derived = [stall.finding for stall in opening]
    if unexplained and examined:
        since = min(finding.evidence.since or moment.began for finding in unexplained)
        derived += operator_findings(moment, since)
    signals |= {finding.id: Holds(finding, finding.evidence.since or moment.now, True) for finding in derived}
    tracked |= {id_: advance(before.get(id_), signal, timers) for id_, signal in signals.items()}
    for id_, old in before.items():
        if id_ not in tracked:
            unseen = unexplained and not examined and old.finding.evidence.type != "stall"
            tracked[id_] = advance(old, Unsure() if unseen else endings.of(old.finding), timers)

    below += [stall.follows for stall in opening if stall.follows]
    findings = Causes(
        (t.finding for t in tracked.values() if t.reported), moment.waits, (c.finding for c in below)
    ).ordered()
    ended = {id_: t.resolution for id_, t in tracked.items() if t.resolution and before[id_].reported}
    return Step(
        {id_: each for id_, each in tracked.items() if each.stage is not Stage.ENDED},
        findings,
        ended,
        _lost(moment, tracked),
        first_cause(moment, findings, below) or next(iter(stuck_below), None),
        bool(unexplained),
        tuple(endings.to_look_at),
    )


def first_cause(moment: Moment, findings: list[Finding], below: list[OwnersFinding]) -> OwnersFinding | None:
    """The first finding, or the finding of another owner that it follows from."""
    if not findings:
        return None
    others = (cause for cause in below if cause.finding.cause_id == findings[0].cause_id)
    own = OwnersFinding(moment.observation.owner.ref, findings[0])
    return own if findings[0].root_cause else next(others, own)


def _waits(finding: Finding) -> bool:
    return finding.evidence.rank is Rank.WAITING and not _is_derived(finding)


def _is_derived(finding: Finding) -> bool:
    """It is not weighed from the observation's evidence, but worked out once the rest is known."""
    sources = finding.place.sources
    return "stall" in sources or "recurrence" in sources or finding.place.slot.startswith("operator/")


def _reported(moment: Moment, finding: Finding) -> bool:
    before = moment.history.findings.get(finding.id)
    return bool(before and before.reported)


def _ending(endings: Endings, old: TrackedFinding) -> Over | Unsure:
    # Only an awaited object's pending trouble is worth following: it may pass to a successor, or explain a failure.
    return endings.of(old.finding) if old.reported or old.finding.place.root else Over("recovered")


def _stalls(moment: Moment, weighed: Weighed, moved_at: float | None, explained: bool) -> Iterator[Stall]:
    observation = moment.observation
    stall = None
    if observation.state == "active" and moment.phase and observation.phase:
        is_open = any(t.reported and "stall" in t.finding.place.sources for t in moment.history.findings.values())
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
