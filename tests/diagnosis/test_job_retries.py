"""What one of a Job's pods means for another."""

import pytest

from eventwatch.kinds.job import TRACKING
from tests.support.builders import kubernetes as k
from tests.support.builders.jobs import JOB, ended, event, pod, started
from tests.support.cluster import Cluster
from tests.support.lines import said, told

RETRY = "Pod/shop/copy-b"
FULL = "0/3 nodes are available: 3 Insufficient cpu."
LOST = k.manifest("Node/node-1", status={"conditions": [k.condition("Ready", "Unknown")]})


def disrupted(status, reason="EvictionByEvictionAPI", age=0):
    return status | {"conditions": [*status["conditions"], k.condition("DisruptionTarget", age=age, reason=reason)]}


def retry(status):
    return pod(status, RETRY, nodeName="node-2")


def drained():
    world = Cluster()
    world.put(started(), pod(k.running(60)))
    world.put(k.deleting(pod(disrupted(k.exited(143))), 0), wait=1)
    world.put(delete=[pod(None)], wait=9)
    return world


@pytest.mark.parametrize(
    ("waiting", "sign"), [(retry(k.waiting()), "Pulling"), (pod(k.unscheduled(FULL), RETRY), "TriggeredScaleUp")]
)
def test_a_drain_is_no_finding_while_someone_is_at_work_on_the_replacement(waiting, sign):
    world = drained()
    world.put(waiting, events=[event(sign, about=RETRY, type="Normal")], wait=180)
    world.put(retry(k.running()), wait=900)
    assert world.lines == []


@pytest.mark.parametrize("seconds", [100, 2000])
def test_a_drain_that_was_reported_is_over_once_a_replacement_runs(seconds):
    world = drained()
    assert told(world.wait(seconds))[0] == "open EvictionByEvictionAPI"
    assert told(world.put(retry(k.running()), wait=10)) == ["recovered EvictionByEvictionAPI"]


def test_a_drain_is_not_blamed_for_the_crash_of_its_replacement():
    world = drained()
    world.put(retry(k.running()), wait=100)
    assert told(world.put(retry(k.exited(1)), wait=100)) == ["open ContainerFailed"]


@pytest.mark.parametrize(("reason", "expected"), [("Terminated", 0), ("Evicted", 1)])
def test_a_node_that_shut_down_is_over_once_another_pod_runs_and_a_lack_of_memory_is_not(reason, expected):
    old = pod(disrupted(k.exited(143, age=200), "TerminationByKubelet", 200) | {"reason": reason})
    assert told(Cluster().put(started(), old, retry(k.running(100)), wait=100)).count(f"open {reason}") == expected


def on_a_lost_node():
    world = Cluster()
    world.put(started(), pod(k.running(60)))
    assert told(world.put(LOST, pod(k.running(ready=False)), wait=300)) == ["open NodeNotReady"]
    world.put(k.deleting(pod(disrupted(k.running(ready=False), "DeletionByTaintManager")), 0, TRACKING), wait=10)
    return world


def test_a_pod_that_stays_on_a_lost_node_holds_nothing_up_once_another_runs():
    assert told(on_a_lost_node().put(retry(k.running()), wait=3000)) == ["movedOn NodeNotReady"]


def test_a_volume_that_is_still_on_a_lost_node_has_that_cause():
    world = on_a_lost_node()
    held = event("FailedAttachVolume", 'Multi-Attach error for volume "pv" Volume is already used by copy-a', RETRY)
    assert "open FailedAttachVolume" in told(world.put(retry(k.waiting()), events=[held], wait=100))
    assert len({line["causeId"] for line in world.lines}) == 1


@pytest.mark.parametrize(("other", "first"), [([], "PodDeleted"), ([retry(k.exited(1))], "ContainerFailed")])
def test_a_deleted_pod_is_the_cause_of_a_failure_only_if_no_pod_shows_another(other, first):
    objects = [started(), k.deleting(pod(k.running(60)), 0, TRACKING), other, ended("Failed", "BackoffLimitExceeded")]
    assert told(Cluster().put(*objects, wait=10)) == [f"failed {first}", "failed BackoffLimitExceeded"]


@pytest.mark.parametrize(("pods", "notes"), [([], ["PodsGone"]), ([pod(k.exited(1))], [])])
def test_a_job_that_gave_up_has_a_note_if_no_pod_is_left_to_say_why(pods, notes):
    world = Cluster()
    world.put(started(), pods, ended("Failed", "BackoffLimitExceeded"))
    assert [note.evidence.reason for note in world.diagnosis("copy").notes] == notes


