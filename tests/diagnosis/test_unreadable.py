"""What cannot be read opens no finding and ends none."""

import pytest

from eventwatch.model.view import Unknown
from tests.support.builders import kubernetes as k
from tests.support.builders.jobs import ended, event, pending, pod, started, stuck
from tests.support.builders.kubernetes import exited, running
from tests.support.lines import only, told
from tests.support.world import World


def test_an_unreadable_source_keeps_no_timer_but_its_own():
    world = World()
    world.unknown["Node"] = Unknown.UNREADABLE
    world.act({"objects": [started(), pod(pending(age=0))]})
    for _ in range(2):
        world.act({"objects": [pod(pending(age=0), claim="data")]})
        world.wait(20)
        world.act({"objects": [pod(k.running())]})
        world.wait(3600)
    assert world.lines == []


@pytest.mark.parametrize("kind", ["Pod", "Event"])
@pytest.mark.parametrize("why", list(Unknown))
def test_what_cannot_be_read_resolves_nothing(kind, why):
    world, _ = stuck(event(), remind_every=9999)
    world.unknown[kind] = why
    assert world.act({"objects": [pod(running())]}) + world.wait(3000) == []
    world.unknown.clear()
    assert told(world.wait(0)) == ["recovered FailedMount"]


@pytest.mark.parametrize("why", list(Unknown))
def test_what_cannot_be_read_is_not_missing(why):
    world = World()
    world.unknown["PersistentVolumeClaim"] = why
    assert world.act({"objects": [started(), pod(pending(), claim="data")]}) + world.wait(300) == []


def test_a_kind_that_stays_forbidden_holds_only_what_depends_on_it():
    world = World()
    world.unknown["Node"] = Unknown.UNREADABLE
    lines = world.act({"objects": [started(), pod(pending())], "events": [event(first=90)]})
    assert told(lines + world.act({"objects": [pod(running())]})) == ["open FailedMount", "recovered FailedMount"]


def test_a_failure_waits_for_a_log_that_is_loading():
    world = World(read_logs=True)
    world.unknown["log"] = Unknown.LOADING
    act = {"objects": [started(), pod(exited(1)), ended("Failed")], "logs": {"shop/copy-a": "error: disk full\n"}}
    assert world.act(act) + world.wait(9) == []
    world.unknown.clear()
    assert only(world.wait(5), evidenceType="log", findingState="failed")["eventMessage"] == "error: disk full"
