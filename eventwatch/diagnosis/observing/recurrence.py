"""A recurring owner's schedule, and how its earlier runs went."""

import contextlib
import math
from collections.abc import Iterator, Sequence
from datetime import timedelta

import msgspec

from eventwatch.diagnosis.observation import OtherSchedule, Recurrence, Related, ScheduledRun
from eventwatch.diagnosis.observing.reading import Reading
from eventwatch.model.evidence import Misconfiguration, Outcome
from eventwatch.model.objects import LOCAL, Custom
from eventwatch.model.timeouts import SETTLE
from eventwatch.model.times import format_time, parse_duration, parse_time
from eventwatch.model.timetable import timetable
from eventwatch.profiles.expressions import ExpressionError
from eventwatch.profiles.schema import Schedule

MAX_AGE, MAX_DURATION = "eventwatch/max-age", "eventwatch/max-duration"
_FEWEST_RUNS = 5
"""Runs are looked at in the order of their creation, which a restore from a backup upsets."""


class _OtherCron(msgspec.Struct, forbid_unknown_fields=True):
    name: str
    cron: str
    last: str = ""
    since: str = ""


def recurrence(reading: Reading) -> Recurrence:
    variables, spec = reading.variables, reading.spec
    runs = tuple(sorted(_runs(reading), key=lambda run: run.start, reverse=True))
    success = next((run for run in runs if run.outcome == "succeeded"), None)
    last_success = max(variables.time(spec.last_success) or 0, (success.end or success.start) if success else 0) or None
    duration = success.end - success.start if success and success.end else None
    result = Recurrence(
        last_success,
        _duration(reading) or duration,
        _last_outcome(runs, last_success),
        variables.test(spec.paused),
        variables.test(spec.requested),
        annotated(reading, MAX_AGE, reading.settings.max_age),
        unchanged_since=_unchanged_since(reading),
        runs=runs,
        max_duration=reading.result.max_duration,
    )
    return _with_schedule(reading, spec.schedule, result) if spec.schedule else result


def _last_outcome(runs: Sequence[ScheduledRun], last_success: float | None) -> Outcome | None:
    """The owner may know of a later success than the runs that it has kept."""
    newest = next((run for run in runs if run.outcome), None)
    # A success whose run is kept, and began earlier, has only ended later.
    is_unkept = last_success and not any(
        run.outcome == "succeeded" and (run.end or run.start) >= last_success for run in runs
    )
    if last_success and is_unkept and (not newest or last_success > (newest.end or newest.start)):
        return "succeeded"
    return newest.outcome if newest else None


def _with_schedule(reading: Reading, schedule: Schedule, result: Recurrence) -> Recurrence:
    variables, runs = reading.variables, result.runs
    next_run, last = variables.time(schedule.next), variables.time(schedule.last)
    last_begun = max(last or 0, runs[0].start if runs else 0) or None
    result = result._replace(next_run=next_run, last_begun=last_begun, kept_by=variables.text(schedule.kept_by))
    result = result._replace(others=tuple(_others(reading, schedule)))
    began = variables.time(schedule.last_run)
    if began and began > (result.last_success or 0) and not any(run.start >= began - SETTLE for run in runs):
        # An owner that records every success has none for this run. Of another's, nothing is known.
        if reading.spec.last_success != "":
            result = result._replace(unkept_run=began, last_outcome="failed")
        else:
            gone = variables.text(schedule.gone) or "has been deleted"
            doubt = f"Its last run, of {format_time(began)}, {gone}, so its outcome is not known."
            result = result._replace(unkept_run=began, last_outcome=None, doubt=doubt)
    if not (text := variables.text(schedule.cron).strip()):
        return result
    try:
        times = timetable(text, variables.text(schedule.time_zone), seconds_first=schedule.seconds_first)
    except ValueError as error:
        message = f"eventwatch cannot read the schedule {text!r}: {error}."
        _unreadable(reading, "ScheduleUnreadable", message)
        return result if next_run else result._replace(doubt=f"{message} It cannot tell when a run is overdue.")
    known = [*filter(None, (next_run, last)), *(run.start for run in runs[:_FEWEST_RUNS])]
    return result._replace(schedule=text, timetable=times.fitted_to(known))


def _others(reading: Reading, schedule: Schedule) -> Iterator[OtherSchedule]:
    """Those whose next time can be worked out."""
    variables = reading.variables
    try:
        crons = msgspec.convert(variables.items(schedule.others), list[_OtherCron]) if schedule.others != "" else []
    except msgspec.ValidationError as error:
        raise ExpressionError(f"schedule.others: {error}") from None
    for each in (each for each in crons if each.cron):
        last = parse_time(each.last) or 0
        since = max(last, parse_time(each.since) or 0)
        try:
            times = timetable(each.cron, variables.text(schedule.time_zone), seconds_first=schedule.seconds_first)
        except ValueError as error:
            message = f"eventwatch cannot read the {each.name} schedule {each.cron!r}: {error}."
            _unreadable(reading, "ScheduleUnreadable", message)
            continue
        yield OtherSchedule(each.name, each.cron, times.fitted_to([last] if last else []), since)


def _runs(reading: Reading) -> Iterator[ScheduledRun]:
    """Newest first, as far back as a success. Those that are under way, and the newest that has ended, are related."""
    if not reading.spec.runs:
        return
    objects = reading.lookups.find(reading.spec.runs).objects
    newest_first = sorted(objects, key=lambda o: (o.metadata.creation_timestamp or "", o.metadata.name), reverse=True)
    succeeded = ended = False
    for count, obj in enumerate(newest_first):
        if succeeded and count >= _FEWEST_RUNS:
            return
        if not (profile := reading.settings.profile_for(obj, any_labels=True)):
            continue
        with Reading(obj, profile, reading.view, reading.settings, reading.result.request) as its:
            its.read_state()
        run = its.result
        if (run.state != "idle" and not (run.state == "failed" and ended and succeeded)) or not ended:
            reading.result.related.append(Related("run", obj, profile))
        succeeded, ended = succeeded or run.outcome == "succeeded", ended or run.outcome not in (None, "canceled")
        yield ScheduledRun(obj.ref(LOCAL), obj.metadata.uid, run.began or 0, run.end, run.outcome)


def _unchanged_since(reading: Reading) -> float | None:
    owner = reading.owner
    written = parse_time(owner.spec_written) if isinstance(owner, Custom) and reading.spec.last_success != "" else None
    # A restore from a backup brings the old times of its writes, and none of its status.
    return written and max(written, reading.result.created or 0)


def _duration(reading: Reading) -> float | None:
    value = reading.spec.last_duration != "" and reading.variables.value(reading.spec.last_duration)
    if isinstance(value, timedelta):
        return value.total_seconds()
    with contextlib.suppress(ValueError):
        return (parse_duration(value) if isinstance(value, str) else float(value)) or None
    return None


def annotated(reading: Reading, key: str, default: float | None = None) -> float | None:
    """The duration in one of the owner's annotations. 0 sets no limit."""
    if (text := reading.owner.metadata.annotations.get(key)) is None:
        return default
    try:
        return parse_duration(text.strip()) or math.inf
    except ValueError as error:
        reason = "MaxAgeUnreadable" if key == MAX_AGE else "MaxDurationUnreadable"
        _unreadable(reading, reason, f"Annotation {key}: {error}.")
        return default


def _unreadable(reading: Reading, reason: str, message: str) -> None:
    reading.note(Misconfiguration(reason, message), reading.place, "it is not checked")
