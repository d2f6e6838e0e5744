"""When a finding ends, and with which resolution."""

from tests.support.builders import kubernetes as k
from tests.support.builders import volsync as v
from tests.support.builders.jobs import JOB, POD, event, pending, pod, started, stuck
from tests.support.builders.kubernetes import exited, manifest, running
from tests.support.lines import only, told
from tests.support.world import World

HOUR = 3600
RETRY = "Pod/shop/copy-b"


def test_a_symptom_keeps_its_cause_to_the_end():
    source = v.source(spec={"trigger": {"schedule": "0 * * * *"}}, status=v.idle(2 * HOUR, -HOUR))
    world = v.cluster(source, v.operator(k.waiting("ImagePullBackOff", age=2 * HOUR)))
    source = v.source(status=v.syncing(nextSyncTime=k.ago(-HOUR)))
    world.put(v.operator(k.running()), source, v.volumes(source), v.mover(source, k.running()), wait=60)
    assert [line["rootCause"] for line in world.lines if line["eventReason"] == "Overdue"] == [False, False]
    assert len({line["causeId"] for line in world.lines}) == 1


def test_pods_that_a_mover_has_lost_no_longer_count_once_another_has_run_for_long():
    source = v.source(status=v.syncing(3 * HOUR))
    assert v.cluster(source, v.volumes(source), v.mover(source, k.running(HOUR), age=3 * HOUR, failed=2)).lines == []


def test_the_resolved_line_repeats_the_evidence():
    world, (opened,) = stuck(event(count=4))
    resolved = only(world.act({"objects": [pod(running())]}), level="info", resolution="recovered")
    same = ("findingId", "pod", "eventReason", "eventMessage", "eventCount", "evidenceType")
    assert [resolved[key] for key in same] == [opened[key] for key in same]


def test_a_deletion_counts_after_five_seconds():
    world, _ = stuck(event())
    assert world.act({"delete": [POD]}) + world.wait(4.9) == []
    assert told(world.wait(0.2)) == ["deleted FailedMount"]


def test_a_deleted_owner_ends_its_findings():
    world, _ = stuck(event())
    assert told(world.act({"delete": [JOB]})) == ["deleted FailedMount"]


def test_a_suspended_job_has_moved_on():
    world, _ = stuck(event())
    assert told(world.act({"objects": [manifest(JOB, "batch/v1", spec={"suspend": True})]})) == ["movedOn FailedMount"]


def test_a_replacement_pod_continues_the_finding_until_it_runs():
    world, _ = stuck(event())
    assert world.act({"objects": [pod(pending(age=0), RETRY)], "delete": [POD]}) + world.wait(120) == []
    assert told(world.act({"objects": [pod(running(), RETRY)]})) == ["recovered FailedMount"]


def test_a_failed_attempt_recovers_only_when_one_succeeds():
    world = World(remind_every=9999)
    assert told(world.act({"objects": [started(), pod(exited(1, age=5))]})) == ["open ContainerFailed"]
    assert world.act({"objects": [pod(running(), RETRY)], "delete": [POD]}) + world.wait(3000) == []
    assert told(world.act({"objects": [pod(exited(0), RETRY)]})) == ["recovered ContainerFailed"]


def test_a_pod_that_fails_and_is_deleted_between_two_looks_is_still_reported():
    world = World()
    world.act({"objects": [started(), pod(running(9))]})
    assert told(world.act({"objects": [pod(exited(137, reason="OOMKilled"))], "delete": [POD]})) == ["open OOMKilled"]


def test_a_crash_does_not_revive_a_warning_that_the_pod_had_got_past():
    world, _ = stuck(event(first=70, last=50))
    assert told(world.act({"objects": [pod(running())]})) == ["recovered FailedMount"]
    assert told(world.act({"objects": [pod(exited(1, reason="Error"))]})) == ["open ContainerFailed"]


def test_a_pod_that_its_deletion_kills_has_not_failed():
    world = World()
    world.act({"objects": [started(), pod(running(9))]})
    assert world.act({"terminate": [POD]}) + world.act({"objects": [pod(exited(143))]}) + world.wait(30) == []
