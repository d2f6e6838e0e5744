import pytest

from tests.support.builders import cdi
from tests.support.builders import kubernetes as k
from tests.support.builders.cdi import PRIME, TARGET, importer, not_running, populated, volume
from tests.support.builders.jobs import event, pending
from tests.support.builders.kubernetes import running
from tests.support.cluster import Cluster
from tests.support.lines import finding, only, reasons, said, told
from tests.support.world import World


@pytest.mark.parametrize("phase", ["WaitForFirstConsumer", "PendingPopulation", "UploadReady", "Paused", "Succeeded"])
def test_waiting_for_a_user_or_consumer_is_silent(phase):
    world = World()
    assert world.act({"objects": [volume(phase), *populated("Pending")]}) + world.wait(20_000) == []


def test_a_long_import_is_silent_though_its_target_claim_is_pending():
    world = World()
    objects = [volume("ImportInProgress"), *populated("Bound"), importer(running())]
    waiting = event("ExternalProvisioning", about=TARGET, type="Normal")
    assert world.act({"objects": objects, "events": [waiting]}) + world.wait(20_000) == []


def test_a_scheduled_import_that_never_starts_is_a_stall_at_its_pod():
    world = World()
    assert world.act({"objects": [volume("ImportScheduled"), *populated("Bound"), importer(pending())]}) == []
    assert only(world.wait(610), evidenceType="stall")["objectName"].startswith("importer-prime-")


def test_the_work_claims_event_is_not_repeated_from_the_target():
    events = [
        event("ProvisioningFailed", "pool is full", about=PRIME, first=100),
        event("ProvisioningFailed", f"[prime-$uid({TARGET})] : pool is full", about=TARGET, first=100),
    ]
    line = only(World().act({"objects": [volume("ImportScheduled"), *populated("Pending")], "events": events}))
    assert line["objectName"].startswith("prime-")


def test_a_failing_import_is_one_finding_until_it_succeeds():
    world = World()
    failing = volume("ImportInProgress", not_running("Error", "expected status code 200, got 404"))
    lines = world.act({"objects": [failing, *populated("Bound"), importer(running())]})
    for again in (volume("ImportInProgress"), failing, volume("ImportInProgress"), volume("Succeeded")):
        lines += world.wait(30) + world.act({"objects": [again]})
    assert told(lines) == ["open TransferFailed", "recovered TransferFailed"]


@pytest.mark.parametrize("reason", ["Completed", "Scratch space required", "ContainerCreating", "NewReason"])
def test_harmless_reasons_for_not_running_are_silent(reason):
    assert (
        World().act({"objects": [volume("ImportInProgress", not_running(reason, "words")), *populated("Bound")]}) == []
    )


@pytest.mark.parametrize(("reason", "expected"), [("ErrExceededQuota", ["open ErrExceededQuota"]), ("Pending", [])])
def test_a_refused_claim_is_reported_after_its_event_has_expired(reason, expected):
    unbound = {"type": "Bound", "status": "False", "reason": reason, "message": "words"}
    world = World()
    assert world.act({"objects": [volume("", unbound)]}) == []
    assert told(world.wait(70)) == expected


def test_a_failed_volume_gives_its_message():
    failed = volume("Failed", not_running("Error", "checksum mismatch"))
    assert only(World().act({"objects": [failed]}), findingState="failed")["eventMessage"] == "checksum mismatch"


def importing(progress, phase="ImportInProgress"):
    return [volume(phase, progress=progress), *populated("Bound"), importer(running())]


def test_an_import_is_silent_while_it_moves_and_frozen_when_it_stops():
    world = Cluster()
    for percent in ("0.50%", "0.51%", "42.19%"):
        assert world.put(importing(percent), wait=1700) == []
    assert said(world.wait(200), "eventReason", "progressPercent") == [("ProgressFrozen", 42)]
    assert told(world.put(importing("42.20%"), wait=10)) == ["recovered ProgressFrozen"]


@pytest.mark.parametrize("phase", ["ImportInProgress", "CloneInProgress", "CSICloneInProgress", "RebindInProgress"])
def test_a_phase_with_nothing_left_to_do_its_work_is_a_stall(phase):
    world = Cluster()
    assert world.put(volume(phase), populated("Bound"), wait=500) == []
    assert reasons(world.wait(200)) == ["Stalled"]


