"""A healthy sync prints nothing, and its steps in order under --progress."""

import pytest

from tests.support.builders import kubernetes as k
from tests.support.builders import volsync as v
from tests.support.lines import reasons

JOB_MOVERS = ["restic", "kopia", "rclone", "rsync", "rsyncTLS"]
LAGS = [{}, *({kind: 3} for kind in ("Job", "Pod", "PersistentVolumeClaim", "VolumeSnapshot", "Event"))]
LAGS += [{"ReplicationSource": 3, "ReplicationDestination": 3}]


def transfer(step, owner, claims):
    """From the Job's creation to its end, with every Warning that a healthy one may have."""
    job, pod = v.mover(owner, k.unscheduled())
    pending = [k.claim(name, owner=owner) for name in claims]
    slow = [k.event(claim, "ProvisioningFailed", "rpc error: code = DeadlineExceeded") for claim in pending]
    step(pending, job, pod, events=[k.event(pod, "FailedScheduling", k.UNBOUND, series=True), *slow])
    copying = [k.event(pod, reason) for reason in ("FailedAttachVolume", "FailedMount")]
    step(v.volumes(owner), v.mover(owner, k.waiting())[1], events=copying)
    step(v.mover(owner, k.running())[1], wait=k.HOURS)
    return job, pod


def finish(step, owner, job, pod, temporary, *, again):
    step(v.now(owner, v.idle(reason="CleaningUp")), wait=0.2)
    step(v.now(owner, v.syncing() if again else v.idle()), delete=[job, pod, *temporary], wait=0.2 if again else 600)


def stepper(world, lags):
    return lambda *objects, wait=10, **more: world.put(*objects, lags=lags, wait=wait, **more)


def sync_source(world, owner, copy, lags, *, again):
    step, temporary = stepper(world, lags), []
    if copy == "Snapshot":
        step(k.snapshot(v.COPY, owner=owner), wait=2)
        snapshot, content = k.taken(v.COPY, ready=False, error=k.CONFLICT)
        conflicts = [
            k.event(content, "SnapshotContentCheckandUpdateFailed", k.CONFLICT),
            k.event(snapshot, "SnapshotFinalizerError", k.CONFLICT),
            k.event(snapshot, "CreatingSnapshot", type="Normal"),
            k.event(owner, "VolumeSnapshotNotBound"),
        ]
        step(snapshot, content, events=conflicts)
        step(k.taken(v.COPY, ready=False), wait=300)
        step(k.taken(v.COPY), wait=0.2)
        temporary += [snapshot, content]
    claims = [v.COPY] if copy in ("Snapshot", "Clone") else []
    job, pod = transfer(step, owner, claims)
    step(k.complete(job), v.mover(owner, k.exited(0))[1], wait=0.2)
    finish(step, owner, job, pod, temporary + [k.claim(name) for name in claims], again=again)


def phases(world):
    assert [line for line in world.lines if "findingState" in line] == []
    return [line["phase"] for line in world.lines]


@pytest.mark.parametrize("mover", JOB_MOVERS)
@pytest.mark.parametrize(
    ("copy", "steps"),
    [("Direct", []), ("None", []), ("Clone", ["WaitingForPVC"]), ("Snapshot", ["CreatingSnapshot", "WaitingForPVC"])],
)
def test_a_source_goes_through_its_steps_in_order(mover, copy, steps):
    owner = v.source(mover, copy, status=v.idle(3600))
    world = v.cluster(owner, v.cache(owner), progress=True)
    world.put(v.now(owner, v.syncing()))
    sync_source(world, owner, copy, {}, again=False)
    assert phases(world) == [*steps, "WaitingForJob", "WaitingForCleanup", "WaitingForSchedule"]


@pytest.mark.parametrize("lags", LAGS, ids=str)
@pytest.mark.parametrize("copy", ["Direct", "Snapshot"])
def test_syncs_back_to_back_are_silent_whichever_watch_lags(copy, lags):
    owner = v.source("restic", copy, status=v.syncing())
    world = v.cluster(owner, v.cache(owner))
    for again in (True, False):
        sync_source(world, owner, copy, lags, again=again)
    assert world.lines == []


