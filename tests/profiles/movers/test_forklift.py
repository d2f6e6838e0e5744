import pytest

from tests.support.builders import forklift
from tests.support.builders.forklift import API, LABELS, MIGRATION, condition, conversion, migration, refused_job, vm
from tests.support.builders.jobs import event, pending
from tests.support.builders.kubernetes import ago, exited, manifest, running
from tests.support.lines import only, told
from tests.support.world import World, lines_of

HOUR = 3600


def played(*objects, plan=(), provider="host", **options):
    return lines_of(forklift.plan(*plan, provider=provider), *objects, **options)


def at_step(step, *objects, own=(), **options):
    return played(migration(*([vm(step)] if step else []), conditions=list(own)), *objects, **options)


@pytest.mark.parametrize("step", ["ConvertGuest", "CopyDisksVirtV2V", "WaitForFinalSnapshotRemoval", "OfANewerRelease"])
def test_a_step_that_shows_no_progress_has_half_a_day(step):
    assert played(migration(vm(step, age=11 * HOUR, done=0)), conversion(running())) == []
    line = only(played(migration(vm(step, age=13 * HOUR, done=0)), conversion(running())))
    assert (line["eventReason"], line["vm"]) == ("Stalled", "billing")


@pytest.mark.parametrize("step", ["Finalize", "CopyDisksVirtV2V"])
def test_a_copy_may_take_days_while_it_moves(step):
    world = World()
    world.act({"objects": [forklift.plan(), migration(vm(step, age=90 * HOUR, done=1)), conversion(running())]})
    for done in range(2, 8):
        assert world.wait(1500) + world.act({"objects": [migration(vm(step, age=90 * HOUR, done=done))]}) == []
    line = only(world.wait(1810))
    assert (line["eventReason"], line["progressPercent"]) == ("ProgressFrozen", 7)


def test_a_copy_whose_data_volume_is_gone_stalls():
    assert (
        "DataVolume of a VM, which does not exist" in only(played(migration(vm("CopyDisks", age=700))))["eventMessage"]
    )


@pytest.mark.parametrize(
    ("next_in", "cutover_in", "expected"),
    [
        (None, None, []),
        (600, None, []),
        (600, 9000, []),
        (-30, None, []),
        (-700, 9000, ["open Stalled"]),
        (600, -700, ["open Stalled"]),
    ],
)
def test_a_pause_lasts_until_the_next_precopy_or_the_cutover(next_in, cutover_in, expected):
    paused = vm("CopyingPaused", age=9 * HOUR, warm={"nextPrecopyAt": next_in and ago(-next_in)})
    assert told(played(migration(paused, spec={"cutover": cutover_in and ago(-cutover_in)}))) == expected


@pytest.mark.parametrize(("age", "expected"), [(30, []), (700, ["open Stalled"])])
def test_a_warm_power_off_is_dated_by_the_cutover(age, expected):
    waiting = vm("WaitForPowerOff", age=90 * HOUR, warm={})
    assert told(played(migration(waiting, spec={"cutover": ago(age)}))) == expected


@pytest.mark.parametrize(
    "other", [vm("Finalize", done=5), vm("CreateVM"), vm("Completed", error={"phase": "CreateVM"})]
)
def test_one_vms_work_or_failure_does_not_hide_that_another_stands_still(other):
    line = only(played(migration(other, vm("WaitForPowerOff", 2, age=700))), eventReason="Stalled")
    assert (line["vm"], "Power it off" in line["eventMessage"]) == ("ledger", True)


@pytest.mark.parametrize("conditions", [[], [condition("Pending")]])
def test_vms_that_the_limit_holds_wait_behind_other_plans_and_have_their_cause(conditions):
    held = migration(
        vm("Started", 2, age=None, conditions=conditions), key="Migration/forklift/next", started=ago(20 * HOUR)
    )
    assert played(migration(vm("Finalize", done=5)), held, seconds=1700) == []
    stuck, queued = played(migration(vm("WaitForPowerOff", age=700)), held, seconds=5)
    assert (queued["ownerName"], queued["causeId"]) == ("next", stuck["causeId"])
    assert "has not begun" in only(played(held))["eventMessage"]