def test_a_pod_waits_its_turn_for_room_while_others_of_its_job_succeed():
    job = k.job(age=900, spec={"parallelism": 2, "completions": 20}, active=2, succeeded=5)
    world = Cluster()
    assert world.put(job, pod(k.running()), pod(k.unscheduled(FULL), RETRY), wait=1700) == []
    assert told(world.wait(200)) == ["open Unschedulable"]


def test_a_failed_job_names_the_index_that_stayed_failed():
    def indexed(index, status, name):
        return k.pod(JOB, status, name, meta={"annotations": {"batch.kubernetes.io/job-completion-index": index}})

    world = Cluster()
    world.put(k.job(age=300, spec={"completions": 2, "parallelism": 2}), indexed("0", k.exited(1), "a"), wait=10)
    world.put(indexed("1", k.exited(2), "b"), wait=10)
    world.put(indexed("1", k.exited(0), "c"), wait=10)
    assert said(world.put(ended("Failed", "FailedIndexes"), wait=10))[0] == ("ContainerFailed", "a")


def test_a_job_that_is_run_in_another_cluster_lacks_no_pods():
    assert Cluster().put(k.job(spec={"managedBy": "kueue.x-k8s.io/multikueue"}), wait=k.HOURS) == []


IGNORING = {"podFailurePolicy": {"rules": [{"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget"}]}]}}


@pytest.mark.parametrize("spec", [IGNORING, {}], ids=["ignored", "counted"])
def test_an_earlier_disruption_is_not_why_the_next_pod_failed(spec):
    old = pod(disrupted(k.exited(143, age=200), "TerminationByKubelet", 200) | {"reason": "Terminated"})
    objects = [k.job(age=300, spec=spec), old, retry(k.exited(3)), ended("Failed", "BackoffLimitExceeded")]
    assert told(Cluster().put(*objects, wait=10)) == ["failed ContainerFailed", "failed BackoffLimitExceeded"]


def test_a_tool_that_exits_at_once_when_it_is_drained_has_not_failed():
    world = Cluster()
    world.put(started(), k.deleting(pod(disrupted(k.exited(1))), 0, TRACKING), wait=10)
    assert world.lines + world.put(retry(k.running()), wait=100) == []


def test_a_tool_that_exits_at_once_at_the_deadline_is_not_why_its_job_failed():
    objects = [started(), k.deleting(pod(k.exited(1)), 0, TRACKING), ended("Failed", "DeadlineExceeded")]
    assert told(Cluster().put(*objects, wait=10)) == ["failed DeadlineExceeded"]


def test_a_preemption_is_the_cause_of_a_replacement_that_finds_no_room():
    old = k.deleting(pod(disrupted(k.exited(137), "PreemptionByScheduler")), -600, TRACKING)
    lines = Cluster().put(started(), old, pod(k.unscheduled(FULL), RETRY), wait=100)
    assert said(lines, "eventReason", "rootCause")[:2] == [("PreemptionByScheduler", True), ("Unschedulable", False)]


def test_an_eviction_that_is_given_up_is_over():
    world = Cluster()
    world.put(started(), pod(disrupted(k.running(60))), wait=120)
    assert told(world.put(pod(k.running(180)), wait=10)) == ["recovered EvictionByEvictionAPI"]


def test_a_pod_that_a_user_deletes_from_a_lost_node_holds_nothing_up_once_another_runs():
    world = Cluster()
    world.put(started(), LOST, k.deleting(pod(k.running(ready=False)), 0, TRACKING), wait=100)
    assert told(world.put(retry(k.running()), wait=3000)) == ["movedOn NodeNotReady"]


def test_a_node_that_is_being_fetched_counts_after_the_pods_turn_is_overdue():
    job = k.job(age=9000, spec={"parallelism": 2, "completions": 20}, active=2, succeeded=5)
    objects = [job, pod(k.running(4000)), pod(k.unscheduled(FULL), RETRY)]
    assert Cluster().put(objects, events=[event("TriggeredScaleUp", about=RETRY, type="Normal")], wait=240) == []


def test_a_probe_that_ended_one_run_is_not_why_the_next_run_crashed():
    crashed = pod(k.exited(2, startedAt=k.ago(1000)) | {"phase": "Running"}, restartPolicy="OnFailure")
    probe = event("Unhealthy", "Liveness probe failed: 503", first=1030, last=1000)
    killing = event("Killing", "Container c failed liveness probe", type="Normal", first=1000, last=1000)
    assert told(Cluster().put(started(2000), crashed, events=[probe, killing], wait=20)) == ["open ContainerFailed"]
