"""Schedules are read as the operators' cron library reads them."""

import pytest

from eventwatch.model.times import format_time, parse_time
from eventwatch.model.timetable import timetable


@pytest.mark.parametrize(
    ("text", "zone", "after", "expected"),
    [
        ("*/15 * * * *", "", "2027-01-15T08:00:00Z", "2027-01-15T08:15:00Z"),
        ("@daily", "", "2027-01-15T08:00:00Z", "2027-01-16T00:00:00Z"),
        ("@weekly", "", "2027-01-15T08:00:00Z", "2027-01-17T00:00:00Z"),
        ("@every 1h30m", "", "2027-01-15T08:00:07Z", "2027-01-15T09:30:07Z"),
        ("0 3 ? * MON-FRI", "", "2027-01-15T08:00:00Z", "2027-01-18T03:00:00Z"),
        ("0 3 * * *", "Asia/Kolkata", "2027-01-15T08:00:00Z", "2027-01-15T21:30:00Z"),
        ("CRON_TZ=Europe/Berlin 0 3 * * *", "", "2027-07-15T08:00:00Z", "2027-07-16T01:00:00Z"),
        # Either day field may match once both are restricted, and a step restricts.
        ("0 0 */10 * SUN", "", "2027-01-15T08:00:00Z", "2027-01-17T00:00:00Z"),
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
    assert format_time(timetable(text, seconds_first=True).after(parse_time("2027-01-15T08:00:00Z"))) == expected


@pytest.mark.parametrize(
    "text", ["0 3 * *", "61 * * * *", "@often", "@every now", "TZ=../../etc 0 3 * * *", "0 0 30 2 *"]
)
def test_what_cannot_be_read_raises_a_value_error(text):
    with pytest.raises(ValueError, match=r"\w"):
        timetable(text)


@pytest.mark.parametrize(
    ("last", "expected"),
    [
        ("2027-01-15T01:00:04Z", "2027-01-16T01:00:00Z"),
        ("2027-01-15T08:00:00Z", "2027-01-16T08:00:00Z"),
        ("2027-01-15T01:07:00Z", "2027-01-15T03:00:00Z"),
    ],
)
def test_the_operators_own_zone_is_taken_from_a_run_that_began_on_the_quarter_hour(last, expected):
    time = parse_time(last)
    assert format_time(timetable("0 3 * * *").aligned_with(time).after(time)) == expected
