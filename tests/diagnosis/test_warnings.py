"""Which Warnings are findings, and for how long."""

import pytest

from tests.support.builders import copier as c
from tests.support.builders import kubernetes as k
from tests.support.builders.jobs import CLAIM, claim, event, pending, pod, started, stuck
from tests.support.builders.kubernetes import manifest, running
from tests.support.lines import only, told
from tests.support.world import World

WORKER = "Pod/shop/a-worker"


def repeat(world, about, times, every=30, reason="Grumbling"):
    lines = []
    for count in range(1, times + 1):
        lines += world.act({"events": [k.event(about, reason, name="it", first=(count - 1) * every, count=count)]})
        lines += world.wait(every)
    return lines


def test_a_warning_on_a_ready_pod_is_a_note_however_often_it_comes():
    world = c.world(c.copy(), c.worker(k.running(5)))
    assert repeat(world, WORKER, 30) == []
    world.restart()
    assert world.wait(0) == []
    assert [note.evidence.reason for note in world.diagnosis("a").notes] == ["Grumbling"]


def test_a_warning_counts_once_it_keeps_coming_while_a_short_phase_does_not_move():
    world = c.world(c.copy(phase="Preparing"), c.worker(k.running(5)))
    assert told(repeat(world, WORKER, 4)) == ["open Grumbling"]
    assert told(world.wait(490)) == ["open Stalled"]


def test_two_blips_are_no_lasting_trouble_and_the_stall_quotes_the_last():
    world = c.world(c.copy(phase="Preparing"), c.worker(k.running(5)))
    assert repeat(world, WORKER, 2, every=200) == []
    assert "Grumbling: it went wrong" in only(world.wait(210), eventReason="Stalled")["eventMessage"]


def test_an_owners_warning_does_not_count_while_its_work_goes_on():
    world = c.world(c.copy(), c.worker(k.running(5)))
    assert repeat(world, "Copy/shop/a", 10) == []


def test_an_owners_one_warning_counts_where_nothing_else_is_awaited():
    world = c.world(c.copy(phase="Planning"))
    assert world.act({"events": [k.event("Copy/shop/a", "NoLicence")]}) + world.wait(59) == []
    assert told(world.wait(2)) == ["open NoLicence"]


def test_a_bound_claim_is_past_all_its_events():
    world = World()
    objects = [started(), claim(), pod(pending(), claim="data")]
    lines = world.act({"objects": objects, "events": [event("ProvisioningFailed", about=CLAIM, first=100)]})
    lines += world.act({"objects": [claim("Bound")]})
    assert told(lines) == ["open ProvisioningFailed", "recovered ProvisioningFailed"]


def test_an_unhealthy_objects_warning_stands_however_old_with_reminders():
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


@pytest.mark.parametrize(("age", "count", "reason"), [(100, 1, "Odd"), (900, 1, "Stalled"), (900, 5, "Odd")])
def test_an_unknown_warning_that_came_once_and_long_ago_is_no_cause(age, count, reason):
    world = World()
    warning = event("Odd", "the sandbox was changed", first=age + count - 1, last=age, count=count)
    line = only(world.act({"objects": [started(1000), pod(pending(age=1000))], "events": [warning]}), rootCause=True)
    assert (line["eventReason"], "the sandbox was changed" in line["eventMessage"]) == (reason, True)
