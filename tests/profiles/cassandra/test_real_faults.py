"""What cass-operator v1.32 does by its source and in real runs, where no recording shows it."""

import pytest

from eventwatch.model.view import Unknown
from tests.support.builders import cassandra as b
from tests.support.builders import kubernetes as k
from tests.support.cluster import change
from tests.support.lines import only, said

BUSY = {"status": "RUNNING", "jobId": "7c1d", "startTime": "$ago(800)"}
DONE = {"status": "COMPLETED", "startTime": "$ago(830)", "completionTime": "$ago(810)"}
PROBE = "Readiness probe failed: HTTP probe failed with statuscode: 500"
REFUSED = 'Get "http://10.0.3.7:8080/api/v0/metadata/versions/features": connect: connection refused'
REPLACING = [b.datacenter(nodeReplacements=["a-1"]), b.finished("replacenode", {"pod_name": "a-1"})]


def failing(error):
    return [
        b.logged(said, error, age=age) for age in (700, 300) for said in ("Error processing rack", "Reconciler error")
    ]


def test_an_address_names_the_next_pod_while_the_finished_one_stays_running():
    task = b.running(podStatuses={"a-0": DONE, "a-1": DONE, "b-0": BUSY})
    world = b.start(task, b.node("b-1", "Started", age=9000), log=failing(REFUSED), remind_every=b.HOURS)
    world.wait(3600)
    assert said(world.lines) == [("OperatorError", "b-1")]


def test_the_next_pod_that_has_no_ip_is_examined():
    pending = b.pod("a-1", "Pending", age=750)
    task, events = b.running(podStatuses={"a-0": BUSY}), [k.warning(pending, "FailedMount")]
    world = b.start(task, pending, events=events, log=failing("pod a-1 has no IP"))
    assert said(world.lines) == [("FailedMount", "a-1")]


def test_a_pod_that_has_lost_its_readiness_gets_no_time_to_start():
    lost = b.node("a-0", "Started-not-Ready", age=100, state={"running": {"startedAt": k.ago(9000)}})
    log = [b.logged("Reconciler error", REFUSED, age=age) for age in (90, 10)]
    assert said(b.start(b.running(), lost, log=log).lines) == [("OperatorError", "a-0")]


def test_a_log_that_may_not_be_read_hides_no_stall():
    world = b.start(b.running(startTime="$ago(0)"), b.pod("a-0", "Pending"), log=[])
    world.unknown["log"] = Unknown.UNREADABLE
    assert said(world.wait(700)) == [("Stalled", "a-0")]


def test_without_logs_a_pod_whose_job_never_starts_gives_the_command_that_shows_why():
    assert "kubectl logs -n operators" in only(b.start(b.running()).lines)["eventMessage"]


def test_a_pod_waits_while_the_operator_starts_the_others_in_turn():
    waiting, log = b.node("a-0", "Ready-to-Start"), [b.logged("Reconciler error", REFUSED, age=0)]
    probe = k.warning(waiting, "Unhealthy", PROBE, first=0, last=0)
    world = b.start(b.running(startTime="$ago(0)"), waiting, events=[probe], log=log)
    for name in ("b-0", "b-1", "b-2", "b-3", "a-1"):
        change(world, b.node(name, "Starting", address="10.0.3.8"), wait=200)
        change(world, b.node(name, "Started", address="10.0.3.8"), wait=3)
    change(world, b.node("a-0", "Starting"), wait=200)
    assert world.lines == []


def test_a_replacement_in_which_cassandra_is_never_started_is_not_taken_to_stream():
    assert said(b.start(*REPLACING, b.node("a-1", "Ready-to-Start")).wait(700)) == [("Stalled", "a-1")]


def test_a_node_whose_streaming_has_failed_is_reported_until_it_is_ready():
    world = b.start(*REPLACING, b.node("a-1", "Starting"), log=[])
    noise = "ERROR [Messaging-EventLoop-3-1] 2027-01-15 08:00:00,000 OutboundConnection.java:1 - channel closed"
    assert change(world, logs={"ledger/a-1": noise}, wait=600) == []
    error = "ERROR [main] 2027-01-15 08:10:00,000 StorageService.java:1 - Error while waiting on bootstrap to complete"
    lines = change(world, b.node("a-1", "Starting", age=600, restartCount=1), logs={"ledger/a-1": error}, wait=30)
    assert said(lines, "eventReason", "eventMessage") == [("CassandraFailed", error)]
    assert said(change(world, b.node("a-1", "Started"), wait=10), "resolution") == [("recovered",)]


def test_a_claim_that_outlasts_the_replaced_pod_is_named():
    meta = {"finalizers": ["example.com/hold"], "deletionTimestamp": "$ago(0)"}
    claim = b.make("v1", "PersistentVolumeClaim", "server-data-a-1", meta=meta, status={"phase": "Bound"})
    lines = change(b.start(*REPLACING), claim, delete=["Pod/ledger/a-1"], wait=200)
    assert said(lines[:1]) == [("DeletionHeld", "server-data-a-1")]


def test_the_rack_says_why_a_replaced_pod_is_not_made_anew():
    rack = b.rack("a", restarted="", replicas=1)
    refused = k.warning(rack, "FailedCreate", "exceeded quota", first=0, last=0)
    lines = change(b.start(*REPLACING), rack, delete=["Pod/ledger/a-1"], events=[refused], wait=200)
    assert said(lines[:1]) == [("FailedCreate", "a")]


