import pytest

from tests.support.builders.jobs import event, pending
from tests.support.builders.kubernetes import ago, claim, exited, manifest, pod, running, storage_class, unscheduled
from tests.support.builders.velero import MOVERS, POD, UPLOAD, agent, mover, velero
from tests.support.lines import only, told
from tests.support.world import World, lines_of, lines_while

HOUR = 3600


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


@pytest.mark.parametrize(
    ("kinds", "nodes", "causes"),
    [
        (["PodVolumeBackup"] * 3, ["node-1"] * 3, 1),
        (["PodVolumeBackup"] * 3, ["node-1", "node-1", "node-2"], 2),
        (["DataUpload", "DataUpload", "DataDownload"], [""] * 3, 1),
    ],
)
def test_all_who_lack_the_same_agent_have_one_cause(kinds, nodes, causes):
    movers = [velero(f"{kinds[n]}/velero/m{n}", "", {"node": node}) for n, node in enumerate(nodes)]
    lines = lines_of(*movers, seconds=700)
    assert (told(lines), len({line["causeId"] for line in lines})) == (["open Stalled"] * 3, causes)


def test_movers_that_each_lack_their_own_pod_have_a_cause_each():
    movers = [velero(f"DataUpload/velero/m{n}", "InProgress", startTimestamp=ago(700)) for n in range(2)]
    assert len({line["causeId"] for line in lines_of(*movers)}) == 2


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
