import pytest

from tests.support.builders.forklift import API, LABELS, MIGRATION, PLAN, condition, conversion, refused_job
from tests.support.builders.jobs import event, pending
from tests.support.builders.kubernetes import manifest, running
from tests.support.lines import only, told
from tests.support.world import World


def lines_of(step, *objects, plan=(), own=(), provider="host", seconds=0, **act):
    spec = {"targetNamespace": "guests", "provider": {"destination": {"name": provider, "namespace": "forklift"}}}
    status = {"conditions": list(own), "vms": [{"id": "vm-1", "name": "billing", "phase": step}] if step else []}
    owners = [
        manifest(PLAN, API, spec=spec, status={"conditions": list(plan)}),
        manifest(MIGRATION, API, spec={"plan": {"name": "wave", "namespace": "forklift"}}, status=status),
    ]
    world = World(remind_every=99_999)
    return world.act({"objects": [*owners, *objects], **act}) + world.wait(seconds)


@pytest.mark.parametrize("step", ["CopyDisks", "CopyingPaused", "ConvertGuest", "PreHook"])
def test_lengthy_steps_are_no_stall(step):
    assert lines_of(step, conversion(running()), seconds=20_000) == []


@pytest.mark.parametrize(("step", "phase"), [("CreateVM", "CreateVM"), ("", "Pending")])
def test_a_short_step_that_lasts_is_one(step, phase):
    assert lines_of(step, seconds=590) == []
    assert only(lines_of(step, seconds=610), evidenceType="stall")["phase"] == phase


def test_the_conversion_pod_is_awaited_only_while_the_vm_is_converted():
    stuck = conversion(pending("ImagePullBackOff"))
    assert only(lines_of("ConvertGuest", stuck), clusterRole="destination")["pod"] == "guests/v2v"
    assert lines_of("CreateVM", stuck) == []


@pytest.mark.parametrize(("url", "count"), [("", 1), ("https://far.example.com", 0)])
def test_another_providers_objects_are_not_looked_for_on_the_local_cluster(url, count):
    provider = manifest("Provider/forklift/far", API, spec={"url": url})
    assert len(lines_of("ConvertGuest", provider, conversion(pending("ImagePullBackOff")), provider="far")) == count


@pytest.mark.parametrize(("step", "expected"), [("PreHook", ["open FailedCreate"]), ("PostHook", [])])
def test_a_hook_job_is_that_of_the_vms_step(step, expected):
    job, events = refused_job("forklift", step="PreHook")
    assert told(lines_of(step, job, events=events)) == expected


def test_the_vddk_validator_is_awaited_while_the_plan_says_so():
    job, events = refused_job("guests", vddk="abc")
    assert only(lines_of("", job, events=events, plan=[condition("ValidatingVDDK")]))["phase"] == "ValidatingVDDK"
    assert lines_of("", job, events=events) == []


def test_a_claim_that_is_being_populated_is_silent_unless_its_populator_is_stuck():
    key = "PersistentVolumeClaim/guests/disk"
    spec = {"storageClassName": "", "dataSourceRef": {"kind": "OvirtVolumePopulator", "name": "x"}}
    claim = manifest(key, metadata={"labels": LABELS}, spec=spec, status={"phase": "Pending"})
    waiting = [event("ExternalProvisioning", about=key, type="Normal")]
    for status, expected in ((running(), []), (pending("ImagePullBackOff"), ["open ImagePullBackOff"])):
        populator = manifest("Pod/guests/x", metadata={"name": f"populate-$uid({key})"}, status=status)
        assert told(lines_of("CopyDisks", claim, populator, events=waiting, seconds=5000)) == expected


def test_a_data_volume_reports_for_itself():
    bound = {"type": "Bound", "status": "False", "reason": "ErrExceededQuota", "message": "no room"}
    disk = manifest(
        "DataVolume/guests/d", "cdi.kubevirt.io/v1beta1", {"labels": LABELS}, status={"conditions": [bound]}
    )
    assert only(lines_of("CopyDisks", disk, seconds=5000))["ownerKind"] == "DataVolume"


def test_plan_not_ready_is_traced_to_the_plan():
    fault = condition("VMStorageNotMapped", "Critical", message="VM has unmapped storage.", items=["vm-1"])
    line = only(lines_of("", plan=[fault], own=[condition("PlanNotReady", "Critical")]), phase="Blocked")
    assert (line["objectKind"], line["eventMessage"]) == ("Plan", "VM has unmapped storage. (vm-1)")
    assert told(lines_of("", own=[condition("PlanNotReady", "Critical")])) == ["open PlanNotReady"]


def test_warnings_that_mirror_conditions_and_a_canceled_run_are_silent():
    echo = [event("PlanNotReady", about=MIGRATION)]
    assert lines_of("CopyDisks", plan=[condition("Slow", "Warn")], events=echo, seconds=100) == []
    assert lines_of("CreateVM", own=[condition("Canceled")], seconds=5000) == []
