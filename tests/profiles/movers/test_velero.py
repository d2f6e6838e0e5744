import hashlib

import pytest

from tests.support.builders.jobs import event, pending
from tests.support.builders.kubernetes import exited, manifest, running
from tests.support.builders.velero import BACKUP, POD, UPLOAD, agent, broken_snapshot, velero
from tests.support.lines import only, told
from tests.support.world import World


def lines_of(*objects, seconds=0, **act):
    world = World(remind_every=99_999)
    return world.act({"objects": list(objects), **act}) + world.wait(seconds)


@pytest.mark.parametrize("phase", ["InProgress", "WaitingForPluginOperations", "Finalizing", "Completed", "Deleting"])
@pytest.mark.parametrize("key", [BACKUP, "Restore/velero/back"])
def test_hours_of_work_are_silent(key, phase):
    assert lines_of(velero(key, phase), seconds=20_000) == []


@pytest.mark.parametrize(("ahead", "words"), [("InProgress", "behind Backup weekly"), ("Completed", "Velero server")])
def test_one_that_is_never_taken_up_names_what_is_ahead(ahead, words):
    objects = velero(BACKUP, ""), velero("Backup/velero/weekly", ahead)
    assert lines_of(*objects, seconds=590) == []
    assert words in only(lines_of(*objects, seconds=610), phase="New", evidenceType="stall")["eventMessage"]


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
    assert (
        told(lines_of(location, backup, velero("Restore/velero/r", "InProgress", {"backupName": "nightly"})))
        == expected
    )


def test_a_long_backup_name_is_found_by_its_hashed_label():
    name = "n" * 70
    snapshot = broken_snapshot(name[:57] + hashlib.sha256(name.encode()).hexdigest()[:6])
    assert told(lines_of(velero(f"Backup/velero/{name}", "InProgress"), snapshot)) == ["open SnapshotFailed"]


def test_what_a_data_mover_reports_its_backup_does_not_repeat():
    spec = {"sourceNamespace": "shop", "csiSnapshot": {"volumeSnapshot": "snap"}}
    upload = velero(UPLOAD, "Accepted", spec, {"owner": BACKUP})
    line = only(lines_of(velero(BACKUP, "WaitingForPluginOperations"), broken_snapshot("nightly"), upload))
    assert (line["ownerKind"], line["objectKind"]) == ("DataUpload", "VolumeSnapshot")


@pytest.mark.parametrize("kind", ["DataUpload", "DataDownload", "PodVolumeBackup", "PodVolumeRestore"])
def test_a_timeout_gives_the_cause_from_the_pod_that_velero_has_deleted(kind):
    world, key = World(), f"{kind}/velero/up"
    warning = event("FailedCreatePodSandBox", "no IP addresses", about=POD)
    world.act({"objects": [velero(key, "Accepted"), manifest(POD, status=pending())], "events": [warning]})
    world.act({"delete": [POD]})
    lines = world.act({"objects": [velero(key, "Failed", message="timeout on preparing")]}) + world.wait(9)
    assert sorted(told(lines)) == ["failed DataMoverFailed", "failed FailedCreatePodSandBox"]


@pytest.mark.parametrize("phase", ["Prepared", "InProgress"])
def test_a_mover_is_silent_while_its_pod_runs_and_not_when_it_is_killed(phase):
    progress = event("Data-Path-Progress", about=UPLOAD, type="Normal")
    assert lines_of(velero(UPLOAD, phase), manifest(POD, status=running()), events=[progress], seconds=9000) == []
    killed = manifest(POD, spec={"restartPolicy": "Never"}, status=exited(137, reason="OOMKilled"))
    assert told(lines_of(velero(UPLOAD, phase), killed)) == ["open OOMKilled"]


def test_the_movers_normal_failure_event_and_its_status_are_one_line():
    failure = event("Data-Path-Failed", "repository is corrupt", about=UPLOAD, type="Normal")
    lines = lines_of(velero(UPLOAD, "Failed", message="repository is corrupt"), events=[failure])
    assert told(lines) == ["failed Data-Path-Failed"]


@pytest.mark.parametrize(("node", "expected"), [("node-1", []), ("node-2", ["open Stalled"])])
def test_a_pod_volume_needs_the_agent_of_its_own_node(node, expected):
    backup = velero("PodVolumeBackup/velero/v", "", {"node": "node-1"})
    assert told(lines_of(agent(running(), node), backup, seconds=3000)) == expected


def test_a_pod_volume_restore_waits_on_the_restored_pod():
    restore = velero("PodVolumeRestore/velero/v", "", {"pod": {"namespace": "shop", "name": "db"}})
    workload = manifest("Pod/shop/db", status=pending("ImagePullBackOff", "no restore helper image"))
    assert only(lines_of(agent(running()), workload, restore))["pod"] == "shop/db"


@pytest.mark.parametrize(("name", "expected"), [("data", []), ("other", ["open PersistentVolumeClaimNotFound"])])
def test_a_downloads_target_may_be_pending_but_has_to_exist(name, expected):
    download = velero("DataDownload/velero/down", "Accepted", {"targetVolume": {"namespace": "shop", "pvc": "data"}})
    claim = manifest(f"PersistentVolumeClaim/shop/{name}", status={"phase": "Pending"})
    assert told(lines_of(download, claim, seconds=100)) == expected
