"""Overdue: a scheduled run that has not begun, or a recurring owner that has gone too long without a success."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from eventwatch.diagnosis.identity import identify, make_finding
from eventwatch.diagnosis.observation import Recurrence
from eventwatch.diagnosis.state import OTHER_SCHEDULE, Diagnosis, OperationState, OwnersFinding
from eventwatch.diagnosis.tracking.context import TrackContext
from eventwatch.diagnosis.tracking.timers import Timer, TimerKind
from eventwatch.model.evidence import Finding, Stall
from eventwatch.model.timeouts import RUN_START
from eventwatch.model.times import format_duration, format_time

_SOURCES = ("state", "recurrence")


class ScheduleDeadline(NamedTuple):
    since: float
    due_at: float
    words: str
    """What is wrong once it has passed."""
    is_a_start: bool = False
    """A run is to begin at `since`."""
    other: str = ""
    """The name of the other work that it is about, if it is not about the owner's runs."""


def schedule_deadlines(context: TrackContext, recurrence: Recurrence) -> list[ScheduleDeadline]:
    timers = context.timers
    # A schedule that was just resumed or changed has missed nothing, whatever the last run's time.
    resumed = timers.since_held(Timer(TimerKind.SCHEDULED), recurrence.paused, _SOURCES)
    seen_before = any(timer.kind is TimerKind.SCHEDULED for timer in context.history.timers)
    changed = timers.since(Timer(TimerKind.SCHEDULED, recurrence.schedule), _SOURCES, start=None if seen_before else 0)
    in_force, oldest_run = max(resumed, changed), _oldest_run(context, recurrence)
    not_before = math.inf if recurrence.paused else _excused_until(context, recurrence, in_force)
    missed = []
    if not_before < math.inf:
        missed = [_not_begun(context, recurrence, in_force), _no_success(context, recurrence, in_force, oldest_run)]
    deadlines = [each._replace(due_at=max(each.due_at, not_before)) for each in missed if each]
    return [
        *deadlines,
        *filter(None, [_too_old(context, recurrence)]),
        *_others_not_begun(context, recurrence, resumed),
    ]


def _others_not_begun(context: TrackContext, recurrence: Recurrence, resumed: float) -> Iterator[ScheduleDeadline]:
    for other in () if recurrence.paused else recurrence.others:
        # It starts anew when the cron is edited, and when the object of the last such work is deleted.
        timer = Timer(TimerKind.SCHEDULED, (other.name, other.cron, other.since))
        is_dated = other.since and not context.history.caches_synced
        changed = context.timers.since(timer, _SOURCES, start=0 if is_dated else None)
        if time := other.timetable.after(max(other.since, resumed, changed)):
            late = format_duration(max(0, context.now - time))
            words = (
                f"The {other.name} of its schedule {other.cron!r} was due by {format_time(time)}, {late} ago, and "
                "has not begun."
            )
            yield ScheduleDeadline(time, time + context.settings.stall_after, words, is_a_start=True, other=other.name)


def overdue(
    context: TrackContext, recurrence: Recurrence, missed: ScheduleDeadline
) -> tuple[Finding, OwnersFinding | None]:
    """The finding, and the cause of the newest run that is stuck, or else of the one that failed last."""
    if missed.other:
        message = f"{missed.words} {context.observation.advice}".strip()
        return _finding(context, message, missed, OTHER_SCHEDULE + missed.other), None
    last = "No success of it is on record."
    if success := recurrence.last_success:
        last = f"It last succeeded {format_duration(context.now - success)} ago, at {format_time(success)}."
    running, last = _running(context), recurrence.doubt or last
    message = " ".join(filter(None, [missed.words, last, _kept_by(context, recurrence, running, missed)]))
    finding = _finding(context, message, missed, "schedule")
    cause = next((run.cause for run in (*running, *context.related("run")) if run.cause), None)
    if not cause and _is_catching_up(context, running):
        finding = replace(finding, cause_id=context.history.follows.get(finding.id, ""))
    return finding, cause


def _finding(context: TrackContext, message: str, missed: ScheduleDeadline, key: str) -> Finding:
    stall, owner = Stall("Overdue", message, since=missed.since, dedup_key=key), context.observation.owner
    # Its id has no run in it: it lasts through runs that do not succeed.
    return make_finding(identify(owner.uid, None, stall, owner), stall, replace(owner, sources=_SOURCES))


def _is_catching_up(context: TrackContext, running: list[Diagnosis]) -> bool:
    """A run has lately moved on, so what held it up is still why the schedule is late."""
    phases = (run.operation.phase for run in running if run.is_progressing)
    return any(phase and context.now < phase.since + context.settings.limits.long for phase in phases)


def _running(context: TrackContext) -> list[Diagnosis]:
    return [run for run in context.related("run") if run.state is OperationState.ACTIVE]


def _may_have_succeeded(recurrence: Recurrence) -> float | None:
    """The latest time at which it may have: a run that is gone is not known to have failed."""
    return (recurrence.unkept_run if not recurrence.last_outcome else None) or recurrence.last_success


def _named(recurrence: Recurrence) -> str:
    return f"schedule {recurrence.schedule!r}" if recurrence.schedule else "schedule"


