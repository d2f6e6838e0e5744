"""When each finding is to open, given the others. This is the one place that decides it."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from eventwatch.diagnosis.state import OwnersFinding
from eventwatch.diagnosis.tracking import operators, stalls
from eventwatch.diagnosis.tracking.causes import Causes
from eventwatch.diagnosis.tracking.context import TrackContext
from eventwatch.diagnosis.tracking.last_run import last_run_failed
from eventwatch.diagnosis.tracking.lifecycle import Holds
from eventwatch.diagnosis.tracking.weighing import Weighed
from eventwatch.kinds.pod_evidence import CONTAINER_FAILED
from eventwatch.model.evidence import FailedAttempt, Fault, Finding, Misconfiguration, Rank, Stall, Wait
from eventwatch.model.timeouts import LAG, SETTLE, WARNING_LIFE


class Decision(NamedTuple):
    holding: dict[str, Holds]
    """Each with the time at which it is to open."""
    elsewhere: list[OwnersFinding]
    """The causes of other owners' that its stalls come from."""
    deadlines: list[float]
    stalled: bool
    """The next observation is to look into a stall."""


def decide(context: TrackContext, weighed: Weighed, standing: Sequence[Finding]) -> Decision:
    """For an operation that has not failed. `standing` has the open findings whose evidence is not there."""
    observation, now = context.observation, context.now
    times = _opening_times(context, weighed, standing)
    due = (weighed.holding[id_].finding for id_, time in times.items() if time <= now)
    explained = bool(context.stuck_child) or any(map(_explains_a_wait, (*standing, *due)))
    missed, deadlines, run_due_at = stalls.find(context, weighed.notes, explained=explained)
    if missed and not explained and (pending := _pending_causes(weighed, times, now)):
        # A stall has come due, so what would explain it need not wait any longer.
        times, explained = _opening_times(context, weighed, standing, pending), True
    # A stall opens only if no finding explains the wait. One that is open stays so beside a later cause.
    stalls_open_at = math.inf if explained or not missed else max(_sure_at(context), _causes_at(weighed, times, now))
    missed = [(holds, cause) for holds, cause in missed if stalls_open_at <= now or context.is_open(holds.finding.id)]
    holding = {id_: holds._replace(due_at=times.get(id_, math.inf)) for id_, holds in weighed.holding.items()}
    waiting = [each for each in holding.values() if isinstance(each.finding.evidence, Stall)]
    unexplained = [*(each for each in waiting if each.due_at <= now), *(holds for holds, cause in missed if not cause)]
    holding |= {holds.finding.id: holds for holds, _ in missed}

    # An idle owner needs its operator, which is then watched, only once a run is late.
    run_due_at = min([run_due_at, *(each.since for each in waiting)])
    needed_at = run_due_at + context.timing.patience if observation.state == "idle" else 0
    needs_operator = needed_at <= now and bool(observation.profile.spec.operator)
    holding |= (down := operators.down(context) if needs_operator else {})
    if unexplained and (observation.loading or not observation.request.stalled):
        # The stall is looked into first, so that its cause is printed before it.
        held = unexplained if observation.request.stalled else holding.values()
        holding |= {each.finding.id: each._replace(due_at=math.inf) for each in held}
    elif unexplained:
        holding |= operators.causes_of_stall(context, [each.finding for each in unexplained])
        deadlines += [(item.evidence.observed or 0) + WARNING_LIFE for item in observation.operator.stops]
    # To give up a look that is still loading would make the stall due again, and so on without end.
    is_looking = observation.request.stalled and bool(observation.loading)
    stalled = bool(unexplained or down) or is_looking or (needs_operator and observation.state == "idle")
    elsewhere = [cause for _, cause in missed if cause]
    return Decision(holding | last_run_failed(context), elsewhere, [*deadlines, stalls_open_at, needed_at], stalled)


def _explains_a_wait(finding: Finding) -> bool:
    evidence = finding.evidence
    may_be_noise = evidence.rank is Rank.ADVICE or (isinstance(evidence, Fault) and evidence.came_once)
    return not (may_be_noise or finding.place.skipped)


def _pending_causes(weighed: Weighed, times: Mapping[str, float], now: float) -> set[str]:
    pending = (each.finding for id_, each in weighed.holding.items() if min(times.get(id_, 0), each.due_at) > now)
    return {each.id for each in pending if each.evidence.wait is Wait.PATIENCE and each.evidence.rank < Rank.WAITING}


def _causes_at(weighed: Weighed, times: Mapping[str, float], now: float) -> float:
    """When the causes open that have lasted long enough, and only wait a moment for what is printed with them."""
    lasted = (id_ for id_, each in weighed.holding.items() if each.due_at <= now and _explains_a_wait(each.finding))
    return max((time for id_ in lasted if (time := times.get(id_, 0)) < math.inf), default=0)


def _sure_at(context: TrackContext) -> float:
    """When a stall can be told from a cause that has not been seen."""
    observation, unreadable = context.observation, context.observation.unreadable_sources
    lookups, events = (("lookup", name) for name in observation.awaited), (("events", u) for u in context.waits.by_uid)
    if observation.loading or context.awaits_peers or (unreadable and unreadable & {"queue", *lookups, *events}):
        return math.inf
    # The owner's watch can bring an old phase before the other watches bring its objects.
    return context.phase.seen + SETTLE if context.phase and context.history.caches_synced else 0


