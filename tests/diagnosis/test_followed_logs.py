"""Which errors in a followed log are findings, on the virtual clock."""

import json
import random

import pytest
import yaml

from eventwatch.model.times import format_time
from eventwatch.model.view import Unknown
from eventwatch.store.log_digest import MOST_ERRORS
from eventwatch.store.log_records import parse
from tests.support.builders.kubernetes import ago, exited, manifest, running
from tests.support.lines import only, told
from tests.support.world import World

COPY = "Copy/shop/one"
KEYED = {"pods": "operator", "match": {"controller": "copy", "name": "${owner.metadata.name}"}, "part": ["pod"]}


def copy(step="Copying", key=COPY, **status):
    return manifest(key, "example.com/v1", status={"phase": step} | status)


def pod(name, status=None, **labels):
    spec = {"nodeName": "node-1", "containers": [{"name": "c"}]}
    return manifest(f"Pod/shop/{name}", metadata={"labels": labels}, spec=spec, status=status or running(900))


class Operator(World):
    def __init__(self, folder, log=KEYED, worker=None, findings=(), **options):
        owner = {
            "apiVersion": "example.com/v1",
            "kind": "Copy",
            "active": "phaseOf(owner) != 'Done'",
            "failed": "phaseOf(owner) == 'Failed'",
            "phase": "${phaseOf(owner)}",
            "waitsOn": ["worker"],
            "objects": {
                "operator": {"kind": "Pod", "labels": {"app": "operator"}},
                "worker": {"kind": "Pod", "name": "worker-0", "working": True} | (worker or {}),
            },
            "logs": {"errors": log},
            "findings": list(findings),
        }
        (path := folder / "copy.yaml").write_text(yaml.safe_dump({"version": 1, "name": "copy", "owners": [owner]}))
        super().__init__(profiles=[path], **{"read_logs": True} | options)
        self.act({"objects": [pod("operator", app="operator"), copy()]})
        self.wait(10)

    def say(self, message, level="info", source="operator", container="c", **keys):
        line = {"level": level, "msg": message, "controller": "copy", "name": "one"} | keys
        return self.write(json.dumps(line), source, container)

    def write(self, text, source="operator", container="c"):
        stamp = format_time(self.now, "microseconds")
        lines = "".join(f"{stamp} {line}\n" for line in text.splitlines())
        self.source.local.add_log("shop", source, lines, container, 0, stamped=True)
        return self.wait(0.01)

    def fail(self, error="no route", **keys):
        return self.say("Reconciler error", "error", error=error, **keys)


@pytest.mark.parametrize(
    "line",
    [
        'time="2027-01-15T08:00:00Z" level=error msg="it \\"broke\\"" name=one error="no route" pod=a',
        '2027-01-15T08:00:00.000Z\tERROR\tctl\tit "broke"\t{"name": "one", "error": "no route", "pod": "a"}',
        '{"level":"error","ts":1800000000.0,"msg":"it \\"broke\\"","name":"one","error":"no route","pod":"a"}',
        '{"severity":"ERROR","time":1800000000000,"message":"it \\"broke\\"","name":"one","err":"no route","pod":"a"}',
    ],
)
def test_each_format_gives_the_same_record(line):
    record = parse(line)
    assert (record.level, record.message, record.error) == ("error", 'it "broke"', "no route")
    assert (record.time, record.text("name"), record.text("pod")) == (1_800_000_000, "one", "a")


def test_no_line_makes_the_parser_fail():
    pieces = ['{"level":', '"', "\\", "time=", "level=", "\t", "2027-01-15T08:00:00Z", "ERROR", "{", "}", "\ud800"]
    pieces += ['"ts":', "1e999", "[" * 2000, "msg=", " ", '"\\x1b"', "null", ","]
    chance = random.Random(1)
    for _ in range(3000):
        record = parse("".join(chance.choices(pieces, k=chance.randrange(8))))
        assert isinstance(record.message + record.error + record.level, str)
        assert record.time is None or record.time > 0


