import hashlib

import pytest

from tests.support.builders import backups
from tests.support.builders.jobs import event, pending
from tests.support.builders.kubernetes import ago, manifest, running
from tests.support.builders.velero import BACKUP, MOVERS, UPLOAD, broken_snapshot, items, mover, velero
from tests.support.lines import only, told
from tests.support.world import World, lines_of, lines_while

HOUR = 3600
WORKING = ["InProgress", "WaitingForPluginOperations", "Finalizing"]


@pytest.mark.parametrize("phase", WORKING)
@pytest.mark.parametrize("link", [{"owner": BACKUP}, {"labels": {"velero.io/backup-uid": f"$uid({BACKUP})"}}])
def test_a_backup_gets_on_while_its_mover_does(phase, link):
    backup = velero(BACKUP, phase, startTimestamp=ago(0), progress=items(100))
    assert lines_while(lambda done: mover(UPLOAD, "InProgress", done=done, metadata=link), backup) == []


@pytest.mark.parametrize("phase", WORKING)
@pytest.mark.parametrize("key", [BACKUP, "Restore/velero/back"])
def test_with_no_progress_to_show_it_has_until_veleros_timeout(key, phase):
    assert lines_of(velero(key, phase, startTimestamp=ago(3 * HOUR))) == []
    assert told(lines_of(velero(key, phase, startTimestamp=ago(5 * HOUR)))) == ["open Stalled"]
    assert lines_of(velero(key, phase, {"itemOperationTimeout": "8h0m0s"}, startTimestamp=ago(5 * HOUR))) == []


def test_items_that_stand_still_are_frozen():
    line = only(lines_of(velero(BACKUP, "InProgress", progress=items(41)), seconds=1810))
    assert (line["eventReason"], line["progressPercent"]) == ("ProgressFrozen", 41)


@pytest.mark.parametrize(("age", "expected"), [(30, []), (700, ["open Stalled"])])
@pytest.mark.parametrize("began", [HOUR, 9 * HOUR])
@pytest.mark.parametrize("phase", WORKING)
def test_the_wait_after_the_last_mover_is_dated_by_its_end(phase, began, age, expected):
    backup = velero(BACKUP, phase, startTimestamp=ago(began), progress=items(100))
    upload = velero(UPLOAD, "Completed", metadata={"owner": BACKUP}, completionTimestamp=ago(age))
    assert told(lines_of(backup, upload)) == expected


@pytest.mark.parametrize("kind", ["Backup", "Restore"])
def test_a_queue_is_quiet_behind_work_that_moves_and_has_the_cause_of_work_that_does_not(kind):
    def head(done):
        return [velero(f"{kind}/velero/head", "InProgress", progress=items(done))]

    waiting = velero(f"{kind}/velero/next", "")
    assert lines_while(head, waiting) == []
    frozen, queued = lines_of(waiting, *head(1), seconds=1810)
    assert (queued["ownerName"], queued["causeId"]) == ("next", frozen["causeId"])
    assert "Velero server" in only(lines_of(waiting, seconds=610))["eventMessage"]


@pytest.mark.parametrize("labels", [{"deploy": "velero"}, {"name": "velero"}])
def test_a_server_that_is_down_is_why_nothing_takes_a_backup_up(labels):
    server = manifest("Pod/velero/server", metadata={"labels": labels}, status=pending("ImagePullBackOff"))
    assert told(lines_of(velero(BACKUP, ""), server, seconds=610)) == ["open OperatorDown", "open Stalled"]


@pytest.mark.parametrize(("key", "phase"), [(BACKUP, "Completed"), (UPLOAD, "Completed")])
def test_one_that_has_finished_asks_for_nothing(key, phase):
    world = World()
    assert world.act({"objects": [velero(key, phase, {"storageLocation": "s3"})]}) == []
    assert world.asked == set()


@pytest.mark.parametrize("phase", ["PartiallyFailed", "FinalizingPartiallyFailed"])
def test_a_partial_failure_carries_the_movers_cause_once(phase):
    upload = velero(UPLOAD, "Failed", metadata={"owner": BACKUP}, message="bucket is full")
    lines = lines_of(velero(BACKUP, phase, errors=1), upload, seconds=9)
    child, line = only(lines, ownerKind="DataUpload"), only(lines, ownerKind="Backup")
    assert line["eventMessage"].count("bucket is full") == 1
    assert (child["parentName"], child["causeId"]) == ("nightly", line["causeId"])
    assert line.get("outcome") == ("partial" if phase == "PartiallyFailed" else None)


