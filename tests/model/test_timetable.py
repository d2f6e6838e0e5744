"""Schedules are read as the operators' cron library reads them."""

import pytest

from eventwatch.model.times import format_time, parse_time
from eventwatch.model.timetable import timetable


@pytest.mark.parametrize(
    ("text", "zone", "after", "expected"),
    [
        ("*/15 * * * *", "UTC", "2027-01-15T08:00:00Z", "2027-01-15T08:15:00Z"),
        ("@daily", "UTC", "2027-01-15T08:00:00Z", "2027-01-16T00:00:00Z"),
        ("@weekly", "UTC", "2027-01-15T08:00:00Z", "2027-01-17T00:00:00Z"),
        ("@every 1h30m", "UTC", "2027-01-15T08:00:07Z", "2027-01-15T09:30:07Z"),
        ("0 3 ? * MON-FRI", "UTC", "2027-01-15T08:00:00Z", "2027-01-18T03:00:00Z"),
        ("0 3 * * *", "Asia/Kolkata", "2027-01-15T08:00:00Z", "2027-01-15T21:30:00Z"),
        ("CRON_TZ=Europe/Berlin 0 3 * * *", "UTC", "2027-07-15T08:00:00Z", "2027-07-16T01:00:00Z"),
        # Either day field may match once both are restricted, and a step restricts.
        ("0 0 */10 * SUN", "UTC", "2027-01-15T08:00:00Z", "2027-01-17T00:00:00Z"),
        # The week ends on Saturday, so this is Monday, Wednesday and Friday.
        ("0 0 * * 1/2", "UTC", "2027-01-15T08:00:00Z", "2027-01-18T00:00:00Z"),
        ("0 0 31 2 MON", "UTC", "2027-01-15T08:00:00Z", "2027-02-01T00:00:00Z"),
        # 02:30 does not exist on the day that daylight saving begins.
        ("30 2 * * *", "Europe/Berlin", "2027-03-27T02:00:00Z", "2027-03-29T00:30:00Z"),
        ("30 2 * * *", "Europe/Berlin", "2027-10-31T01:40:00Z", "2027-11-01T01:30:00Z"),
    ],
)
def test_the_next_time(text, zone, after, expected):
    assert format_time(timetable(text, zone).after(parse_time(after))) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0 0 3 * * *", "2027-01-16T03:00:00Z"),
        ("30 */2 * * *", "2027-01-15T08:00:30Z"),
        ("0 0 0 */10 * SUN", "2027-01-17T00:00:00Z"),
        ("@daily", "2027-01-16T00:00:00Z"),
    ],
)
def test_seconds_come_first_and_the_day_of_the_week_is_optional(text, expected):
    assert format_time(timetable(text, "UTC", seconds_first=True).after(parse_time("2027-01-15T08:00:00Z"))) == expected


@pytest.mark.parametrize("text", ["0 3 * *", "61 * * * *", "@often", "@every now", "TZ=../../etc 0 3 * * *"])
def test_what_cannot_be_read_raises_a_value_error(text):
    with pytest.raises(ValueError, match=r"\w"):
        timetable(text)


def test_a_day_that_the_month_does_not_have_is_accepted_and_never_comes():
    assert timetable("0 0 31 2 *").after(parse_time("2027-01-15T08:00:00Z")) is None


@pytest.mark.parametrize(
    ("text", "runs", "expected"),
    [
        ("0 3 * * *", ["2027-01-15T01:00:04Z"], "2027-01-16T01:00:00Z"),
        ("0 3 * * *", ["2027-01-15T08:00:00Z"], "2027-01-16T08:00:00Z"),
        # One that was started by hand fits no zone, and the one before it does.
        ("0 3 * * *", ["2027-01-15T01:07:00Z", "2027-01-14T03:00:00Z"], "2027-01-15T03:00:00Z"),
        # In Berlin summer time ends that night, and in Johannesburg there is none.
        ("0 12 * * *", ["2027-10-30T10:00:00Z"], "2027-10-31T11:00:00Z"),
        # It was the last of Berlin's day. In UTC one more would be due at 17:00.
        ("0 14-17 * * *", ["2027-01-14T16:00:00Z", "2027-01-14T14:00:00Z"], "2027-01-15T13:00:00Z"),
    ],
)
def test_without_a_zone_a_run_is_due_by_the_latest_time_in_any_zone_that_fits_the_known_runs(text, runs, expected):
    times = [parse_time(run) for run in runs]
    assert format_time(timetable(text).fitted_to(times).after(times[0])) == expected
