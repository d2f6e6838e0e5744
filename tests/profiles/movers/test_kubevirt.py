import pytest

from tests.support.builders.jobs import event, pending, unscheduled
from tests.support.builders.kubernetes import manifest, running
from tests.support.builders.kubevirt import INSTANCE, MOVE, TARGET, instance, move, target
from tests.support.lines import only, told
from tests.support.world import World


@pytest.mark.parametrize("phase", ["Running", "WaitingForSync", "Synchronizing", "Succeeded"])
def test_copying_memory_for_hours_is_silent(phase):
    world = World()
    assert world.act({"objects": [move(phase), instance(), target(running(ready=False))]}) + world.wait(20_000) == []


@pytest.mark.parametrize(("phase", "limit"), [("Pending", 600), ("Scheduling", 240), ("PreparingTarget", 600)])
def test_a_short_phase_stalls_and_scheduling_does_before_kubevirt_deletes_the_pod(phase, limit):
    world = World()
    assert world.act({"objects": [move(phase), instance(), target(pending())]}) + world.wait(limit - 5) == []
    assert told(world.wait(10)) == ["open Stalled"]


@pytest.mark.parametrize(("age", "expected"), [(10, ["open FailedCreate"]), (200, [])])
def test_the_instances_warnings_count_only_from_this_migrations_start(age, expected):
    warning = event("FailedCreate", "exceeded quota", about=INSTANCE, first=age, last=age)
    assert told(World().act({"objects": [move("Pending", 100), instance()], "events": [warning]})) == expected


@pytest.mark.parametrize(("status", "count"), [("True", 1), ("False", 0)])
def test_a_condition_without_a_message_gets_one(status, count):
    conditions = [{"type": "migrationRejectedByResourceQuota", "status": status}]
    lines = World().act({"objects": [move("Pending", conditions=conditions), instance()]})
    assert ["ResourceQuota leaves no room" in line["eventMessage"] for line in lines] == [True] * count


@pytest.mark.parametrize(("uid", "reason"), [(f"$uid({MOVE})", "LiveMigrationFailed"), ("another", "OperationFailed")])
def test_the_instances_failure_reason_counts_only_if_it_is_this_migrations(uid, reason):
    objects = [move("Failed"), instance(migrationUid=uid, failureReason="libvirt timed out")]
    assert told(World().act({"objects": objects})) == [f"failed {reason}"]


def test_the_failed_line_gives_the_cause_of_the_deleted_target_pod():
    world = World()
    world.act({"objects": [move("Scheduling"), instance(), target(unscheduled("Insufficient memory")["status"])]})
    lines = world.act({"delete": [TARGET]}) + world.act({"objects": [move("Failed")]}) + world.wait(9)
    assert only(lines, findingState="failed")["eventMessage"] == "Insufficient memory"


def test_a_lost_source_node_and_a_missing_instance_are_named():
    down = manifest("Node/a", status={"conditions": [{"type": "Ready", "status": "Unknown"}]})
    objects = [move("Running"), instance(migrationUid=f"$uid({MOVE})", sourceNode="a"), down]
    assert told(World().act({"objects": objects})) == ["open NodeNotReady"]
    assert told(World().act({"objects": [move("Pending", 100)]})) == ["open VirtualMachineInstanceNotFound"]
