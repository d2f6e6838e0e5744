"""`--report events` and `--report conditions` on the real API server."""

import json
import threading

from eventwatch.demo.api import ApiError
from eventwatch.demo.processes import poll
from tests.cluster.rig import catch_up
from tests.support import scenes
from tests.support.accounts import Account, rule
from tests.support.builders import volsync
from tests.support.limits import WAIT_SECONDS

SOURCE = "ReplicationSource/shop/orders"
IDLE = {"type": "Synchronizing", "status": "False", "reason": "WaitingForSchedule", "message": "Waiting"}


def conditions(stage, key):
    return {condition["type"]: condition for condition in stage.read(key)["status"]["conditions"]}


def condition(stage, key, type_, **wanted):
    def found():
        return wanted.items() <= conditions(stage, key).get(type_, {}).items() and type_ in conditions(stage, key)

    assert poll(found, WAIT_SECONDS), conditions(stage, key)
    return conditions(stage, key)[type_]


def posted(stage, many, **wanted):
    def ours():
        events = [e for e in stage.events("shop") if e["source"].get("component") == "eventwatch"]
        return [event for event in events if wanted.items() <= event.items()]

    assert poll(lambda: len(ours()) == many, WAIT_SECONDS), stage.events("shop")
    return ours()


def test_conditions_follow_a_sync_and_a_fault_also_across_a_restart(stage, run_daemon, audit):
    for act in scenes.load("volsync-two-default-snapshot-classes")["acts"]:
        stage.act(act)
    theirs = conditions(stage, SOURCE)["Synchronizing"]
    daemon = run_daemon("--report", "conditions")
    progressing = condition(stage, SOURCE, "eventwatch/Progressing", status="True", reason="CreatingSnapshot")
    assert progressing["message"].startswith("Creating Snapshot: ")
    assert "block-retain, block-snap" in progressing["message"]
    assert "block-retain" in condition(stage, SOURCE, "eventwatch/Misconfigured", status="True")["message"]
    assert stage.read(SOURCE)["status"]["conditions"][0] == theirs
    condition(stage, "ReplicationSource/shop/photos", "eventwatch/Progressing", message="Waiting for Job to complete")
    daemon.stop()

    writes = len(audit.requests(verb="patch"))
    daemon = run_daemon("--report", "conditions")
    daemon.wait_for(eventReason="SeveralDefaultSnapshotClasses")
    # Writes go out in order, so any for the others would come before the one for a new source.
    stage.put(volsync.source(status=volsync.syncing(), meta={"name": "later"}))
    condition(stage, "ReplicationSource/shop/later", "eventwatch/Progressing")
    assert {request.name for request in audit.requests(verb="patch")[writes:]} <= {"later"}
    stage.act(delete=["ReplicationSource/shop/later"])
    daemon.stop()

    own = stage.read(SOURCE)["status"]["conditions"][1:]
    idle = [IDLE | {"lastTransitionTime": "$ago(0)"}, *own]
    stage.patch(SOURCE, status={"lastSyncStartTime": None, "nextSyncTime": "$ago(-9000)", "conditions": idle})
    stage.act(delete=["VolumeSnapshot/shop/volsync-orders-src"])
    daemon = run_daemon("--report", "conditions")
    condition(stage, SOURCE, "eventwatch/Progressing", status="False", reason="WaitingForSchedule")
    assert conditions(stage, SOURCE)["eventwatch/Misconfigured"]["status"] == "True"
    stage.act(delete=["VolumeSnapshotClass/block-retain"])
    condition(stage, SOURCE, "eventwatch/Misconfigured", status="False")
    assert daemon.lines() == []


