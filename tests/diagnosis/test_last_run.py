"""LastRunFailed: a failure stands, with its alert, until a later run succeeds."""

import pytest

from eventwatch.model.view import Unknown
from tests.support.alerting import AlertingWorld
from tests.support.builders import copier as c
from tests.support.builders import kubernetes as k
from tests.support.builders.jobs import cronjob, scheduled_run
from tests.support.lines import finding, only, told

HOUR, DAY = 3600, 86400
FIRST = scheduled_run("dump-1", "Failed")


def after_a_failure(**options):
    """A daily CronJob that succeeded yesterday, and whose run has just been seen to fail."""
    world = AlertingWorld(remind_every=10**9, **options)
    world.put(cronjob(DAY, DAY - 60), wait=1)
    world.put(cronjob(0, DAY - 60, active="dump-1"), scheduled_run("dump-1"), wait=60)
    world.put(cronjob(60, DAY), FIRST, wait=10)
    return world


def test_it_opens_with_the_runs_cause():
    lines = after_a_failure().lines
    cause, standing = only(lines, findingState="failed", rootCause=True), finding(lines, "LastRunFailed")
    assert (standing["ownerName"], standing["rootCause"], standing["causeId"]) == ("dump", False, cause["causeId"])
    assert "Job shop/dump-1" in standing["eventMessage"]
    assert "no space left" in standing["eventMessage"]


def test_it_prolongs_the_runs_alert_and_is_no_second_one():
    world = after_a_failure()
    assert world.wait(12 * HOUR) == []
    assert (world.firing, len(world.raised), world.ended) == (["OperationFailed dump-1"], 1, [])


@pytest.mark.parametrize("hours", [0, 12])
def test_a_restart_gives_the_same_finding_and_no_new_alert(hours):
    world = after_a_failure()
    before = finding(world.lines, "LastRunFailed")
    world.wait(hours * HOUR)
    world.restart()
    again = finding(world.wait(3 * HOUR), "LastRunFailed")
    assert (again["findingId"], again["causeId"]) == (before["findingId"], before["causeId"])
    assert (world.firing, len(world.raised), world.ended) == (["OperationFailed dump-1"], 1, [])


def test_a_daemon_that_first_starts_long_after_the_failure_raises_one_alert():
    world = AlertingWorld()
    world.put(cronjob(9 * HOUR + 60, 33 * HOUR), scheduled_run("dump-1", "Failed", 9 * HOUR), wait=10)
    assert (told(world.lines), world.firing) == (["open LastRunFailed"], ["OperationFailed dump"])
    assert "no space left" in world.raised[0].annotations["description"]


def test_it_stands_with_its_cause_when_the_run_is_deleted():
    world = after_a_failure()
    assert world.put(delete=FIRST, wait=12 * HOUR) == []
    assert "no space left" in world.diagnosis("dump").findings[0].evidence.message
    assert (len(world.firing), len(world.raised), world.ended) == (1, 1, [])


@pytest.mark.parametrize("gone", [FIRST, FIRST[1:]], ids=["the run", "its pod"])
def test_a_restart_that_cannot_find_the_cause_again_keeps_the_alert(gone):
    world = after_a_failure()
    world.put(delete=gone, wait=2 * HOUR)
    world.restart()
    assert finding(world.wait(3 * HOUR), "LastRunFailed")["findingId"] == world.lines[-1]["findingId"]
    assert (world.firing, len(world.raised), world.ended) == (["OperationFailed dump-1"], 1, [])


def test_it_stands_while_the_next_run_is_under_way_and_ends_when_that_succeeds():
    world = after_a_failure()
    world.wait(2 * HOUR)
    assert world.put(cronjob(0, DAY, active="dump-2"), scheduled_run("dump-2"), wait=60) == []
    assert world.firing
    lines = world.put(cronjob(60, 0), scheduled_run("dump-2", "Complete"), wait=10)
    assert (told(lines), world.firing, len(world.raised)) == (["recovered LastRunFailed"], [], 1)


def test_a_second_failure_continues_it():
    world = after_a_failure()
    world.wait(2 * HOUR)
    world.put(cronjob(0, DAY, active="dump-2"), scheduled_run("dump-2"), wait=60)
    lines = world.put(cronjob(60, DAY), scheduled_run("dump-2", "Failed", error="access denied"), wait=2 * HOUR)
    assert "access denied" in only(lines, ownerName="dump", findingState="ongoing")["eventMessage"]
    assert world.firing == ["OperationFailed dump-2"]