def sync_destination(world, owner, copy, lags, image, *, again):
    step = stepper(world, lags)
    job, pod = transfer(step, owner, [])
    step(k.complete(job), v.mover(owner, k.exited(0))[1], wait=0.2)
    if copy == "Snapshot":
        step(k.snapshot(image, v.data_name(owner), owner=owner))
        latest = {"latestImage": {"kind": "VolumeSnapshot", "name": image}}
        step(k.taken(image, v.data_name(owner), ready=False), v.now(owner, latest), wait=0)
    finish(step, owner, job, pod, [], again=again)


@pytest.mark.parametrize("mover", JOB_MOVERS)
@pytest.mark.parametrize("copy", ["Direct", "Snapshot"])
def test_a_new_destination_goes_through_its_steps_in_order(mover, copy):
    owner = v.destination(mover, copy, sshKeys=None, keySecret=None)
    world, steps = v.cluster(progress=True), ["WaitingForOperator"]
    world.put(owner, wait=1)
    world.put(v.now(owner, v.syncing()), k.claim(v.data_name(owner), owner=owner), wait=10)
    if mover.startswith("rsync"):
        world.put(k.service("volsync-db", owner=owner), events=[k.event(owner, "NoServiceAddressAssigned")], wait=20)
        world.put(k.service("volsync-db", address="192.0.2.4"), v.now(owner, {mover: {"address": "192.0.2.4"}}), wait=6)
        world.put(v.now(owner, {mover: {"sshKeys" if mover == "rsync" else "keySecret": "generated"}}))
        steps += ["WaitingForServiceAddress", "CreatingKeys"]
    sync_destination(world, owner, copy, {}, "image-1", again=False)
    steps += ["WaitingForPVC", "WaitingForJob", *(["CreatingSnapshot"] if copy == "Snapshot" else [])]
    assert phases(world) == [*steps, "WaitingForCleanup", "WaitingForSchedule"]


@pytest.mark.parametrize("lags", LAGS, ids=str)
def test_a_destination_that_listens_again_and_again_is_silent_whichever_watch_lags(lags):
    owner = v.destination("rsyncTLS", "Snapshot", status=v.syncing(rsyncTLS={"address": "192.0.2.4"}))
    world = v.cluster(owner, v.volumes(owner))
    for number, again in enumerate((True, True, False)):
        sync_destination(world, owner, "Snapshot", lags, f"image-{number}", again=again)
    assert world.lines == []


def test_syncthing_starts_through_its_errors_and_then_runs_for_ever():
    owner = v.source("syncthing", status=v.syncing())
    world = v.cluster(owner, progress=True)
    starting = v.error('Get "https://volsync-db-api.shop:8384/rest/config": connection refused')
    world.put(v.daemon(owner, k.waiting()), v.now(owner, starting), wait=300)
    world.put(v.daemon(owner, k.running()), wait=20)
    no_address = v.error("could not get an address for the service")
    world.put(k.service("volsync-db-data", owner=owner), v.now(owner, no_address), wait=30)
    status = {"conditions": v.syncing()["conditions"], "syncthing": {"peers": [{"ID": "B", "connected": True}]}}
    world.put(k.service("volsync-db-data", address="192.0.2.4"), v.now(owner, status), wait=k.HOURS)
    assert phases(world) == ["WaitingForDeployment", "Syncing", "WaitingForServiceAddress", "Syncing"]


def rightly_long():
    copying = v.source(status=v.syncing(86400))
    yield "WaitingForJob", [copying, v.volumes(copying), v.mover(copying, k.running(86000), age=86000)]
    listening = v.destination("rsync", "Snapshot", status=v.syncing(86400, rsync={"address": "10.0.0.1"}))
    yield "WaitingForJob", [listening, v.volumes(listening), v.mover(listening, k.running(600), age=86000, failed=1)]
    paused = v.source("rclone", "Clone", status=v.syncing(86400), spec={"paused": True})
    halted = k.job("volsync-db", owner=paused, spec={"parallelism": 0}, active=0)
    yield "Paused", [paused, k.claim(v.COPY, owner=paused), halted]
    steady = v.source("syncthing", status=v.syncing(86400), spec={"paused": True})
    yield "Syncing", [steady, v.daemon(steady, k.running(86000), 86000)]
    yield "WaitingForSchedule", [v.source(status=v.idle(600))]
    manual = v.not_syncing("WaitingForManual", age=86400, lastManualSync="once")
    yield "WaitingForManual", [v.source(status=manual, spec={"trigger": {"manual": "once"}})]
    yield "External", [k.obj(v.API, "ReplicationSource", "db", spec={"sourcePVC": "gone", "external": {}})]


