"""A CronJob labelled eventwatch=true. The virtual clock starts at 08:00 UTC."""

import pytest

from eventwatch.model.view import Unknown
from tests.support.builders import kubernetes as k
from tests.support.cluster import Cluster
from tests.support.lines import finding, reasons, said, told

HOUR = 3600


def cronjob(last=0, success=None, active=None, meta=None, **spec):
    success = last - 30 if success is None else success
    status = {"lastScheduleTime": k.ago(last), "lastSuccessfulTime": k.ago(max(success, 0)), "active": active}
    meta = {"labels": k.LABELS} | (meta or {})
    return k.obj("batch/v1", "CronJob", "dump", meta=meta, spec={"schedule": "0 * * * *"} | spec, status=status)


def run(name, state, age=0):
    job = k.job(name, owner=cronjob(), age=age)
    return [job, k.pod(job, state, f"{name}-x7k2p")]


def succeeded(name, age):
    return k.complete(run(name, None, age)[0], age - 30)


def test_runs_that_begin_on_time_and_succeed_are_silent():
    world = Cluster()
    for hour in range(4):
        world.put(cronjob(), run(f"dump-{hour}", k.running()), wait=30)
        world.put(cronjob(30), succeeded(f"dump-{hour}", 30), wait=HOUR - 30)
    assert world.lines == []
    assert world.diagnosis("dump").operation.outcome == "succeeded"


@pytest.mark.parametrize("suspend", [False, True], ids=["scheduled", "made by hand"])
def test_its_jobs_are_watched_without_a_label(suspend):
    world = Cluster()
    world.put(cronjob(suspend=suspend), wait=60)
    lines = world.put(run("dump-1", k.exited(1)), wait=10)
    assert said(lines, "ownerName", "parentName", "eventReason") == [("dump-1", "dump", "ContainerFailed")]


def test_without_the_label_neither_it_nor_its_jobs_are_watched():
    assert Cluster(has_owners=False).put(cronjob(meta={"labels": {}}), run("dump-1", k.exited(1)), wait=k.HOURS) == []


@pytest.mark.parametrize(("zone", "hours"), [(None, 4), ("Europe/Berlin", 3)])
def test_a_run_that_does_not_begin_is_overdue_by_the_cronjobs_own_clock(zone, hours):
    world = Cluster()
    yesterday = (24 - hours) * HOUR
    assert world.put(cronjob(yesterday, schedule="0 12 * * *", timeZone=zone), wait=hours * HOUR + 590) == []
    assert "has not begun. It last succeeded" in finding(world.wait(20), "Overdue")["eventMessage"]
    assert told(world.put(cronjob(schedule="0 12 * * *"), wait=10)) == ["recovered Overdue"]


def test_a_run_that_the_controller_could_not_create_is_overdue_with_the_refusal():
    events = [k.event(cronjob(), "Old", first=9000, last=9000), k.event(cronjob(), "FailedCreate", "exceeded quota")]
    message = finding(Cluster().put(cronjob(2 * HOUR), events=events, wait=10), "Overdue")["eventMessage"]
    assert message.endswith("CronJob shop/dump had the Warning FailedCreate: exceeded quota")


def test_a_suspended_one_is_overdue_only_by_its_maximum_age():
    world = Cluster()
    world.put(cronjob(suspend=True, meta={"annotations": {"eventwatch/max-age": "6h"}}), wait=k.HOURS)
    assert world.lines == []
    assert "It is paused." in finding(world.wait(HOUR + 10), "Overdue")["eventMessage"]


def test_a_schedule_that_cannot_be_read_is_a_note():
    world = Cluster()
    assert world.put(cronjob(timeZone="Mars/Olympus"), wait=k.HOURS) == []
    assert [note.evidence.reason for note in world.diagnosis("dump").notes] == ["ScheduleUnreadable"]


