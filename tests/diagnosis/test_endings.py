"""How findings end, and that nothing ends or opens on what is unknown."""

import pytest

from eventwatch.model.view import Unknown
from tests.support.builders.jobs import JOB, POD, ended, event, pending, pod, started, stuck
from tests.support.builders.kubernetes import exited, manifest, running
from tests.support.lines import only, told
from tests.support.world import World

RETRY = "Pod/shop/copy-b"


def test_the_resolved_line_repeats_the_evidence():
    world, (opened,) = stuck(event(count=4))
    resolved = only(world.act({"objects": [pod(running())]}), level="info", resolution="recovered")
    same = ("findingId", "pod", "eventReason", "eventMessage", "eventCount", "evidenceType")
    assert [resolved[key] for key in same] == [opened[key] for key in same]


def test_a_deletion_counts_after_five_seconds():
    world, _ = stuck(event())
    assert world.act({"delete": [POD]}) + world.wait(4.9) == []
    assert told(world.wait(0.2)) == ["deleted FailedMount"]


def test_a_deleted_owner_ends_its_findings():
    world, _ = stuck(event())
    assert told(world.act({"delete": [JOB]})) == ["deleted FailedMount"]


def test_a_suspended_job_has_moved_on():
    world, _ = stuck(event())
    assert told(world.act({"objects": [manifest(JOB, "batch/v1", spec={"suspend": True})]})) == ["movedOn FailedMount"]


def test_a_replacement_pod_continues_the_finding_until_it_runs():
    world, _ = stuck(event())
    assert world.act({"objects": [pod(pending(age=0), RETRY)], "delete": [POD]}) + world.wait(120) == []
    assert told(world.act({"objects": [pod(running(), RETRY)]})) == ["recovered FailedMount"]


def test_a_failed_attempt_recovers_only_when_one_succeeds():
    world = World(remind_every=9999)
    assert told(world.act({"objects": [started(), pod(exited(1, age=5))]})) == ["open ContainerFailed"]
    assert world.act({"objects": [pod(running(), RETRY)], "delete": [POD]}) + world.wait(3000) == []
    assert told(world.act({"objects": [pod(exited(0), RETRY)]})) == ["recovered ContainerFailed"]


def test_a_pod_that_fails_and_is_deleted_between_two_looks_is_still_reported():
    world = World()
    world.act({"objects": [started(), pod(running(9))]})
    assert told(world.act({"objects": [pod(exited(137, reason="OOMKilled"))], "delete": [POD]})) == ["open OOMKilled"]


def test_a_crash_does_not_revive_a_warning_that_the_pod_had_got_past():
    world, _ = stuck(event(first=70, last=50))
    assert told(world.act({"objects": [pod(running())]})) == ["recovered FailedMount"]
    assert told(world.act({"objects": [pod(exited(1, reason="Error"))]})) == ["open ContainerFailed"]


def test_a_pod_that_its_deletion_kills_has_not_failed():
    world = World()
    world.act({"objects": [started(), pod(running(9))]})
    assert world.act({"terminate": [POD]}) + world.act({"objects": [pod(exited(143))]}) + world.wait(30) == []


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


@pytest.mark.parametrize("kind", ["Pod", "Event"])
@pytest.mark.parametrize("why", list(Unknown))
def test_what_cannot_be_read_resolves_nothing(kind, why):
    world, _ = stuck(event(), remind_every=9999)
    world.unknown[kind] = why
    assert world.act({"objects": [pod(running())]}) + world.wait(3000) == []
    world.unknown.clear()
    assert told(world.wait(0)) == ["recovered FailedMount"]


@pytest.mark.parametrize("why", list(Unknown))
def test_what_cannot_be_read_is_not_missing(why):
    world = World()
    world.unknown["PersistentVolumeClaim"] = why
    assert world.act({"objects": [started(), pod(pending(), claim="data")]}) + world.wait(300) == []


def test_a_kind_that_stays_forbidden_holds_only_what_depends_on_it():
    world = World()
    world.unknown["Node"] = Unknown.UNREADABLE
    lines = world.act({"objects": [started(), pod(pending())], "events": [event(first=90)]})
    assert told(lines + world.act({"objects": [pod(running())]})) == ["open FailedMount", "recovered FailedMount"]


def test_a_failure_waits_for_a_log_that_is_loading():
    world = World(read_logs=True)
    world.unknown["log"] = Unknown.LOADING
    act = {"objects": [started(), pod(exited(1)), ended("Failed")], "logs": {"shop/copy-a": "error: disk full\n"}}
    assert world.act(act) + world.wait(9) == []
    world.unknown.clear()
    assert only(world.wait(5), evidenceType="log", findingState="failed")["eventMessage"] == "error: disk full"