@pytest.mark.parametrize(("phase", "objects"), list(rightly_long()), ids=lambda value: str(value)[:20])
def test_what_is_rightly_long_is_no_stall(phase, objects):
    stale = [k.event(objects[0], "PersistentVolumeClaimNotBound", first=900, last=5)]
    world = v.cluster(*objects, events=stale, patience=1, stall_after=2, max_duration=30 * 86400)
    world.wait(k.HOURS)
    assert (world.diagnosis("db").operation.phase.name, world.lines) == (phase, [])


def just_begun():
    image = v.destination("rsync", "Snapshot", status=v.syncing(86400, rsync={"address": "10.0.0.1"}))
    done = k.complete(v.mover(image, k.exited(0))[0], 3)
    yield [image, v.volumes(image), done, k.taken("image", "volsync-db-dst", ready=False, owner=image)]
    restoring = v.source("rclone", "Snapshot", status=v.syncing(3600))
    yield [restoring, k.taken(v.COPY), k.claim(v.COPY, owner=restoring), v.mover(restoring, k.unscheduled(age=3))]
    restarted = v.source("syncthing", status=v.syncing(86400) | v.error('Get "https://volsync-db-api": EOF', 30))
    yield [restarted, v.daemon(restarted, k.waiting(age=3), 3)]
    yield [restarted, v.daemon(restarted, k.running(3), 3)]


@pytest.mark.parametrize("objects", list(just_begun()), ids=["image", "claim", "deployment", "daemon"])
def test_a_daemon_started_late_in_a_long_sync_dates_the_step_and_not_the_sync(objects):
    world = v.cluster(*objects)
    assert world.lines + world.wait(30) == []


@pytest.mark.parametrize("message", [k.CONFLICT, "words that nobody has seen before"])
def test_an_error_that_the_next_reconcile_puts_right_is_silent_in_a_sync_and_between_two(message):
    owner = v.source(status=v.syncing(3600))
    world = v.cluster(owner, v.volumes(owner), v.mover(owner, k.running(3000)))
    world.put(v.now(owner, v.error(message)), wait=5)
    world.put(v.now(owner, v.idle()), wait=k.HOURS)
    world.put(v.now(owner, v.error(message, age=k.HOURS)), wait=5)
    world.put(v.now(owner, v.idle()), wait=60)
    assert world.lines == []


def test_an_error_in_cleaning_up_is_not_as_old_as_its_owner_at_start_up():
    owner = v.source(status=v.idle(86400))
    world = v.cluster(owner, progress=True)
    world.wait(k.HOURS)
    world.restart()
    world.put(v.now(owner, v.idle() | v.error("snapshot not found")), wait=30)
    world.put(v.now(owner, v.idle()), wait=k.HOURS)
    assert "Error" not in phases(world)


@pytest.mark.parametrize("build", [v.source, v.destination])
@pytest.mark.parametrize("copy", [None, "Snapshot", "Clone", "Teleport"])
def test_an_unknown_mover_is_never_called_wrong_but_its_failures_are_told(build, copy):
    owner = build("borg", copy, status=v.syncing(900), capacity=None, storageClassName="its-own")
    assert v.checks(owner) == {}
    world = v.cluster(owner, v.mover(owner, k.running()))
    assert world.lines + world.wait(k.HOURS) == []
    assert reasons(world.put(v.mover(owner, k.exited(1)), wait=10)) == ["ContainerFailed"]


def test_an_unknown_section_beside_a_known_mover_is_no_second_mover():
    assert v.checks(v.source(spec={"hooks": {"before": "true"}})) == {}


def test_a_secret_that_is_applied_a_moment_after_its_source_is_no_fault():
    owner = v.source(status=v.syncing() | v.error('Secret "repo" not found'))
    world = v.cluster(owner, v.volumes(owner))
    world.wait(20)
    world.put(v.now(owner, {"conditions": v.syncing()["conditions"]}), v.mover(owner, k.running()), wait=k.HOURS)
    assert world.lines == []
