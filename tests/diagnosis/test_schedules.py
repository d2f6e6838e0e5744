"""Overdue: a schedule whose runs do not begin, or do not succeed."""

import pytest

from tests.support.builders import copier as c
from tests.support.builders import kubernetes as k
from tests.support.builders.copier import advancing
from tests.support.lines import only, told
from tests.support.world import World

TIMER = "Timer/shop/hourly"
HOUR = 3600
WEEK = 7 * 86400


def run(name, phase, age, **more):
    return c.ended(name, phase, age, owner=TIMER, **more)


def test_a_run_that_has_not_begun_is_overdue_until_one_does():
    world = c.world(c.timer(last=k.ago(HOUR)), run("first", "Done", HOUR - 60))
    assert world.lines + world.wait(590) == []
    assert "last succeeded 1h9m ago" in only(world.wait(20), eventReason="Overdue")["eventMessage"]
    world.act({"objects": [c.copy("second", owner=TIMER)]})
    assert told(world.wait(9)) == ["recovered Overdue"]


def test_runs_that_keep_failing_are_overdue_with_their_cause():
    runs = [run("a", "Done", 3 * HOUR - 60), run("b", "Failed", 2 * HOUR - 60), run("c", "Failed", 30)]
    world = c.world(c.timer(last=k.ago(0)), *runs, c.worker(k.exited(1, age=40, message="access denied"), of="c"))
    line = only(world.lines, eventReason="Overdue")
    assert (line["rootCause"], line["causeId"]) == (False, only(world.lines, ownerName="c")["causeId"])
    assert "access denied" in line["eventMessage"]
    assert not [line for line in world.lines if line["ownerName"] == "b"]


def test_a_slow_run_that_moves_keeps_its_schedule_quiet():
    world = c.world(c.timer(last=k.ago(0)), run("a", "Done", HOUR - 60), c.copy("b", owner=TIMER))
    advancing(world, "b", 12)
    assert world.lines == []


def test_a_scheduled_run_overruns_against_the_one_before():
    world = c.world(c.timer("@daily", last=k.ago(0)), run("a", "Done", 86400 - 60), c.copy("b", owner=TIMER))
    assert only(world.wait(1810), eventReason="Overrunning")["ownerName"] == "b"


def test_a_paused_schedule_is_quiet_and_has_missed_nothing_when_it_is_resumed():
    world = c.world(c.timer(paused=True, last=k.ago(WEEK)), run("a", "Done", WEEK))
    world.wait(WEEK + 100)
    assert world.lines + world.act({"objects": [c.timer(last=k.ago(2 * WEEK))]}) + world.wait(HOUR) == []


@pytest.mark.parametrize(
    ("meta", "flag", "expected"),
    [(None, 86400, 1), ({"eventwatch/max-age": "26h"}, None, 1), ({"eventwatch/max-age": "30d"}, 86400, 0)],
)
def test_a_maximum_age_applies_to_a_paused_owner_too(meta, flag, expected):
    world = c.world(c.timer(paused=True, meta={"annotations": meta}), run("a", "Done", WEEK), max_age=flag)
    assert ["It is paused" in line["eventMessage"] for line in world.lines] == [True] * expected


@pytest.mark.parametrize(("cron", "annotation"), [("every day", "1y"), ("TZ=Mars/Olympus 0 3 * * *", "soon")])
def test_a_schedule_or_annotation_that_cannot_be_read_is_a_note(cron, annotation):
    world = c.world(c.timer(cron, meta={"annotations": {"eventwatch/max-age": annotation}}, last=k.ago(WEEK)))
    assert world.lines + world.wait(WEEK) == []
    reasons = {note.evidence.reason for note in world.diagnosis("hourly").notes}
    assert reasons == {"ScheduleUnreadable", "MaxAgeUnreadable"}


def test_the_times_that_a_long_run_has_outlasted_may_be_skipped():
    status = {"lastScheduleTime": k.ago(3 * HOUR), "lastSuccessfulTime": k.ago(0)}
    cronjob = k.obj("batch/v1", "CronJob", "dump", meta={"labels": k.LABELS}, spec={"schedule": "0 * * * *"})
    world = World()
    assert world.act({"objects": [cronjob | {"status": status}]}) + world.wait(HOUR + 590) == []
    assert told(world.wait(10)) == ["open Overdue"]
