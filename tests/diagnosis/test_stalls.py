"""Stalled: a phase that does not move, with no error to say why."""

from tests.support.builders import copier as c
from tests.support.builders import kubernetes as k
from tests.support.builders import volsync as v
from tests.support.builders.jobs import CLAIM, claim, event, pending, pod, started, stuck
from tests.support.builders.kubernetes import manifest, running
from tests.support.lines import only, told
from tests.support.world import World

BY_ABSENCE = """
version: 1
name: copier
owners:
  - apiVersion: example.com/v1
    kind: Copy
    active: true
    objects:
      worker: {kind: Pod, name: worker}
    phases:
      - {name: Working, when: "worker.size() > 0", long: true}
      - {name: Waiting, since: owner.metadata.creationTimestamp}
"""
HOUR = 3600


def test_each_required_object_that_is_missing_is_named_though_others_are_found():
    volumes = {"volumes": ["one", "two", "three"]}
    world = c.world(c.copy(phase="Preparing", age=700, spec=volumes), k.claim("two", "Bound"))
    message = only(world.lines)["eventMessage"]
    assert [name for name in volumes["volumes"] if f"shop/{name}, which does not exist" in message] == ["one", "three"]


def test_copying_for_hours_is_no_stall():
    world = World()
    assert world.act({"objects": [started(), pod(running(290))]}) + world.wait(50_000) == []


def test_a_pod_that_never_starts_is_a_stall_that_names_it():
    world, lines = stuck()
    assert lines + world.wait(530) == []
    line = only(world.wait(20), evidenceType="stall", pod="shop/copy-a")
    assert "Pod shop/copy-a (Pending, ContainerCreating)" in line["eventMessage"]
    assert told(world.act({"objects": [pod(running())]}) + world.wait(6)) == ["recovered Stalled"]


def test_a_stall_is_not_reported_beside_its_cause():
    world, lines = stuck(event(), remind_every=9999)
    assert told(lines + world.wait(3000)) == ["open FailedMount"]


def test_the_time_that_a_cause_explained_does_not_count_towards_a_stall():
    world = World(remind_every=9999)
    objects = [started(5000), claim(), pod(pending(age=5000), claim="data")]
    world.act({"objects": objects, "events": [event("ProvisioningFailed", about=CLAIM, first=100)]})
    assert told(world.act({"objects": [claim("Bound")]}) + world.wait(590)) == ["recovered ProvisioningFailed"]
    assert told(world.wait(20)) == ["open Stalled"]


def test_a_phase_change_that_rests_on_an_absence_counts_after_five_seconds_and_can_then_stall(tmp_path):
    (profile := tmp_path / "copier.yaml").write_text(BY_ABSENCE)
    world = World(profiles=[profile], progress=True)
    world.act({"objects": [manifest("Copy/shop/a", "example.com/v1"), manifest("Pod/shop/worker", status=running())]})
    world.wait(1000)
    assert world.act({"delete": ["Pod/shop/worker"]}) + world.wait(4.5) == []
    assert [(line["phase"], line.get("eventReason")) for line in world.wait(590)] == [("Waiting", None)]
    # It was seen to begin, which counts for more than the older time that the profile gives.
    assert only(world.wait(10), phase="Waiting", eventReason="Stalled")["waitingSeconds"] == 600


def test_a_long_phase_whose_work_has_ended_is_a_stall():
    world = c.world(c.copy(age=9000), c.worker(k.exited(0, age=590)))
    assert world.lines == []
    assert "Its work has ended (Pod shop/a-worker)" in only(world.wait(20), eventReason="Stalled")["eventMessage"]


def test_a_job_that_has_no_pod_left_is_a_stall():
    world = World()
    assert "none of its pods" in only(world.act({"objects": [started()]}) + world.wait(610))["eventMessage"]


def test_failed_work_that_was_bypassed_neither_hides_a_later_stall_nor_is_its_cause():
    world = c.world(c.copy(phase="Preparing", skipped="one file is unreadable"))
    world.wait(700)
    assert told(world.lines) == ["open FileSkipped", "open Stalled"]
    assert world.lines[1]["rootCause"]


def test_an_open_stall_keeps_its_reason_while_that_holds_and_then_gives_way_without_recovering():
    world = c.world(c.copy(age=9000, lastDuration="1m"), c.worker(k.running(9000)))
    world.act({"objects": [c.worker(k.exited(0))]})
    world.wait(700)
    assert {line["eventReason"] for line in world.lines} == {"Overrunning"}
    lines = world.act({"objects": [k.obj(c.API, "Copy", "a", status={"lastDuration": None})]}) + world.wait(9)
    assert told(lines) == ["open Stalled", "movedOn Overrunning"]


def test_a_stall_does_not_recover_because_other_work_has_timed_out():
    source = v.source(copy="Clone", status=v.syncing())
    copy = k.claim(v.COPY, owner=source, dataSource={"kind": "PersistentVolumeClaim", "name": "data"})
    cloning = k.event(copy, "Provisioning", type="Normal")
    world = v.cluster(source, copy, k.claim("volsync-src-db-cache", owner=source), events=[cloning])
    world.wait(2 * HOUR)
    assert set(told(world.lines)) == {"open Stalled", "ongoing Stalled"}


def test_a_stall_that_comes_into_view_is_dated_by_the_cluster():
    source = v.source(status=v.syncing(2 * HOUR))
    world = v.cluster(source, v.volumes(source), v.mover(source, k.running(HOUR), age=2 * HOUR))
    job, _ = v.mover(source, k.running(HOUR), age=2 * HOUR)
    (line,) = world.put(k.complete(job, HOUR), wait=10)
    assert "Its work has ended (Job shop/volsync-db), but the phase has not" in line["eventMessage"]
