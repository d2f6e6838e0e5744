"""Patience, stalls, and when a Warning is over."""

import pytest

from tests.support.builders.jobs import CLAIM, JOB, POD, claim, event, job, pending, pod, started, stuck, unscheduled
from tests.support.builders.kubernetes import manifest, running
from tests.support.lines import only, told
from tests.support.world import World

UNBOUND = "0/3 nodes are available: pod has unbound immediate PersistentVolumeClaims."


def test_what_healthy_runs_also_have_waits_out_patience_from_its_first_timestamp():
    world = World()
    warning = event("FailedScheduling", UNBOUND, first=20)
    assert world.act({"objects": [started(), unscheduled(UNBOUND, 20)], "events": [warning]}) + world.wait(39) == []
    assert told(world.wait(2)) == ["open FailedScheduling"]


def test_any_other_trouble_waits_out_patience_too():
    world = World()
    assert world.act({"objects": [started(), unscheduled("Insufficient cpu")]}) + world.wait(59) == []
    assert told(world.wait(1)) == ["open Unschedulable"]


@pytest.mark.parametrize(("reason", "seconds"), [("FailedBinding", 60), ("ExternalProvisioning", 600)])
def test_failed_binding_waits_out_patience_and_a_waiting_event_the_stall_time(reason, seconds):
    world = World()
    act = {"objects": [started(0), claim(), pod(pending(age=0), claim="data")]}
    assert world.act(act | {"events": [event(reason, about=CLAIM, type="Normal")]}) + world.wait(seconds - 1) == []
    assert told(world.wait(2)) == [f"open {reason}"]


def test_a_bound_claim_is_past_all_its_events():
    world = World()
    objects = [started(), claim(), pod(pending(), claim="data")]
    lines = world.act({"objects": objects, "events": [event("ProvisioningFailed", about=CLAIM, first=100)]})
    lines += world.act({"objects": [claim("Bound")]})
    assert told(lines) == ["open ProvisioningFailed", "recovered ProvisioningFailed"]


def test_an_absence_at_start_up_is_as_old_as_the_operation():
    world = World()
    line = only(world.act({"objects": [started(), pod(pending(), claim="data")]}))
    assert (line["evidenceType"], line["eventReason"]) == ("check", "PersistentVolumeClaimNotFound")


def test_a_later_absence_is_dated_by_when_it_was_first_seen():
    world = World()
    world.act({"objects": [started()]})
    assert world.act({"objects": [pod(pending(), claim="data")]}) + world.wait(59) == []
    assert told(world.wait(2)) == ["open PersistentVolumeClaimNotFound"]


def test_an_unhealthy_objects_warning_stands_however_old_and_is_recalled():
    world, lines = stuck(event(first=5000, last=5000))
    assert told(lines + world.wait(1250)) == ["open FailedMount", "ongoing FailedMount", "ongoing FailedMount"]


def test_with_no_patience_a_warning_on_a_healthy_object_stands_for_ten_minutes_after_it_was_last_observed():
    world = World(remind_every=9999, patience=0)
    lines = world.act({"objects": [started(), pod(running(200))], "events": [event(first=100, last=100)]})
    assert told(lines + world.wait(495)) == ["open FailedMount"]
    assert told(world.wait(10)) == ["recovered FailedMount"]


def test_a_warning_from_before_the_operation_is_ignored_on_a_healthy_object():
    world = World()
    assert world.act({"objects": [started(50), pod(running(900))], "events": [event(first=99, last=99)]}) == []


def test_one_failed_readiness_probe_of_a_ready_pod_is_never_reported():
    world = World()
    blip = event("Unhealthy", "Readiness probe failed: timeout")
    assert world.act({"objects": [started(), pod(running(200))], "events": [blip]}) + world.wait(900) == []


def test_a_lost_node_is_told_by_its_condition_and_not_by_its_old_advice():
    world, lines = stuck(event("CgroupV1", about="Node/node-1", uid="node-1"))
    assert lines == []
    down = manifest("Node/node-1", status={"conditions": [{"type": "Ready", "status": "Unknown"}]})
    lines = world.act({"objects": [down], "events": [event("NodeNotReady", "Node is not ready")]}) + world.wait(61)
    assert only(lines, objectKind="Node", nodeName="node-1")["eventReason"] == "NodeNotReady"
    assert len(lines) == 1