def test_a_job_that_takes_ten_times_as_long_as_the_last_is_overrunning():
    lines = Cluster().put(cronjob(0, HOUR), succeeded("dump-0", HOUR), run("dump-1", k.running()), wait=1900)
    assert said(lines, "ownerName", "eventReason") == [("dump-1", "Overrunning")]


def test_a_job_that_keeps_the_next_from_starting_is_named_with_the_policy():
    blocked = cronjob(0, HOUR, [{"name": "dump-1"}], concurrencyPolicy="Forbid")
    message = finding(Cluster().put(blocked, run("dump-1", k.running()), wait=HOUR + 610), "Overdue")["eventMessage"]
    assert "Job shop/dump-1" in message
    assert "concurrencyPolicy Forbid" in message


def test_jobs_that_replace_each_other_before_they_end_are_overdue():
    world, last = Cluster(), []
    spec = {"schedule": "*/10 * * * *", "concurrencyPolicy": "Replace"}
    world.put(cronjob(600, **spec), succeeded("dump-0", 600))
    for number in range(1, 6):
        status = {"lastScheduleTime": k.ago(0), "active": [{"name": f"dump-{number}"}]}
        new = run(f"dump-{number}", k.running())
        world.put(k.obj("batch/v1", "CronJob", "dump", status=status), new, delete=last, wait=600)
        last = new
    assert reasons(world.lines) == ["Overdue"]
    assert "concurrencyPolicy Replace" in world.lines[0]["eventMessage"]


def test_one_that_has_never_succeeded_is_overdue_though_its_jobs_are_not_kept():
    world, last = Cluster(), []
    for number in range(3):
        new = run(f"dump-{number}", k.running())
        never = cronjob(concurrencyPolicy="Replace") | {"status": {"lastScheduleTime": k.ago(0)}}
        world.put(never, new, delete=last, wait=HOUR)
        last = new
    assert reasons(world.lines) == ["Overdue"]


@pytest.mark.parametrize(
    ("created", "written", "overdue"),
    [(72, 72, True), (72, 7, False), (7, 72, False), (72, None, False)],
    ids=["unchanged for days", "changed before its last run", "restored", "undated"],
)
def test_a_restart_does_not_forget_that_it_has_failed_every_night(created, written, overdue):
    writes = [{"time": k.ago(written * HOUR)}] if written else []
    meta = {"creationTimestamp": k.ago(created * HOUR), "managedFields": writes}
    never = cronjob(schedule="0 2 * * *", meta=meta) | {"status": {"lastScheduleTime": k.ago(6 * HOUR)}}
    failure = {"type": "Failed", "status": "True", "lastTransitionTime": k.ago(6 * HOUR - 60)}
    job = k.job("dump-3", owner=never, age=6 * HOUR, conditions=[failure], active=0)
    assert reasons(Cluster().put(never, job, wait=10)) == ["LastRunFailed"] + ["Overdue"] * overdue


def test_an_interval_counts_from_when_the_last_run_began():
    world = Cluster()
    assert reasons(world.put(cronjob(5 * HOUR, 2 * HOUR, schedule="@every 6h"), wait=HOUR + 610)) == ["Overdue"]


def test_one_that_has_never_run_has_no_outcome_though_its_jobs_load_late():
    world = Cluster()
    world.unknown["Job"] = Unknown.LOADING
    world.put(cronjob() | {"status": {}})
    del world.unknown["Job"]
    world.wait(1)
    assert world.diagnosis("dump").operation.outcome is None


def test_an_outage_does_not_restart_the_timers_of_its_run():
    world = Cluster()
    world.put(cronjob(), wait=1)
    job = k.job("dump-1", owner=cronjob(), spec={"completions": 3}, succeeded=1)
    assert world.put(job, k.pod(job, k.running(), "dump-1-x7k2p"), wait=1500) == []
    world.unknown["Job"] = Unknown.UNREADABLE
    world.wait(30)
    del world.unknown["Job"]
    assert told(world.wait(280)) == ["open ProgressFrozen"]
