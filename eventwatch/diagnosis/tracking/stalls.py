"""Work that goes nowhere while nothing explains it: Stalled, ProgressFrozen and Overrunning."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from eventwatch.diagnosis.identity import make_finding
from eventwatch.diagnosis.observation import AwaitedObject, walk
from eventwatch.diagnosis.state import OperationState, OwnersFinding, Phase
from eventwatch.diagnosis.tracking.lifecycle import FindingOrigin
from eventwatch.diagnosis.tracking.moment import Moment
from eventwatch.diagnosis.tracking.timers import Timer, TimerKind
from eventwatch.kinds.job import Job
from eventwatch.kinds.pod import Pod
from eventwatch.model.evidence import Evidence, Finding, Level, Note, Place
from eventwatch.model.text import cut, listing
from eventwatch.model.times import format_duration, parse_duration, parse_time

_OVERRUN = 10
FROZEN = "ProgressFrozen"
_CHECK_OPERATOR = "Check that the operator is running, and read its log."


class Stall(NamedTuple):
    finding: Finding
    follows: OwnersFinding | None = None
    """The cause of another owner's that it comes from."""
    origin: FindingOrigin = FindingOrigin.STALL


def quoted(cause: OwnersFinding) -> str:
    evidence = cause.finding.evidence
    return f"{evidence.reason} on {cause.finding.place.ref}: {cut(evidence.message, 1000)}"


def meanwhile(notes: Sequence[Note], since: float) -> str:
    """Quotes the newest Warning since that time among the notes. Empty if there is none."""
    recent = [note for note in notes if note.evidence.event and (note.evidence.observed or 0) >= since]
    if not (note := max(recent, key=lambda each: each.evidence.observed or 0, default=None)):
        return ""
    return f"Meanwhile {note.place.ref} had the Warning {note.evidence.reason}: {cut(note.evidence.message, 400)}"


