"""A pod's start that somebody is at work on prints nothing, and a trouble that it has got past is no cause."""

import pytest

from tests.support.builders import kubernetes as k
from tests.support.builders.jobs import CLAIM, POD, event, pending, pod, started, stuck, unscheduled
from tests.support.lines import told
from tests.support.world import World

NO_ROOM = "0/3 nodes are available: 3 Insufficient memory."
BUSY = 'failed for volume "pv-1": rpc error: code = Aborted desc = an operation already exists'
BROKEN = 'failed for volume "pv-1": rpc error: code = Internal desc = the disk is corrupt'


def begun(*objects, events=()):
    world = World()
    assert world.act({"objects": [started(0), *objects], "events": list(events)}) == []
    return world


def normal(reason, message="", about=POD, **more):
    return event(reason, message, about, type="Normal", **more)


@pytest.mark.parametrize("reason", ["FailedAttachVolume", "FailedMount"])
def test_a_driver_that_is_attaching_or_mounting_is_believed_for_a_while(reason):
    world = begun(pod(pending(age=0)), events=[event(reason, BUSY)])
    assert world.wait(650) == []
    assert told(world.wait(20)) == [f"open {reason}"]


def test_a_driver_that_has_also_refused_is_not_at_work():
    _, lines = stuck(event("FailedMount", BROKEN, last=50), event("FailedMount", BUSY))
    assert told(lines) == ["open FailedMount"]


@pytest.mark.parametrize(("attached", "expected"), [("pv-1", []), ("pv-2", ["open FailedAttachVolume"])])
def test_an_attach_error_is_over_once_that_volume_is_attached(attached, expected):
    success = normal("SuccessfulAttachVolume", f'AttachVolume.Attach succeeded for volume "{attached}"')
    assert told(stuck(event("FailedAttachVolume", BROKEN, last=50), success)[1]) == expected


def test_a_mount_error_is_over_once_the_kubelet_has_turned_to_images():
    assert stuck(event(last=50), normal("Pulled", "already present"))[1] == []


def test_an_autoscaler_that_has_failed_is_not_waited_for():
    world = begun(unscheduled(NO_ROOM), events=[normal("TriggeredScaleUp")])
    assert world.wait(100) + world.act({"events": [event("FailedScaleUp", "quota exceeded")]}) == []
    assert sorted(told(world.wait(65))) == ["open FailedScaleUp", "open Unschedulable"]


def test_a_pod_for_which_others_are_being_preempted_is_given_time():
    world = begun(pod(k.unscheduled(NO_ROOM) | {"nominatedNodeName": "node-1"}))
    assert world.wait(650) == []
    assert told(world.wait(20)) == ["open Unschedulable"]


def test_a_startup_probe_may_fail_for_as_long_as_it_allows():
    container = {"name": "c", "startupProbe": {"failureThreshold": 30}}
    failing = event("Unhealthy", "Startup probe failed: 503")
    world = begun(pod(k.running(ready=False), containers=[container]), events=[failing])
    assert world.wait(350) == []
    assert told(world.wait(20)) == ["open Unhealthy"]


def test_a_restart_between_binding_and_scheduling_invents_no_trouble():
    world = World()
    objects = [k.storage_class(), *k.bound("data"), started(900), pod(k.unscheduled(age=900), claim="data")]
    assert world.act({"objects": objects}) + world.wait(60) == []
    assert told(world.wait(30)) == ["open Unschedulable"]


def test_a_warning_is_no_older_than_the_end_of_the_last_init_container():
    ended = {"name": "i", "state": {"terminated": {"exitCode": 0, "finishedAt": k.ago(2)}}}
    status = pending("PodInitializing", age=900) | {"initContainerStatuses": [ended]}
    world = World()
    assert world.act({"objects": [started(900), pod(status)], "events": [event("Advice", first=900, count=9)]}) == []
    assert told(world.wait(60)) == ["open Advice"]


@pytest.mark.parametrize(("failures", "expected"), [(1, []), (3, ["open ProvisioningFailed", "open Unschedulable"])])
def test_a_long_call_to_the_provisioner_after_a_first_failure_is_work(failures, expected):
    failure = event("ProvisioningFailed", BROKEN, CLAIM, first=4 + failures, last=5, count=failures)
    waiting = [k.storage_class(), k.claim(), pod(k.unscheduled(), claim="data")]
    world = begun(*waiting, events=[failure, normal("Provisioning", about=CLAIM, first=9, count=failures + 1)])
    assert told(world.wait(300)) == expected
