"""A pod's hours of work are no hang; a job that is lost, a missing pod and a dead operator are."""

import pytest

from eventwatch.model.view import Unknown
from tests.support.builders import cassandra as b
from tests.support.builders import kubernetes as k
from tests.support.cluster import change
from tests.support.lines import only, said

DAY = 86400
BUSY = {"status": "RUNNING", "jobId": "7c1d", "startTime": "$ago(800)"}
DONE = {"status": "COMPLETED", "completionTime": "$ago(800)"}
FAILED = {"status": "ERROR", "error": "disk full", "completionTime": "$ago(800)"}
OOM_KILLED = {"terminated": {"exitCode": 137, "reason": "OOMKilled", "finishedAt": k.ago(200)}}


def started(name, age, container="cassandra", **more):
    status = {"name": container, "ready": True, "state": {"running": {"startedAt": k.ago(age)}}, **more}
    pod = b.pod(name, age=age - 60)
    pod["status"]["containerStatuses"] = [status]
    return pod


def test_one_pod_may_compact_for_a_day_but_not_for_ever():
    task = b.running("compact", podStatuses={"a-0": DONE, "a-1": BUSY})
    world = b.start(task, b.queued(name="next"), remind_every=9 * DAY)
    assert world.lines + world.wait(2 * DAY - 810) == []
    assert only(world.wait(20), ownerName="tidy", objectName="a-1")["progressPercent"] == 33


def test_a_restart_does_not_forget_how_long_a_pods_job_has_run():
    task = b.running(startTime=f"$ago({3 * DAY})", podStatuses={"a-0": BUSY | {"startTime": f"$ago({3 * DAY})"}})
    assert only(b.start(task).lines)["objectName"] == "a-0"


@pytest.mark.parametrize(
    ("objects", "percent"),
    [
        ([b.running("flush", {"rack": "a"}, podStatuses={"a-0": DONE, "a-1": BUSY})], 50),
        ([b.running(), b.pod("a-0", job="COMPLETED"), b.pod("a-1", job="")], 33),
        ([b.running("restart"), b.pod("a-0", age=60), b.pod("a-1", age=30)], 66),
    ],
)
def test_progress_is_the_share_of_its_pods_that_the_task_is_done_with(objects, percent):
    world = b.start(*objects)
    assert (world.lines, world.diagnosis("tidy").operation.progress_percent) == ([], percent)


@pytest.mark.parametrize(("last", "advice"), [(OOM_KILLED, "more memory. Then delete"), ({}, "Delete this task")])
def test_a_job_is_lost_when_cassandra_restarts_or_its_pod_is_made_anew(last, advice):
    line = only(b.start(b.running(podStatuses={"a-0": BUSY}), started("a-0", 190, lastState=last)).lines)
    assert (line["eventReason"], line["pod"]) == ("JobLost", "ledger/a-0")
    assert advice in line["eventMessage"]


@pytest.mark.parametrize(
    "pod",
    [started("a-1", 850), started("a-0", 190), started("a-1", 190, "server-system-logger")],
    ids=["before its job", "after its job", "a sidecar"],
)
def test_other_restarts_lose_no_job(pod):
    world = b.start(b.running(podStatuses={"a-0": DONE, "a-1": BUSY}), pod)
    assert world.lines + world.wait(b.HOURS) == []


def test_a_pod_that_is_gone_in_the_middle_of_its_job_is_named():
    world = b.start(b.running(podStatuses={"a-0": BUSY}))
    lines = change(world, delete=["Pod/ledger/a-0"], wait=70)
    assert "Pod ledger/a-0, which does not exist" in only(lines, eventReason="Stalled")["eventMessage"]


@pytest.mark.parametrize(
    ("objects", "words"),
    [
        ([b.running(podStatuses=dict.fromkeys(["a-0", "a-1", "b-0"], DONE))], "phase Running"),
        ([b.running("restart")], "No pod is restarting"),
        ([b.running("replacenode", {"pod_name": "a-1"})], "has to delete the pod"),
        (
            [b.finished("replacenode", {"pod_name": "a-1"}, age=800), b.datacenter(nodeReplacements=["a-1"])],
            "nodeReplacements",
        ),
    ],
)
def test_a_task_that_only_the_operator_can_move_on_is_a_stall_at_first_sight(objects, words):
    assert words in only(b.start(*objects).lines, eventReason="Stalled")["eventMessage"]


def test_a_failed_pod_does_not_hold_up_the_queue_while_the_next_pod_works():
    world = b.start(b.running(podStatuses={"a-0": FAILED, "a-1": BUSY}), b.queued(name="next"))
    world.wait(b.HOURS)
    assert set(said(world.lines, "ownerName", "eventReason")) == {("tidy", "TaskFailedOnPod")}


def test_a_turn_that_has_only_just_come_is_no_stall_at_first_sight():
    waiting = b.queued(name="next")
    waiting["metadata"]["creationTimestamp"] = k.ago(b.HOURS)
    assert b.start(b.finished(age=5), waiting).lines == []


def test_a_command_that_the_operator_is_at_work_on_is_not_called_unknown():
    world = b.start(b.running("defragment", podStatuses={"a-0": BUSY}))
    assert world.lines + world.wait(b.HOURS) == []


@pytest.mark.parametrize(("others", "outcome"), [({"a-1": DONE}, "partial"), ({}, "failed")])
def test_a_task_is_partial_if_it_has_succeeded_on_some_pod(others, outcome):
    task = b.finished(message="1 pods failed during processing", failed=1, podStatuses={"a-0": FAILED, **others})
    assert said(b.start(task).lines, "eventMessage", "outcome") == [("disk full", outcome)]


@pytest.mark.parametrize("label", ["name", "app.kubernetes.io/name"])
@pytest.mark.parametrize("namespace", ["ledger", "operators"])
def test_an_operator_that_runs_out_of_memory_is_the_cause_of_a_stall(namespace, label):
    operator = b.operator(f"{namespace}/operator", label) | {"status": k.running(190, lastState=OOM_KILLED)}
    lines = b.start(b.running("restart"), operator).lines
    assert said(lines, "eventReason", "rootCause") == [("OperatorRestarted", True), ("Stalled", False)]


def test_an_operator_that_is_scaled_to_zero_is_named():
    meta = {"namespace": "operators", "labels": {"name": "cass-operator"}}
    world = b.start(b.queued(), b.make("apps/v1", "Deployment", "manager", meta=meta, spec={"replicas": 0}))
    lines = change(world, delete=[f"Pod/{b.OPERATOR}"], wait=610)
    assert said(lines) == [("OperatorDown", "manager"), ("Stalled", "tidy")]


def test_a_pods_error_is_reported_though_the_pods_cannot_be_read():
    world = b.start(b.running(podStatuses={"a-0": BUSY}))
    world.unknown["Pod"] = Unknown.UNREADABLE
    assert said(change(world, b.running(podStatuses={"a-0": FAILED})), "eventMessage") == [("disk full",)]


def test_a_task_that_selects_no_pod_says_so():
    assert "No pod is there" in only(b.start(b.running(args={"rack": "z"})).lines)["eventMessage"]
