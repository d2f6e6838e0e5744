import hashlib

import pytest

from tests.support.builders.jobs import event, pending
from tests.support.builders.kubernetes import ago, claim, exited, manifest, pod, running, storage_class, unscheduled
from tests.support.builders.velero import BACKUP, POD, UPLOAD, agent, broken_snapshot, items, mover, velero
from tests.support.lines import only, told
from tests.support.world import World

HOUR = 3600
MOVERS = ["DataUpload", "DataDownload", "PodVolumeBackup", "PodVolumeRestore"]
WORKING = ["InProgress", "WaitingForPluginOperations", "Finalizing"]


def lines_of(*objects, seconds=0, **act):
    world = World(remind_every=999_999)
    return world.act({"objects": list(objects), **act}) + world.wait(seconds)


def lines_while(moving, *objects):
    """The lines of six hours in which `moving(n)` gives objects that have got further each time."""
    world = World()
    world.act({"objects": [*objects, *moving(0)]})
    for done in range(1, 19):
        world.wait(1200)
        world.act({"objects": moving(done)})
    return world.lines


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


@pytest.mark.parametrize(("key", "phase"), [(BACKUP, "Completed"), (BACKUP, "Deleting"), (UPLOAD, "Completed")])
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


@pytest.mark.parametrize("kind", MOVERS)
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
    assert lines_of(velero(UPLOAD, phase), manifest(POD, status=running()), events=[progress], seconds=1700) == []
    killed = manifest(POD, spec={"restartPolicy": "Never"}, status=exited(137, reason="OOMKilled"))
    assert told(lines_of(velero(UPLOAD, phase), killed)) == ["open OOMKilled"]


def test_the_movers_normal_failure_event_and_its_status_are_one_line():
    failure = event("Data-Path-Failed", "repository is corrupt", about=UPLOAD, type="Normal")
    lines = lines_of(velero(UPLOAD, "Failed", message="repository is corrupt"), events=[failure])
    assert told(lines) == ["failed Data-Path-Failed"]


@pytest.mark.parametrize(
    ("cancel", "message", "outcome"),
    [(True, "", "canceled"), (True, "pod is abnormal", "failed"), (False, "", "failed")],
)
def test_a_cancellation_is_a_failure_unless_it_was_asked_for_and_velero_names_no_fault(cancel, message, outcome):
    world = World()
    lines = world.act({"objects": [velero(UPLOAD, "Canceled", {"cancel": cancel}, message=message)]})
    assert (world.diagnosis("up").operation.outcome, bool(lines)) == (outcome, outcome == "failed")


@pytest.mark.parametrize("name", ["node-agent", "node-agent-windows", "restic"])
@pytest.mark.parametrize(("node", "expected"), [("node-1", []), ("node-2", ["open Stalled"])])
def test_a_pod_volume_needs_the_agent_of_its_own_node(name, node, expected):
    backup = velero("PodVolumeBackup/velero/v", "", {"node": "node-1"})
    assert told(lines_of(agent(running(), node, name), backup, seconds=700)) == expected


@pytest.mark.parametrize(("other", "count"), [(running(), 0), (pending("ImagePullBackOff"), 2)])
def test_any_agent_will_do_for_a_data_mover(other, count):
    agents = agent(pending("ImagePullBackOff")), agent(other, "node-2")
    assert len(lines_of(velero(UPLOAD, ""), *agents, seconds=100)) == count


@pytest.mark.parametrize(("kind", "phase"), [("PodVolumeBackup", "New"), *((kind, "Prepared") for kind in MOVERS)])
@pytest.mark.parametrize(("node", "expected"), [("node-1", []), ("node-2", ["open Stalled"])])
def test_a_mover_waits_its_turn_behind_those_of_its_own_node(kind, phase, node, expected):
    waiting = mover(f"{kind}/velero/next", phase)
    lines = lines_while(lambda done: mover(UPLOAD, "InProgress", node, done), agent(running()), *waiting)
    assert told(lines[:1]) == expected


def test_another_nodes_agent_wakes_no_mover():
    world = World()
    world.act({"objects": [agent(running()), velero("PodVolumeBackup/velero/v", "", {"node": "node-1"})]})
    before = world.monitor.diagnoses
    world.act({"objects": [agent(running(), "node-2")]})
    assert world.monitor.diagnoses == before


def test_a_restarted_agent_is_why_its_nodes_mover_was_canceled():
    killed = {"terminated": {"exitCode": 137, "reason": "OOMKilled", "finishedAt": ago(20)}}
    status = {"node": "node-1", "acceptedTimestamp": ago(300), "completionTimestamp": ago(10)}
    upload = velero(UPLOAD, "Canceled", message="found a dataupload during the node-agent starting", **status)
    for node, first in (("node-1", "OperatorRestarted"), ("node-2", "DataMoverFailed")):
        assert lines_of(upload, agent(running(15, lastState=killed), node))[0]["eventReason"] == first


def test_a_mover_whose_pod_is_gone_stalls():
    assert "does not exist" in only(lines_of(velero(UPLOAD, "InProgress", startTimestamp=ago(700))))["eventMessage"]


