"""Clusters at one moment that must not read as well, each with its healthy twin."""

import pytest

from eventwatch.coverage.ask import ask_files
from eventwatch.explain.answer import Question
from eventwatch.explain.files import Files
from eventwatch.explain.offline import survey_files
from eventwatch.explain.screen import rendered
from eventwatch.model.objects import Kind
from eventwatch.model.view import Unknown
from tests.support.builders import kubernetes as k
from tests.support.builders import volsync
from tests.support.builders.backups import DAY, LAST_NIGHT, MOVE, backup, claim, made, night, schedule, upload
from tests.support.builders.exports import custom
from tests.support.builders.kubernetes import ago
from tests.support.builders.velero import velero
from tests.support.world import World

EMPTY = "== Directory is empty skipping backup ==="
UNREAD = "error: open /data/x: permission denied\nWarning: at least one source file could not be read"
NIGHTLY = {"trigger": {"schedule": "0 3 * * *"}}


def files_of(objects, unreadable=()):
    world = World()
    world.unknown = dict.fromkeys(unreadable, Unknown.UNREADABLE)
    world.act({"objects": list(objects)})
    served = frozenset(Kind(each["apiVersion"], each["kind"]) for each in objects)
    return Files(world.source, True, served), world.settings


def explain(target, *objects, namespace="shop", unreadable=()):
    kind, _, name = target.partition("/")
    survey = survey_files(Question(kind, name, (namespace,), upward=True), *files_of(objects, unreadable))
    return survey.exit_code, rendered(survey, named=bool(name))


def state(*objects):
    [row] = ask_files(None, *files_of([*claim(), *objects])).rows
    return row.state.value


def synced(log, days=0):
    mover = {"latestMoverStatus": {"result": "Successful", "logs": log}}
    return volsync.idle(days * DAY + LAST_NIGHT - 60, DAY - LAST_NIGHT - days * DAY) | mover


@pytest.mark.parametrize(
    ("log", "code", "says", "covered"),
    [
        ("snapshot 6b128c1e saved", 0, "succeeded", "ok"),
        (EMPTY, 1, "saved nothing", "unverified"),
        (UNREAD, 1, "permission denied", "failing"),
    ],
)
def test_a_sync_that_copied_nothing_or_logged_errors_is_partial(log, code, says, covered):
    source = volsync.source(status=synced(log), spec=NIGHTLY, meta=made())
    answer = explain("replicationsource/db", source, *claim())
    assert (answer[0], says in answer[1], state(source)) == (code, True, covered)


def test_an_empty_sync_does_not_hide_that_none_has_followed():
    assert state(volsync.source(status=synced(EMPTY, days=3), spec=NIGHTLY, meta=made())) == "stale"


@pytest.mark.parametrize(("paused", "code"), [(False, 1), (True, 0)])
def test_a_restore_that_wrote_no_file_stands_until_it_is_paused(paused, code):
    destination = volsync.destination(status=synced("No eligible snapshots found"), spec={"paused": paused})
    answer = explain("", destination)
    assert (answer[0], "wrote no file" in answer[1], "1 paused" in answer[1]) == (code, not paused, paused)


def test_a_failed_mover_is_reported_from_the_status_alone():
    source = volsync.source(status=volsync.failing("Fatal: wrong password"))
    code, said = explain("", source, *claim(), unreadable=["Job", "Pod"])
    assert (code, "wrong password" in said) == (1, True)


@pytest.mark.parametrize(
    ("status", "code", "says"),
    [
        ({"progress": {"totalItems": 9, "itemsBackedUp": 9}}, 0, ""),
        ({"progress": {}}, 1, "0 items"),
        ({"errors": 2}, 1, "2 errors"),
    ],
)
def test_a_completed_backup_with_no_items_or_with_errors_is_partial(status, code, says):
    answer = explain("", schedule(), backup(**status))
    assert (answer[0], says in answer[1]) == (code, True)


def test_a_backup_of_no_items_verifies_no_claim():
    assert state(schedule(), backup(progress={})) == "unverified"


def test_file_system_backup_protects_no_claim_that_no_pod_mounts_unless_it_takes_snapshots_too():
    files = {"defaultVolumesToFsBackup": True}
    assert state(schedule(files), backup(files)) == "unprotected"
    assert state(schedule(files), backup(files, csiVolumeSnapshotsAttempted=1, csiVolumeSnapshotsCompleted=1)) == "ok"


