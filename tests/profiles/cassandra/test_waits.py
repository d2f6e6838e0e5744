"""Which pods each command waits on, and that a task that gets on prints nothing."""

import pytest

from tests.support.builders import cassandra as b
from tests.support.builders import kubernetes as k
from tests.support.cluster import change
from tests.support.lines import said

PER_POD = ["cleanup", "rebuild", "upgradesstables", "compact", "scrub", "flush", "garbagecollect", "tsreload"]
RUNNING, DONE = {"status": "RUNNING"}, {"status": "COMPLETED"}
PROBE = "Readiness probe failed: HTTP probe failed with statuscode: 500"
LAGS = pytest.mark.parametrize("lags", [None, {"Pod": 3}, {"CassandraTask": 3}, {"StatefulSet": 3}], ids=str)


def awaited(*objects):
    """Every pod is in trouble; these are the ones that get reported."""
    pods = [b.pod(name, "Pending", age=120) for name in ("a-0", "a-1", "b-0")]
    world = b.start(*pods, *objects, events=[k.warning(pod) for pod in pods])
    return sorted(line["objectName"] for line in world.lines)


@pytest.mark.parametrize("command", PER_POD)
def test_a_pod_with_no_state_yet_blocks_when_its_turn_has_come(command):
    assert awaited(b.running(command, podStatuses={"a-0": DONE})) == ["a-1"]


@pytest.mark.parametrize(
    ("objects", "names"),
    [
        ([b.running(podStatuses={"a-0": RUNNING, "a-1": {"status": "WAITING", "retries": 1}})], ["a-0", "a-1"]),
        ([b.running(), b.pod("a-0", "Pending", job="COMPLETED"), b.pod("a-1", "Pending", job="")], ["a-1"]),
        ([b.running("flush", {"rack": "b"})], ["b-0"]),
        ([b.running("flush", {"pod_name": "a-1"})], ["a-1"]),
        ([b.running("move", {"new_tokens": {"b-0": "42"}})], ["b-0"]),
        ([b.running("replacenode", {"pod_name": "a-1"})], ["a-1"]),
        ([b.running("replacenode", {"rack": "b"}), b.datacenter(nodeReplacements=["b-0"])], ["b-0"]),
        ([b.running("restart"), b.rack("a"), b.rack("b", restarted="$ago(90000)")], ["a-0", "a-1"]),
        ([b.running("restart"), b.rack("a", restarted="yesterday")], []),
        ([b.running("restart", {"fast": True})], ["a-0", "a-1", "b-0"]),
        ([b.running("restart", {"fast": True, "force": True})], []),
        ([b.running("refresh")], ["a-0", "a-1", "b-0"]),
        ([b.finished()], []),
        ([b.queued()], []),
    ],
)
def test_only_the_pods_that_hold_the_task_up_are_reported(objects, names):
    assert awaited(*objects) == names


def test_a_restart_ignores_the_ready_pods_of_its_rack():
    world = b.start(b.running("restart"), b.rack("a"), events=[k.warning(b.pod("a-0"), "DNSConfigForming")])
    assert world.lines + world.wait(300) == []


def test_a_rack_says_why_its_pod_is_not_made_anew():
    rack = b.rack("a", replicas=1)
    world = b.start(b.running("restart"), rack, events=[k.warning(rack, "FailedCreate", "exceeded quota")])
    assert said(world.lines) == [("FailedCreate", "a")]


def test_cassandra_has_five_minutes_to_become_ready():
    starting = b.pod("a-1", ready=False)
    probe = k.warning(starting, "Unhealthy", PROBE, first=0, last=0)
    world = b.start(b.running("restart"), b.rack("a"), starting, events=[probe])
    assert world.lines + world.wait(290) == []
    assert said(world.wait(20)) == [("Unhealthy", "a-1")]


def test_a_pod_that_stays_pending_without_events_is_a_stall():
    world = b.start(b.running(), b.pod("a-0", "Pending", age=800))
    assert said(world.lines) == [("Stalled", "a-0")]


@pytest.mark.parametrize(
    "objects",
    [
        [b.running(podStatuses={"a-0": {"status": "COMPLETED", "completionTime": "$ago(700)"}})],
        [b.running(succeeded=1), b.pod("a-0", job="COMPLETED")],
    ],
    ids=["v1.29", "v1.18"],
)
def test_a_ready_pod_on_which_the_job_never_starts_is_a_stall(objects):
    [line] = b.start(*objects).lines
    assert (line["eventReason"], line["pod"]) == ("Stalled", "ledger/a-1")
    assert "management API" in line["eventMessage"]