def test_an_error_that_nothing_supersedes_is_a_finding_after_the_patience(tmp_path):
    world = Operator(tmp_path)
    world.say("calling", reconcileID="1")
    world.say("the call failed", "error", error="no route", reconcileID="1", stacktrace="main.go:1")
    world.fail(reconcileID="1")
    world.fail("another's", name="two")
    world.fail("the object has been modified; please apply your changes to the latest version")
    assert world.wait(55) == []
    line = only(world.wait(10))
    assert (line["evidenceType"], line["eventMessage"]) == ("log", "the call failed: no route")


@pytest.mark.parametrize("keys", [{}, {"reconcileID": "2"}])
def test_a_later_try_without_the_error_supersedes_it(tmp_path, keys):
    world = Operator(tmp_path)
    world.fail(reconcileID="1")
    assert told(world.wait(100)) == ["open ErrorInLog"]
    world.say("calling", **keys)
    assert only(world.wait(20))["resolution"] == "recovered"


@pytest.mark.parametrize("with_id", [True, False])
@pytest.mark.parametrize("takes", [0.1, 8, 30])
def test_tries_that_each_fail_are_one_finding_however_long_they_take(tmp_path, takes, with_id):
    world = Operator(tmp_path)
    for number in range(12):
        keys = {"reconcileID": str(number)} if with_id else {}
        world.say("calling", **keys)
        world.wait(takes)
        world.fail(**keys)
        world.wait(7)
    assert told(world.lines) == ["open ErrorInLog"]


def test_errors_that_pass_do_not_add_up(tmp_path):
    world = Operator(tmp_path, stall_after=9000)
    for _ in range(5):
        world.fail()
        world.wait(5)
        world.say("done with a pod")
        world.wait(120)
    assert world.lines == []


def test_a_new_phase_or_a_pod_that_has_become_ready_supersedes_an_error(tmp_path):
    world = Operator(tmp_path)
    world.act({"objects": [pod("worker-0", running(0, ready=False) | {"podIP": "10.0.0.7"})]})
    world.fail("dial tcp 10.0.0.7:8080: refused")
    world.fail("the bucket is gone")
    assert {line["objectName"] for line in world.wait(70)} == {"worker-0", "one"}
    lines = world.act({"objects": [pod("worker-0", running(0))]}) + world.wait(10)
    assert only(lines)["objectName"] == "worker-0"
    assert only(world.act({"objects": [copy("Verifying")]}) + world.wait(10))["findingState"] == "resolved"


def test_a_failure_has_the_errors_that_stood_then_without_waiting(tmp_path):
    world = Operator(tmp_path)
    world.fail("early and got past")
    world.wait(5)
    world.say("calling")
    world.wait(20)
    world.fail("the disk is full")
    line = only(world.act({"objects": [copy("Failed")]}) + world.wait(5))
    assert (line["findingState"], line["eventMessage"]) == ("failed", "Reconciler error: the disk is full")
    assert "log" not in world.asked


def test_a_movers_error_is_kept_when_its_pod_has_gone(tmp_path):
    log = {"pods": "worker", "errors": r"\.stderr", "ignore": "metrics", "supersededBy": "uploaded"}
    world = Operator(tmp_path, log)
    world.act({"objects": [pod("worker-0", running(0))]})
    world.say("cannot send metrics", "error", "worker-0")
    world.say("Fatal: wrong password", source="worker-0", logger="restic.stderr")
    world.wait(20)
    world.say("retrying", source="worker-0")
    line = only(world.wait(60))
    assert (line["pod"], line["eventMessage"]) == ("shop/worker-0", "Fatal: wrong password")
    assert world.act({"delete": ["Pod/shop/worker-0"]}) + world.wait(200) == []
    failed = only(world.act({"objects": [copy("Failed")]}) + world.wait(5))
    assert (failed["findingId"], failed["eventMessage"]) == (line["findingId"], line["eventMessage"])


def test_an_error_in_plain_text_has_its_exception_and_no_stack_trace(tmp_path):
    world = Operator(tmp_path, {"pods": "operator", "final": True})
    world.write("INFO starting\nERROR [main] Exception during startup\njava.io.IOException: no gossip\n\tat a.B(B:1)")
    assert (
        only(world.wait(70))["eventMessage"] == "ERROR [main] Exception during startup\njava.io.IOException: no gossip"
    )