@pytest.mark.parametrize(("other", "outcome"), [([], "partial"), ([condition("Canceled")], "failed")])
def test_it_is_partial_if_another_vm_has_arrived(other, outcome):
    failed = vm("Completed", error={"phase": "CreateVM", "reasons": ["name is taken"]})
    line = only(played(migration(failed, vm("Completed", 2, conditions=other), conditions=[condition("Failed")])))
    assert (line["outcome"], line["vm"]) == (outcome, "billing")


@pytest.mark.parametrize(("namespace", "app"), [("guests", "virt-v2v-inspection"), ("forklift", "deep-inspection")])
def test_the_inspection_pod_is_awaited(namespace, app):
    labels = {"labels": LABELS | {"forklift.app": app}}
    inspection = manifest(f"Pod/{namespace}/look", metadata=labels, status=pending("ImagePullBackOff"))
    assert only(at_step("PreflightInspection", inspection))["vm"] == "billing"


def test_a_controller_that_is_down_is_the_cause_of_a_stall():
    labels = {"labels": {"app": "forklift", "control-plane": "controller-manager"}}
    controller = manifest("Pod/mtv/controller", metadata=labels, status=pending("ImagePullBackOff"))
    assert told(at_step("CreateVM", controller, seconds=610)) == ["open OperatorDown", "open Stalled"]


def test_one_that_has_finished_asks_for_nothing():
    world = World()
    world.act({"objects": [forklift.plan(), migration(vm("Completed"), conditions=[condition("Succeeded")])]})
    assert world.asked == set()


@pytest.mark.parametrize(("step", "phase"), [("CreateVM", "CreateVM"), ("", "Pending")])
def test_a_short_step_that_lasts_is_one(step, phase):
    assert at_step(step, seconds=590) == []
    assert only(at_step(step, seconds=610), evidenceType="stall")["phase"] == phase


def test_the_conversion_pod_is_awaited_only_while_the_vm_is_converted():
    stuck = conversion(pending("ImagePullBackOff"))
    assert only(at_step("ConvertGuest", stuck), clusterRole="destination")["pod"] == "guests/v2v"
    assert at_step("CreateVM", stuck) == []


@pytest.mark.parametrize(("url", "count"), [("", 1), ("https://far.example.com", 0)])
def test_another_providers_objects_are_not_looked_for_on_the_local_cluster(url, count):
    provider = manifest("Provider/forklift/far", API, spec={"url": url})
    assert len(at_step("ConvertGuest", provider, conversion(pending("ImagePullBackOff")), provider="far")) == count


@pytest.mark.parametrize(("step", "expected"), [("PreHook", ["open FailedCreate"]), ("PostHook", [])])
def test_a_hook_job_is_that_of_the_vms_step(step, expected):
    job, events = refused_job("forklift", step="PreHook")
    assert told(at_step(step, job, events=events, seconds=100)) == expected


def test_the_vddk_validator_is_awaited_while_the_plan_says_so():
    job, events = refused_job("guests", vddk="abc")
    lines = at_step("", job, events=events, plan=[condition("ValidatingVDDK")], seconds=100)
    assert only(lines)["phase"] == "ValidatingVDDK"
    assert at_step("", job, events=events, seconds=100) == []


def test_a_claim_that_is_being_populated_is_silent_unless_its_populator_is_stuck():
    key = "PersistentVolumeClaim/guests/disk"
    spec = {"storageClassName": "", "dataSourceRef": {"kind": "OvirtVolumePopulator", "name": "x"}}
    claim = manifest(key, metadata={"labels": LABELS}, spec=spec, status={"phase": "Pending"})
    waiting = [event("ExternalProvisioning", about=key, type="Normal")]
    for status, expected in ((running(), []), (pending("ImagePullBackOff"), ["open ImagePullBackOff"])):
        populator = manifest("Pod/guests/x", metadata={"name": f"populate-$uid({key})"}, status=status)
        assert told(at_step("CopyDisks", claim, populator, events=waiting, seconds=1700)) == expected


def test_a_populator_that_runs_and_copies_nothing_is_frozen():
    key = "PersistentVolumeClaim/guests/disk"
    claim = manifest(key, metadata={"labels": LABELS}, spec={"storageClassName": ""}, status={"phase": "Pending"})
    populator = manifest("Pod/guests/x", metadata={"name": f"populate-$uid({key})"}, status=running())
    line = only(played(migration(vm("CopyDisks", done=3)), claim, populator, seconds=1810))
    assert (line["eventReason"], line["vm"]) == ("ProgressFrozen", "billing")


