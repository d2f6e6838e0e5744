"""Syncs that do not begin, or do not end. The virtual clock starts at 08:00 UTC."""

import pytest

from tests.support.builders import kubernetes as k
from tests.support.builders import volsync as v
from tests.support.lines import finding, reasons, said, told

HOURLY = {"trigger": {"schedule": "0 * * * *"}}
USUAL = {"lastSyncTime": k.ago(3500), "lastSyncDuration": "1m40.5s"}


def test_a_sync_that_does_not_begin_is_overdue_until_it_does():
    owner = v.source(status=v.idle(3500, due_in=0), spec=HOURLY)
    world = v.cluster(owner, v.operator(k.running(9000)))
    assert world.lines + world.wait(590) == []
    assert "It last succeeded 1h8m ago" in finding(world.wait(20), "Overdue")["eventMessage"]
    lines = world.put(v.now(owner, v.syncing()), v.volumes(owner), v.mover(owner, k.running()), wait=10)
    assert told(lines) == ["recovered Overdue"]


@pytest.mark.parametrize(
    ("operator", "reason"),
    [
        (v.operator(replicas=0), "OperatorDown"),
        (v.operator(k.waiting("ImagePullBackOff", "no such tag")), "OperatorDown"),
        (v.operator(k.exited(137, "OOMKilled") | {"phase": "Running"}), "OperatorRestarted"),
    ],
)
@pytest.mark.parametrize("status", [v.idle(3500, due_in=0), v.syncing(), None], ids=["due", "syncing", "new"])
def test_an_operator_that_does_not_run_is_the_cause(operator, reason, status):
    world = v.cluster(v.source(status=status, spec=HOURLY), operator)
    [cause] = world.wait(70)
    [stall] = [line for line in world.wait(630) if line["findingState"] == "open"]
    assert (cause["eventReason"], stall["evidenceType"], stall["rootCause"]) == (reason, "stall", False)


def test_a_manual_trigger_that_is_left_beside_the_schedule_is_named_with_its_cure():
    status = v.not_syncing("WaitingForManual", lastManualSync="once", lastSyncTime=k.ago(0))
    world = v.cluster(v.source(status=status, spec={"trigger": HOURLY["trigger"] | {"manual": "once"}}))
    assert world.lines + world.wait(55) == []
    assert finding(world.wait(10), "ScheduleOverridden")["eventMessage"].endswith("Remove spec.trigger.manual.")


@pytest.mark.parametrize(("manual", "requested"), [("one", False), ("two", True)])
def test_a_new_manual_trigger_is_a_request(manual, requested):
    status = v.not_syncing("WaitingForManual", lastManualSync="one", **USUAL)
    found = v.cluster(v.source(status=status, spec={"trigger": {"manual": manual}})).diagnosis("db")
    assert (found.recurrence.requested, found.operation.outcome) == (requested, "succeeded")


def test_a_mover_that_takes_far_longer_than_the_last_is_overrunning_across_a_restart():
    owner = v.destination(status=v.syncing(1000, **USUAL), spec=HOURLY)
    world = v.cluster(owner, v.volumes(owner), v.mover(owner, k.running(1000), age=1000))
    world.wait(700)
    world.restart()
    assert world.lines + world.wait(90) == []
    assert said(world.wait(20)) == [("Overrunning", "volsync-db-x7k2p")]


def test_a_sync_that_was_held_up_for_hours_is_not_overrunning_as_soon_as_it_is_mended():
    owner = v.source(status=v.syncing(**USUAL) | v.error('Secret "repo" not found'), spec=HOURLY)
    world = v.cluster(owner, v.volumes(owner))
    world.wait(k.HOURS)
    mended = v.now(owner, {"conditions": v.syncing()["conditions"]})
    assert told(world.put(mended, v.mover(owner, k.running()), wait=1700)) == ["recovered SyncError"]
    assert reasons(world.wait(200)) == ["Overrunning"]


def endless():
    listener = v.destination("rsync", status=v.syncing(86400, rsync={"address": "10.0.0.1"}, **USUAL), spec=HOURLY)
    yield [listener, v.volumes(listener), v.mover(listener, k.running())], "is still in WaitingForJob"
    yield [v.source(status=v.syncing(86400, **USUAL), spec=HOURLY | {"paused": True})], "It is paused"


@pytest.mark.parametrize(("objects", "words"), list(endless()), ids=["listener", "paused"])
def test_an_endless_wait_is_overdue_only_by_the_maximum_age(objects, words):
    world = v.cluster(*objects, max_age=86400)
    assert world.lines + world.wait(80_000) == []
    assert words in finding(world.wait(3000), "Overdue")["eventMessage"]


def test_syncthing_has_no_success_to_grow_old():
    owner = v.source("syncthing", status=v.syncing())
    world = v.cluster(owner, v.daemon(owner, k.running()), max_age=3600)
    assert world.lines + world.wait(k.HOURS) == []
