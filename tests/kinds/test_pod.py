"""Pod and Node, seen through a labelled Job."""

import pytest

from tests.support.builders import kubernetes as k
from tests.support.cluster import Cluster
from tests.support.lines import finding, reasons

JOB = k.job(age=900)


def seen(state, *objects, events=(), **options):
    """What a daemon says at its start about the Job's pod in that state."""
    pod = k.pod(JOB, state, **options)
    return Cluster().put(JOB, pod, *objects, events=[k.event(pod, **one) for one in events])


def node(ready):
    conditions = [k.condition("Ready", ready, 300, reason="NodeStatusUnknown", message="Kubelet stopped posting.")]
    return k.obj("v1", "Node", "node-1", namespace="", status={"conditions": conditions})


@pytest.mark.parametrize("reason", ["ErrImagePull", "InvalidImageName", "CreateContainerConfigError"])
def test_a_container_that_cannot_start_is_quoted_after_its_events_have_expired(reason):
    line = finding(seen(k.waiting(reason, "the cause")))
    assert (line["evidenceType"], line["eventReason"]) == ("status", reason)
    assert line["eventMessage"] == "Container c cannot start: the cause"


@pytest.mark.parametrize("reason", ["ContainerCreating", "PodInitializing"])
def test_a_container_that_is_only_starting_is_no_finding(reason):
    assert seen(k.waiting(reason)) == []


def test_an_event_speaks_for_its_twin_in_the_status():
    line = finding(seen(k.waiting("ImagePullBackOff"), events=[{"reason": "Failed", "message": "manifest unknown"}]))
    assert (line["evidenceType"], line["eventMessage"]) == ("event", "manifest unknown")


def test_the_schedulers_stale_event_gives_way_to_the_pods_condition():
    stale = {"reason": "FailedScheduling", "message": "0/2 nodes: Insufficient cpu", "series": True}
    line = finding(seen(k.unscheduled("0/3 nodes: Insufficient memory", 90), events=[stale]))
    assert (line["eventReason"], line["eventMessage"]) == ("FailedScheduling", "0/3 nodes: Insufficient memory")


@pytest.mark.parametrize(
    ("reason", "message", "harmless", "long"),
    [("Unschedulable", k.UNBOUND, 50, 70), ("SchedulingGated", "blocked by gates", 500, 700)],
)
def test_a_wait_for_scheduling_that_healthy_pods_have_is_reported_only_when_it_lasts(reason, message, harmless, long):
    assert seen(k.unscheduled(message, harmless, reason)) == []
    assert reasons(seen(k.unscheduled(message, long, reason))) == [reason]


@pytest.mark.parametrize(
    ("state", "reason", "words"),
    [
        (k.exited(3), "ContainerFailed", "Container c exited with code 3"),
        (k.exited(137, "OOMKilled"), "OOMKilled", "ran out of memory"),
        (
            {"phase": "Failed", "conditions": [], "reason": "Evicted", "message": "low on disk"},
            "Evicted",
            "low on disk",
        ),
        ({"phase": "Failed", "conditions": []}, "PodFailed", "gives no reason"),
    ],
)
def test_a_failed_pod_says_how(state, reason, words):
    line = finding(seen(state))
    assert line["eventReason"] == reason
    assert words in line["eventMessage"]


def test_a_pod_that_succeeds_or_is_killed_by_its_deletion_has_not_failed():
    assert seen(k.exited(0), events=[{"reason": "FailedMount"}]) == []
    assert seen(k.exited(143), meta={"deletionTimestamp": k.ago(2)}) == []


def test_a_container_that_is_restarted_in_place_has_recovered_only_when_it_finishes():
    again = k.running(lastState={"terminated": {"exitCode": 1, "finishedAt": k.ago(10)}})
    world = Cluster(remind_every=1e6)
    assert reasons(world.put(JOB, k.pod(JOB, again, restartPolicy="OnFailure"), wait=k.HOURS)) == ["ContainerFailed"]
    lines = world.put(k.pod(JOB, k.exited(0), restartPolicy="OnFailure"))
    assert finding(lines, state="resolved")["resolution"] == "recovered"


def test_an_init_container_may_work_for_hours():
    state = k.waiting("PodInitializing") | {"initContainerStatuses": k.running(ready=False)["containerStatuses"]}
    assert Cluster(stall_after=2).put(JOB, k.pod(JOB, state), wait=k.HOURS) == []


def test_a_pod_works_on_when_one_of_its_containers_has_finished():
    state = k.running(ready=False)
    state["containerStatuses"] = k.running()["containerStatuses"] + k.exited(0)["containerStatuses"]
    assert Cluster(stall_after=2).put(JOB, k.pod(JOB, state), wait=k.HOURS) == []


@pytest.mark.parametrize(
    ("reason", "before", "after"),
    [
        ("FailedScheduling", k.unscheduled("no nodes"), k.waiting()),
        ("FailedMount", k.waiting(), k.running(ready=False)),
        ("Failed", k.waiting("ErrImagePull"), k.running(ready=False)),
        ("Unhealthy", k.running(400, ready=False), k.running(ready=False)),
    ],
)
def test_a_warning_ends_with_its_step_though_the_pod_is_not_ready_yet(reason, before, after):
    warning = [{"reason": reason, "first": 300, "last": 200}]
    assert reasons(seen(before, events=warning)) == [reason]
    assert seen(after, events=warning) == []


@pytest.mark.parametrize(
    ("reason", "options", "needed"),
    [
        ("PersistentVolumeClaimNotFound", {"claims": ["data"]}, k.bound("data")),
        ("PersistentVolumeClaimNotFound", {"volumes": [{"name": "tmp", "ephemeral": {}}]}, k.bound("copy-x7k2p-tmp")),
        ("ServiceAccountNotFound", {"serviceAccountName": "mover"}, k.obj("v1", "ServiceAccount", "mover")),
    ],
)
def test_what_a_pending_pod_needs_must_exist(reason, options, needed):
    assert reasons(seen(k.waiting(), **options)) == [reason]
    assert seen(k.waiting(), needed, **options) == []
    assert seen(k.running(), **options) == []


def test_a_node_counts_while_it_is_not_ready_and_its_warnings_never_do():
    world, pod = Cluster(), k.pod(JOB, k.running(800))
    assert world.put(JOB, pod, node(True), events=[k.event(node(True), "ImageGCFailed")]) == []
    lines = world.put(node("Unknown"))
    assert reasons(lines) == ["NodeNotReady"]
    assert "Kubelet stopped posting" in finding(lines, "NodeNotReady")["eventMessage"]
    assert reasons(world.put(node(True)), "resolved") == reasons(lines)


def test_a_pod_on_a_node_that_is_gone_is_told_to_go():
    world = Cluster()
    world.put(JOB, k.pod(JOB, k.waiting()))
    assert "Delete the pod" in finding(world.put(delete=[node(True)], wait=70), "NodeNotFound")["eventMessage"]