def test_an_event_from_the_future_neither_outranks_real_ones_nor_outlives_recovery():
    world, _ = stuck(event(message="from next year", first=-30_000_000, last=-30_000_000))
    world.wait(65)
    assert only(world.act({"events": [event(message="of now")]}))["eventMessage"] == "of now"
    world.wait(5)
    assert told(world.act({"objects": [pod(running())]})) == ["recovered FailedMount"]


def test_an_event_from_the_future_waits_out_patience_from_its_creation():
    world, lines = stuck(event("Unhealthy", "Readiness probe failed", first=-30_000_000, last=-30_000_000))
    assert told(lines + world.wait(61)) == ["open Unhealthy"]


def test_copying_for_hours_is_no_stall():
    world = World()
    assert world.act({"objects": [started(), pod(running(290))]}) + world.wait(50_000) == []


def test_a_pod_that_never_starts_is_a_stall_that_names_it():
    world, lines = stuck()
    assert lines + world.wait(530) == []
    line = only(world.wait(20), evidenceType="stall", pod="shop/copy-a")
    assert "Pod shop/copy-a (Pending, ContainerCreating)" in line["eventMessage"]
    assert told(world.act({"objects": [pod(running())]}) + world.wait(6)) == ["recovered Stalled"]


def test_a_stall_is_not_reported_beside_its_cause():
    world, lines = stuck(event(), remind_every=9999)
    assert told(lines + world.wait(3000)) == ["open FailedMount"]


def test_the_time_that_a_cause_explained_does_not_count_towards_a_stall():
    world = World(remind_every=9999)
    objects = [started(5000), claim(), pod(pending(age=5000), claim="data")]
    world.act({"objects": objects, "events": [event("ProvisioningFailed", about=CLAIM, first=100)]})
    assert told(world.act({"objects": [claim("Bound")]}) + world.wait(590)) == ["recovered ProvisioningFailed"]
    assert told(world.wait(20)) == ["open Stalled"]


def test_progress_gives_each_phase_once_and_the_end():
    world = World(progress=True)
    lines = world.act({"objects": [job()]})
    lines += world.act({"objects": [started(0), pod(running())]}) + world.wait(30)
    done = job(conditions=[{"type": "Complete", "status": "True"}])
    lines += world.act({"objects": [done]}) + world.act({"delete": [POD, JOB]})
    assert [line["phase"] for line in lines] == ["Starting", "Running", "Complete"]
    assert not any("findingId" in line for line in lines)


BY_ABSENCE = """
version: 1
name: copier
owners:
  - apiVersion: example.com/v1
    kind: Copy
    active: true
    objects:
      worker: {kind: Pod, name: worker}
    phases:
      - {name: Working, when: "worker.size() > 0", long: true}
      - {name: Waiting, since: owner.metadata.creationTimestamp}
"""


def test_a_phase_change_that_rests_on_an_absence_counts_after_five_seconds_and_can_then_stall(tmp_path):
    (profile := tmp_path / "copier.yaml").write_text(BY_ABSENCE)
    world = World(profiles=[profile], progress=True)
    world.act({"objects": [manifest("Copy/shop/a", "example.com/v1"), manifest("Pod/shop/worker", status=running())]})
    world.wait(1000)
    assert world.act({"delete": ["Pod/shop/worker"]}) + world.wait(4.5) == []
    assert [(line["phase"], line.get("eventReason")) for line in world.wait(590)] == [("Waiting", None)]
    # It was seen to begin, which counts for more than the older time that the profile gives.
    assert only(world.wait(10), phase="Waiting", eventReason="Stalled")["waitingSeconds"] == 600


def test_changes_during_an_owners_rest_make_one_diagnosis_at_its_end():
    world = World()
    world.act({"objects": [job(), pod(running())]})
    (owner,), before = world.monitor.owners.values(), world.monitor.diagnoses
    owner.rests_until = world.now + 0.8
    for number in range(3):
        world.act({"objects": [manifest(POD, metadata={"labels": {"round": str(number)}})]})
        world.wait(0.2)
    assert world.monitor.diagnoses == before
    world.wait(0.3)
    assert world.monitor.diagnoses == before + 1
