"""While a kubelet, an autoscaler or a storage driver is at work on a step, the wait for it is no finding."""

import pytest

from tests.support.builders import kubernetes as k
from tests.support.builders.jobs import CLAIM, event, pending, pod, started, stuck, unscheduled
from tests.support.lines import told
from tests.support.world import World


def test_a_pull_is_work_until_the_long_limit():
    pulling = event("Pulling", 'Pulling image "mover"', type="Normal", last=100)
    world, lines = stuck(pulling, event("FailedToRetrieveImagePullSecret"))
    assert lines + world.wait(1690) == []
    assert "open FailedToRetrieveImagePullSecret" in told(world.wait(80))


def test_a_pull_that_has_failed_is_no_work():
    _, lines = stuck(event("Pulling", 'Pulling image "mover"', type="Normal"), event("Failed", "pull access denied"))
    assert told(lines) == ["open Failed"]


def test_an_autoscaler_is_given_fifteen_minutes():
    world = World()
    asked = event("TriggeredScaleUp", "pod triggered scale-up", type="Normal")
    assert world.act({"objects": [started(), unscheduled("Insufficient cpu")], "events": [asked]}) == []
    assert world.wait(950) == []
    assert told(world.wait(20)) == ["open Unschedulable"]


def cloning(answer):
    source = {"kind": "PersistentVolumeClaim", "name": "original"}
    waiting = pod(k.unscheduled(age=200), claim="data", nodeName=None)
    objects = [started(), k.storage_class(), *k.bound("original"), k.claim(dataSource=source), waiting]
    world = World()
    failed = event("ProvisioningFailed", f"rpc error: code = {answer} desc = see above", about=CLAIM, first=200)
    return world, world.act({"objects": objects, "events": [failed]})


@pytest.mark.parametrize("answer", ["Aborted", "DeadlineExceeded"])
def test_nothing_above_a_driver_that_is_at_work_is_a_finding_not_even_just_afterwards(answer):
    world, lines = cloning(answer)
    lines += world.wait(400) + world.act({"objects": k.bound("data")}) + world.wait(50)
    assert lines == []
    assert told(world.wait(35)) == ["open Unschedulable"]


def test_a_driver_that_refuses_is_the_cause_of_all_above_it():
    _, lines = cloning("ResourceExhausted")
    assert [(line["eventReason"], line["rootCause"]) for line in lines] == [
        ("ProvisioningFailed", True),
        ("Unschedulable", False),
    ]
    assert (lines[0]["csiDriver"], lines[0]["causeId"]) == (k.DRIVER, lines[1]["causeId"])


def answered(*codes, every):
    """The lines while a driver gives these answers for a clone, after its first "in progress"."""
    world, lines = cloning("Aborted")
    for code in codes:
        answer = event("ProvisioningFailed", f"rpc error: code = {code} desc = see above", about=CLAIM)
        lines += world.wait(every) + world.act({"events": [answer]})
    return lines


@pytest.mark.parametrize("every", [10, 100])
def test_a_driver_whose_error_keeps_coming_back_is_not_at_work_in_between(every):
    lines = [line for line in answered(*["Internal", "Aborted"] * 15, every=every) if line["rootCause"]]
    assert all("Internal" in line["eventMessage"] for line in lines)
    assert told(lines).count("recovered ProvisioningFailed") <= 1
    assert told(lines)[-1] in ("open ProvisioningFailed", "ongoing ProvisioningFailed")


@pytest.mark.parametrize("errors", [["Unavailable"], ["Unavailable", "Aborted", "Unavailable"]])
def test_a_driver_that_has_got_past_its_errors_is_at_work_again(errors):
    assert answered(*errors, *["Aborted"] * 40, every=5) == []


def test_a_driver_that_has_stopped_answering_is_not_at_work():
    world, _ = cloning("Aborted")
    assert told(world.wait(700))[0] == "open ProvisioningFailed"


def test_a_request_that_nobody_answers_is_named_with_the_pod_that_waits_for_it():
    world = World()
    objects = [started(), k.storage_class(), k.claim(), pod(k.unscheduled(), claim="data", nodeName=None)]
    waiting = event("ExternalProvisioning", "Waiting for the external provisioner", about=CLAIM, type="Normal")
    world.act({"objects": objects, "events": [waiting]})
    assert told(world.wait(61)) == ["open ExternalProvisioning", "open Unschedulable"]


@pytest.mark.parametrize(
    ("mode", "selected", "bypassed"),
    [("WaitForFirstConsumer", False, True), ("WaitForFirstConsumer", True, False), ("Immediate", False, False)],
)
def test_nobody_provisions_a_late_binding_claim_whose_pod_bypasses_the_scheduler(mode, selected, bypassed):
    meta = {"annotations": {"volume.kubernetes.io/selected-node": "node-1"} if selected else {}}
    objects = [k.storage_class(volumeBindingMode=mode), k.claim(meta=meta), pod(pending(age=0), claim="data")]
    world = World()
    assert world.act({"objects": [started(0), *objects]}) + world.wait(55) == []
    assert told(world.wait(10)) == ["open SchedulerBypassed"] * bypassed
