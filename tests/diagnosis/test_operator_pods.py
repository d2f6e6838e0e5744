"""The operator's own pods as the cause of a stall or a failure."""

import pytest

from eventwatch.model.view import Unknown
from tests.support.builders import copier as c
from tests.support.builders import kubernetes as k
from tests.support.lines import only, told
from tests.support.world import World


def test_an_operator_that_is_down_needs_only_patience_and_is_the_cause_of_the_stall():
    world = c.world(c.copy(phase="Planning"), c.operator(k.waiting("ImagePullBackOff", "no such tag", 0)))
    assert world.lines + world.wait(55) == []
    [cause] = world.wait(10)
    [stall] = world.wait(545)
    assert (cause["eventReason"], stall["eventReason"], stall["rootCause"]) == ("OperatorDown", "Stalled", False)
    assert (cause["objectName"], cause["causeId"]) == ("copier-0", stall["causeId"])
    lines = world.act({"objects": [c.operator(k.running()), c.ended("a", "Done", 0)]}) + world.wait(9)
    assert (sorted(told(lines)), "Pod" in world.asked) == (["movedOn Stalled", "recovered OperatorDown"], False)


def test_an_operator_that_is_back_within_patience_is_no_finding():
    world = c.world(c.copy(), c.worker(k.running()), c.operator(k.waiting(age=0)))
    assert world.wait(50) + world.act({"objects": [c.operator(k.running())]}) + world.wait(300) == []


def test_a_stall_beside_a_running_operator_does_not_advise_to_start_it():
    message = only(c.world(c.copy(phase="Planning", age=700), c.operator(k.running(900))).lines)["eventMessage"]
    assert "The operator is running" in message
    assert "kubectl logs" in message
    assert "Check that" not in message


def restarted(age, reason="OOMKilled"):
    return k.running(age, lastState=k.exited(137, reason, age)["containerStatuses"][0]["state"])


@pytest.mark.parametrize(("age", "reasons"), [(30, ["OperatorRestarted"]), (9000, ["OperationFailed"])])
def test_a_failure_is_blamed_on_an_operator_that_was_killed_in_its_time(age, reasons):
    lines = c.world(c.ended("a", "Failed", 20), c.operator(restarted(age))).lines
    assert [line["eventReason"] for line in lines] == reasons


def test_one_replica_that_is_down_is_no_cause_while_another_runs():
    world = c.world(c.copy(phase="Planning", age=700), c.operator(k.waiting()), c.operator(k.running(900), "copier-1"))
    assert told(world.lines) == ["open Stalled"]


def test_without_the_right_to_see_the_operator_the_stall_stands_alone():
    world = c.world(c.copy(phase="Planning"), c.operator(k.waiting()))
    world.unknown["Pod"] = Unknown.UNREADABLE
    assert told(world.wait(610)) == ["open Stalled"]
    assert world.diagnosis("a").complete


def test_an_operator_that_is_still_down_is_not_said_to_have_recovered():
    world = c.world(c.copy(phase="Planning", age=700), c.operator(k.waiting(age=800)))
    lines = world.act({"objects": [k.obj(c.API, "Copy", "a", status={"phase": "Listening"})]}) + world.wait(9)
    assert sorted(told(lines)) == ["movedOn Stalled"]
    assert told(world.act({"objects": [c.ended("a", "Done", 0)]}) + world.wait(9)) == ["movedOn OperatorDown"]


@pytest.mark.parametrize(("evicted", "reason"), [(50, "OperatorEvicted"), (9000, "OperationFailed")])
def test_an_operator_that_was_evicted_and_replaced_is_the_cause_by_its_event(evicted, reason):
    old = c.operator(k.running(20_000), "copier-5d9c-old12")
    new = c.operator(k.running(evicted - 5) | {"startTime": k.ago(evicted - 5)}, "copier-5d9c-new34")
    eviction = k.event(old, "Evicted", "The node was low on resource: memory.", first=evicted, last=evicted)
    world = World(profiles=[c.PROFILE])
    act = {"objects": [c.ended("a", "Failed", 20), old, new], "events": [eviction]}
    line = only(world.act(act | {"delete": ["Pod/copier/copier-5d9c-old12"]}))
    assert (line["eventReason"], "low on resource" in line["eventMessage"]) == (reason, evicted == 50)
