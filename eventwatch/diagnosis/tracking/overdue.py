"""Overdue: a scheduled run that has not begun, or a recurring owner that has gone too long without a success."""

from msgspec.structs import replace

from eventwatch.diagnosis.identity import identify, make_finding
from eventwatch.diagnosis.observation import Recurrence
from eventwatch.diagnosis.state import Diagnosis, OperationState
from eventwatch.diagnosis.tracking.lifecycle import FindingOrigin
from eventwatch.diagnosis.tracking.moment import Moment
from eventwatch.diagnosis.tracking.stalls import Stall, meanwhile, quoted
from eventwatch.diagnosis.tracking.timers import Timer, TimerKind
from eventwatch.model.evidence import Evidence
from eventwatch.model.times import format_duration, format_time

OVERDUE = "Overdue"
_SOURCES = ("state", "recurrence")


def overdue(moment: Moment, recurrence: Recurrence) -> Stall | None:
    runs = moment.related("run")
    running = [run for run in runs if run.state is OperationState.ACTIVE]
    missed = _missed(moment, recurrence, running)
    late = missed or _too_old(moment, recurrence)
    if not late:
        return None
    since, what = late
    success = recurrence.last_success
    ago = (
        f"It last succeeded {format_duration(moment.now - success)} ago, at {format_time(success)}." if success else ""
    )
    # The newest run that is stuck, or else the one that failed last.
    cause = next((run.cause for run in (*running, *runs) if run.cause), None)
    keeps = [what, ago or "No success of it is on record.", _kept_by(moment, recurrence, running)]
    evidence = Evidence("stall", OVERDUE, " ".join(filter(None, keeps)), since=since, slot="schedule")
    evidence = replace(evidence, hint=quoted(cause) if cause else meanwhile(moment.observation.notes, since))
    owner = moment.observation.owner
    # Its id has no run in it: it lasts through runs that do not succeed.
    id_ = identify(owner.uid, None, evidence, owner)
    return Stall(make_finding(id_, evidence, replace(owner, sources=_SOURCES)), cause, FindingOrigin.SCHEDULE)


def _missed(moment: Moment, recurrence: Recurrence, running: list[Diagnosis]) -> tuple[float, str] | None:
    timers, timetable, grace = moment.timers, recurrence.timetable, moment.settings.stall_after
    # A schedule that was just resumed or changed has missed nothing, whatever the last run's time.
    resumed = timers.since_held(Timer(TimerKind.SCHEDULED), recurrence.paused, _SOURCES)
    seen_before = any(timer.kind is TimerKind.SCHEDULED for timer in moment.history.timers)
    changed = timers.since(Timer(TimerKind.SCHEDULED, recurrence.schedule), _SOURCES, start=None if seen_before else 0)
    in_force = max(resumed, changed)
    oldest_run = _oldest_run(moment, recurrence)
    if recurrence.paused or _run_speaks_for_itself(moment, recurrence, running, in_force):
        return None
    named = f"schedule {recurrence.schedule!r}" if recurrence.schedule else "schedule"
    if moment.observation.state == "idle":
        base = recurrence.last_begun or recurrence.last_success or moment.observation.created or moment.now
        time = timetable and timetable.after(max(base, in_force))
        if timetable and time and time <= (recurrence.last_success or 0):
            # A time that passed before the last success may have been skipped for good, and has cost nothing.
            time = timetable.after(recurrence.last_success or 0)
        time = recurrence.next_run or time
        # A run that took longer than the period has held the next one back, which is late only from its end.
        freed = max([recurrence.last_success or 0, *(run.end or 0 for run in recurrence.runs)])
        if time and timers.reached(max(time, in_force, freed) + grace):
            late = format_duration(moment.now - time)
            return time, f"The run that its {named} called for at {format_time(time)}, {late} ago, has not begun."
    base_time = recurrence.last_success or oldest_run
    first = timetable and base_time and timetable.after(max(base_time, in_force))
    second = timetable and first and timetable.after(first)
    # The run of the second time has to be given the time to succeed.
    if second and timers.reached(second + max(grace, 2 * (recurrence.last_duration or 0))):
        return second, f"Two or more times of its {named} have passed with no success."
    return None


