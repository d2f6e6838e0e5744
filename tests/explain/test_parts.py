"""Operations of many parts: the tally, the rows, the folded tree, and the time left."""

import json
import re

import pytest
from msgspec.structs import replace

from eventwatch.explain.answer import Question
from eventwatch.explain.document import document
from eventwatch.explain.files import read
from eventwatch.explain.offline import survey_files
from eventwatch.explain.pace import WINDOW, Paces
from eventwatch.explain.screen import rendered
from eventwatch.model.times import format_time
from eventwatch.model.view import Unknown
from eventwatch.report.alerts import STUCK, AlertBuilder
from tests.explain.answers import answer
from tests.support.builders import forklift as f
from tests.support.builders import kubernetes as k
from tests.support.builders import velero as v
from tests.support.daemon import eventwatch
from tests.support.world import World
from tests.timeline.waves import wave


@pytest.fixture(autouse=True)
def unwrapped(monkeypatch):
    monkeypatch.setenv("COLUMNS", "")


def world_of(*objects, **act):
    world = World()
    world.act({"objects": list(objects), **act})
    return world


def vm(step, name, **more):
    return f.vm(step, **more) | {"id": f"id-{name}", "name": name}


def failed_vm(name, reason="Guest conversion failed."):
    return vm("Completed", name, age=900, completed=k.ago(60), error={"phase": "ConvertGuest", "reasons": [reason]})


def rows(text):
    return [line.split()[:2] for line in text.split("\n\n")[1].splitlines()]


def test_a_wave_opens_with_its_tally_and_a_vm_is_stuck_on_what_its_disk_lacks():
    labels = {"labels": f.LABELS | {"vmID": "id-db"}}
    disk = k.manifest("DataVolume/guests/disk", "cdi.kubevirt.io/v1beta1", labels, status={"phase": "Pending"})
    disk["spec"] = {"pvc": {"storageClassName": "gone"}, "source": {"blank": {}}}
    claim = k.manifest(
        "PersistentVolumeClaim/guests/disk", spec={"storageClassName": "gone"}, status={"phase": "Pending"}
    )
    vms = [vm("Completed", "ok"), vm("Started", "next", age=None), vm("CopyDisks", "db", done=0)]
    vms += [vm("CopyDisks", "web", done=40), *map(failed_vm, ("app-1", "app-2", "app-12"))]
    world = world_of(f.plan(), f.migration(*vms), disk, claim)
    world.wait(120)
    text, whole = answer(world, "Migration", "run", f.API)
    assert text.splitlines()[1] == "7 VMs: 1 done, 3 failed, 1 stuck, 1 copying, 1 queued"
    assert rows(text) == [["stuck", "db"], *(["failed", f"app-{n}"] for n in (1, 2, 12)), ["copying", "web"]]
    assert "for VM db" in text
    assert text.count("Guest conversion failed") == 1
    assert "the same for VMs app-2 and app-12" in text
    (operation,) = whole["operations"]
    counts = {"total": 7, "done": 1, "failed": 3, "stuck": 1, "running": 1, "paused": 0, "queued": 1, "canceled": 0}
    assert operation["parts"] == counts
    assert [each["progressPercent"] for each in operation["partStatuses"] if each["name"] == "web"] == [40]
    assert sorted(cause["parts"] for cause in whole["causes"]) == [["app-1", "app-2", "app-12"], ["db"]]
    assert "Affects VMs app-1, app-2 and app-12" in answer(world)[0]


def test_the_vm_that_names_the_phase_is_stuck_when_that_phase_is():
    world = world_of(f.plan(), f.migration(vm("Completed", "ok", age=4000), vm("WaitForPowerOff", "db", age=4000)))
    assert "2 VMs: 1 done, 1 stuck" in answer(world, "Migration", "run", f.API)[0]


