"""How long a trouble must last before it is reported, and from when that is counted."""

import pytest

from tests.support.builders import copier as c
from tests.support.builders import kubernetes as k
from tests.support.builders.jobs import CLAIM, claim, event, pending, pod, started, stuck, unscheduled
from tests.support.lines import only, told
from tests.support.world import World

UNBOUND = "0/3 nodes are available: pod has unbound immediate PersistentVolumeClaims."


def test_an_old_blip_does_not_age_a_new_trouble():
    world = World()
    probe = event("Unhealthy", "Readiness probe failed", first=3000, count=2)
    assert world.act({"objects": [started(4000), pod(k.running(0, ready=False))], "events": [probe]}) == []
    assert told(world.wait(61)) == ["open Unhealthy"]


def test_more_about_an_object_with_a_finding_is_printed_at_once():
    world, _ = stuck(event())
    assert told(world.act({"events": [event("FailedAttachVolume", "the volume is attached elsewhere")]})) == [
        "open FailedAttachVolume"
    ]


def test_with_no_patience_each_warning_is_printed_at_once():
    world = World(patience=0)
    events = [event(), event("Pulling", 'Pulling image "mover"', type="Normal")]
    assert told(world.act({"objects": [started(), pod(pending(age=0))], "events": events})) == ["open FailedMount"]


def test_an_unbound_claim_waits_out_patience_from_its_first_timestamp():
    world = World()
    warning = event("FailedScheduling", UNBOUND, first=20)
    assert world.act({"objects": [started(), unscheduled(UNBOUND, 20)], "events": [warning]}) + world.wait(39) == []
    assert told(world.wait(2)) == ["open FailedScheduling"]


def test_any_other_fault_waits_out_patience_too():
    world = World()
    assert world.act({"objects": [started(), unscheduled("Insufficient cpu")]}) + world.wait(59) == []
    assert told(world.wait(1)) == ["open Unschedulable"]


@pytest.mark.parametrize(("reason", "seconds"), [("FailedBinding", 60), ("ExternalProvisioning", 600)])
def test_failed_binding_waits_out_patience_and_a_waiting_event_the_stall_time(reason, seconds):
    world = World()
    act = {"objects": [started(0), claim(), pod(pending(age=0), claim="data")]}
    assert world.act(act | {"events": [event(reason, about=CLAIM, type="Normal")]}) + world.wait(seconds - 1) == []
    assert told(world.wait(2)) == [f"open {reason}"]


def test_an_absence_at_start_up_is_as_old_as_the_operation():
    world = World()
    line = only(world.act({"objects": [started(), pod(pending(), claim="data")]}))
    assert (line["evidenceType"], line["eventReason"]) == ("check", "PersistentVolumeClaimNotFound")


def test_a_later_absence_is_dated_by_when_it_was_first_seen():
    world = World()
    world.act({"objects": [started()]})
    assert world.act({"objects": [pod(pending(), claim="data")]}) + world.wait(59) == []
    assert told(world.wait(2)) == ["open PersistentVolumeClaimNotFound"]


def test_an_awaited_object_that_is_gone_needs_only_patience():
    world = c.world(c.copy(phase="Preparing", spec={"volumes": ["data"]}), k.claim("data", "Bound"))
    world.wait(30)
    assert world.act({"delete": [CLAIM]}) + world.wait(55) == []
    assert "PersistentVolumeClaim shop/data" in only(world.wait(15))["eventMessage"]


def test_a_namespace_that_is_being_deleted_needs_only_patience_and_is_the_one_cause():
    jobs = [k.job(name, age=300) for name in "ab"]
    pods = [k.pod(each, k.running(300), each["metadata"]["name"]) for each in jobs]
    world = World()
    world.act({"objects": jobs + pods})
    assert world.act({"terminate": ["Namespace/shop"], "delete": ["Pod/shop/a", "Pod/shop/b"]}) + world.wait(55) == []
    lines = world.wait(15)
    assert (told(lines), len({line["causeId"] for line in lines})) == (["open NamespaceTerminating"] * 2, 1)