def test_a_refusal_that_the_rack_has_got_past_is_not_why_its_next_pod_is_missing():
    rack = b.rack("a", replicas=1)
    refused = k.warning(rack, "FailedCreate", "pvc is being deleted", first=500, last=500)
    created = k.warning(rack, "SuccessfulCreate", "create Pod a-1", first=490, last=490) | {"type": "Normal"}
    assert said(b.start(b.running("restart"), rack, events=[refused, created]).lines) == [("Stalled", "a")]


def test_a_refresh_has_the_error_of_the_datacenters_controller():
    keys = {"controller": "cassandradatacenter_controller", "name": "dc1"}
    log = [b.logged("Reconciler error", 'Secret "superuser" not found', age=age, **keys) for age in (400, 100)]
    line = b.start(b.running("refresh"), log=log).lines[0]
    assert (line["eventReason"], 'Secret "superuser"' in line["eventMessage"]) == ("DatacenterError", True)


@pytest.mark.parametrize(
    ("task", "stopped", "words"),
    [
        (b.finished(succeeded=None), True, "is stopped"),
        (b.finished("restart", succeeded=None), True, "is stopped"),
        (b.finished("flush", {"rack": "z"}, succeeded=None), False, "No pod matched"),
        (b.finished(succeeded=1, podStatuses={"a-0": DONE, "a-1": BUSY}), True, "a-1 went away"),
        (b.finished(podStatuses={"a-0": {"status": "ERROR", "error": "disk full"}}), False, "disk full"),
    ],
)
def test_a_success_that_left_work_undone_is_partial(task, stopped, words):
    line = only(b.start(task, b.datacenter() | {"spec": {"stopped": stopped}}).lines)
    assert (line["outcome"], line["phase"], words in line["eventMessage"]) == ("partial", "Failed", True)


@pytest.mark.parametrize("command", ["restart", "refresh", "replacenode"])
def test_a_command_that_may_count_no_pods_has_succeeded(command):
    assert b.start(b.finished(command, succeeded=None)).lines == []


def test_a_job_that_runs_in_the_operator_is_not_lost_with_its_pod():
    task = b.running("tsreload", podStatuses={"a-0": BUSY | {"jobId": ""}})
    assert b.start(task, b.node("a-0", "Started", age=100)).lines == []


CRASHED = {"restartCount": 1, "lastState": {"terminated": {"exitCode": 3, "finishedAt": k.ago(0)}}}


@pytest.mark.parametrize("gap", [0, 20])
@pytest.mark.parametrize("task", [REPLACING, [b.running("restart"), b.rack("a")]], ids=["replacenode", "restart"])
def test_a_crash_loop_is_one_finding_however_often_its_pod_is_replaced(task, gap):
    world = b.start(*task, b.node("a-1", "Starting"), remind_every=b.HOURS)
    for _ in range(5):
        change(world, b.node("a-1", "Starting", **CRASHED), wait=2)
        change(world, terminate=["Pod/ledger/a-1"], wait=10)
        change(world, delete=["Pod/ledger/a-1"], wait=gap)
        change(world, b.node("a-1", "Starting"), wait=70)
    assert said(world.lines, "findingState", "eventReason") == [("open", "ContainerFailed")]
    assert said(change(world, b.node("a-1", "Started"), wait=10), "resolution") == [("recovered",)]


@pytest.mark.parametrize(
    "said_first",
    [
        "ERROR [Stream-Deserializer-1] 2027-01-15 08:00:00,000 StreamSession.java:1 - Streaming error occurred\n"
        "java.io.IOException: No space left on device",
        "WARN  [main] 2027-01-15 08:00:00,000 StorageService.java:1 - Some data streaming failed. Use nodetool",
    ],
)
def test_the_error_that_has_ended_the_streaming_is_quoted(said_first):
    world = b.start(*REPLACING, b.node("a-1", "Starting"), log=[])
    lines = change(world, b.node("a-1", "Starting", restartCount=1), logs={"ledger/a-1": said_first}, wait=30)
    assert said(lines, "eventReason", "eventMessage") == [("CassandraFailed", said_first)]


POLL = "calling Management API jobDetails - GET /api/v0/ops/executor/job"
REQUEUED = "This job isn't complete yet or there's an error, requeueing"


@pytest.mark.parametrize(
    ("requeued_at", "lines"),
    [([210], [("OperatorBlocked", "a-0")]), ([210, 199], []), ([], [])],
    ids=["unanswered", "answered", "without debug lines"],
)
def test_a_poll_that_is_never_answered_is_reported_though_no_task_is_queued(requeued_at, lines):
    call = [(POLL, {"pod": "a-0"}), ("client::callNodeMgmtEndpoint", {})]
    log = [(200, b.logged(words, "", age=200, level="info", **keys)) for words, keys in call]
    log += [(age, b.logged(REQUEUED, "", age=age, level="debug")) for age in requeued_at]
    in_order = [line for _, line in sorted(log, key=lambda each: -each[0])]
    assert said(b.start(b.running(podStatuses={"a-0": BUSY}), log=in_order).lines) == lines


def test_a_single_look_at_a_crash_loop_says_how_to_read_the_next_pods_error():
    deleted = k.warning(b.datacenter(), "DeletingStuckPod", "Pod got stuck", first=100, last=20)
    tasks = [REPLACING[0], b.finished("replacenode", {"pod_name": "a-1"}, age=300)]
    message = only(b.start(*tasks, b.node("a-1", "Starting"), events=[deleted]).lines)["eventMessage"]
    assert message.endswith("kubectl logs -f -n ledger a-1 -c server-system-logger")