def test_a_trouble_that_hundreds_share_does_not_hide_a_rare_one():
    vms = [*(failed_vm(f"app-{n}") for n in range(200)), failed_vm("odd", "The source has lost the disk.")]
    text, _ = answer(world_of(f.plan(), f.migration(*vms, vm("CopyDisks", "web", done=1))), "Migration", "run", f.API)
    assert ["failed", "odd"] in rows(text)
    assert "The source has lost the disk." in text
    assert "and 186 more failed" in text


def test_a_thousand_parts_fit_on_a_page(tmp_path):
    objects, now = wave(1000)
    (tmp_path / "objects.json").write_text(json.dumps(objects))
    settings = World().settings
    survey = survey_files(Question("plan", "wave"), read([str(tmp_path)], now, settings.catalog), settings)
    text = rendered(survey, named=True).partition("Not everything could be checked")[0]
    assert text.splitlines()[1].startswith("1,000 VMs: ")
    assert ["stuck", "app-21"] in rows(text)
    assert len(text.splitlines()) < 50
    assert len(json.loads(document(survey))["operations"][0]["partStatuses"]) == 1000


def test_one_alert_names_the_parts_that_fail_alike():
    vms = [
        *map(failed_vm, ("app-18", "app-19", "app-20")),
        failed_vm("odd", "No disk."),
        vm("CopyDisks", "web", done=1),
    ]
    diagnosis = world_of(f.plan(), f.migration(*vms)).diagnosis("run")
    alerts = AlertBuilder({}, str).for_operation(STUCK, diagnosis.operation, diagnosis.findings, 0)
    assert sorted(alert.annotations["description"] for alert in alerts) == [
        "Affects app-18, app-19 and app-20. VM app-18 failed in ConvertGuest: Guest conversion failed.",
        "VM odd failed in ConvertGuest: No disk.",
    ]


def upload(claim, phase, **status):
    spec = {"sourceNamespace": "wiki", "sourcePVC": claim}
    return v.mover(f"DataUpload/velero/up-{claim}", phase, metadata={"owner": v.BACKUP}, spec=spec, **status)


def test_a_backup_counts_its_volumes_while_it_runs_and_afterwards():
    movers = [*upload("logs", "Completed"), *upload("media", "InProgress", done=30), *upload("next", "Prepared")]
    movers += [upload(name, "Failed", message="the bucket is full")[0] for name in ("data", "db")]
    world = world_of(v.velero(v.BACKUP, "WaitingForPluginOperations"), v.agent(k.running(900)), *movers)
    text, _ = answer(world, "Backup", "nightly", "velero.io/v1")
    assert text.splitlines()[1] == "5 volumes: 1 done, 2 failed, 1 copying, 1 queued"
    assert re.search(r"copying +wiki/media +InProgress +30%", text)
    assert "Affects volumes wiki/data and wiki/db" in text

    ended = [*upload("media", "Completed"), *upload("next", "Completed")]
    world.act({"objects": [v.velero(v.BACKUP, "PartiallyFailed", errors=2), *ended]})
    text, _ = answer(world, "Backup", "nightly", "velero.io/v1")
    assert text.splitlines()[1] == "5 volumes: 3 done, 2 failed"
    assert "wiki/data and wiki/db were not copied" in text
    assert "100%" not in text


def test_a_backup_that_has_succeeded_is_in_no_doubt_if_its_movers_cannot_be_read():
    world = world_of(v.velero(v.BACKUP, "Completed"), *upload("a", "Completed"), *upload("b", "Completed"))
    assert "2 volumes: 2 done" in answer(world, "Backup", "nightly", "velero.io/v1")[0]
    world.unknown["DataUpload"] = Unknown.UNREADABLE
    world.wait(0)
    _, whole = answer(world, "Backup", "nightly", "velero.io/v1")
    assert (whole["unseen"], whole["operations"][0]["state"]) == ([], "idle")
    assert "parts" not in whole["operations"][0]