def test_a_racing_operator_never_loses_a_write(stage, run_daemon, audit):
    stage.act(scenes.load("volsync-snapshot-not-created")["acts"][0])
    path, stop, lost = stage.api.path(stage.read(SOURCE)), threading.Event(), []

    def operate():
        """As a controller does: the whole status, guarded by its resourceVersion."""
        written = "Synchronization in-progress"
        for turn in range(20_000):
            source = stage.api.request("GET", path)
            theirs = source["status"]["conditions"][0]
            if theirs["message"] != written:
                lost.append((written, theirs["message"]))
            theirs["message"] = f"turn {turn}"
            if not met.is_set():
                # eventwatch has to write its condition again and again, each time another chance to collide.
                source["status"]["conditions"] = [theirs]
            try:
                stage.api.request("PUT", f"{path}/status", source)
                written = theirs["message"]
            except ApiError as error:
                if error.status != 409:
                    lost.append(error)
            if stop.wait(0.1 if met.is_set() else 0):
                return

    met = threading.Event()
    operator = threading.Thread(target=operate)
    operator.start()
    try:
        run_daemon("--report", "conditions")
        assert poll(lambda: audit.requests(verb="patch", code=409), WAIT_SECONDS), "the writers never met"
        met.set()
        condition(stage, SOURCE, "eventwatch/Progressing", status="True")
    finally:
        stop.set()
        operator.join()
    assert lost == []


def test_a_failed_tasks_count_is_replaced_by_its_errors_the_first_pods_first(stage, run_daemon):
    task = "CassandraTask/ledger/squeeze"
    for act in scenes.load("cassandra-pod-status-error")["acts"]:
        stage.act(act)
    before = conditions(stage, task)
    daemon = run_daemon("--report", "conditions")
    assert poll(lambda: conditions(stage, task) != before, WAIT_SECONDS)
    after = conditions(stage, task)
    message = after["Failed"].pop("message")
    assert 0 < message.index("sts-0: java.lang.RuntimeException: Not enough space") < message.index("CorruptSSTable")
    assert before["Failed"].pop("message") in message
    assert after == before
    daemon.stop()

    again = run_daemon("--report", "conditions")
    again.wait_for(findingState="failed", lines=2)
    catch_up(stage, again)
    said = [line["eventMessage"] for line in again.select(ownerKind="CassandraTask")]
    assert said == [line["eventMessage"] for line in daemon.lines()]
    assert conditions(stage, task)["Failed"]["message"] == message


def test_a_finding_is_one_event_that_repeats_update_and_is_never_evidence(stage, run_daemon):
    first, _, changed, repaired = scenes.load("job-dedup")["acts"]
    stage.act(first)
    daemon = run_daemon("--report", "events")
    (warning,) = posted(stage, 1, type="Warning", reason="FailedMount")
    assert warning["involvedObject"]["uid"] == stage.uid("Job/shop/copy")
    assert 'Pod shop/copy-x7k2p: secret "keys" not found' in warning["message"]
    stage.act(changed)
    (updated,) = posted(stage, 1, reason="FailedMount", count=2)
    assert updated["metadata"]["uid"] == warning["metadata"]["uid"]
    assert 'configmap "settings"' in updated["message"]
    stage.act(repaired)
    resolved = posted(stage, 2, type="Normal", reason="Resolved")
    assert sorted(event["message"].split()[0] for event in resolved) == ["FailedAttachVolume", "FailedMount"]
    assert {line["objectKind"] for line in daemon.lines()} == {"Pod"}


def test_a_refused_write_is_reported_once_stops_nothing_and_is_made_when_granted(stage, run_daemon):
    stage.act(scenes.load("job-dedup")["acts"][0])
    account = Account(stage, [rule("list watch", "*", "*")])
    daemon = run_daemon("--report", "events", kubeconfig=account.kubeconfig)
    daemon.wait_for(findingState="open", lines=2)
    assert poll(lambda: "Cannot write an Event" in daemon.stderr(), WAIT_SECONDS)
    account.grant([rule("get create patch", "events")])
    posted(stage, 2, type="Warning")
    (complaint,) = [entry for entry in daemon.diagnostics() if entry["level"] == "warn"]
    assert "forbidden" in json.dumps(complaint)


def test_without_the_flags_nothing_is_written(stage, run_daemon, audit):
    stage.act(scenes.load("volsync-waiting-for-job")["acts"][0])
    daemon = run_daemon()
    daemon.wait_for(findingState="open")
    catch_up(stage, daemon)
    assert {request.verb for request in audit.requests()} == {"get", "list", "watch"}
    assert not {"secrets", "configmaps"} & {request.resource for request in audit.requests()}