def _not_begun(context: TrackContext, recurrence: Recurrence, in_force: float) -> ScheduleDeadline | None:
    if context.observation.state != "idle":
        return None
    timetable, success = recurrence.timetable, recurrence.last_success or 0
    base = recurrence.last_begun or success or context.observation.created or context.now
    time = timetable and timetable.after(max(base, in_force))
    if timetable and time and time <= success:
        # A time that passed before the last success may have been skipped for good, and has cost nothing.
        time = timetable.after(success)
    if not (time := recurrence.next_run or time):
        return None
    # A run that took longer than the period has held the next one back, which is late only from its end.
    due_at = max(time, in_force, success, *(run.end or 0 for run in recurrence.runs)) + context.settings.stall_after
    late = format_duration(max(0, context.now - time))
    words = f"A run of its {_named(recurrence)} was due by {format_time(time)}, {late} ago, and has not begun."
    return ScheduleDeadline(time, due_at, words, is_a_start=True)


def _no_success(
    context: TrackContext, recurrence: Recurrence, in_force: float, oldest_run: float | None
) -> ScheduleDeadline | None:
    timetable, base = recurrence.timetable, _may_have_succeeded(recurrence) or oldest_run
    first = timetable and base and timetable.after(max(base, in_force))
    if not (second := timetable and first and timetable.after(first)):
        return None
    # The run of the second time has to be given the time to succeed.
    due_at = second + max(context.settings.stall_after, 2 * (recurrence.last_duration or 0))
    return ScheduleDeadline(
        second, due_at, f"Two or more times of its {_named(recurrence)} have passed with no success."
    )


def _oldest_run(context: TrackContext, recurrence: Recurrence) -> float | None:
    """Just before the first run that is known of, while none has succeeded. Runs may be deleted as they end."""
    timer = Timer(TimerKind.SCHEDULED, "no success")
    if recurrence.last_success or not (recurrence.runs or timer in context.history.timers):
        return None
    seen = context.timers.since(
        timer, _SOURCES, start=recurrence.runs[-1].start - RUN_START if recurrence.runs else None
    )
    # A CronJob keeps only its last failure, which says nothing of how many came before.
    return min(seen, recurrence.unchanged_since or seen) if recurrence.last_outcome == "failed" else seen


def _excused_until(context: TrackContext, recurrence: Recurrence, in_force: float) -> float:
    """A run that is progressing is left to its own limits, however many scheduled times it takes."""
    if context.observation.state == "active":
        has_limits = context.observation.progress or recurrence.last_duration or not recurrence.last_success
        return math.inf if has_limits else 0
    until = 0.0
    for run in (run for run in _running(context) if run.is_progressing):
        unfinished = run.measured and run.operation.progress_percent != 100
        has_measure = bool(recurrence.last_duration) and recurrence.last_outcome == "succeeded" and not run.measured
        if unfinished or (has_measure and not _follows_lost_runs(recurrence, run, in_force)):
            return math.inf
        until = max(until, run.moved_at + context.settings.limits.long if run.moved_at else 0)
    return until


def _follows_lost_runs(recurrence: Recurrence, run: Diagnosis, in_force: float) -> bool:
    """Two scheduled times before its own have left no success. Runs that replace each other never get to overrun."""
    time: float | None = max(recurrence.last_success or 0, in_force)
    for _ in range(3):
        time = recurrence.timetable.after(time) if recurrence.timetable and time else None
    return any(time and time <= each.start for each in recurrence.runs if each.uid == run.operation.uid)


def _too_old(context: TrackContext, recurrence: Recurrence) -> ScheduleDeadline | None:
    success, limit = _may_have_succeeded(recurrence), recurrence.max_age
    # Work that is endless and that nobody has asked to finish, such as a daemon's, has no success to wait for.
    held = context.phase and context.phase.endless and (recurrence.paused or recurrence.requested)
    first_run = not success and context.observation.state == "active" and not held
    since = success or min([context.observation.created or context.now, *(run.start for run in recurrence.runs)])
    if not limit or first_run:
        return None
    words = f"It has gone without a success for more than its maximum age of {format_duration(limit)}."
    return ScheduleDeadline(since + limit, since + limit, words)


def _kept_by(context: TrackContext, recurrence: Recurrence, running: list[Diagnosis], missed: ScheduleDeadline) -> str:
    if recurrence.paused:
        return "It is paused."
    if running:
        run = running[-1].operation
        start = next((each.start for each in recurrence.runs if each.uid == run.uid), context.now)
        phase = f"is still {run.phase.name}" if run.phase else "has not ended"
        return f"{run.owner}, begun {format_duration(context.now - start)} ago, {phase}. {recurrence.kept_by}".strip()
    if context.observation.state == "active" and context.phase:
        return (
            f"The run that began {format_duration(context.now - context.began)} ago is still in {context.phase.name}."
        )
    if recurrence.kept_by:
        return recurrence.kept_by
    if recurrence.last_outcome not in (None, "succeeded") and not missed.is_a_start:
        named = "" if recurrence.unkept_run else f", {recurrence.runs[0].ref},"
        return f"Its last run{named} ended as {recurrence.last_outcome}."
    return context.observation.advice if missed.is_a_start else ""