def test_an_indexed_job_counts_its_indexes():
    job = k.job(age=900)
    job["spec"] = job.get("spec", {}) | {"completionMode": "Indexed", "completions": 12, "parallelism": 2}
    job["status"] |= {"completedIndexes": "0,2-4", "failedIndexes": "1", "succeeded": 4, "active": 2}
    pods = [
        k.pod(job, status, f"copy-{n}")
        for n, status in ((5, k.running(60)), (10, k.waiting("ErrImagePull", "not found", 600)))
    ]
    for pod in pods:
        pod["metadata"]["annotations"] = {"batch.kubernetes.io/job-completion-index": pod["metadata"]["name"][5:]}
    text, _ = answer(world_of(job, *pods), "Job", "copy", "batch/v1")
    assert text.splitlines()[1] == "12 indexes: 4 done, 1 failed, 1 stuck, 1 running, 5 queued"
    assert rows(text) == [["stuck", "10"], ["failed", "1"], ["running", "5"]]


def pace_after(samples, now):
    diagnosis, paces = world_of(f.plan(), f.migration(f.vm("CopyDisks", done=0))).diagnosis("run"), Paces()
    for time, percent in samples:
        paces.note(replace(diagnosis, percent=percent), time)
    return paces.of(diagnosis.operation.uid, now).get("")


def test_the_time_left_is_from_moves_that_were_seen():
    assert pace_after([(0, 10)], 500) is None
    assert pace_after([(0, 10), (2, 40)], 3) is None, "it may have taken an hour to get there"
    assert pace_after([(0, 10), (2, 40), (62, 50)], 62).seconds_left == pytest.approx(300)
    assert pace_after([(0, 10), (60, 20)], 60).seconds_left == pytest.approx(480)


def test_the_rate_follows_a_change_of_speed_and_starts_afresh_with_a_new_attempt():
    slowed = [(0, 0), (10, 30), (20, 60), *((20 + n * 100, 60 + n) for n in range(1, 21))]
    assert slowed[-1][0] > 2 * WINDOW
    assert pace_after(slowed, 2020).seconds_left == pytest.approx(2000)
    assert pace_after([*slowed, (2030, 0)], 2030) is None


def test_work_that_has_stopped_has_no_time_left():
    assert pace_after([(0, 10), (10, 20), (20, 30)], 200) == (0, None, 20)


def test_a_recording_gives_the_rate_and_the_time_left(tmp_path):
    objects, start = wave(1)
    served = [(each["apiVersion"], each["kind"]) for each in objects] + [
        ("v1", "PersistentVolumeClaim"),
        ("cdi.kubevirt.io/v1beta1", "DataVolume"),
    ]
    kinds = [
        {"apiVersion": api, "kind": kind, "plural": f"{kind.lower()}s", "namespaced": True} for api, kind in served
    ]
    entries = [(0, {"type": "START", "recording": 1, "kinds": kinds}), (0, {"type": "ADDED", "object": objects[0]})]
    for minute in range(6):
        vms = [
            vm("CopyDisks", name, done=minute * speed, started=format_time(start))
            for name, speed in (("a", 10), ("b", 5))
        ]
        migration = objects[1] | {"status": {"started": format_time(start), "vms": vms}}
        entries.append((minute * 60, {"type": "MODIFIED" if minute else "ADDED", "object": migration}))
    lines = (
        json.dumps({"time": format_time(start + time)} | entry) for time, entry in [*entries, (300, {"type": "END"})]
    )
    (file := tmp_path / "wave.jsonl").write_text("\n".join(lines) + "\n")
    text = eventwatch("explain", "plan/wave", "--from", file, env={"COLUMNS": ""}).stdout
    assert "Progress 37%, 7.5% a minute, about 8m left" in text
    assert re.search(r"copying +a .* 50% +about 5m left\n +copying +b .* 25% +about 15m left", text)


def test_vms_that_stall_alike_are_one_cause():
    stuck = [vm("WaitForPowerOff", f"db-{n}", age=4000) for n in range(3)]
    _, whole = answer(world_of(f.plan(), f.migration(*stuck, vm("CopyDisks", "web", done=1))))
    assert ["db-0", "db-1", "db-2"] in [cause.get("parts") for cause in whole["causes"]]
