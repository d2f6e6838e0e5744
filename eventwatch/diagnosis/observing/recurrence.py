"""A recurring owner's schedule, and how its earlier runs went."""

import contextlib
from collections.abc import Iterator
from datetime import timedelta

from eventwatch.diagnosis.observation import Recurrence, Related, ScheduledRun
from eventwatch.diagnosis.observing.reading import Reading
from eventwatch.model.evidence import Misconfiguration
from eventwatch.model.objects import LOCAL, Custom
from eventwatch.model.times import parse_duration, parse_time
from eventwatch.model.timetable import timetable

MAX_AGE = "eventwatch/max-age"
_FEWEST_RUNS = 5
"""Runs are looked at in the order of their creation, which a restore from a backup upsets."""


def recurrence(reading: Reading) -> Recurrence:
    variables, spec = reading.variables, reading.spec
    runs = tuple(sorted(_runs(reading), key=lambda run: run.start, reverse=True))
    success = next((run for run in runs if run.outcome == "succeeded"), None)
    last_success = max(variables.time(spec.last_success) or 0, (success.end or success.start) if success else 0) or None
    duration = success.end - success.start if success and success.end else None
    result = Recurrence(
        last_success,
        _duration(reading) or duration,
        next((run.outcome for run in runs if run.outcome), "succeeded" if last_success else None),
        variables.test(spec.paused),
        variables.test(spec.requested),
        _max_age(reading),
        unchanged_since=_unchanged_since(reading),
        runs=runs,
    )
    if not spec.schedule:
        return result
    text = variables.text(spec.schedule.cron).strip()
    last = max(variables.time(spec.schedule.last) or 0, runs[0].start if runs else 0) or None
    result = result._replace(
        next_run=variables.time(spec.schedule.next), last_begun=last, kept_by=variables.text(spec.schedule.kept_by)
    )
    if not text:
        return result
    try:
        times = timetable(text, variables.text(spec.schedule.time_zone))
    except ValueError as error:
        _unreadable(reading, "ScheduleUnreadable", f"eventwatch cannot read the schedule {text!r}: {error}.")
        return result
    known = result.next_run or variables.time(spec.schedule.last)
    return result._replace(schedule=text, timetable=times.aligned_with(known) if known else times)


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
        succeeded, ended = succeeded or run.outcome == "succeeded", ended or bool(run.outcome)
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


def _max_age(reading: Reading) -> float | None:
    text = reading.owner.metadata.annotations.get(MAX_AGE)
    try:
        return reading.settings.max_age if text is None else parse_duration(text.strip()) or None
    except ValueError as error:
        _unreadable(reading, "MaxAgeUnreadable", f"Annotation {MAX_AGE}: {error}.")
        return reading.settings.max_age


def _unreadable(reading: Reading, reason: str, message: str) -> None:
    reading.note(Misconfiguration(reason, message), reading.place, "it is not checked")