class Stalls:
    def __init__(self, moment: Moment, phase: Phase, notes: Sequence[Note], moved_at: float | None) -> None:
        assert moment.observation.phase
        self._moment = moment
        self._observation = moment.observation
        self._timers = moment.timers
        self._phase = phase
        self._spec = moment.observation.phase.spec
        self._notes = notes
        self._moved_at = moved_at or 0
        self._ahead = [peer for peer in moment.related("ahead") if peer.state is OperationState.ACTIVE]
        self._queued = any(peer.gets_on for peer in self._ahead)
        lookups = (("lookup", name) for name in moment.observation.awaited)
        self._sources = ("phase", "stall", "queue", "progress", *lookups)
        self._last_work = self._timers.since_held(
            Timer(TimerKind.NOT_WORKING), bool(moment.waits.working), self._sources
        )
        self._limit = min(moment.settings.stall_after, parse_duration(self._spec.stall_after or "9999d"))

    def find(self, explained: bool) -> Stall | None:
        """`explained` says that a finding accounts for the wait. The time that it does so does not count."""
        timers = self._timers
        unexplained = timers.since_held(Timer(TimerKind.UNEXPLAINED), explained or self._queued, self._sources)
        stuck_ahead = next((peer for peer in self._ahead if peer.cause), None)
        # Each is asked, so that the timers of all of them run.
        found = [self._stalled(unexplained), self._frozen(unexplained), self._overrunning(unexplained)]
        if stuck_ahead and stuck_ahead.cause and not self._queued:
            if not timers.reached(self._phase.since + min(self._limit, self._moment.settings.patience)):
                return None
            words = f"It is queued behind {stuck_ahead.operation.owner}, which is stuck. {quoted(stuck_ahead.cause)}"
            return Stall(self._stall("Stalled", self._phase.since, words), stuck_ahead.cause)
        # One that is open and still holds is not replaced by another.
        known = self._moment.history.findings
        holding = sorted(filter(None, found), key=lambda finding: finding.id not in known)
        return Stall(holding[0]) if holding else None

    def _stalled(self, unexplained: float) -> Finding | None:
        waits, tree = self._moment.waits, self._observation.tree
        began = max(self._phase.since, unexplained)
        waiting = dict(self._waiting())
        if self._spec.long or waits.working or (self._last_work and self._is_open("Stalled")):
            # Work may take hours, but getting it started may not.
            times = {node: max(began, since) for node, since in waiting.items()}
            late = {node: since for node, since in times.items() if self._timers.reached(since + self._limit)}
            late |= dict(self._still_starting(began))
            if late:
                return self._stall("Stalled", min(late.values()), self._waits_on(list(late)), list(late))
            if self._spec.long or waits.working:
                return self._nothing_left(began) if self._spec.long else None
        arrivals = (node.health.since or 0 for node in walk(tree) if node.health.ok and not node.gone)
        since = max(began, self._moved_at, *arrivals, self._last_work)
        if self._phase.endless or not self._timers.reached(since + self._limit):
            return None
        blockers = list(waiting)
        if not blockers and not self._spec.waits_for:
            blockers = [node for node in tree if not node.gone and not node.health.ok]
        return self._stall("Stalled", since, self._waits_on(blockers), blockers)

    def _is_open(self, reason: str) -> bool:
        return any(t.reported and t.finding.evidence.reason == reason for t in self._moment.history.findings.values())

    def _still_starting(self, began: float) -> Iterator[tuple[AwaitedObject, float]]:
        """An init container may be the work of a long phase. In a short one it is not believed for ever."""
        if self._spec.long or self._phase.endless:
            return
        for node in self._moment.waits.by_uid.values():
            if isinstance(node.obj, Pod) and node.health.level is Level.WORKING and not node.gone:
                since = max(began, node.health.since or 0)
                if self._timers.reached(since + self._moment.settings.limits.copy):
                    yield node, since

    def _waiting(self) -> Iterator[tuple[AwaitedObject, float]]:
        """Each blocker, and since when nobody has been at work on it."""
        moment, timers = self._moment, self._timers
        blockers = set(moment.waits.blockers)
        at_start_up = None if moment.history.settled else self._phase.since
        for node in walk(self._observation.tree):
            key, sources = node.place.uid or node.place.slot, node.place.sources
            idle_since = timers.since_held(Timer(TimerKind.NOT_WORKING, key), moment.waits.is_working(node), sources)
            if node in blockers:
                stated = node.health.work_ended or (node.health.since if node.health.level is Level.WAITING else None)
                start = at_start_up and max(at_start_up, self._last_change(node))
                seen = stated or timers.since(Timer(TimerKind.WAITING, key), sources, start=start)
                yield node, max(seen, idle_since)
            elif _has_no_worker(node):
                ended = max((child.health.since or 0 for child in node.needs), default=0)
                yield node, timers.since(Timer(TimerKind.WAITING, key), sources, start=at_start_up and (ended or None))

    def _last_change(self, node: AwaitedObject) -> float:
        """A wait in an old phase is no older than its object, or than the last change of what that needs."""
        made = node.obj and self._observation.creation_counts and parse_time(node.obj.metadata.creation_timestamp)
        return max([made or 0, *(need.health.since or 0 for need in node.needs)])

    def _nothing_left(self, began: float) -> Finding | None:
        """All the work has ended, and the phase has not."""
        observation, ends = self._observation, []
        progress = observation.progress
        if self._phase.endless or (progress and progress.percent != 100):
            return None
        for node in observation.tree:
            peer = self._moment.peers.get(node.place.uid) if node.delegated else None
            if peer and peer.state in (OperationState.IDLE, OperationState.FAILED):
                ends.append(peer.end)
            elif node.health.level is Level.DONE:
                ends.append(node.health.since)
            elif not node.gone:
                return None
        if not ends or observation.unreadable_sources.intersection(self._sources):
            return None
        ended = max(end or 0 for end in ends) if all(ends) else None
        since = self._timers.since(Timer(TimerKind.WAITING), self._sources, start=ended)
        since = max(since, began, self._moved_at)
        if not self._timers.reached(since + self._limit):
            return None
        done = listing([str(node.place.ref) for node in observation.tree if not node.gone])
        return self._stall("Stalled", since, f"Its work has ended ({done}), but the phase has not. {_CHECK_OPERATOR}")

    def _frozen(self, unexplained: float) -> Finding | None:
        moment, progress = self._moment, self._observation.progress
        # A long phase that turns short at its time limit has not recovered by that.
        if not progress or not (self._spec.long or self._is_open(FROZEN)) or self._phase.endless:
            return None
        # The cluster does not say when an amount last changed, so this counts only from when eventwatch saw it.
        seen = self._timers.since(Timer(TimerKind.NO_PROGRESS, progress.marks), self._sources)
        since = max(seen, moment.phase_seen, unexplained, self._moved_at, self._last_work)
        limit = max(moment.settings.limits.long, parse_duration(self._spec.frozen_after or "0s"))
        if not self._timers.reached(max(since + limit, self._next_completion())):
            return None
        amount = f"at {progress.percent}%" if progress.percent is not None else "the same"
        message = f"Progress has stayed {amount} for {format_duration(moment.now - since)} in phase {self._phase.name}."
        return self._of_running_work(FROZEN, since, message)

    def _next_completion(self) -> float:
        """A Job's count moves only when a pod ends, so a pod is given three times as long as the slowest so far."""
        job = self._moment.waits.by_uid.get(self._observation.owner.uid)
        pods = [(node.health, node.obj) for node in (job.needs if job else ()) if isinstance(node.obj, Pod)]
        runs = [(health, start) for health, pod in pods if (start := parse_time(pod.status.start_time))]
        took = max(((health.since or start) - start for health, start in runs if health.level is Level.DONE), default=0)
        return max((start for _, start in runs), default=0) + 3 * took

    def _overrunning(self, unexplained: float) -> Finding | None:
        moment, observation = self._moment, self._observation
        recurrences = [observation.recurrence, *(peer.recurrence for peer in moment.related("schedule"))]
        usual = next((each.last_duration for each in recurrences if each and each.last_duration), None)
        paused = self._phase.endless or self._queued or bool(observation.recurrence and observation.recurrence.paused)
        since = max(moment.began, unexplained, self._timers.since_held(Timer(TimerKind.RUNNING), paused, self._sources))
        since = max(since, self._worker_started())
        if not usual or observation.progress or any(peer.measured for peer in moment.related("child")):
            return None
        if not self._timers.reached(since + max(_OVERRUN * usual, moment.settings.limits.long)):
            return None
        message = (
            f"This run has lasted {format_duration(moment.now - since)}, with no progress to show. "
            f"The last successful one took {format_duration(usual)}."
        )
        return self._of_running_work("Overrunning", since, message)

    def _worker_started(self) -> float:
        """When the work began that was running at start-up. Before that, the run may have been paused or held up."""
        moment, timer = self._moment, Timer(TimerKind.RUNNING, "worker")
        if moment.history.settled:
            return self._timers.since(timer, self._sources, start=0)
        pods = (node for node in moment.waits.by_uid.values() if isinstance(node.obj, Pod) and not node.gone)
        starts = [node.health.since or 0 for node in pods if node.health.level is Level.HEALTHY]
        return 0 if self._observation.loading else self._timers.since(timer, start=min(starts, default=0))

    def _of_running_work(self, reason: str, since: float, message: str) -> Finding:
        pods = [n for n in walk(self._observation.tree) if n.place.ref.kind.name == "Pod" and not n.gone]
        running = [node for node in pods if node.health.level in (Level.HEALTHY, Level.WORKING)]
        busy = [_describe(node) for node in self._moment.waits.by_uid.values() if node.activity]
        if running:
            ref = running[0].place.ref
            message += f" {ref} is running, and its log may say on what: kubectl logs -n {ref.namespace} {ref.name}"
        elif busy:
            message += f" It waits on {listing(busy, between='; and on ')}."
        else:
            message += f" {_CHECK_OPERATOR}"
        return self._finding(Evidence("stall", reason, message, since=since, slot="run"), running)

    def _waits_on(self, blockers: list[AwaitedObject]) -> str:
        awaited = listing([_describe(node) for node in blockers], between="; and on ")
        words = " ".join(filter(None, [awaited and f"It waits on {awaited}.", self._observation.waits_for]))
        if not words and not self._observation.has_status:
            kind = self._observation.owner.ref.kind.name
            return f"No controller has written a status to this {kind}. Check that its operator is running."
        return words or f"No awaited object shows a fault. {_CHECK_OPERATOR}"

    def _stall(self, reason: str, since: float, words: str, about: Sequence[AwaitedObject] = ()) -> Finding:
        message = f"No progress for {format_duration(self._moment.now - since)} in phase {self._phase.name}. {words}"
        slot = f"phase/{self._phase.name}" if self._spec.slot is None else self._spec.slot
        return self._finding(Evidence("stall", reason, message, since=since, slot=slot, shared=_lacking(about)), about)

    def _finding(self, evidence: Evidence, about: Sequence[AwaitedObject]) -> Finding:
        owner = self._observation.owner
        place: Place = next((node.place for node in about if node.obj), owner)
        sources = (*self._sources, *(key for node in walk(self._observation.tree) for key in node.place.sources))
        evidence = replace(evidence, hint=meanwhile(self._notes, evidence.since or 0))
        place = replace(place, sources=tuple(dict.fromkeys(sources)))
        return make_finding(self._moment.identify(evidence, owner), evidence, place)


def _lacking(blockers: Sequence[AwaitedObject]) -> str:
    """If all that it waits on is one missing object, such as a Node's agent, what tells that object from others."""
    if len(blockers) != 1 or not (query := blockers[0].sought):
        return ""
    return repr((query.cluster.name, *query.kind, query.namespace, query.name, query.link, query.labels, query.fields))


def _has_no_worker(node: AwaitedObject) -> bool:
    """A Job that counts active pods, though none of them is left."""
    ended = (Level.DONE, Level.FAILED)
    return (
        node.has_attempts
        and isinstance(node.obj, Job)
        and node.obj.wanted > 0
        and node.obj.runs_here
        and node.health.level is Level.HEALTHY
        and not node.gone
        and all(child.gone or child.health.level in ended for child in node.needs)
    )


def _describe(node: AwaitedObject) -> str:
    if not node.obj:
        return f"{node.place.ref if node.place.ref.name else 'the ' + node.place.what}, which does not exist"
    words = ", ".join(
        [node.health.words, *([node.activity.words] if node.activity and node.health.level is Level.WAITING else [])]
    )
    if _has_no_worker(node):
        words += ", but none of its pods is running"
    return f"{node.place.ref} ({words}){' to go away' if node.lookup.to_go else ''}"