def test_a_data_volume_reports_for_itself():
    bound = {"type": "Bound", "status": "False", "reason": "ErrExceededQuota", "message": "no room"}
    disk = manifest(
        "DataVolume/guests/d", "cdi.kubevirt.io/v1beta1", {"labels": LABELS}, status={"conditions": [bound]}
    )
    assert only(at_step("CopyDisks", disk, seconds=5000))["ownerKind"] == "DataVolume"


def test_plan_not_ready_is_traced_to_the_plan():
    fault = condition("VMStorageNotMapped", "Critical", message="VM has unmapped storage.", items=["vm-1"])
    line = only(at_step("", plan=[fault], own=[condition("PlanNotReady", "Critical")]), phase="Blocked")
    assert (line["objectKind"], line["eventMessage"]) == ("Plan", "VM has unmapped storage. (vm-1)")
    assert told(at_step("", own=[condition("PlanNotReady", "Critical")])) == ["open PlanNotReady"]


def test_a_plan_that_halts_a_run_is_named():
    fault = condition("SourceProviderNotReady", "Critical", message="The source provider is not ready.")
    assert only(at_step("CreateVM", plan=[fault]))["objectKind"] == "Plan"


def test_warnings_that_mirror_conditions_and_a_canceled_run_are_silent():
    echo = [event("PlanNotReady", about=MIGRATION)]
    assert at_step("CopyDisks", plan=[condition("Slow", "Warn")], events=echo, seconds=100) == []
    assert at_step("CreateVM", own=[condition("Canceled")], seconds=5000) == []


def test_a_vm_that_has_failed_does_not_hide_that_anothers_copy_is_frozen():
    vms = vm("Completed", error={"phase": "CreateVM"}), vm("Finalize", 2, done=5)
    assert told(played(migration(*vms), seconds=1810)) == ["open VMMigrationFailed", "open ProgressFrozen"]


@pytest.mark.parametrize("step", ["PreHook", "PreflightInspection", "ConvertGuest"])
def test_a_step_with_nothing_to_do_its_work_stalls_and_names_its_vm(step):
    line = only(played(migration(vm(step, age=700), started=ago(700))))
    assert (line["vm"], "does not exist" in line["eventMessage"]) == ("billing", True)


def test_a_hook_that_the_pipeline_has_not_begun_may_be_one_without_a_job():
    assert played(migration(vm("PreHook", age=3000, pipeline=[{"name": "PreHook"}]))) == []


def test_a_vm_that_failed_without_a_pod_does_not_stall_anothers_conversion():
    failed = vm("Completed", 2, error={"phase": "CreateGuestConversionPod"})
    lines = played(migration(vm("ConvertGuest"), failed), conversion(running()), seconds=HOUR)
    assert told(lines) == ["open VMMigrationFailed"]


@pytest.mark.parametrize(("step", "limit"), [("CreateSnapshot", 600), ("WaitForSnapshot", HOUR)])
def test_a_step_of_a_precopy_is_timed_from_when_that_was_due(step, limit):
    for age, expected in ((limit - 30, []), (limit + 30, ["open Stalled"])):
        assert told(played(migration(vm(step, age=90 * HOUR, warm={"nextPrecopyAt": ago(age)})))) == expected


@pytest.mark.parametrize(("before", "step"), [("CopyingPaused", "CreateSnapshot"), ("Started", "CreateDataVolumes")])
def test_a_step_does_not_inherit_the_age_of_the_wait_before_it(before, step):
    world = World()
    world.act({"objects": [forklift.plan(), migration(vm(before, age=90 * HOUR))]})
    lines = world.act({"objects": [migration(vm(step, age=90 * HOUR))]}) + world.wait(60)
    assert "open Stalled" not in told(lines)


def test_the_steps_after_the_power_off_are_dated_by_the_cutover_too():
    assert played(migration(vm("CreateFinalSnapshot", age=90 * HOUR, warm={}), spec={"cutover": ago(30)})) == []


