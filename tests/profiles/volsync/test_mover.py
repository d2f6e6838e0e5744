"""A failing mover is one finding, however often VolSync makes its Job again."""

import pytest

from tests.support.builders import kubernetes as k
from tests.support.builders import volsync as v
from tests.support.lines import finding, reasons

LOCKED = "unable to create lock in backend: repository is already locked"


def states(world):
    return [line["findingState"] for line in world.lines]


@pytest.mark.parametrize("lags", [{}, {"Job": 3}, {"Pod": 3}, {"ReplicationSource": 3}], ids=str)
def test_one_finding_runs_from_the_first_failed_pod_to_the_first_success(lags):
    owner = v.source(status=v.syncing(60))
    world = v.cluster(owner, v.volumes(owner), remind_every=1e6)
    for suffix in ("bbbbb", "ccccc", "ddddd"):
        world.put(v.mover(owner, k.running(), suffix), lags=lags, wait=700)
        attempt = v.mover(owner, k.exited(1), suffix, active=0, failed=2)
        world.put(attempt, lags=lags, wait=20)
        failed = v.now(owner, {"latestMoverStatus": {"result": "Failed", "logs": LOCKED}})
        world.put(failed, delete=attempt, lags=lags, wait=1)
    job, pod = v.mover(owner, k.running(), "fffff")
    world.put(job, pod, lags=lags, wait=k.HOURS)
    assert states(world) == ["open", "ongoing"]
    world.put(k.complete(job), v.mover(owner, k.exited(0), "fffff")[1], v.now(owner, v.idle()), lags=lags, wait=60)
    opened, told, resolved = world.lines
    assert opened["findingId"] == told["findingId"] == resolved["findingId"]
    assert (opened["phase"], opened["pod"]) == ("WaitingForJob", "shop/volsync-db-bbbbb")
    assert "exited with code 1" in opened["eventMessage"]
    assert LOCKED in told["eventMessage"]
    assert resolved["resolution"] == "recovered"


def test_a_restart_finds_the_same_finding_in_the_status_alone():
    owner = v.source(status=v.failing(LOCKED))
    attempt = v.mover(owner, k.exited(137, "OOMKilled"), active=0, failed=1)
    world = v.cluster(owner, v.volumes(owner), attempt)
    before = finding(world.lines, "OOMKilled")
    world.put(delete=attempt)
    world.put(v.mover(owner, k.running(), "bbbbb"), wait=120)
    world.restart()
    after = finding(world.wait(0))
    assert (after["findingId"], after["eventReason"]) == (before["findingId"], "MoverFailed")


@pytest.mark.parametrize("build", [v.source, v.destination])
@pytest.mark.parametrize("mover", ["restic", "rclone", "rsync", "rsyncTLS"])
def test_a_failure_that_left_no_log_is_still_reported(build, mover):
    owner = build(mover, status=v.failing(None) | {mover: {"address": "10.0.0.1"}})
    line = finding(v.cluster(owner, v.volumes(owner), v.mover(owner, k.running())).lines)
    assert (line["phase"], line["eventMessage"]) == ("WaitingForJob", "The mover Job has failed, and left no log.")


def test_the_log_in_the_status_opens_with_its_cause_and_comes_before_the_exit_code():
    owner = v.source(status=v.failing(f"== Starting backup ==\nusing parent snapshot 4be1\nFatal: {LOCKED}\n"))
    world = v.cluster(owner, v.volumes(owner), v.mover(owner, k.exited(1), active=0, failed=1))
    assert finding(world.lines)["eventMessage"] == f"Fatal: {LOCKED}\nContainer c exited with code 1"


def test_pods_that_failed_and_were_removed_are_known_from_the_jobs_count():
    owner = v.source(status=v.syncing(900))
    line = finding(v.cluster(owner, v.volumes(owner), v.mover(owner, k.running(), failed=3)).lines)
    assert line["eventMessage"].startswith("3 pods of Job volsync-db have failed and are gone.")


def test_transfer_failed_counts_in_its_own_sync_only():
    owner = v.source("rsync", status=v.syncing(900))
    attempt = v.mover(owner, k.running())
    world = v.cluster(owner, attempt, events=[k.event(owner, "TransferFailed", first=2000, last=1000)])
    assert world.lines == []
    assert reasons(world.put(events=[k.event(owner, "TransferFailed")])) == ["TransferFailed"]


def test_pausing_ends_the_reminders():
    owner = v.source(status=v.failing(LOCKED))
    world = v.cluster(owner, v.volumes(owner), v.mover(owner, k.running()))
    world.put(k.obj(v.API, "ReplicationSource", "db", spec={"paused": True}), wait=k.HOURS)
    assert states(world) == ["open", "resolved"]


def test_the_next_sync_does_not_inherit_a_failed_pod_that_was_overcome():
    owner = v.source(status=v.syncing(900))
    job, failed = v.mover(owner, k.exited(1, age=600), failed=1)
    succeeded = v.mover(owner, k.exited(0), "bbbbb")[1]
    world = v.cluster(owner, v.volumes(owner), k.complete(job), failed, succeeded)
    world.put(v.now(owner, v.syncing()), delete=[job, failed, succeeded], lags={"Pod": 3}, wait=1)
    world.put(v.mover(owner, k.running(), "ccccc"), wait=k.HOURS)
    assert world.lines == []