def test_annotations_that_go_before_the_task_ends_are_no_stall():
    world = b.start(b.running(), b.pod("a-0", job=""))
    cleared = b.make("v1", "Pod", "a-0", meta={"annotations": None})
    change(world, cleared, b.finished(), lags={"CassandraTask": 3})
    assert world.lines == []


def replacing(age=60):
    return b.datacenter(nodeReplacements=["a-1"], conditions=[k.condition("ReplacingNodes", age=age)])


def test_a_replacement_is_followed_after_the_task_has_succeeded():
    task, stuck = b.finished("replacenode", {"pod_name": "a-1"}, age=150), b.pod("a-1", "Pending", age=120)
    world = b.start(replacing(160), task, stuck, events=[k.warning(stuck)])
    change(world, b.pod("a-1"), b.datacenter(nodeReplacements=[]))
    assert said(world.lines[:1], "phase") == [("ReplacingNode",)]
    assert said(world.lines, "findingState") == [("open",), ("resolved",)]


def test_a_later_replacement_of_the_same_pod_is_not_this_tasks():
    assert awaited(replacing(), b.finished("replacenode", {"pod_name": "a-1"}, age=20000)) == []


def test_the_old_claim_that_will_not_go_is_reported():
    meta = {"finalizers": ["kubernetes.io/pvc-protection"], "deletionTimestamp": "$ago(300)"}
    claim = b.make(
        "v1", "PersistentVolumeClaim", "data", meta=meta, spec={"storageClassName": ""}, status={"phase": "Bound"}
    )
    world = b.start(replacing(), b.finished("replacenode", {"pod_name": "a-1"}), b.pod("a-1", claim="data"), claim)
    assert said(world.lines) == [("DeletionHeld", "data")]


def test_a_new_node_may_stream_for_hours():
    streaming = b.pod("a-1", ready=False)
    task = b.finished("replacenode", {"pod_name": "a-1"})
    world = b.start(replacing(), task, streaming, events=[k.warning(streaming, "Unhealthy", PROBE)], stall_after=2)
    assert world.lines + world.wait(b.HOURS) == []


def test_a_refresh_reports_the_datacenters_warning_whose_sentence_is_in_its_reason():
    sentence = "Failed to start pod a-1, deleting it"
    world = b.start(b.running("refresh"), events=[k.warning(b.datacenter(), sentence, "", first=300, count=5)])
    assert ("dc1", sentence) in said(world.lines, "objectName", "eventMessage")


def test_a_refresh_that_the_datacenter_does_not_take_up_is_a_stall():
    [line] = b.start(b.running("refresh")).lines
    assert "autoupdate-spec" in line["eventMessage"]


def test_a_refresh_may_update_for_hours():
    world = b.start(b.running("refresh"), b.datacenter(conditions=[k.condition("Updating")]))
    world.wait(b.HOURS)
    change(world, b.datacenter(conditions=[k.condition("Updating", "False")]))
    change(world, b.finished("refresh"))
    assert world.lines == []


@LAGS
@pytest.mark.parametrize("annotated", [True, False], ids=["v1.18", "v1.29"])
def test_a_task_may_work_on_each_pod_for_hours(lags, annotated):
    world = b.start(b.running(startTime="$ago(0)"), log=[], stall_after=5 if lags else 2, patience=1)
    for name in ("a-0", "a-1", "b-0"):
        for state, seconds in (("RUNNING", 600), ("WAITING", 5), ("RUNNING", 600), ("COMPLETED", 1)):
            entry = {"status": state, "retries": 1}
            now = b.pod(name, job=state.replace("RUNNING", "")) if annotated else b.running(podStatuses={name: entry})
            change(world, now, lags=lags, wait=seconds)
    change(world, b.finished(succeeded=3), lags=lags, wait=b.HOURS)
    assert world.lines == []


@LAGS
def test_a_rolling_restart_prints_nothing_and_neither_does_the_task_behind_it(lags):
    restart = b.running("restart", startTime="$ago(0)")
    world = b.start(restart, b.rack("a", restarted="$ago(0)"), b.queued(name="next"))
    for name in ("a-1", "a-0") * 3:
        change(world, delete=[f"Pod/ledger/{name}"], lags=lags, wait=2)
        starting = b.pod(name, ready=False)
        probe = k.warning(starting, "Unhealthy", PROBE, first=0, last=0)
        change(world, starting, events=[probe], lags=lags, wait=200)
        change(world, b.pod(name), lags=lags)
    change(world, b.finished("restart"), lags=lags)
    change(world, b.running(name="next", podStatuses={"a-0": RUNNING}), wait=b.HOURS)
    assert world.lines == []
