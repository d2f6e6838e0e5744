"""Tasks that wait for their time or their turn, and tasks that can never run."""

import pytest

from tests.support.builders import cassandra as b
from tests.support.cluster import change
from tests.support.lines import said

TWO_JOBS = {"jobs": [{"command": "flush"}, {"command": "cleanup"}]}
ALLOW = {"concurrencyPolicy": "Allow"}


def about_next(world):
    world.wait(610)
    return [line["eventMessage"] for line in world.lines if line["ownerName"] == "next"]


@pytest.mark.parametrize(
    ("task", "reason", "words"),
    [
        (b.running("repair"), "UnknownCommand", '"repair"'),
        (b.running("repair", startTime=None), "UnknownCommand", '"repair"'),
        (b.running(spec=TWO_JOBS), "NotOneJob", "2 entries"),
        (b.queued(datacenter={"name": "dc1"}), "DatacenterNotNamed", "spec.datacenter.namespace"),
        (b.queued() | {"spec": {}}, "DatacenterNotNamed", "spec.datacenter"),
        (b.queued(datacenter={"name": "typo", "namespace": "ledger"}), "CassandraDatacenterNotFound", "ledger/typo"),
    ],
)
def test_a_task_that_can_never_run_is_reported_once_whatever_the_log_adds(task, reason, words):
    log = [b.logged("Reconciler error", "the operator's words for it", age=age) for age in (300, 200)]
    world = b.start(task, log=log, remind_every=b.HOURS)
    world.wait(3600)
    assert said(world.lines, "evidenceType", "eventReason") == [("check", reason)]
    assert words in world.lines[0]["eventMessage"]


def test_a_scheduled_task_is_no_stall_until_its_time_has_passed():
    world = b.start(b.queued(scheduledTime=f"$ago(-{b.HOURS})"))
    assert world.lines + world.wait(b.HOURS + 590) == []
    [line] = world.wait(20)
    assert (line["phase"], line["eventReason"]) == ("Queued", "Stalled")
    assert "The operator is running" in line["eventMessage"]


@pytest.mark.parametrize(
    "ahead",
    [
        [b.running("repair")],
        [b.running(spec=TWO_JOBS)],
        [b.running(podStatuses={"a-0": {"status": "ERROR", "completionTime": "$ago(700)"}})],
        [b.running(), b.pod("a-0", "Pending")],
        [b.running("repair", spec=ALLOW)],
    ],
)
def test_the_task_ahead_is_named_when_it_is_in_trouble(ahead):
    [message] = about_next(b.start(*ahead, b.queued(name="next")))
    assert "behind CassandraTask ledger/tidy" in message


@pytest.mark.parametrize(
    ("ahead", "spec"),
    [(b.running("repair", spec=ALLOW), ALLOW), (b.running("repair", spec={"datacenter": {"name": "dc2"}}), {})],
    ids=["both allow it", "another datacenter"],
)
def test_a_task_that_does_not_block_is_not_named(ahead, spec):
    [message] = about_next(b.start(ahead, b.queued(name="next", **spec)))
    assert "no task is ahead" in message


@pytest.mark.parametrize(
    "ending", [{"objects": [b.finished(podStatuses=None)]}, {"delete": ["CassandraTask/ledger/tidy"]}]
)
def test_waiting_for_hours_behind_a_healthy_task_is_no_stall(ending):
    world = b.start(b.running(podStatuses={"a-0": {"status": "RUNNING"}}), b.queued(name="next"))
    world.wait(b.HOURS)
    world.act(ending)
    world.wait(20)
    change(world, b.running(name="next"))
    assert world.lines == []


def test_the_stall_ends_when_the_task_starts():
    world = b.start(b.running("repair"), b.queued(name="next"), stall_after=2)
    world.wait(5)
    lines = change(world, b.running(name="next"), delete=["CassandraTask/ledger/tidy"])
    assert ("next", "movedOn") in said(lines, "ownerName", "resolution")
