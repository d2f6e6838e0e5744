"""What is printed when an operation fails."""

import pytest

from tests.support.builders import copier as c
from tests.support.builders import kubernetes as k
from tests.support.builders.jobs import JOB, POD, ended, event, pod, started, stuck
from tests.support.builders.kubernetes import exited, running
from tests.support.lines import only, told
from tests.support.world import World


def test_a_failure_gives_one_line_per_cause_open_before_or_not_and_then_nothing():
    world, _ = stuck(event())
    lines = world.act({"objects": [ended("Failed", "DeadlineExceeded")]}) + world.wait(5000)
    assert sorted(told(lines)) == ["failed DeadlineExceeded", "failed FailedMount"]
    assert {line["level"] for line in lines} == {"error"}
    assert (world.wait(1), world.asked) == ([], set())


@pytest.mark.parametrize("pause", [0, 2, 30, 200])
def test_the_failed_line_gives_the_cause_of_a_pod_that_was_deleted_first(pause):
    world, _ = stuck(event(message="access denied"))
    world.act({"delete": [POD]})
    world.wait(pause)
    lines = world.act({"objects": [ended("Failed", "DeadlineExceeded")]}) + world.wait(5)
    assert only(lines, findingState="failed", pod="shop/copy-a")["eventMessage"] == "access denied"


def test_a_cause_that_arrives_just_after_the_failure_is_not_lost():
    world = World()
    world.act({"objects": [started(), pod(running(9))]})
    lines = world.act({"objects": [pod(exited(3)), ended("Failed", "BackoffLimitExceeded")]}, lags={"Pod": 2})
    assert sorted(told(lines + world.wait(9))) == ["failed BackoffLimitExceeded", "failed ContainerFailed"]


def test_an_owner_that_is_deleted_as_it_fails_still_reports_the_failure():
    world = World()
    world.act({"objects": [started(), pod(running(9))]})
    lines = world.act({"objects": [ended("Failed", "DeadlineExceeded")]}) + world.act({"delete": [JOB]})
    assert told(lines) == ["failed DeadlineExceeded"]


@pytest.mark.parametrize(("age", "expected"), [(3500, ["failed DeadlineExceeded"]), (3700, [])])
def test_at_start_up_only_failures_within_the_lookback_are_printed(age, expected):
    assert told(World().act({"objects": [started(9000), ended("Failed", "DeadlineExceeded", age)]})) == expected


@pytest.mark.parametrize(("lost", "cause"), [(10, "ContainerFailed"), (1810, "NodeNotReady")])
def test_a_node_that_was_lost_after_a_failure_did_not_cause_it(lost, cause):
    node = k.manifest("Node/node-1", status={"conditions": [k.condition("Ready", "Unknown", lost)]})
    pods = [pod(exited(1, age=1805, message="access denied")), pod(running(2000, ready=False), "Pod/shop/copy-b")]
    lines = World().act({"objects": [node, started(2000), *pods, ended("Failed", "BackoffLimitExceeded", 1800)]})
    assert lines[0]["eventReason"] == cause
    assert ("failed NodeNotReady" in told(lines)) is (lost > 1800)


@pytest.mark.parametrize("own_error", [True, False])
def test_an_operator_that_is_down_now_did_not_cause_an_earlier_failure(own_error):
    worker = [c.worker(exited(1, age=1805, message="access denied"))] * own_error
    world = c.world(c.ended("a", "Failed", 1800), *worker, c.operator(k.waiting("ImagePullBackOff", age=300)))
    assert told(world.lines) == ["failed ContainerFailed" if own_error else "failed OperationFailed"]
