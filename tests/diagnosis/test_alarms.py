"""An alarm must be earned: notes, patience, working links, and how a wait is dated."""

import pytest

from eventwatch.model.view import Unknown
from tests.support.builders import copier as c
from tests.support.builders import kubernetes as k
from tests.support.builders.jobs import CLAIM, POD, event, pending, pod, started, stuck, unscheduled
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


def test_it_counts_once_it_keeps_coming_while_a_short_phase_does_not_move():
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


def test_an_old_blip_does_not_age_a_new_trouble():
    world = World()
    probe = event("Unhealthy", "Readiness probe failed", first=3000, count=2)
    assert world.act({"objects": [started(4000), pod(k.running(0, ready=False))], "events": [probe]}) == []
    assert told(world.wait(61)) == ["open Unhealthy"]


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


def test_more_about_an_object_with_a_finding_is_printed_at_once():
    world, _ = stuck(event())
    assert told(world.act({"events": [event("FailedAttachVolume", "the volume is attached elsewhere")]})) == [
        "open FailedAttachVolume"
    ]


def test_with_no_patience_each_warning_is_printed_at_once():
    world = World(patience=0)
    events = [event(), event("Pulling", 'Pulling image "mover"', type="Normal")]
    assert told(world.act({"objects": [started(), pod(pending(age=0))], "events": events})) == ["open FailedMount"]


def test_a_pull_is_work_until_the_long_limit():
    pulling = event("Pulling", 'Pulling image "mover"', type="Normal", last=100)
    world, lines = stuck(pulling, event("FailedToRetrieveImagePullSecret"))
    assert lines + world.wait(1690) == []
    assert "open FailedToRetrieveImagePullSecret" in told(world.wait(80))


def test_a_pull_that_has_failed_is_no_work():
    _, lines = stuck(event("Pulling", 'Pulling image "mover"', type="Normal"), event("Failed", "pull access denied"))
    assert told(lines) == ["open Failed"]


def test_an_autoscaler_is_believed_for_fifteen_minutes():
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


@pytest.mark.parametrize(("age", "expected"), [(5, []), (700, ["open Stalled"])])
def test_at_start_up_a_step_is_as_old_as_the_newest_sign_of_progress(age, expected):
    step = c.copy(phase="Preparing", age=9000, since=None, conditions=[k.condition("Scanned", age=age)])
    assert told(c.world(step).lines) == expected


def test_a_pod_that_has_just_been_made_dates_the_wait_after_a_restart():
    world = c.world(c.copy(phase="Copying", since=None), c.worker(k.running()))
    world.wait(9000)
    world.act({"objects": [c.copy(phase="Preparing", age=9000, since=None), c.worker(None, name="next")]})
    world.restart()
    assert world.wait(590) == []
    assert told(world.wait(20)) == ["open Stalled"]


def test_each_required_object_that_is_missing_is_named_though_others_are_found():
    volumes = {"volumes": ["one", "two", "three"]}
    world = c.world(c.copy(phase="Preparing", age=700, spec=volumes), k.claim("two", "Bound"))
    message = only(world.lines)["eventMessage"]
    assert [name for name in volumes["volumes"] if f"shop/{name}, which does not exist" in message] == ["one", "three"]


def test_a_native_sidecar_that_the_kubelet_stops_after_the_work_has_not_failed():
    status = k.exited(0) | {"phase": "Running", "initContainerStatuses": k.exited(143)["containerStatuses"]}
    status["initContainerStatuses"][0]["name"] = "mesh"
    sidecar = [{"name": "mesh", "restartPolicy": "Always"}]
    world = World()
    assert world.act({"objects": [started(), pod(status, POD, initContainers=sidecar)]}) + world.wait(30) == []
