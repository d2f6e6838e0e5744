"""By when an active operation has to move. Each rule gives deadlines, and stalls.py reports those that have passed."""

from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from eventwatch.diagnosis.observation import AwaitedObject, ObservedPhase, walk
from eventwatch.diagnosis.state import OperationState, Phase
from eventwatch.diagnosis.tracking.context import TrackContext
from eventwatch.diagnosis.tracking.timers import Timer, TimerKind
from eventwatch.kinds.pod import Pod
from eventwatch.model.evidence import Level
from eventwatch.model.timeouts import OVERRUN_FACTOR
from eventwatch.model.times import parse_duration, parse_time

STALLED, FROZEN, OVERRUNNING = "Stalled", "ProgressFrozen", "Overrunning"


class Missed(Enum):
    """What has not happened if a deadline passes."""

    START = auto()
    """An awaited object has not got started."""
    NEXT_STEP = auto()
    """The work has ended, and the phase has not."""
    PHASE_END = auto()
    PROGRESS = auto()
    USUAL_END = auto()
    """The run has not ended in the time that its last one suggests."""
    LATEST_END = auto()

    @property
    def reason(self) -> str:
        return {Missed.PROGRESS: FROZEN, Missed.USUAL_END: OVERRUNNING, Missed.LATEST_END: OVERRUNNING}.get(
            self, STALLED
        )


class Deadline(NamedTuple):
    missed: Missed
    since: float
    due_at: float
    nodes: tuple[AwaitedObject, ...] = ()


def sources(context: TrackContext) -> tuple[object, ...]:
    """While one of these cannot be read, nothing is known about a stall."""
    return ("phase", "stall", "queue", "progress", *(("lookup", name) for name in context.observation.awaited))


def usual_duration(context: TrackContext) -> float | None:
    recurrences = [context.observation.recurrence, *(peer.recurrence for peer in context.related("schedule"))]
    return next((each.last_duration for each in recurrences if each and each.last_duration), None)


def annotated_limit(context: TrackContext) -> float | None:
    """The owner's own, or its schedule's."""
    schedules = (peer.recurrence.max_duration for peer in context.related("schedule") if peer.recurrence)
    return next(filter(None, (context.observation.max_duration, *schedules)), None)


