"""The parts of an operation fail on their own, and those that fail alike have one cause."""

import pytest

from tests.support.builders import forklift as f
from tests.support.builders import kubernetes as k
from tests.support.builders.velero import BACKUP, velero
from tests.support.lines import only
from tests.support.world import World

NO_OS = "virt-v2v: error: no operating system was found on the disks"


def vm(number, step, **more):
    return f.vm(step, age=300, **more) | {"id": f"vm-{number}", "name": f"guest-{number}"}


def labelled(number, **more):
    return {"labels": f.LABELS | {"vmID": f"vm-{number}"} | more}


def wave(*errors, failed=False):
    """guest-0's claim lacks its StorageClass, and the conversion of each further VM has crashed with its error."""
    reasons = {"error": {"phase": "ConvertGuest", "reasons": ["Guest conversion failed. See pod logs for details."]}}
    vms, objects = [vm(0, "CopyDisks", done=0)], [k.claim("disk-0", meta={"namespace": "guests"} | labelled(0))]
    for number, error in enumerate(errors, 1):
        vms.append(vm(number, "Completed", **reasons) if failed else vm(number, "ConvertGuest"))
        meta = labelled(number, **{"forklift.app": "virt-v2v"})
        objects.append(k.pod(None, k.exited(1, age=100, message=error), f"v2v-{number}", namespace="guests", meta=meta))
    world = World()
    world.act({"objects": [f.plan(), f.migration(*vms, started=k.ago(300)), *objects]})
    world.wait(70)
    return world.lines


def causes(lines):
    """The VMs that have each cause."""
    ids = {line["causeId"] for line in lines}
    return sorted(sorted({line["vm"] for line in lines if line["causeId"] == each}) for each in ids)


@pytest.mark.parametrize("failed", [False, True], ids=["crashed", "given up"])
def test_one_vms_missing_class_is_not_why_anothers_conversion_has_failed(failed):
    lines = wave(NO_OS, failed=failed)
    assert only(lines, vm="guest-0", rootCause=True)["eventReason"] == "StorageClassNotFound"
    assert NO_OS in only(lines, vm="guest-1", rootCause=True)["eventMessage"]
    assert causes(lines) == [["guest-0"], ["guest-1"]]


def test_vms_that_fail_alike_have_one_cause():
    lines = wave(NO_OS, "virt-v2v: error: not enough free space for the conversion", NO_OS, failed=True)
    assert causes(lines) == [["guest-0"], ["guest-1", "guest-3"], ["guest-2"]]


def test_a_parts_cause_has_the_same_id_whether_or_not_another_fails_alike():
    alone, with_another = wave(NO_OS), wave(NO_OS, NO_OS)
    assert only(alone, vm="guest-1")["causeId"] == only(with_another, vm="guest-2")["causeId"]


def test_volumes_that_fail_alike_have_one_cause_within_their_backup_only():
    def upload(name, backup, error):
        meta = {"owner": backup, "labels": {"velero.io/backup-name": backup.rpartition("/")[2]}}
        return velero(f"DataUpload/velero/{name}", "Failed", None, meta, message=f"upload {name} failed: {error}")

    other, full = "Backup/velero/weekly", "no space left on device"
    uploads = [upload("u1", BACKUP, full), upload("u2", BACKUP, full), upload("u3", BACKUP, "access denied")]
    backups = [velero(key, "WaitingForPluginOperations") for key in (BACKUP, other)]
    lines = World().act({"objects": [*backups, *uploads, upload("u4", other, full)]})
    ids = [only(lines, ownerName=name)["causeId"] for name in ("u1", "u2", "u3", "u4")]
    assert [ids.index(each) for each in ids] == [0, 0, 2, 3]


def test_an_open_cause_keeps_its_id_when_its_message_changes():
    def crash(error, age):
        meta = labelled(1, **{"forklift.app": "virt-v2v"})
        return k.pod(None, k.exited(1, age=age, message=error), "v2v-1", namespace="guests", meta=meta)

    world = World()
    world.act({"objects": [f.plan(), f.migration(vm(1, "ConvertGuest"), started=k.ago(300)), crash(NO_OS, 100)]})
    world.act({"objects": [crash("virt-v2v: error: not enough free space for the conversion", 0)]})
    first, second = world.lines
    assert (second["findingState"], second["causeId"]) == ("ongoing", first["causeId"])