@pytest.mark.parametrize(
    ("act", "resolution"),
    [
        ({"objects": [k.obj("batch/v1", "CronJob", "dump", spec={"suspend": True})]}, "movedOn"),
        ({"delete": ["CronJob/shop/dump"]}, "deleted"),
    ],
)
def test_it_ends_with_its_alert_when_the_schedule_is_paused_or_deleted(act, resolution):
    world = after_a_failure()
    world.wait(2 * HOUR)
    assert (told(world.act(act) + world.wait(10)), world.firing) == ([f"{resolution} LastRunFailed"], [])


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize("kind", ["CronJob", "Job", "Pod"])
def test_it_stands_with_its_alert_while_a_kind_cannot_be_read(kind, restart):
    world = after_a_failure()
    world.unknown[kind] = Unknown.UNREADABLE
    if restart:
        world.restart()
    world.wait(3 * HOUR)
    world.unknown.clear()
    world.wait(HOUR)
    assert "resolved" not in {line["findingState"] for line in world.lines}
    assert (world.firing, len(world.raised), world.ended) == (["OperationFailed dump-1"], 1, [])


def test_a_run_that_is_gone_has_failed_if_its_schedule_records_no_success_for_it():
    world = AlertingWorld()
    line = only(world.put(cronjob(9 * HOUR, 33 * HOUR), scheduled_run("dump-0", "Complete", 33 * HOUR), wait=10))
    assert (line["eventReason"], "has been deleted" in line["eventMessage"]) == ("LastRunFailed", True)
    assert world.diagnosis("dump").operation.outcome == "failed"


def test_a_run_that_is_gone_has_succeeded_if_its_schedule_says_so_whatever_older_runs_remain():
    world = AlertingWorld()
    assert world.put(cronjob(9 * HOUR, 9 * HOUR - 60), scheduled_run("dump-0", "Failed", 33 * HOUR), wait=10) == []
    assert world.diagnosis("dump").operation.outcome == "succeeded"


def test_a_run_that_is_gone_has_no_outcome_if_its_schedule_records_no_successes():
    world = c.world(c.timer("@daily", last=k.ago(60), lastRun=k.ago(60)))
    diagnosis = world.diagnosis("hourly")
    assert (world.lines, diagnosis.operation.outcome) == ([], None)
    assert "its outcome is not known" in diagnosis.recurrence.doubt


def test_a_canceled_run_makes_no_failure_good():
    runs = [
        c.ended(name, phase, age, owner="Timer/shop/hourly", meta={"creationTimestamp": k.ago(age + 60)})
        for name, phase, age in [("a", "Partly", 2 * HOUR), ("b", "Canceled", HOUR)]
    ]
    world = c.world(c.timer("@weekly", last=k.ago(HOUR)), *runs)
    assert "Copy shop/a, partly failed" in finding(world.lines, "LastRunFailed")["eventMessage"]


def after_its_own_failure(**status):
    """A Copy, which recurs and is its own run, has failed, and is running again."""
    world = AlertingWorld(profiles=[c.PROFILE], remind_every=10**9)
    world.put(c.copy(**status), c.worker(k.running()), wait=60)
    world.put(c.ended("a", "Failed", 0), c.worker(k.exited(1, message="no space left")), wait=2 * HOUR)
    world.put(c.copy(end=None), c.worker(k.running(), name="retry"), delete=[c.worker(None)], wait=60)
    return world


@pytest.mark.parametrize("status", [{}, {"lastSuccess": k.ago(DAY)}])
def test_an_owner_that_is_its_own_run_has_it_from_its_next_run_until_a_success(status):
    world = after_its_own_failure(**status)
    failed, standing = world.lines
    assert told([failed, standing]) == ["failed ContainerFailed", "open LastRunFailed"]
    assert (standing["causeId"], "no space left" in standing["eventMessage"]) == (failed["causeId"], True)
    assert world.put(c.ended("a", "Canceled", 0), wait=HOUR) + world.put(c.ended("a", "Done", 0), wait=HOUR) == []
    assert (world.firing, world.diagnosis("a").operation.outcome) == (["OperationFailed a"], "failed")
    lines = world.put(c.ended("a", "Done", 0, lastSuccess=k.ago(0)), wait=10)
    assert (told(lines), world.firing, len(world.raised)) == (["recovered LastRunFailed"], [], 1)
    assert world.diagnosis("a").operation.outcome == "succeeded"


def test_a_second_failure_of_an_owner_that_is_its_own_run_resolves_nothing():
    world = after_its_own_failure()
    lines = world.put(c.ended("a", "Failed", 0), delete=[c.worker(None, name="retry")], wait=2 * HOUR)
    assert told(lines) == ["failed OperationFailed", "failed LastRunFailed"]
    assert (len({line["causeId"] for line in lines}), world.firing) == (1, ["OperationFailed a"])