@pytest.mark.parametrize(("name", "code"), [("default", 0), ("gone", 1)])
def test_a_schedule_needs_its_storage_location(name, code):
    location = velero("BackupStorageLocation/velero/default", "Available")
    assert explain("", schedule(MOVE | {"storageLocation": name}), *night(), location)[0] == code


@pytest.mark.parametrize(
    ("target", "code"), [("pvc/data", 0), ("pvc/db", 1), ("namespace/shop", 1), ("namespace/crm", 0)]
)
def test_only_the_claim_that_was_not_copied_and_its_namespace_have_the_failure(target, code):
    run = backup(phase="PartiallyFailed", errors=1)
    movers = upload(run), upload(run, "crm/data"), upload(run, "shop/db", "Failed", message="disk full")
    objects = *claim(), *claim("shop/db"), k.namespace(), k.namespace("crm"), schedule(), run, *movers
    answer = explain(target, *objects)
    assert (answer[0], "disk full" in answer[1]) == (code, bool(code))


@pytest.mark.parametrize(("success", "code"), [(LAST_NIGHT - 60, 0), (2 * DAY, 1)])
def test_a_kept_failure_is_made_good_by_a_success_that_is_not_kept(success, code):
    status = {"lastScheduleTime": ago(LAST_NIGHT), "lastSuccessfulTime": ago(success)}
    spec = {"schedule": "0 3 * * *", "timeZone": "UTC"}
    cron_job = k.obj("batch/v1", "CronJob", "dump", meta=made(), spec=spec, status=status)
    end = k.job_end("Failed", "BackoffLimitExceeded", "limit", DAY)
    assert explain("cronjob/dump", cron_job, k.job(owner="CronJob/shop/dump", age=DAY + 60, **end))[0] == code


@pytest.mark.parametrize("target", ["", "backupschedule/nightly"])
@pytest.mark.parametrize(("phases", "code"), [(["Completed", "Failed"], 1), (["Failed", "Completed"], 0)])
def test_the_last_failure_of_a_schedule_with_no_profile_stands(target, phases, code):
    owner = "BackupSchedule/shop/nightly"
    runs = [
        custom("Backup", f"run-{age}", owner=owner, meta=made(age), phase=phase, completionTime=ago(age - 60))
        for age, phase in zip((DAY + LAST_NIGHT, LAST_NIGHT), phases, strict=True)
    ]
    assert explain(target, custom("BackupSchedule", "nightly", phase="Ready"), *runs)[0] == code


@pytest.mark.parametrize(
    ("wrong", "twin"),
    [
        ({"filesRestored": 0}, {"filesRestored": 3}),
        ({"consecutiveFailures": 3}, {"consecutiveFailures": 0}),
        ({"volumes": [{"phase": "Failed"}]}, {"history": [{"phase": "Failed"}]}),
        ({"uploadStatus": "Failed"}, {"uploadStatus": "Succeeded"}),
        ({"message": "3 files: permission denied"}, {"message": "3 files copied"}),
    ],
)
def test_a_field_that_disagrees_leaves_a_success_unknown(wrong, twin):
    assert [explain("export/orders", custom(phase="Completed", **status))[0] for status in (wrong, twin)] == [2, 0]


@pytest.mark.parametrize(("late", "code"), [(-DAY, 0), (DAY, 2)])
def test_a_ready_schedule_whose_next_run_is_long_past_is_unknown(late, code):
    assert explain("backupschedule/a", custom("BackupSchedule", "a", phase="Ready", nextRun=ago(late)))[0] == code


@pytest.mark.parametrize(("age", "code"), [(60, 0), (DAY, 1)])
def test_the_deletion_of_an_ended_operation_is_a_short_phase(age, code):
    answer = explain("", k.deleting(backup(days=3, of=None), age), namespace="velero")
    assert (answer[0], "example.com/hold" in answer[1]) == (code, bool(code))


def test_the_cause_of_a_terminating_namespace_is_what_remains_in_it():
    code, said = explain("namespace/shop", k.deleting(k.namespace(), DAY, "kubernetes"), k.deleting(claim()[0], DAY))
    assert (code, "example.com/hold" in said, "NamespaceTerminating" in said) == (1, True, False)


def test_a_refused_volume_attributes_class_is_a_finding():
    refused, volume = claim()
    refused["status"]["modifyVolumeStatus"] = {"status": "Infeasible", "targetVolumeAttributesClassName": "gold"}
    code, said = explain("pvc/data", refused, volume)
    assert (code, "VolumeAttributesClass gold" in said) == (1, True)
