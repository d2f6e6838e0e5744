"""An operation that is queued behind another."""

from tests.support.builders import copier as c
from tests.support.builders import kubernetes as k
from tests.support.builders.copier import advancing
from tests.support.lines import told

HOUR = 3600


def test_a_queue_whose_head_progresses_is_no_stall_and_its_time_starts_when_the_head_has_gone():
    world = c.world(c.copy("head"), c.copy("next", "Queued", 9000))
    advancing(world, "head", 4)
    assert world.lines + world.act({"objects": [c.ended("head", "Done", 0)]}) + world.wait(590) == []
    assert told(world.wait(20)) == ["open Stalled"]


def test_a_queue_behind_stuck_work_has_that_works_cause():
    crashed = c.worker(k.exited(1, message="no space left"), of="head")
    world = c.world(c.copy("next", "Queued", 100), c.copy("head", age=200), crashed)
    head, queued = world.lines
    assert (queued["ownerName"], queued["rootCause"], queued["causeId"]) == ("next", False, head["causeId"])
    assert "no space left" in queued["eventMessage"]


def test_a_queue_progresses_behind_an_owner_that_has_bypassed_a_failure():
    world = c.world(c.copy(skipped="one file is unreadable"), c.worker(k.running()), c.copy("next", "Queued"))
    world.wait(HOUR)
    assert told(world.lines) == ["open FileSkipped"]