@pytest.mark.parametrize(("due_in", "expected"), [(600, []), (-700, ["billing"])])
def test_a_missed_precopy_is_reported_while_another_vm_is_copied(due_in, expected):
    paused = vm("CopyingPaused", age=9 * HOUR, warm={"nextPrecopyAt": ago(-due_in)})
    assert [line["vm"] for line in played(migration(paused, vm("Finalize", 2, done=5)))] == expected


def test_disks_that_are_copied_while_the_phase_stands_are_a_stall_whatever_the_percentage():
    disk = manifest("DataVolume/guests/d", "cdi.kubevirt.io/v1beta1", {"labels": LABELS}, status={"phase": "Succeeded"})
    line = only(played(migration(vm("CopyDisks", done=60)), disk, seconds=610))
    assert "Its work has ended" in line["eventMessage"]


@pytest.mark.parametrize(("provider", "reason"), [("host", "Stalled"), ("far", "DiskPending")])
def test_what_forklift_says_that_a_disk_waits_for_is_quoted(provider, reason):
    step = {"name": "DiskTransfer", "tasks": [{"phase": "Pending", "reason": "ErrExceededQuota; no room"}]}
    far = manifest("Provider/forklift/far", API, spec={"url": "https://far.example.com"})
    line = only(played(migration(vm("CopyDisks", pipeline=[step])), far, provider=provider, seconds=610))
    assert (line["eventReason"], line["eventMessage"].endswith("no room")) == (reason, True)


@pytest.mark.parametrize(
    ("said", "expected"),
    [("Deep inspection failed.", ["ConversionFailed", "VMMigrationFailed"]), ("pod refused", ["VMMigrationFailed"])],
)
def test_a_conversion_object_says_why_there_was_no_pod_unless_the_vm_does(said, expected):
    status = {"conditions": [condition("ConversionFailed", "Critical", message="pod refused")]}
    record = manifest("Conversion/forklift/look", API, {"labels": LABELS}, status=status)
    failed = vm("Completed", error={"phase": "PreflightInspection", "reasons": [said]})
    lines = played(migration(failed, conditions=[condition("Failed")]), record)
    assert [(line["eventReason"], line["vm"]) for line in lines] == [(reason, "billing") for reason in expected]


def test_a_conversion_object_that_is_blocked_is_the_cause():
    status = {"conditions": [condition("DisksNotSet", "Critical", message="There are no disks.")]}
    record = manifest("Conversion/forklift/v2v", API, {"labels": LABELS}, status=status)
    assert only(at_step("ConvertGuest", record, seconds=700))["objectKind"] == "Conversion"


def test_of_several_vms_the_one_whose_pod_is_gone_is_named():
    vms = vm("ConvertGuest"), vm("ConvertGuest", 2)
    assert "VM ledger" in only(played(migration(*vms), conversion(running()), seconds=610))["eventMessage"]


def test_the_pod_of_a_failed_vm_neither_hides_a_frozen_copy_nor_holds_up_the_queue():
    failed = vm("Completed", error={"phase": "ConvertGuest", "reasons": ["Guest conversion failed."]})
    objects = migration(failed, vm("Finalize", 2, done=5)), conversion(exited(1))
    assert "open ProgressFrozen" in told(played(*objects, seconds=1810))
    queued = migration(vm("Started", 2, age=None), key="Migration/forklift/next")
    lines = played(*objects, queued, seconds=100)
    assert {line["ownerName"] for line in lines} == {MIGRATION.rpartition("/")[2]}
    assert len({line["causeId"] for line in lines}) == 1


def test_a_snapshot_is_not_timed_from_before_the_long_removal_of_the_last_one():
    def at(step):
        return {"objects": [forklift.plan(), migration(vm(step, age=90 * HOUR, warm={"nextPrecopyAt": ago(2 * HOUR)}))]}

    world = World()
    assert world.act(at("WaitForPreviousSnapshotRemoval")) + world.act(at("WaitForSnapshot")) + world.wait(3590) == []
    assert told(world.wait(20)) == ["open Stalled"]


def test_a_queue_that_stands_still_is_not_about_the_vm_that_has_failed():
    failed = vm("Completed", error={"phase": "CopyDisks", "reasons": ["the disk is gone"]})
    lines = played(migration(failed, {"id": "vm-2", "name": "next", "phase": "Started"}), seconds=610)
    assert "vm" not in only(lines, eventReason="Stalled")