def test_an_importer_that_has_finished_unnoticed_leads_to_the_controller():
    labels = {"labels": {"cdi.kubevirt.io": "cdi-deployment"}}
    stopped = k.obj("apps/v1", "Deployment", "cdi-deployment", namespace="cdi", meta=labels, spec={"replicas": 0})
    lines = Cluster().put(importing("99.00%"), importer(k.exited(0)), stopped, wait=630)
    assert said(lines, "eventReason", "rootCause") == [("OperatorDown", True), ("Stalled", False)]


SNAPSHOT_SOURCE = {"source": {"snapshot": {"namespace": "images", "name": "fedora"}}}


@pytest.mark.parametrize("spec", [cdi.GOLDEN, cdi.BY_REFERENCE, SNAPSHOT_SOURCE], ids=["pvc", "sourceRef", "snapshot"])
def test_a_clones_work_is_found_in_its_sources_namespace(spec):
    work = cdi.golden_claim(f"tmp-pvc-$uid({TARGET})", "Pending")
    objects = [volume("CloneScheduled", spec=spec), populated("Pending")[0], cdi.data_source(True), work]
    line = finding(Cluster().put(objects, events=[k.event(work, "ProvisioningFailed", "pool is full")], wait=70))
    assert (line["objectNamespace"], line["eventMessage"]) == ("images", "pool is full")


def test_a_clones_snapshot_may_upload_for_an_hour():
    status = {"readyToUse": False, "creationTime": k.ago(0)}
    snapshot = k.obj(k.SNAPSHOTS, "VolumeSnapshot", f"tmp-snapshot-$uid({TARGET})", namespace="images", status=status)
    clone = volume("SnapshotForSmartCloneInProgress", spec=cdi.GOLDEN)
    assert Cluster().put(clone, populated("Pending")[0], snapshot, wait=3600) == []


@pytest.mark.parametrize(
    ("spec", "objects", "reason"),
    [
        (cdi.GOLDEN, [], "PersistentVolumeClaimNotFound"),
        (SNAPSHOT_SOURCE, [], "VolumeSnapshotNotFound"),
        (cdi.BY_REFERENCE, [], "DataSourceNotFound"),
        (cdi.BY_REFERENCE, [cdi.data_source(False, "Import failed"), cdi.golden_claim()], "DataSourceNotReady"),
    ],
)
def test_a_source_that_cannot_be_had_is_named(spec, objects, reason):
    line = finding(Cluster().put(volume("", spec=spec), objects, wait=700))
    assert line["eventReason"] == reason
    assert "fedora" in line["eventMessage"]


@pytest.mark.parametrize("target", [[], populated("Pending")[:1]], ids=["no target", "target"])
def test_a_clone_waits_in_silence_while_its_source_is_imported(target):
    source = volume("ImportInProgress", key="DataVolume/images/fedora")
    pod = k.pod(None, running(), "importer-fedora", namespace="images")
    clone = volume("CloneScheduled", spec=cdi.BY_REFERENCE)
    assert Cluster().put(clone, target, cdi.data_source(False), source, cdi.golden_claim(), pod, wait=k.HOURS) == []


def test_a_disk_of_a_forklift_migration_names_it_and_its_vm():
    vms = [{"id": "vm-7", "name": "other"}, {"id": "vm-42", "name": "erp"}]
    status = {"vms": vms, "conditions": [k.condition("Succeeded")]}
    migration = k.obj("forklift.konveyor.io/v1beta1", "Migration", "wave-1", namespace="mtv", status=status)
    labels = {"migration": "$uid(Migration/mtv/wave-1)", "vmID": "vm-42"}
    lines = Cluster().put(migration, volume("ImportInProgress", not_running("Error", "got 404"), labels=labels))
    assert said(lines, "parentKind", "parentName", "vm") == [("Migration", "wave-1", "erp")]


def test_a_disk_of_a_virtual_machine_names_it():
    machine = k.obj("kubevirt.io/v1", "VirtualMachine", "erp", namespace="guests")
    disk = volume("ImportInProgress", not_running("Error", "got 404"))
    disk["metadata"]["owner"] = "VirtualMachine/guests/erp"
    assert finding(Cluster().put(machine, disk))["vm"] == "erp"


