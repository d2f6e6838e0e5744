"""Each pod's error, once, from wherever this version of the operator keeps it."""

import json

import pytest

from eventwatch.model.view import Unknown
from tests.support.builders import cassandra as b
from tests.support.cluster import change
from tests.support.lines import said
from tests.support.world import World

ENCODERS = pytest.mark.parametrize("encoder", ["console", "json"])
NO_KEYSPACE = "Keyspace ALL does not exist"
POLL = "incorrect status code of 500 when calling endpoint"


def error(text, age):
    return {"status": "ERROR", "error": text, "completionTime": f"$ago({age})"}


def test_from_v1_29_each_error_is_in_the_status_and_the_first_comes_first():
    world = b.start(b.running(podStatuses={"b-0": error("first", 60), "a-0": {"status": "RUNNING"}}))
    assert said(world.lines, "findingState", "pod", "eventMessage") == [("open", "ledger/b-0", "first")]
    done = b.finished(message="2 pods failed during processing", failed=2, podStatuses={"a-0": error("second", 0)})
    lines = change(world, done, wait=b.HOURS)
    assert said(lines, "findingState", "eventMessage") == [("failed", "first"), ("failed", "second")]


def test_an_error_with_no_text_is_still_reported():
    assert said(b.start(b.running(podStatuses={"a-0": {"status": "ERROR"}})).lines) == [("TaskFailedOnPod", "a-0")]


@ENCODERS
@pytest.mark.parametrize(
    "message", [b.JOB_FAILED, "executing the sync task failed", "unable to execute requested job against pod"]
)
def test_in_v1_18_only_the_log_has_the_error_and_nothing_else_of_its_line_is_printed(encoder, message):
    line = b.logged(message, NO_KEYSPACE, Pod=b.whole_pod("a-1"), encoder=encoder)
    world = b.start(b.finished(message="", failed=1), log=[line, line[: line.index(b.PASSWORD) + 20]])
    assert said(world.lines, "evidenceType", "pod", "eventMessage") == [("log", "ledger/a-1", NO_KEYSPACE)]
    assert b.PASSWORD not in json.dumps(world.lines)


@pytest.mark.parametrize(
    "other", [{"name": "tidy-2"}, {"namespace": "ledger-2"}, {"controller": "cassandradatacenter"}, {"age": 5000}]
)
def test_a_line_about_another_task_is_not_taken_for_the_cause(other):
    [line] = b.start(b.finished(message="", failed=1), log=[b.job_failed("a-0", NO_KEYSPACE, **other)]).lines
    assert line["eventReason"] == "PodsFailed"
    assert "no longer holds" in line["eventMessage"]


def test_an_error_that_the_operator_only_notes_is_not_a_failed_pod():
    log = [b.logged("Failed to drain pod", "timeout", pod="a-1"), b.job_failed("a-0", NO_KEYSPACE)]
    assert said(b.start(b.finished(message="", failed=1), log=log).lines) == [("TaskFailedOnPod", "a-0")]


def test_a_pod_whose_retry_succeeded_is_not_blamed():
    log = [b.job_failed("a-0", "busy", age=400), *(b.job_failed("a-1", NO_KEYSPACE, age=age) for age in (300, 200))]
    assert said(b.start(b.finished(message="", failed=1), log=log).lines) == [("TaskFailedOnPod", "a-1")]


def test_a_retry_under_way_is_no_failure():
    world = b.start(b.running(), b.pod("a-0", job="WAITING"), log=[b.job_failed("a-0", "busy")])
    assert world.lines + world.wait(b.HOURS) == []


def test_an_annotation_that_turns_to_error_has_the_log_read_while_the_task_runs():
    world = b.start(b.running(), b.pod("a-0", job=""), log=[])
    change(world, b.pod("a-0", job="ERROR"), logs={b.OPERATOR: b.job_failed("a-0", NO_KEYSPACE, age=0)})
    cleared = b.make("v1", "Pod", "a-0", meta={"annotations": None})
    change(world, cleared, b.finished(message="", failed=1), lags={"CassandraTask": 3})
    assert said(world.lines, "findingState", "eventMessage") == [
        (state, f"task failed: {NO_KEYSPACE}") for state in ("open", "failed")
    ]


def test_without_the_flag_an_annotation_names_the_pod_and_the_flag():
    [line] = b.start(b.running(), b.pod("a-0", job="ERROR")).lines
    assert line["pod"] == "ledger/a-0"
    assert "--read-logs" in line["eventMessage"]


@pytest.mark.parametrize("message", ["", "2 pods failed during processing", "eventwatch: what it wrote before"])
def test_without_the_flag_a_failure_gives_its_count_and_names_the_flag(message):
    [line] = b.start(b.finished(message=message, failed=2)).lines
    assert line["eventReason"] == "PodsFailed"
    assert "on 2 pods" in line["eventMessage"]
    assert "--read-logs" in line["eventMessage"]


@pytest.mark.parametrize("text", [NO_KEYSPACE, f"cannot reach s3://admin:{b.PASSWORD}@backups/ledger"])
def test_from_v1_19_the_message_and_the_log_give_one_line_for_one_error(text):
    world = b.start(b.finished(message=text, failed=1), log=[b.job_failed("b-0", text)])
    assert said(world.lines) == [("TaskFailedOnPod", "b-0")]
    assert b.PASSWORD not in json.dumps(world.lines)