def test_errors_do_not_hide_that_it_never_ends():
    backup = velero(BACKUP, "FinalizingPartiallyFailed", errors=1, startTimestamp=ago(9 * HOUR))
    assert told(lines_of(backup)) == ["open Stalled", "open PartiallyFailed"]


def test_all_who_suffer_from_a_storage_location_have_one_cause():
    location = velero("BackupStorageLocation/velero/s3", "Unavailable", message="access denied")
    backup = velero("Backup/velero/b", "FailedValidation", {"storageLocation": "s3"}, validationErrors=["unavailable"])
    failed = [velero(f"{k}/velero/m", "Failed", {"backupStorageLocation": "s3"}, message="403") for k in MOVERS]
    lines = lines_of(location, backup, *failed, seconds=9)
    assert (len({line["ownerKind"] for line in lines}), len({line["causeId"] for line in lines})) == (5, 1)


def scheduled(name, phase, age, **status):
    labels = {"labels": {"velero.io/schedule-name": "daily"}}
    return velero(f"Backup/velero/{name}", phase, None, labels, startTimestamp=ago(age), **status)


def test_a_scheduled_backup_is_measured_by_the_last_one():
    schedule = velero("Schedule/velero/daily", "Enabled", {"schedule": "@every 24h"}, lastBackup=ago(HOUR))
    earlier = scheduled("a", "Completed", 25 * HOUR, completionTimestamp=ago(25 * HOUR - 120))
    line = only(lines_of(schedule, earlier, scheduled("b", "InProgress", HOUR)))
    assert (line["eventReason"], line["parentKind"], line["parentName"]) == ("Overrunning", "Schedule", "daily")


@pytest.mark.parametrize(("status", "expected"), [({}, ["open Overdue"]), ({"lastSkipped": ago(60)}, [])])
def test_a_turn_that_velero_skips_on_purpose_is_not_missed(status, expected):
    spec = {"schedule": "@every 24h"}
    assert (
        told(lines_of(velero("Schedule/velero/daily", "Enabled", spec, lastBackup=ago(30 * HOUR), **status)))
        == expected
    )


@pytest.mark.parametrize(
    ("status", "reason", "words"),
    [
        (
            {"phase": "FailedValidation", "validationErrors": ["no such location"]},
            "ValidationFailed",
            "no such location",
        ),
        ({"phase": "Failed", "failureReason": "server restarted"}, "VeleroError", "server restarted"),
        ({"phase": "PartiallyFailed", "errors": 2}, "PartiallyFailed", "`velero backup logs nightly`"),
    ],
)
def test_a_failure_says_what_the_status_has(status, reason, words):
    line = only(lines_of(velero(BACKUP, **status)))
    assert (line["findingState"], line["eventReason"], words in line["eventMessage"]) == ("failed", reason, True)


@pytest.mark.parametrize(
    ("phase", "expected"), [("Unavailable", ["open StorageLocationUnavailable"]), ("Available", [])]
)
def test_a_restore_reports_its_backups_storage_location(phase, expected):
    location = velero("BackupStorageLocation/velero/s3", phase, message="access denied")
    backup = velero(BACKUP, "Completed", {"storageLocation": "s3"})
    restore = velero("Restore/velero/r", "InProgress", {"backupName": "nightly"})
    assert lines_of(location, backup, restore) == []
    assert told(lines_of(location, backup, restore, seconds=100)) == expected


def test_a_long_backup_name_is_found_by_its_hashed_label():
    name = "n" * 70
    snapshot = broken_snapshot(name[:57] + hashlib.sha256(name.encode()).hexdigest()[:6])
    assert told(lines_of(velero(f"Backup/velero/{name}", "InProgress"), snapshot, seconds=100)) == [
        "open SnapshotFailed"
    ]