def test_a_failed_container_is_explained_by_the_sidecar_that_holds_its_log(tmp_path):
    world = Operator(tmp_path, worker={"log": {"sidecars": {"c": "tunnel"}, "ignore": "No trusted"}})
    status = exited(10)
    status["containerStatuses"].append(exited(0)["containerStatuses"][0] | {"name": "tunnel"})
    world._serve_log = lambda *_: None  # It would replace the logs of the containers by one for the whole pod.
    world.source.local.add_log(
        "shop", "worker-0", "LOG3[ui]: No trusted certificates\nLOG3[0]: Error resolving x", "tunnel"
    )
    world.source.local.add_log("shop", "worker-0", "rsync error: error in socket IO", "c")
    message = only(world.act({"objects": [pod("worker-0", status)]}) + world.wait(70), evidenceType="log")[
        "eventMessage"
    ]
    assert message == "LOG3[0]: Error resolving x\nrsync error: error in socket IO"


def test_a_stall_quotes_the_last_word_about_it_or_else_what_the_controller_is_busy_with(tmp_path):
    world = Operator(tmp_path)
    world.act({"objects": [copy(key="Copy/shop/two")]})
    world.say("calling", pod="db-0", reconcileID="1")
    world.say("request sent", reconcileID="1")
    world.say("a detail", "debug", reconcileID="1")
    lines = world.wait(620)
    assert only(lines, ownerName="one")["eventMessage"].endswith("is: calling (pod=db-0)")
    assert only(lines, ownerName="two")["eventMessage"].endswith("is: calling (name=one, pod=db-0)")


@pytest.mark.parametrize("options", [{"read_logs": False}, {"logs_optional": True}])
@pytest.mark.parametrize("step", ["Copying", "Failed"])
def test_without_the_log_a_finding_with_no_cause_says_how_to_read_it(tmp_path, options, step):
    world = Operator(tmp_path, **options)
    world.unknown["log"] = Unknown.UNREADABLE
    world.restart()
    line = only(world.act({"objects": [copy(step, completionTimestamp=ago(0))]}) + world.wait(620))
    assert line["eventMessage"].endswith("kubectl logs -n shop operator -c c | grep -F one")


def test_what_is_kept_of_an_operations_errors_is_bounded_and_has_the_first(tmp_path):
    world = Operator(tmp_path, KEYED | {"final": True})
    for number in range(300):
        world.fail(f"cannot read {''.join(random.Random(number).choices('ghijklmnop', k=9))} at all")
    first, *_, last = only(world.wait(70))["eventMessage"].splitlines()
    assert "".join(random.Random(0).choices("ghijklmnop", k=9)) in first
    assert last == f"There are {MOST_ERRORS - 3} more errors."


def test_no_log_is_read_for_an_operation_that_has_ended(tmp_path):
    world = Operator(tmp_path)
    assert "log" in world.asked
    world.act({"objects": [copy("Done")]})
    assert "log" not in world.asked


def test_a_log_with_a_format_and_no_revision_is_read_again(tmp_path):
    rule = {"reason": "Logged", "forEach": "errors", "message": "${each.message}"}
    world = Operator(tmp_path, log={"pods": "operator", "format": "text"}, findings=[rule])
    world.write("ERROR the disk is full")
    assert only(world.wait(61), eventReason="Logged")["eventMessage"] == "ERROR the disk is full"


def test_a_sidecar_that_the_pod_does_not_have_is_not_read(tmp_path):
    world = Operator(tmp_path, worker={"log": {"sidecars": {"c": "tunnel"}}})
    world._serve_log = lambda *_: None
    world.source.local.add_log("shop", "worker-0", "ERROR of a container that does not exist", "tunnel")
    world.source.local.add_log("shop", "worker-0", "ERROR no route", "c")
    lines = world.act({"objects": [pod("worker-0", exited(10))]}) + world.wait(70)
    assert only(lines, evidenceType="log")["eventMessage"] == "ERROR no route"
