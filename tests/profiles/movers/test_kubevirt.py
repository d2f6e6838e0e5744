import pytest

from tests.support.builders.jobs import event, pending, unscheduled
from tests.support.builders.kubernetes import ago, condition, exited, manifest, running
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
    warning = event("FailedCreate", "exceeded quota", about=INSTANCE, first=age + 80, last=age, count=9)
    assert told(World().act({"objects": [move("Pending", 100), instance()], "events": [warning]})) == expected


@pytest.mark.parametrize(("status", "count"), [("True", 1), ("False", 0)])
def test_a_condition_without_a_message_gets_one(status, count):
    conditions = [{"type": "migrationRejectedByResourceQuota", "status": status}]
    lines = World().act({"objects": [move("Pending", 100, conditions=conditions), instance()]})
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
    objects = [move("Running", 100), instance(migrationUid=f"$uid({MOVE})", sourceNode="a"), down]
    assert told(World().act({"objects": objects})) == ["open NodeNotReady"]
    assert told(World().act({"objects": [move("Pending", 100)]})) == ["open VirtualMachineInstanceNotFound"]


def test_a_running_target_pod_hides_no_stall_and_its_readiness_is_no_cause():
    probe = event("Unhealthy", "Readiness probe failed: no route", about=TARGET, first=600, last=1, count=60)
    objects = [move("PreparingTarget", 700), instance(), target(running(690, ready=False))]
    assert told(World().act({"objects": objects, "events": [probe]})) == ["open Stalled"]


@pytest.mark.parametrize(("age", "ended", "count"), [(13 * 3600, None, 1), (3600, 700, 1), (3600, 5, 0)])
def test_a_copy_has_half_a_day_and_must_end_with_its_work(age, ended, count):
    state = {"completed": True, "endTimestamp": ago(ended)} if ended else {}
    lines = World().act({"objects": [move("Running", age), instance(migrationUid=f"$uid({MOVE})", **state)]})
    assert [(line["eventReason"], line["vm"]) for line in lines] == [("Stalled", "vm")] * count


@pytest.mark.parametrize(("ahead", "count"), [("Running", 0), ("PreparingTarget", 2)])
def test_the_queue_for_slots_spans_namespaces_and_has_the_cause_of_its_head(ahead, count):
    head = move(ahead, 3000, key="VirtualMachineInstanceMigration/other/head")
    its_vm = manifest("VirtualMachineInstance/other/vm", "kubevirt.io/v1")
    lines = World().act({"objects": [move("Pending", 3000), instance(), head, its_vm]})
    assert (len(lines), len({line["causeId"] for line in lines})) == (count, count // 2)


@pytest.mark.parametrize(
    ("status", "outcome"),
    [
        ({"conditions": [condition("migrationAbortRequested")]}, "canceled"),
        ({"migrationState": {"abortRequested": True, "abortStatus": "Succeeded"}}, "canceled"),
        ({"migrationState": {"abortStatus": "Succeeded", "failureReason": "stuck for 150 seconds"}}, "failed"),
    ],
)
def test_an_abort_is_a_cancellation_if_somebody_asked_for_it(status, outcome):
    world = World()
    lines = world.act({"objects": [move("Failed", **status), instance()]})
    assert (world.diagnosis("move").operation.outcome, bool(lines)) == (outcome, outcome == "failed")
    assert world.asked == set()


@pytest.mark.parametrize(
    ("name", "node", "count"), [("virt-controller", "c", 1), ("virt-handler", "b", 1), ("virt-handler", "c", 0)]
)
def test_the_controller_and_the_handlers_of_its_nodes_are_examined(name, node, count):
    labels, down = {"labels": {"kubevirt.io": name}}, pending("ImagePullBackOff")
    operator = manifest("Pod/kubevirt/virt", metadata=labels, spec={"nodeName": node}, status=down)
    state = instance(migrationUid=f"$uid({MOVE})", sourceNode="a", targetNode="b")
    lines = World().act({"objects": [move("PreparingTarget", 700), state, operator]})
    assert told(lines) == ["open OperatorDown"] * count + ["open Stalled"]


@pytest.mark.parametrize(
    ("state", "conditions", "words"),
    [
        ({"targetPod": "new"}, [], "target Pod, which does not exist"),
        ({"failed": True, "endTimestamp": ago(700)}, [], "virt-handler"),
        ({}, [condition("migrationAbortRequested", age=700)], "asked to abort"),
    ],
)
def test_a_copy_that_cannot_be_going_on_does_not_get_half_a_day(state, conditions, words):
    objects = [move("Running", 3600, conditions=conditions), instance(migrationUid=f"$uid({MOVE})", **state)]
    assert words in only(World().act({"objects": objects}))["eventMessage"]


@pytest.mark.parametrize(
    ("trouble", "reason"),
    [
        (manifest("Pod/guests/old", status=exited(137, "OOMKilled")), "OOMKilled"),
        (manifest("Node/a", status={"conditions": [condition("Ready", "Unknown", 60)]}), "NodeNotReady"),
    ],
)
def test_what_befell_the_source_is_why_it_failed(trouble, reason):
    state = instance(migrationUid=f"$uid({MOVE})", sourceNode="a", sourcePod="old", failureReason="connection reset")
    lines = World().act({"objects": [move("Failed"), state, trouble]})
    assert told(lines) == [f"failed {reason}", "failed LiveMigrationFailed"]


def test_the_refusal_that_names_the_quota_comes_before_the_condition():
    refusal = event("FailedCreate", "exceeded quota: compute", about=INSTANCE, first=90, last=1, count=9)
    waiting = move("Pending", 100, conditions=[condition("migrationRejectedByResourceQuota")])
    lines = World().act({"objects": [waiting, instance()], "events": [refusal]})
    assert told(lines) == ["open FailedCreate", "open migrationRejectedByResourceQuota"]


def test_the_sending_half_of_a_migration_has_no_target_pod_to_miss():
    sending = move("Running", 3600) | {"spec": {"vmiName": "vm", "sendTo": {"migrationID": "m-1"}}}
    assert World().act({"objects": [sending, instance(migrationUid=f"$uid({MOVE})", targetPod="far")]}) == []