@pytest.mark.parametrize(
    ("log", "reasons"),
    [
        (None, {"TaskFailed", "PodsFailed"}),
        ([b.job_failed("b-0", NO_KEYSPACE)], {"TaskFailedOnPod", "PodsFailed"}),
        ([b.job_failed("a-0", "disk full")], {"TaskFailedOnPod", "TaskFailed"}),
    ],
)
def test_from_v1_19_the_message_covers_one_pod_at_most(log, reasons):
    world = b.start(b.finished(message=NO_KEYSPACE, failed=2), log=log)
    assert sorted(line["eventReason"] for line in world.lines) == sorted(reasons)


@pytest.mark.parametrize("prefix", ["", "terminal error: "])
def test_invalid_arguments_fail_the_task_with_their_reason(prefix):
    message = f"{prefix}valid pod_name to replace is required"
    world = b.start(b.finished("replacenode", message=message, failed=1), log=[])
    assert said(world.lines, "eventReason", "eventMessage") == [("TaskFailed", message)]


def test_a_log_that_may_not_be_read_does_not_cost_the_message():
    world = b.start(b.running(), b.pod("a-0", job=""), log=[])
    world.unknown["log"] = Unknown.UNREADABLE
    assert said(change(world, b.finished(message=NO_KEYSPACE, failed=1)), "eventMessage") == [(NO_KEYSPACE,)]


def test_a_failure_from_before_the_lookback_is_not_printed():
    assert b.start(b.finished(message=NO_KEYSPACE, failed=1, age=7200)).lines == []


@pytest.mark.parametrize("namespace", ["ledger", "operators"])
@pytest.mark.parametrize(("label", "container"), [("name", "manager"), ("app.kubernetes.io/name", "cass-operator")])
def test_the_operator_is_found_however_it_was_installed(namespace, label, container):
    path = f"{namespace}/operator"
    objects = [b.datacenter(), b.operator(path, label, container), b.finished(message="", failed=1)]
    lines = World(read_logs=True).act({"objects": objects, "logs": {path: b.job_failed("a-0", NO_KEYSPACE)}})
    assert said(lines) == [("TaskFailedOnPod", "a-0")]


def failing_poll(age, encoder="console"):
    how = {"age": age, "encoder": encoder}
    return [
        b.logged("incorrect status code when calling Node Management Endpoint", POLL, pod="10.0.3.7", **how),
        b.logged("failed to fetch job details from management-api", POLL, **how),
        b.logged("Could not get JobDetails", POLL, pod="a-0", **how),
        b.logged("Error processing rack", POLL, **how),
        b.logged("Reconciler error", POLL, **how),
    ]


AT_WORK = b.running(podStatuses={"a-0": {"status": "RUNNING", "startTime": "$ago(800)"}})


@ENCODERS
def test_polling_that_fails_is_one_finding_for_all_its_echoes_until_the_pod_is_done(encoder):
    world = b.start(AT_WORK, log=failing_poll(600, encoder) + failing_poll(300, encoder))
    assert said(world.lines, "pod", "eventMessage") == [("ledger/a-0", f"Could not get JobDetails: {POLL}")]
    lines = change(world, b.running(podStatuses={"a-0": {"status": "COMPLETED", "completionTime": "$ago(0)"}}))
    assert said(lines, "resolution") == [("recovered",)]


@pytest.mark.parametrize("message", ["Could not get JobDetails for pod", "unable to execute requested job against pod"])
def test_in_v1_18_a_hang_names_its_pod(message):
    world = b.start(b.running(), b.pod("a-0", job="", age=900), log=[b.logged(message, POLL, Pod=b.whole_pod("a-0"))])
    assert said(world.lines) == [("OperatorError", "a-0")]


def test_a_failed_poll_that_good_ones_have_followed_is_forgotten():
    polls = [b.logged("calling Management API jobDetails", "", level="info", age=age) for age in range(290, 0, -10)]
    world = b.start(AT_WORK, log=failing_poll(300) + polls)
    assert world.lines + world.wait(b.HOURS) == []


@pytest.mark.parametrize(("text", "about"), [("pod a-0 has no IP", "a-0"), ("dial tcp: connection refused", "tidy")])
def test_a_reconciler_error_alone_is_the_cause(text, about):
    world = b.start(b.running(), log=[b.logged("Reconciler error", text)])
    assert said(world.lines[:1], "objectName", "eventMessage") == [(about, f"Reconciler error: {text}")]


@pytest.mark.parametrize(
    "log",
    [
        [
            b.logged("Reconciler error", "the object has been modified; please apply your changes", age=age)
            for age in (300, 200)
        ],
        [b.logged("unable to fetch CassandraTask", "not found", age=age) for age in (300, 200)],
        [b.logged("Reconciler error", "pod a-0 has no IP", age=age) for age in (890, 850)],
        [b.logged("Reconciler error", "etcdserver: leader changed"), b.logged("Polling", "", level="info", age=299)],
    ],
    ids=["conflict", "deleted task", "before the last step forward", "one pass while a pod works"],
)
def test_harmless_errors_are_ignored(log):
    world = b.start(AT_WORK, log=log)
    assert world.lines + world.wait(b.HOURS) == []
