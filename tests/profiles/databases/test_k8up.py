"""K8up's faults that no recording has."""

import pytest

from tests.support.builders import k8up
from tests.support.builders import kubernetes as k
from tests.support.world import World

RESTORE = "INFO\tk8up.restic.restic.restore.restic"
START = "INFO\tk8up\tStarting k8up…"
RETRY = "Save(<data/5f>) returned error, retrying after 1s: request timeout"
DENIED = [
    f"{RESTORE}.stderr\tignoring error for /a: permission denied",
    f"{RESTORE}.stderr\tFatal: There were 6 errors",
]


def world_with(*objects, logs=None):
    world = World(read_logs=True)
    world.act({"objects": list(objects), "logs": logs or {}})
    return world


def restored(*log, **spec):
    run = k8up.run("Restore", k8up.ended(age=0), age=60, **spec)
    world = world_with(run, *k8up.work("Restore", k.exited(0), age=0), logs={"shop/restore-0": k8up.log(*log)})
    world.wait(10)
    return world.lines


@pytest.mark.parametrize("log", [DENIED, [f"{RESTORE}.stdout\tSummary: Restored 0 files/dirs (0 B) in 0:00"]])
def test_a_restore_that_wrote_no_file_is_partial(log):
    (line,) = restored(*log)
    assert (line["eventReason"], line["outcome"]) == ("FilesNotRestored", "partial")
    assert log[-1].rpartition("\t")[2] in line["eventMessage"]


def test_only_a_run_that_is_not_roots_is_told_to_change_its_user():
    assert "podSecurityContext" in restored(*DENIED)[0]["eventMessage"]
    assert "podSecurityContext" not in restored(*DENIED, podSecurityContext={"runAsUser": 0})[0]["eventMessage"]


def test_the_errors_of_an_earlier_try_leave_a_success_whole():
    assert restored(START, *DENIED, START, f"{RESTORE}.stdout\tSummary: Restored 3 files/dirs") == []


@pytest.mark.parametrize(
    "form",
    [
        "INFO\tk8up.restic.restic.unlock.restic.stderr\t%s",
        'INFO\tk8up.restic.backup.progress\trestic output\t{"msg": "%s"}',
    ],
)
def test_a_store_that_does_not_answer_is_a_finding_until_it_does(form):
    log = {"shop/backup-0": k8up.log(form % RETRY)}
    world = world_with(k8up.run("Backup", k8up.started(), age=0), *k8up.work("Backup", k.running(), age=0), logs=log)
    (line,) = world.wait(120)
    assert RETRY in line["eventMessage"]
    world.act({"logs": {"shop/backup-0": k8up.log(form % "Save(<data/5f>) operation successful after 3 retries")}})
    world.wait(10)
    assert [each["findingState"] for each in world.lines] == ["open", "resolved"]


@pytest.mark.parametrize(
    ("running", "waiting", "bucket", "queued"),
    [
        ("Restore", "Backup", "shop", True),
        ("Backup", "Prune", "shop", True),
        ("Backup", "Restore", "shop", False),
        ("Restore", "Backup", "other", False),
    ],
)
def test_a_run_waits_only_for_those_that_exclude_it_from_its_repository(running, waiting, bucket, queued):
    ahead = k8up.run(running, k8up.started(), age=0), *k8up.work(running, k.running(), age=0)
    world = world_with(*ahead, k8up.run(waiting, k8up.PENDING, age=0, namespace="blog", **k8up.backend(bucket)))
    assert [line["eventReason"] for line in world.wait(900)] == ([] if queued else ["Stalled"])


def test_a_random_schedule_is_overdue_by_the_cron_that_it_was_given():
    status = {"effectiveSchedules": [{"jobType": "backup", "generatedSchedule": "17 * * * *"}]}
    world = world_with(k8up.schedule("@hourly-random", status), k8up.run("Backup", k8up.ended(), scheduled=True))
    world.wait(60)
    assert [(line["eventReason"], "'17 * * * *'" in line["eventMessage"]) for line in world.lines] == [
        ("Overdue", True)
    ]


def test_a_prune_is_not_measured_by_its_schedules_backups():
    backups = k8up.schedule(), k8up.run("Backup", k8up.ended(), scheduled=True)
    prune = k8up.run("Prune", k8up.started(), age=0, scheduled=True), *k8up.work("Prune", k.running(), age=0)
    assert world_with(*backups, *prune).wait(7200) == []


def checked(*, generation=1, **check):
    """A Schedule whose backups are in order, and which is to check the repository every hour."""
    schedule = k8up.schedule()
    schedule["metadata"]["generation"] = generation
    schedule["spec"]["check"] = {"schedule": "@every 1h"} | check
    return schedule, k8up.run("Backup", k8up.ended(), scheduled=True)


def test_a_check_that_does_not_begin_is_overdue_until_one_does():
    world = world_with(*checked(), k8up.run("Check", k8up.ended(age=0), age=60, scheduled=True))
    assert world.wait(3600) == []
    (line,) = world.wait(900)
    assert (line["eventReason"], line["eventMessage"][:38]) == ("Overdue", "The check of its schedule '@every 1h' ")
    later = k8up.run("Check", k8up.ended(age=0), age=0, scheduled=True)
    later["metadata"]["name"] = "later"
    world.act({"objects": [later]})
    world.wait(30)
    assert [each["findingState"] for each in world.lines] == ["open", "resolved"]


@pytest.mark.parametrize(
    ("options", "overdue"), [({}, True), ({"successfulJobsHistoryLimit": 0}, False), ({"generation": 2}, False)]
)
def test_having_no_check_counts_only_if_one_was_due_and_would_have_been_kept(options, overdue):
    world = world_with(*checked(**options))
    world.wait(60)
    assert [line["eventReason"] for line in world.lines] == ["Overdue"] * overdue


def test_a_request_that_times_out_is_a_finding_though_it_is_not_retried():
    log = {"shop/backup-0": k8up.log(f"{RESTORE}.stderr\tLoad(<config/0>, 0, 0) failed: request timeout")}
    world = world_with(k8up.run("Backup", k8up.started(), age=0), *k8up.work("Backup", k.running(), age=0), logs=log)
    (line,) = world.wait(120)
    assert "request timeout" in line["eventMessage"]


def test_a_cron_of_unknown_age_counts_from_when_it_was_first_seen():
    assert [line["eventReason"] for line in world_with(*checked(generation=2)).wait(4500)] == ["Overdue"]