@pytest.mark.parametrize("reason", ["ErrExceededQuota", "ErrStartingPod"])
def test_a_pod_that_is_refused_is_reported_until_it_exists(reason):
    world = Cluster()
    refused = volume("ImportScheduled", not_running(reason, "Error starting pod"))
    assert told(world.put(refused, populated("Bound"), wait=70)) == [f"open {reason}"]
    assert told(world.put(importer(pending(age=0)), wait=10)) == [f"recovered {reason}"]


def host_assisted_clone():
    name = f"tmp-pvc-$uid({TARGET})"
    server = k.pod(None, running(), f"cdi-upload-{name}", namespace="images")
    return [volume("CloneInProgress", spec=cdi.GOLDEN), populated("Pending")[0], cdi.golden_claim(name), server]


def test_a_clone_that_has_no_source_pod_is_a_stall():
    assert (
        "-source-pod, which does not exist" in finding(Cluster().put(host_assisted_clone(), wait=610))["eventMessage"]
    )


@pytest.mark.parametrize(
    ("objects", "about", "reason"),
    [
        (host_assisted_clone(), TARGET, "CloneSourceInUse"),
        ([volume("ImportScheduled"), *populated("Bound")], PRIME, "ImportTargetInUse"),
    ],
)
def test_a_claim_that_another_pod_uses_is_the_cause_of_a_pod_that_is_not_made(objects, about, reason):
    in_use = k.warning(about, reason, "pod guests/vm using PersistentVolumeClaim disk")
    assert told(Cluster().put(objects, events=[in_use], wait=10)) == [f"open {reason}"]


def test_one_warning_is_the_cause_of_a_claim_that_is_not_made():
    world = Cluster()
    world.put(volume("", spec=cdi.GOLDEN), cdi.golden_claim(), wait=1)
    refusal = k.event(cdi.VOLUME, "CloneValidationFailed", "the target is smaller than the source")
    assert told(world.put(events=[refusal], wait=70)) == ["open CloneValidationFailed"]


def test_a_claim_that_has_its_consumer_and_cannot_be_provisioned_is_reported():
    selected = {"annotations": {"volume.kubernetes.io/selected-node": "node-1"}}
    target = k.manifest(TARGET, metadata=selected, spec={"storageClassName": ""})
    refusal = k.warning(TARGET, "ProvisioningFailed", "pool is full")
    assert told(Cluster().put(volume("WaitForFirstConsumer"), target, events=[refusal])) == ["open ProvisioningFailed"]


def consumer(phase, message):
    """A Job whose pod mounts the target claim."""
    target, prime = populated("Bound")
    target["metadata"]["owner"] = cdi.VOLUME
    target["spec"] = {"storageClassName": "", "dataSourceRef": {"kind": "VolumeImportSource", "name": "disk"}}
    job = k.job(namespace="guests")
    return [volume(phase), target, prime, job, k.pod(job, k.unscheduled(message), namespace="guests", claims=["disk"])]


def test_a_job_waits_in_silence_for_a_claim_that_is_being_imported_and_then_shares_its_cause():
    world = Cluster()
    assert world.put(consumer("ImportInProgress", k.UNBOUND), importer(running()), wait=k.HOURS) == []
    lines = world.put(volume("ImportInProgress", not_running("Error", "got 404")), wait=100)
    assert said(lines, "eventReason", "rootCause") == [("TransferFailed", True), ("Unschedulable", False)]


def test_a_volume_that_waits_for_its_consumer_does_not_hide_why_that_finds_no_node():
    assert told(Cluster().put(consumer("PendingPopulation", "3 Insufficient cpu"), wait=100)) == ["open Unschedulable"]


def test_an_importer_that_is_drained_and_made_again_is_no_finding():
    drain = k.condition("DisruptionTarget", reason="EvictionByEvictionAPI")
    world = Cluster()
    world.put(importing("1%"), k.deleting(importer(k.exited(143) | {"conditions": [drain]}), 0), wait=1)
    world.put(delete=[importer(None)], wait=5)
    assert world.lines + world.put(importer(running()), wait=1000) == []


def test_the_wait_for_a_consumer_is_no_part_of_the_wait_for_its_volume():
    world = Cluster()
    world.put(volume("WaitForFirstConsumer"), k.manifest(TARGET, spec={"storageClassName": ""}), wait=k.HOURS)
    selected = k.manifest(TARGET, metadata={"annotations": {"volume.kubernetes.io/selected-node": "node-1"}})
    assert world.lines + world.put(selected, wait=30) == []