def _oldest_run(moment: Moment, recurrence: Recurrence) -> float | None:
    """Just before the first run that is known of, while none has succeeded. Runs may be deleted as they end."""
    timer = Timer(TimerKind.SCHEDULED, "no success")
    if recurrence.last_success or not (recurrence.runs or timer in moment.history.timers):
        return None
    seen = moment.timers.since(timer, _SOURCES, start=recurrence.runs[-1].start - 60 if recurrence.runs else None)
    # A CronJob keeps only its last failure, which says nothing of how many came before.
    return min(seen, recurrence.unchanged_since or seen) if recurrence.last_outcome == "failed" else seen


def _run_speaks_for_itself(moment: Moment, recurrence: Recurrence, running: list[Diagnosis], in_force: float) -> bool:
    """A run that is under way and gets on is left to its own limits, however many scheduled times it takes."""
    if moment.observation.state == "active":
        return bool(moment.observation.progress or recurrence.last_duration or not recurrence.last_success)
    for run in running:
        unfinished = run.measured and run.operation.progress_percent != 100
        has_measure = bool(recurrence.last_duration) and recurrence.last_outcome == "succeeded" and not run.measured
        overruns_in_time = has_measure and not _follows_lost_runs(recurrence, run, in_force)
        recently_moved = run.moved_at and not moment.timers.reached(run.moved_at + moment.settings.limits.long)
        if run.gets_on and (unfinished or overruns_in_time or recently_moved):
            return True
    return False


def _follows_lost_runs(recurrence: Recurrence, run: Diagnosis, in_force: float) -> bool:
    """Two scheduled times before its own have left no success. Runs that replace each other never get to overrun."""
    time: float | None = max(recurrence.last_success or 0, in_force)
    for _ in range(3):
        time = recurrence.timetable.after(time) if recurrence.timetable and time else None
    return any(time and time <= each.start for each in recurrence.runs if each.uid == run.operation.uid)


def _too_old(moment: Moment, recurrence: Recurrence) -> tuple[float, str] | None:
    success, limit = recurrence.last_success, recurrence.max_age
    # Work that is endless and that nobody has asked to finish, such as a daemon's, has no success to wait for.
    held = moment.phase and moment.phase.endless and (recurrence.paused or recurrence.requested)
    first_run = not success and moment.observation.state == "active" and not held
    since = success or min([moment.observation.created or moment.now, *(run.start for run in recurrence.runs)])
    if not limit or first_run or not moment.timers.reached(since + limit):
        return None
    return since + limit, f"It has gone without a success for more than its maximum age of {format_duration(limit)}."


def _kept_by(moment: Moment, recurrence: Recurrence, running: list[Diagnosis]) -> str:
    if recurrence.paused:
        return "It is paused."
    if running:
        run = running[-1].operation
        start = next((each.start for each in recurrence.runs if each.uid == run.uid), moment.now)
        phase = f"is still {run.phase.name}" if run.phase else "has not ended"
        return f"{run.owner}, begun {format_duration(moment.now - start)} ago, {phase}. {recurrence.kept_by}".strip()
    if moment.observation.state == "active" and moment.phase:
        return f"The run that began {format_duration(moment.now - moment.began)} ago is still in {moment.phase.name}."
    if recurrence.kept_by:
        return recurrence.kept_by
    if recurrence.last_outcome not in (None, "succeeded"):
        return f"Its last run, {recurrence.runs[0].ref}, ended as {recurrence.last_outcome}."
    return "Check that its operator is running." if recurrence.schedule or recurrence.next_run else ""