def test_what_a_data_mover_reports_its_backup_does_not_repeat():
    spec = {"sourceNamespace": "shop", "csiSnapshot": {"volumeSnapshot": "snap"}}
    upload = velero(UPLOAD, "Accepted", spec, {"owner": BACKUP})
    line = only(lines_of(velero(BACKUP, "WaitingForPluginOperations"), broken_snapshot("nightly"), upload, seconds=100))
    assert (line["ownerKind"], line["objectKind"]) == ("DataUpload", "VolumeSnapshot")


def test_movers_that_wait_their_turn_count_towards_the_backups_progress():
    world, owned = World(), {"owner": BACKUP}
    movers = [velero(UPLOAD, "Completed", None, owned), *mover("DataUpload/velero/next", "Prepared", metadata=owned)]
    world.act({"objects": [velero(BACKUP, "WaitingForPluginOperations", progress=items(100)), *movers]})
    assert world.diagnosis("nightly").operation.progress_percent == 50


def test_a_backup_names_the_mover_that_was_canceled_without_a_word():
    upload = velero(UPLOAD, "Canceled", {"cancel": True}, {"owner": BACKUP})
    line = only(lines_of(velero(BACKUP, "PartiallyFailed", errors=1), upload))
    assert "DataUpload up was canceled" in line["eventMessage"]


def server(name, status):
    return manifest(f"Pod/velero/{name}", metadata={"labels": {"deploy": "velero"}}, status=status)


@pytest.mark.parametrize(("evicted", "first"), [(60, "failed OperatorEvicted"), (900, "failed VeleroError")])
def test_an_evicted_server_is_dated_by_its_event_if_its_status_has_no_time(evicted, first):
    failed = velero(BACKUP, "Failed", startTimestamp=ago(300), completionTimestamp=ago(40), failureReason="restarted")
    old = server("old", {"phase": "Failed", "reason": "Evicted", "message": "low on ephemeral-storage"})
    events = [event("Evicted", "low on ephemeral-storage", old, first=evicted, last=evicted)]
    assert told(lines_of(failed, old, server("new", running(45)), events=events, seconds=10))[0] == first


@pytest.mark.parametrize(("restarted", "causes"), [(HOUR, ["open OperatorRestarted"]), (3 * HOUR, [])])
def test_progress_that_was_frozen_before_start_up_may_follow_from_any_restart_in_its_run(restarted, causes):
    killed = {"terminated": {"exitCode": 137, "reason": "OOMKilled", "finishedAt": ago(restarted)}}
    backup = velero(BACKUP, "InProgress", startTimestamp=ago(2 * HOUR), progress=items(4))
    lines = lines_of(backup, server("s", running(restarted - 10, lastState=killed)), seconds=1810)
    assert told(lines) == [*causes, "open ProgressFrozen"]


@pytest.mark.parametrize(
    ("template", "paused", "found"),
    [
        ({}, False, True),
        ({"storageLocation": "main"}, False, True),
        ({"storageLocation": "dr"}, False, False),
        ({}, True, False),
    ],
)
def test_a_schedule_whose_storage_location_is_unavailable_is_found_before_its_next_run(template, paused, found):
    def location(name, phase):
        return velero(
            f"BackupStorageLocation/velero/{name}", phase, {"default": name == "main"}, message="no such bucket"
        )

    world = World()
    world.act(
        {
            "objects": [
                backups.schedule(template, paused=paused),
                *backups.night(),
                location("main", "Available"),
                location("dr", "Available"),
            ]
        }
    )
    world.act({"objects": [location("main", "Unavailable")]})
    said = [(line["ownerKind"], line["objectName"], line["eventMessage"]) for line in world.wait(120)]
    assert said == [("Schedule", "main", "no such bucket")] * found
    ended = world.act({"objects": [location("main", "Available")]}) + world.wait(60)
    assert [line["findingState"] for line in ended] == ["resolved"] * found


def test_a_partial_backup_names_the_claims_that_it_did_not_copy():
    run = backups.backup(phase="PartiallyFailed", age=120, errors=2)
    lines = lines_of(
        run, backups.upload(run, "wiki/data", "Failed"), backups.pod_volume(run, "Failed", named=False), seconds=30
    )
    (said,) = [line["eventMessage"] for line in lines if line["eventReason"] == "PartiallyFailed"]
    assert "wiki/data" in said and "Volume files of Pod shop/app" in said and "were not copied" in said