@pytest.mark.parametrize(("uid", "expected"), [("$uid(Pod/shop/db)", []), ("another", ["open RestoredPodGone"])])
def test_a_restored_pod_that_has_been_replaced_is_gone(uid, expected):
    restore = velero("PodVolumeRestore/velero/v", "", {"pod": {"namespace": "shop", "name": "db", "uid": uid}})
    assert told(lines_of(manifest("Pod/shop/db", status=running()), restore, seconds=3)) == expected


def test_the_init_container_that_waits_for_a_restore_is_not_work():
    helper = {"name": "restore-wait", "state": {"running": {"startedAt": ago(0)}}}
    workload = pod(None, pending("PodInitializing") | {"initContainerStatuses": [helper]}, "db")
    restore = velero("PodVolumeRestore/velero/v", "", {"pod": {"namespace": "shop", "name": "db"}})
    assert "on Node node-1" in only(lines_of(agent(running()), workload, restore, seconds=1900))["eventMessage"]


@pytest.mark.parametrize(
    ("mode", "mounts", "expected"),
    [
        ("WaitForFirstConsumer", ["data"], ["open Unschedulable"]),
        ("WaitForFirstConsumer", [], []),
        ("Immediate", ["data"], []),
    ],
)
def test_a_download_waits_on_the_restored_pod_only_if_its_class_binds_late(mode, mounts, expected):
    download = velero("DataDownload/velero/down", "Accepted", {"targetVolume": {"namespace": "shop", "pvc": "data"}})
    workload = pod(None, unscheduled("Insufficient cpu", 900), claims=mounts)
    assert told(lines_of(storage_class(volumeBindingMode=mode), claim(), workload, download, seconds=100)) == expected


def test_a_pod_volume_restore_waits_on_the_restored_pod():
    restore = velero("PodVolumeRestore/velero/v", "", {"pod": {"namespace": "shop", "name": "db"}})
    workload = manifest("Pod/shop/db", status=pending("ImagePullBackOff", "no restore helper image"))
    assert only(lines_of(agent(running()), workload, restore))["pod"] == "shop/db"


@pytest.mark.parametrize(("name", "expected"), [("data", []), ("other", ["open PersistentVolumeClaimNotFound"])])
def test_a_downloads_target_may_be_pending_but_has_to_exist(name, expected):
    download = velero("DataDownload/velero/down", "Accepted", {"targetVolume": {"namespace": "shop", "pvc": "data"}})
    target = manifest(f"PersistentVolumeClaim/shop/{name}", status={"phase": "Pending"})
    assert told(lines_of(download, target, seconds=100)) == expected


def test_movers_that_wait_their_turn_count_towards_the_backups_progress():
    world, owned = World(), {"owner": BACKUP}
    movers = [velero(UPLOAD, "Completed", None, owned), *mover("DataUpload/velero/next", "Prepared", metadata=owned)]
    world.act({"objects": [velero(BACKUP, "WaitingForPluginOperations", progress=items(100)), *movers]})
    assert world.diagnosis("nightly").operation.progress_percent == 50


@pytest.mark.parametrize(("agents", "words"), [([], "let it run on Node node-1"), ([agent(running())], "restore-wait")])
def test_a_restore_that_cannot_begin_says_what_it_lacks(agents, words):
    restore = velero("PodVolumeRestore/velero/v", "", {"pod": {"namespace": "shop", "name": "db"}})
    assert words in only(lines_of(*agents, pod(None, running(), "db"), restore, seconds=2000))["eventMessage"]


def killed_agent(age):
    run = {"exitCode": 137, "reason": "OOMKilled", "finishedAt": ago(age)}
    return agent(running(age - 5, lastState={"terminated": run}, restartCount=1))


@pytest.mark.parametrize("kind", ["PodVolumeBackup", "PodVolumeRestore"])
def test_a_pod_volume_that_its_agent_copied_has_failed_of_that_agents_restart(kind):
    spec = {"node": "node-1"} if kind == "PodVolumeBackup" else {"pod": {"namespace": "shop", "name": "db"}}
    times = {"startTimestamp": ago(600), "completionTimestamp": ago(50)}
    failed = velero(f"{kind}/velero/v", "Failed", spec, message="found during the server starting", **times)
    lines = lines_of(failed, pod(None, running(), "db"), killed_agent(60))
    assert told(lines) == ["failed OperatorRestarted", "failed DataMoverFailed"]


@pytest.mark.parametrize(("ready", "expected"), [("True", []), ("Unknown", ["open NodeNotReady"])])
def test_a_pod_volume_that_its_agent_copies_needs_that_agents_node(ready, expected):
    node = manifest("Node/node-1", status={"conditions": [{"type": "Ready", "status": ready}]})
    backup = velero("PodVolumeBackup/velero/v", "InProgress", {"node": "node-1"}, startTimestamp=ago(600))
    assert told(lines_of(node, killed_agent(HOUR), backup, seconds=100)) == expected


def test_a_mover_whose_pod_has_ended_stalls_whatever_its_percentage():
    upload, _ = mover(UPLOAD, "InProgress", startTimestamp=ago(HOUR))
    line = only(lines_of(upload, manifest(POD, status=exited(0, "Completed", 700))))
    assert "Its work has ended" in line["eventMessage"]


def test_a_mover_that_is_canceled_for_its_deletion_has_not_failed():
    upload = velero(UPLOAD, "Canceled", {"cancel": True}, {"deletionTimestamp": ago(3)}, message="it is being deleted")
    assert lines_of(upload) == []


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
