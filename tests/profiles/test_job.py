"""A Job labelled eventwatch=true, from its creation to either end."""

import pytest

from tests.support.builders import kubernetes as k
from tests.support.cluster import Cluster
from tests.support.lines import finding, reasons, said

NEW = k.job(startTime=None, active=0)


def failed(reason, type_="Failed", age=0):
    return k.job(age=age + 60, active=0, conditions=[k.condition(type_, True, age, reason=reason, message="limit")])


def test_a_healthy_job_shows_its_phases_in_order_and_nothing_else():
    world = Cluster(progress=True)
    world.put(NEW, wait=1)
    suspended = [k.condition("Suspended", True)]
    world.put(k.job(spec={"suspend": True}, startTime=None, active=0, conditions=suspended), wait=k.HOURS)
    world.put(k.job(spec={"suspend": False}, conditions=[]), k.pod(NEW, k.waiting()), wait=100)
    world.put(k.pod(NEW, k.running()), wait=k.HOURS)
    world.put(k.pod(NEW, k.exited(0)), k.complete(k.job()), wait=k.HOURS)
    steps = [(line["phase"], line.get("findingState")) for line in world.lines]
    assert steps == [(phase, None) for phase in ("Starting", "Suspended", "Running", "Complete")]


def test_a_job_without_the_label_is_no_owner():
    world = Cluster(has_owners=False)
    world.put(failed("BackoffLimitExceeded") | {"metadata": {"name": "copy", "namespace": "shop"}}, wait=60)
    assert (world.diagnoses, world.lines) == ({}, [])


@pytest.mark.parametrize(
    ("phase", "words", "objects"),
    [
        ("Starting", "kube-controller-manager", [NEW]),
        ("Running", "0 of 1 pods active", [k.job(active=0)]),
        ("Running", "Pod shop/copy-x7k2p (Pending, ContainerCreating)", [k.job(), k.pod(NEW, k.waiting())]),
    ],
)
def test_a_job_that_does_not_get_going_is_a_stall(phase, words, objects):
    world = Cluster()
    assert world.put(*objects, wait=500) == []
    line = finding(world.wait(200), "Stalled")
    assert line["phase"] == phase
    assert words in line["eventMessage"]


def test_work_that_takes_hours_is_no_stall():
    assert Cluster(stall_after=2).put(k.job(age=900), k.pod(NEW, k.running(890)), wait=k.HOURS) == []


def test_a_job_that_is_held_at_no_parallelism_is_neither_stalled_nor_done():
    world = Cluster(stall_after=2)
    assert world.put(k.job(spec={"parallelism": 0, "completions": 5}, active=0, succeeded=2), wait=k.HOURS) == []
    assert world.diagnosis("copy").tree[0].health.level == "healthy"


def test_what_went_wrong_before_a_job_was_suspended_is_not_reported():
    job = k.job(age=300, spec={"suspend": True}, active=0, conditions=[k.condition("Suspended", True, 100)])
    assert Cluster().put(job, events=[k.event(job, "FailedCreate", first=290, last=120)], wait=k.HOURS) == []


def test_failed_create_stands_after_its_event_has_gone_quiet_and_ends_with_a_pod():
    world, job = Cluster(), k.job(age=3000, active=0)
    assert reasons(world.put(job, events=[k.event(job, "FailedCreate", first=2990, last=2000)])) == ["FailedCreate"]
    assert reasons(world.put(k.job(age=3000), k.pod(job, k.waiting()), wait=10), "resolved") == ["FailedCreate"]


def test_an_absent_service_account_is_named_only_while_pods_are_lacking():
    spec = {"template": {"spec": {"serviceAccountName": "mover"}}}
    assert reasons(Cluster().put(k.job(age=100, spec=spec, active=0))) == ["ServiceAccountNotFound"]
    assert Cluster().put(k.job(age=100, spec=spec), k.pod(NEW, k.running())) == []


def test_retries_are_one_finding_that_ends_when_one_succeeds():
    world = Cluster(remind_every=1e6)
    world.put(k.job(), k.pod(NEW, k.exited(1), "copy-bbbbb"), wait=10)
    world.put(k.pod(NEW, k.exited(1), "copy-ccccc"), wait=20)
    world.put(k.pod(NEW, k.running(), "copy-ddddd"), wait=k.HOURS)
    world.put(k.pod(NEW, k.exited(0), "copy-ddddd"), k.complete(k.job()), wait=60)
    assert [(line["findingState"], line.get("resolution")) for line in world.lines] == [
        ("open", None),
        ("resolved", "recovered"),
    ]


def test_a_failure_gives_one_line_for_each_cause_and_no_reminder():
    world, job = Cluster(), failed("BackoffLimitExceeded")
    world.put(k.job(age=60), k.pod(job, k.exited(137, "OOMKilled")))
    lines = world.put(job, events=[k.event(job, "BackoffLimitExceeded", "limit")], wait=k.HOURS)
    assert reasons(lines, "failed") == ["BackoffLimitExceeded", "OOMKilled"]
    assert [(line["phase"], line["level"]) for line in lines] == [("Failed", "error")] * 2


def test_a_deadline_is_reported_though_a_pod_on_a_lost_node_keeps_the_job_from_ending():
    world, job = Cluster(), failed("DeadlineExceeded", "FailureTarget")
    world.put(k.job(age=60), k.pod(job, k.running(50)))
    assert reasons(world.put(job, wait=60), "failed") == ["DeadlineExceeded"]
    assert world.put(failed("DeadlineExceeded"), wait=60) == []


def test_pods_that_are_stopped_because_the_job_has_succeeded_are_no_failure():
    met = k.job(conditions=[k.condition("SuccessCriteriaMet", True)])
    assert Cluster().put(met, k.pod(met, k.exited(143)), wait=k.HOURS) == []


@pytest.mark.parametrize(("age", "told"), [(3000, ["DeadlineExceeded"]), (4000, [])])
def test_at_start_up_only_failures_within_the_lookback_are_printed(age, told):
    assert reasons(Cluster().put(failed("DeadlineExceeded", age=age), wait=10), "failed") == told


def counted(succeeded):
    return k.job(spec={"completions": 10}, succeeded=succeeded or None)


def timed(state, name, started):
    return k.pod(NEW, state | {"startTime": k.ago(started)}, name)


@pytest.mark.parametrize(("took", "quiet_for"), [(60, 1700), (7200, 21_000)])
def test_completions_are_frozen_once_a_pod_has_taken_far_longer_than_the_others(took, quiet_for):
    world = Cluster()
    world.put(counted(3), timed(k.exited(0), "copy-done", took), timed(k.running(), "copy-next", 0), wait=quiet_for)
    assert world.lines == []
    assert said(world.wait(650), "eventReason", "progressPercent")[0] == ("ProgressFrozen", 30)


def test_the_first_completion_may_take_any_time():
    assert Cluster().put(counted(0), k.pod(NEW, k.running()), wait=k.HOURS) == []


@pytest.mark.parametrize(
    ("reason", "succeeded", "outcome"),
    [("FailedIndexes", 9, "partial"), ("FailedIndexes", 0, "failed"), ("DeadlineExceeded", 9, "failed")],
)
def test_a_job_that_ran_all_its_indexes_and_lost_some_has_partly_failed(reason, succeeded, outcome):
    lines = Cluster().put(counted(succeeded), failed(reason), wait=10)
    assert said(lines, "findingState", "outcome") == [("failed", outcome)]
