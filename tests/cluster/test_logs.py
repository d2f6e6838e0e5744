"""A failed container's log is read once, at once, and within bounds."""

import pytest

from eventwatch.cluster.api import logs
from tests.cluster.rig import READER, catch_up, crash, eventually, finish, job, metric, pod, story, warn
from tests.support.accounts import Account, kubeconfig_for, rule

CAUSE = "rsync error: no space left on device"
TOLD = {"evidenceType": "log", "eventMessage": f"~{CAUSE}"}


def fail(stage, name="copy", log=CAUSE):
    stage.kubelet.logs[f"shop/{name}"] = log
    stage.act(objects=[job(name), pod(name)])
    crash(stage, name)


def test_no_log_is_read_without_the_flag(stage, launch):
    fail(stage)
    daemon = launch()
    daemon.wait_for(pod="shop/copy")
    catch_up(stage, daemon)
    assert not stage.kubelet.queries


def test_a_log_is_read_once_however_often_the_owner_is_diagnosed(stage, launch):
    fail(stage, log=b"starting\n" + CAUSE.encode() + b" \xff\xfe\x1b[31m\n")
    daemon = launch("--read-logs", watch=1, relist=0.1)
    daemon.wait_for(**TOLD)
    warn(stage, "copy", last=0)
    eventually(lambda: metric(daemon, "relists_total", resource="pods"))
    finish(stage, "copy", well=False)
    daemon.wait_for(**TOLD, findingState="failed")
    (query,) = stage.kubelet.queries
    assert query.container == "c"
    assert query.options == {"tailLines": str(logs.TAIL_LINES), "limitBytes": str(logs.TAIL_BYTES)}


def test_a_node_that_ignores_the_limit_is_hung_up_on(stage, launch):
    stage.kubelet.refusals["shop/copy"] = 200, f"{CAUSE}\n{'x' * logs.TAIL_BYTES}\nerror: beyond the limit\n"
    fail(stage)
    assert "beyond" not in launch("--read-logs").wait_for(**TOLD)["eventMessage"]


def test_slow_nodes_are_read_a_few_at_a_time_and_given_up(stage, launch):
    stage.kubelet.delay = 600
    names = [f"copy-{number}" for number in range(logs.AT_ONCE + 2)]
    for name in names:
        fail(stage, name)
        finish(stage, name, well=False)
    patient = launch("--read-logs", log=600)
    eventually(lambda: len(stage.kubelet.queries) >= logs.AT_ONCE)
    catch_up(stage, patient)
    assert len(stage.kubelet.queries) == logs.AT_ONCE
    patient.stop()

    daemon = launch("--read-logs", log=3)
    daemon.wait_for(findingState="failed", eventMessage="~23", lines=len(names))
    eventually(lambda: len(stage.kubelet.queries) >= logs.AT_ONCE + len(names))
    assert len(stage.kubelet.queries) == logs.AT_ONCE + len(names)
    assert set(story(daemon)) == set(names)


def test_a_log_that_cannot_be_had_leaves_the_rest_of_the_cause(stage, launch):
    refusals = {
        "waiting": (400, "container is waiting to start"),
        "collected": (200, "unable to retrieve container logs for containerd://error"),
        "broken": (500, "internal error"),
    }
    for name, refusal in refusals.items():
        stage.kubelet.refusals[f"shop/{name}"] = refusal
        fail(stage, name)
        finish(stage, name, well=False)
    daemon = launch("--read-logs")
    daemon.wait_for(findingState="failed", eventMessage="~23", lines=len(refusals))
    assert {line["evidenceType"] for line in daemon.lines()} == {"status"}
    assert len(stage.kubelet.queries) <= 5


def test_a_log_is_still_read_after_an_outage_in_the_middle_of_reading_it(plane, stage, new_relay, launch):
    stage.kubelet.delay = 600
    fail(stage)
    relay = new_relay(plane)
    daemon = launch("--read-logs", kubeconfig=kubeconfig_for(plane, port=relay.port), log=600)
    eventually(lambda: stage.kubelet.queries)
    relay.cut()
    daemon.wait_for(evidenceType="blind")
    finish(stage, "copy", well=False)
    stage.kubelet.delay = 0
    relay.resume()
    daemon.wait_for(**TOLD, findingState="failed")


def test_the_right_to_read_logs_is_missing_and_then_granted(stage, launch):
    fail(stage)
    account = Account(stage, READER)
    daemon = launch("--read-logs", kubeconfig=account.kubeconfig)
    daemon.wait_for(evidenceType="blind", eventMessage="~may not get pods/log in namespace shop")
    daemon.wait_for(pod="shop/copy", evidenceType="status")
    assert metric(daemon, "watch_up", resource="pods/log") == 0
    account.grant([rule("get", "pods/log")])
    daemon.wait_for(**TOLD)
    daemon.wait_for(evidenceType="blind", resolution="recovered")


@pytest.mark.parametrize("delay", [0, 2], ids=["after the read", "during the read"])
def test_the_log_of_a_pod_that_is_deleted_at_once_is_in_the_failed_line(delay, stage, launch):
    stage.kubelet.delay = delay
    daemon = launch("--read-logs")
    fail(stage)
    eventually(lambda: stage.kubelet.queries if delay else daemon.select(**TOLD))
    stage.act(delete=["Pod/shop/copy"])
    finish(stage, "copy", well=False)
    daemon.wait_for(**TOLD, findingState="failed")