def _opening_times(
    context: TrackContext, weighed: Weighed, standing: Sequence[Finding], hurried: Collection[str] = ()
) -> dict[str, float]:
    """Those in `hurried` need not last any longer."""
    now = context.now
    findings = {
        id_: h.finding for id_, h in weighed.holding.items() if id_ not in weighed.quiet or context.is_open(id_)
    }
    times = {}
    for id_, finding in findings.items():
        due_at = _settled_at(context, finding) if id_ in hurried else weighed.holding[id_].due_at
        times[id_] = 0 if context.is_open(id_) else max(due_at, _ready_at(context, finding))

    def due() -> list[Finding]:
        return [findings[id_] for id_, time in times.items() if time <= now]

    if not (lasted := due()) and not standing:
        return times
    if len(lasted) < len(times):
        times |= _with_their_causes(context, findings, lasted, times)
        # More about an object that has a finding already is printed at once.
        troubled = {f.place.uid for f in (*standing, *due()) if f.evidence.rank < Rank.WAITING}
        for id_, finding in findings.items():
            if finding.place.is_awaited and finding.place.uid in troubled and _is_passing(finding):
                times[id_] = min(times[id_], _ready_at(context, finding))
    causes = Causes([*standing, *due()], context.waits)
    is_open = {id_ for id_, tracked in context.history.findings.items() if tracked.is_open}
    has_better = any(f.evidence.rank is not Rank.ADVICE for f in (*standing, *findings.values()))
    for finding in due():
        mere_advice = has_better and finding.evidence.rank is Rank.ADVICE and context.timing.patience
        if finding.id not in is_open and (mere_advice or causes.is_redundant(finding, is_open)):
            times[finding.id] = math.inf
    return times


def failure_causes(context: TrackContext, found: Mapping[str, Finding], *, explained: bool) -> list[Finding]:
    """Those that are printed when the operation has failed. `explained`: a real cause is known."""
    is_open = {id_ for id_ in found if context.is_open(id_)}
    minor = (Rank.UNRECOGNIZED, Rank.ADVICE)
    # A Warning that merely came at the same time adds nothing to a known cause.
    if explained and any(finding.evidence.rank not in minor for finding in found.values()):
        found = {id_: f for id_, f in found.items() if id_ in is_open or f.evidence.rank not in minor}
    causes = Causes(found.values(), context.waits)
    return [f for f in found.values() if f.id in is_open or not causes.is_redundant(f, is_open)]


def _is_passing(finding: Finding) -> bool:
    """It waits only because healthy runs have the same for a moment."""
    return finding.evidence.wait is Wait.PATIENCE and not isinstance(finding.evidence, Misconfiguration)


def _with_their_causes(
    context: TrackContext, findings: Mapping[str, Finding], lasted: list[Finding], times: Mapping[str, float]
) -> dict[str, float]:
    """The cause of a wait that has lasted need not wait out a patience of its own. The two open together."""
    causes, changed = Causes(findings.values(), context.waits), dict[str, float]()
    for finding in lasted:
        chain = causes.chain(finding) if finding.evidence.wait else []
        if pending := [cause for cause in chain if _may_hurry(cause) and times.get(cause.id, 0) > context.now]:
            together = max(_settled_at(context, cause) for cause in pending)
            changed |= {each.id: min(together, changed.get(each.id, times[each.id])) for each in pending}
            changed[finding.id] = 0 if context.is_open(finding.id) else together
    return changed


def _may_hurry(cause: Finding) -> bool:
    """A log's line that has a duration of its own is no error until it has stood for that long."""
    evidence = cause.evidence
    return bool(evidence.wait) and (evidence.type != "log" or isinstance(evidence.wait, Wait))


def _settled_at(context: TrackContext, finding: Finding) -> float:
    """A failed check may rest on an absence, which another watch is about to end."""
    if finding.evidence.type == "check" and context.history.caches_synced:
        return context.first_seen(finding.id) + SETTLE
    return _ready_at(context, finding)


def _is_of_an_attempt(finding: Finding) -> bool:
    """What was stopped from outside, as for lack of memory, has its cause already."""
    return isinstance(finding.evidence, FailedAttempt) and finding.evidence.rank > Rank.STOPPED


def _ready_at(context: TrackContext, finding: Finding) -> float:
    """When all that would be printed before it, or with it, has had time to arrive."""
    observation, evidence, place = context.observation, finding.evidence, finding.place
    # An awaited owner that has yet to be diagnosed may turn out to be at work.
    if place.ref.cluster in observation.loading or ((evidence.wait or evidence.pointer) and context.awaits_peers):
        return math.inf
    # Controllers write the status and then post the equivalent event, which is the one to be printed.
    event_follows = evidence.type == "status" and evidence.equivalent_reason not in ("", CONTAINER_FAILED)
    more_follows = context.history.caches_synced and ((event_follows and place.is_awaited) or evidence.vague)
    log_follows = None in observation.loading and isinstance(evidence, FailedAttempt) and evidence.rank > Rank.STOPPED
    # A recurring owner's first operation is about to begin, and would open this finding again under another id.
    is_new = observation.profile.spec.recurring and not observation.has_status
    # A client fails at once when its server dies, and the server's kubelet takes some seconds to say so.
    cause_follows = context.history.caches_synced and place.follows and _is_of_an_attempt(finding)
    return max(
        context.first_seen(finding.id) + SETTLE if cause_follows else 0,
        context.first_seen(finding.id) + LAG if more_follows or log_follows else 0,
        context.began + SETTLE if is_new else 0,
    )