class Deadlines:
    def __init__(self, context: TrackContext, phase: Phase, observed: ObservedPhase, *, explained: bool) -> None:
        """`explained` says that a finding accounts for the wait. The time that it does so does not count."""
        self._context, self._observation, self._timers = context, context.observation, context.timers
        self._phase, self._spec, self._sources = phase, observed.spec, sources(context)
        self._moved_at = context.moved_at or 0
        self.queued = any(peer.is_progressing for peer in context.related("ahead"))
        self.limit = min(context.settings.stall_after, parse_duration(self._spec.stall_after or "9999d"))
        self._last_work = self._since_held(TimerKind.NOT_WORKING, bool(context.waits.working))
        self._unexplained = self._since_held(TimerKind.UNEXPLAINED, explained or self.queued)
        self.all = [*self._stalled(), *self._frozen(), *self._overrunning()]

    def _since_held(self, kind: TimerKind, held: bool) -> float:
        return self._timers.since_held(Timer(kind), held, self._sources)

    def _is_open(self, reason: str) -> bool:
        return any(t.is_open and t.finding.evidence.reason == reason for t in self._context.history.findings.values())

    def _stalled(self) -> Iterator[Deadline]:
        working, tree = self._context.waits.working, self._observation.tree
        began, waiting = max(self._phase.since, self._unexplained), dict(self._waiting())
        yield from self._absent(began, waiting)
        if self._spec.long or working or (self._last_work and self._is_open(STALLED)):
            # Work may take hours, but getting it started may not.
            for node, since in waiting.items():
                yield Deadline(Missed.START, max(began, since), max(began, since) + self.limit, (node,))
            yield from () if self._spec.long or self._phase.endless else self._initializing(began)
        if self._phase.endless:
            return
        if self._spec.long or self._spec.ends_with:
            yield from self._work_ended(began)
        if not (self._spec.long or working):
            arrivals = (node.health.since or 0 for node in walk(tree) if node.health.ok and not node.gone)
            since = max(began, self._moved_at, *arrivals, self._last_work)
            unhealthy = () if self._spec.waits_for else (node for node in tree if not (node.gone or node.health.ok))
            yield Deadline(Missed.PHASE_END, since, since + self.limit, tuple(waiting or unhealthy))

    def _absent(self, began: float, waiting: dict[AwaitedObject, float]) -> Iterator[Deadline]:
        """An awaited object that was there and is gone, or that nobody is about to make, is a fact."""
        missing = {(node.place.lookup, node.sought): node for node in waiting if node.sought}
        found, before = self._observation.found, self._context.history.timers
        for key in (*found, *missing):
            timer = Timer(TimerKind.FOUND, (self._phase.name, key))
            if was_there := key in found or timer in before:
                self._timers.since(timer, self._sources)
            if (node := missing.get(key)) and (was_there or node.remedy):
                since = max(began, waiting[node])
                yield Deadline(Missed.START, since, since + min(self.limit, self._context.timing.patience), (node,))

    def _initializing(self, began: float) -> Iterator[Deadline]:
        """An init container may be the work of a long phase. In a short one it has a limit."""
        for node in self._context.waits.by_uid.values():
            if isinstance(node.obj, Pod) and node.health.level is Level.WORKING and not node.gone:
                since = max(began, node.health.since or 0)
                yield Deadline(Missed.START, since, since + self._context.settings.limits.copy, (node,))

    def _waiting(self) -> Iterator[tuple[AwaitedObject, float]]:
        """Each blocker, and since when nobody has been working on it."""
        waits, timers = self._context.waits, self._timers
        blockers = set(waits.blockers)
        at_start_up = None if self._context.history.caches_synced else self._phase.since
        for node in walk(self._observation.tree):
            key, sources = node.place.uid or node.place.dedup_key, node.place.sources
            is_working = waits.is_working(node) or node.health.level is Level.WORKING
            idle_since = timers.since_held(Timer(TimerKind.NOT_WORKING, key), is_working, sources)
            changed = max((need.health.since or 0 for need in node.needs), default=0)
            if node in blockers:
                stated = node.health.work_ended or (node.health.since if node.health.level is Level.WAITING else None)
                # A wait in an old phase is no older than its object, or than the last change of what that needs.
                start = at_start_up and max(at_start_up, changed, self._created(node))
                yield node, max(stated or timers.since(Timer(TimerKind.WAITING, key), sources, start=start), idle_since)
            elif node.has_no_worker:
                yield (
                    node,
                    timers.since(Timer(TimerKind.WAITING, key), sources, start=at_start_up and (changed or None)),
                )

    def _created(self, node: AwaitedObject) -> float:
        counts = node.obj and self._observation.creation_counts
        return (counts and node.obj and parse_time(node.obj.metadata.creation_timestamp)) or 0

    def _work_ended(self, began: float) -> Iterator[Deadline]:
        observation, named, ends = self._observation, self._spec.ends_with, []
        if observation.progress and observation.progress.percent != 100 and not named:
            return
        work = [node for node in observation.tree if not named or node.place.lookup in named]
        for node in work:
            peer = self._context.peers.get(node.place.uid) if node.delegated else None
            if peer and peer.state in (OperationState.IDLE, OperationState.FAILED):
                ends.append(peer.end)
            elif node.health.level is Level.DONE:
                ends.append(node.health.since)
            elif not node.gone:
                return
        if ends and not observation.unreadable_sources.intersection(self._sources):
            ended = max(end or 0 for end in ends) if all(ends) else None
            since = max(self._timers.since(Timer(TimerKind.WAITING), self._sources, start=ended), began, self._moved_at)
            yield Deadline(Missed.NEXT_STEP, since, since + self.limit, tuple(node for node in work if not node.gone))

    def _frozen(self) -> Iterator[Deadline]:
        context = self._context
        # A long phase that turns short at its time limit has not recovered by that.
        if self._observation.shows_progress and (self._spec.long or self._is_open(FROZEN)) and not self._phase.endless:
            # The cluster does not say when an amount last changed, so this counts only from when eventwatch saw it.
            seen = self._timers.since(Timer(TimerKind.MEASURED), self._sources)
            since = max(seen, self._phase.seen, self._unexplained, self._moved_at, self._last_work)
            limit = max(context.settings.limits.long, parse_duration(self._spec.frozen_after or "0s"))
            yield Deadline(Missed.PROGRESS, since, max(since + limit, self._next_completion()))

    def _next_completion(self) -> float:
        """A Job's count moves only when a pod ends, so a pod is given three times as long as the slowest so far."""
        job = self._context.waits.by_uid.get(self._observation.owner.uid)
        pods = [(node.health, node.obj) for node in (job.needs if job else ()) if isinstance(node.obj, Pod)]
        runs = [(health, start) for health, pod in pods if (start := parse_time(pod.status.start_time))]
        took = max(((health.since or start) - start for health, start in runs if health.level is Level.DONE), default=0)
        return max((start for _, start in runs), default=0) + 3 * took

    def _overrunning(self) -> Iterator[Deadline]:
        context, observation = self._context, self._observation
        paused = self._phase.endless or self.queued or bool(observation.recurrence and observation.recurrence.paused)
        since = max(context.began, self._unexplained, self._since_held(TimerKind.RUNNING, paused), self._worker_start())
        if context.is_measured:
            return
        since, limit = max(since, self._moved_at), annotated_limit(context)
        if (usual := usual_duration(context)) and not limit:
            yield Deadline(Missed.USUAL_END, since, since + max(OVERRUN_FACTOR * usual, context.settings.limits.long))
        else:
            # An owner that was restored with its status has not run here for as long as that says.
            since = max(since, self._phase.since, observation.created or 0)
            yield Deadline(Missed.LATEST_END, since, since + (limit or context.settings.max_duration))

    def _worker_start(self) -> float:
        """When the work began that was running at start-up. Before that, the run may have been paused or held up."""
        context, timer = self._context, Timer(TimerKind.RUNNING, "worker")
        if context.history.caches_synced:
            return self._timers.since(timer, self._sources, start=0)
        pods = (node for node in context.waits.by_uid.values() if isinstance(node.obj, Pod) and not node.gone)
        starts = [node.health.since or 0 for node in pods if node.health.level is Level.HEALTHY]
        return 0 if self._observation.loading else self._timers.since(timer, start=min(starts, default=0))
