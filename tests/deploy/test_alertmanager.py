"""The daemon and a real Alertmanager: what someone on call is sent, through outages, restarts and failovers."""

import base64
import shlex
import signal
import ssl
import time

import pytest

from eventwatch.demo.certificates import Authority
from tests.cluster import gadgets
from tests.cluster.rig import READER, crash, eventually, finish, heal, job, launch, metric, pod, stick, warn
from tests.deploy import tools
from tests.deploy.alertmanager import Alertmanager, http_server, write_documented_config
from tests.support.accounts import Account, kubeconfig_for, rule
from tests.support.builders.jobs import cronjob, scheduled_run
from tests.support.daemon import eventwatch

__all__ = ["launch"]

pytestmark = pytest.mark.heavy

STUCK, FAILED, BLIND = "OperationStuck", "OperationFailed", "EventwatchBlind"
SHORT = {"duration": 6, "deadline": 4, "renew": 0.5, "poll": 0.2}


@pytest.fixture
def alertmanager(tmp_path, cleanup):
    return Alertmanager(tmp_path, cleanup).start()


@pytest.fixture
def start(launch):
    return lambda url, *flags, **options: launch("--alertmanager", url, "--patience", "1s", *flags, **options)


@pytest.fixture
def elect(stage, cleanup):
    cleanup.callback(stage.api.request, "DELETE", "/apis/coordination.k8s.io/v1/namespaces/shop/leases")
    return "--leader-elect", "shop/eventwatch"


def told(alertmanager):
    """Each notification's status and owners."""
    return sorted(
        (each["status"], *sorted(alert["labels"].get("owner_name", "") for alert in each["alerts"]))
        for each in alertmanager.notifications
    )


def complaints(daemon):
    return [line for line in daemon.diagnostics() if line["msg"].startswith("Cannot send alerts")]


def test_amtool_accepts_the_manuals_route(tmp_path):
    tools.alertmanager()
    config = write_documented_config(tmp_path)
    assert "SUCCESS" in tools.run(tools.amtool(), "check-config", config, cwd=tmp_path)
    route = [tools.amtool(), "config", "routes", "test", f"--config.file={config}"]
    assert tools.run(*route, f"alertname={STUCK}", "cause_id=1f").strip() == "eventwatch"
    assert tools.run(*route, "alertname=EventwatchDown").strip() == "default"


def test_an_alert_says_why_and_ends_with_its_finding(stage, start, alertmanager):
    stage.act(objects=[job("copy"), pod("copy")])
    warn(stage, "copy", message="no volume <!channel> at https://me:hunter2@nas/x")
    start(alertmanager.url, "--alert-label", "cluster=prod")
    (alert,) = eventually(alertmanager.alerts)
    assert alert["labels"].pop("cause_id")
    assert alert["labels"] == {
        "alertname": STUCK,
        "severity": "warning",
        "reason": "FailedMount",
        "owner_kind": "Job",
        "namespace": "shop",
        "owner_name": "copy",
        "data_namespace": "shop",
        "cluster": "prod",
    }
    answer = eventwatch(*shlex.split(alert["annotations"]["command"])[1:], "--kubeconfig", stage.plane.kubeconfig)
    assert "FailedMount" in answer.stdout, answer.stderr

    (message,) = eventually(lambda: alertmanager.slack)
    assert message["title"] == "FailedMount: Job shop/copy is stuck in Running"
    assert message["text"].startswith("Pod shop/copy: no volume &lt;!channel&gt; at https://")
    assert message["text"].endswith("\n`eventwatch explain -n shop job/copy --patience 1s`")
    assert "hunter2" not in message["text"]
    heal(stage, "copy")
    eventually(lambda: len(alertmanager.slack) == 2)
    assert alertmanager.slack[1]["title"].startswith("Ended: FailedMount")
    assert alertmanager.alerts() == []


def test_a_dead_node_under_30_operations_is_one_notification(stage, start, tmp_path, cleanup):
    def node(status, reason, since):
        condition = {"type": "Ready", "status": status, "reason": reason, "lastTransitionTime": f"$ago({since})"}
        return {
            "apiVersion": "v1",
            "kind": "Node",
            "metadata": {"name": "node-7"},
            "status": {"conditions": [condition]},
        }

    alertmanager = Alertmanager(tmp_path, cleanup, group_wait=8).start()
    stage.put(node("True", "KubeletReady", 900))
    owners = [(f"sync-{number}", f"team-{number % 10}") for number in range(30)]
    for owner in owners:
        waiting = pod(*owner)
        stage.act(objects=[job(*owner), waiting | {"spec": waiting["spec"] | {"nodeName": "node-7"}}])
    stage.put(node("Unknown", "NodeStatusUnknown", 120))
    stick(stage, "own-fault")
    daemon = start(alertmanager.url)

    eventually(lambda: len(alertmanager.slack) >= 2)
    own, shared = sorted(alertmanager.slack, key=lambda message: message["title"])
    assert own["title"] == "FailedMount: Job shop/own-fault is stuck in Running"
    assert "no such volume" in own["text"]
    assert shared["title"] == "NodeNotReady: 30 operations"
    assert "Node node-7 is not Ready" in shared["text"]
    assert shared["text"].count("•") == 5

    # With the daemon stopped, the 31 operations end together however slow the staging is.
    daemon.signal(signal.SIGSTOP)
    stage.put(node("True", "KubeletReady", 0))
    for owner in [*owners, ("own-fault", "shop")]:
        heal(stage, *owner)
    daemon.signal(signal.SIGCONT)
    eventually(lambda: sum(message["title"].startswith("Ended") for message in alertmanager.slack) == 2)
    assert alertmanager.alerts() == []
    eventually(lambda: len(alertmanager.notifications) >= 4)
    names = sorted(name for name, _ in owners)
    assert told(alertmanager) == [(state, *who) for state in ("firing", "resolved") for who in (["own-fault"], names)]


def test_a_failure_is_heard_of_though_its_job_is_deleted_at_once(stage, start, alertmanager):
    stage.act(objects=[job("copy"), pod("copy")])
    daemon = start(alertmanager.url)
    crash(stage, "copy")
    finish(stage, "copy", well=False)
    stage.act(delete=["Job/shop/copy", "Pod/shop/copy"])
    daemon.wait_for(findingState="failed")
    eventually(lambda: alertmanager.notifications)
    time.sleep(3)
    assert set(alertmanager.owners()) == {("copy", FAILED)}


def test_a_restart_keeps_what_stands_and_ends_what_is_over(stage, start, alertmanager):
    for name in ("stays", "ends"):
        stick(stage, name)
    stage.act(objects=[job("fails"), pod("fails")])
    crash(stage, "fails")
    finish(stage, "fails", well=False)
    first = start(alertmanager.url)
    eventually(lambda: {name for _, name in told(alertmanager)} == {"stays", "ends", "fails"})
    before = {alert["fingerprint"] for alert in alertmanager.alerts() if alert["labels"]["owner_name"] != "ends"}
    notified = told(alertmanager)
    assert first.stop() == 0

    finish(stage, "ends")
    stage.act(delete=["Pod/shop/fails"])  # The next process cannot find the same cause.
    start(alertmanager.url).wait_for(findingState="failed")
    eventually(lambda: ("resolved", "ends") in told(alertmanager))
    time.sleep(3)
    assert {alert["fingerprint"] for alert in alertmanager.alerts()} == before
    assert told(alertmanager) == sorted([*notified, ("resolved", "ends")])


def test_a_failed_run_is_one_notification_until_a_later_one_succeeds(stage, start, alertmanager):
    def renewed_by(daemon):
        daemon.wait_for(eventReason="LastRunFailed")
        ends = max((alert["endsAt"] for alert in alertmanager.alerts()), default="")
        eventually(lambda: any(alert["endsAt"] > ends for alert in alertmanager.alerts()), 90)
        assert alertmanager.owners() == [("dump-1", FAILED)]

    stage.act(objects=[cronjob(60, 86400), *scheduled_run("dump-1", "Failed")])
    renewed_by(first := start(alertmanager.url))
    eventually(lambda: told(alertmanager))
    assert first.stop() == 0
    stage.act(delete=["Pod/shop/dump-1-x7k2p", "Job/shop/dump-1"])
    renewed_by(start(alertmanager.url, alerts_kept=1))
    stage.act(objects=[*scheduled_run("dump-2", "Complete"), cronjob(60, 0)])
    eventually(lambda: len(told(alertmanager)) > 1)
    assert told(alertmanager) == [("firing", "dump-1"), ("resolved", "dump-1")]


def test_only_the_leader_sends_and_a_failover_neither_ends_nor_doubles(stage, start, alertmanager, elect, cleanup):
    for name in ("stays", "heals"):
        stick(stage, name)
    leader = start(alertmanager.url, *elect, terms=SHORT)
    eventually(lambda: len(told(alertmanager)) == 2)
    requests = []

    def relay(request, body):
        requests.append(request.command)
        return 200, alertmanager.request(request.command, request.path, body)

    standby = start(f"http://127.0.0.1:{cleanup.enter_context(http_server(relay))}", *elect, terms=SHORT)
    time.sleep(4)
    assert requests == []
    assert metric(standby, "alertmanager_up") is None

    leader.process.kill()
    heal(stage, "heals")
    eventually(lambda: len(told(alertmanager)) > 2)
    time.sleep(3)
    assert told(alertmanager) == [("firing", "heals"), ("firing", "stays"), ("resolved", "heals")]
    assert alertmanager.owners() == [("stays", STUCK)]


def test_one_that_hangs_or_is_down_delays_nothing_and_is_named_once(stage, start, alertmanager, tmp_path, cleanup):
    hung, down = Alertmanager(tmp_path, cleanup).start(), Alertmanager(tmp_path, cleanup)
    hung.process.send_signal(signal.SIGSTOP)
    daemon = start(hung.url, "--alertmanager", down.url, "--alertmanager", alertmanager.url)
    stick(stage, "copy")
    eventually(alertmanager.alerts)
    assert daemon.lines()
    eventually(lambda: len(complaints(daemon)) == 2)
    assert [metric(daemon, "alertmanager_up", alertmanager=each.url) for each in (hung, down, alertmanager)] == [
        0,
        0,
        1,
    ]

    hung.process.send_signal(signal.SIGCONT)
    down.start()
    eventually(lambda: hung.owners() == down.owners() == [("copy", STUCK)])
    eventually(lambda: metric(daemon, "alertmanager_up") == 3)
    assert sorted(line["alertmanager"] for line in complaints(daemon)) == sorted([hung.url, down.url])


def test_an_alertmanager_that_restarts_empty_gets_every_alert_again(stage, start, alertmanager):
    names = [f"copy-{number}" for number in range(70)]  # More than one batch.
    for name in names:
        stick(stage, name)
    start(alertmanager.url)
    eventually(lambda: len(alertmanager.alerts()) == len(names))
    alertmanager.process.kill()
    alertmanager.process.wait()
    alertmanager.start()
    eventually(lambda: len(alertmanager.alerts()) == len(names))


def test_the_token_and_the_ca_rotate(stage, start, alertmanager, tmp_path, cleanup):
    """Alertmanager checks no tokens itself: a proxy in front of it does."""
    tls, accepted = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH), []

    def rotate(token):
        keys = Authority(tmp_path).issue("proxy")
        tls.load_cert_chain(keys.certificate, keys.key)
        accepted[:] = [f"Bearer {token}"]

    def proxy(request, body):
        if request.headers["Authorization"] not in accepted:
            return 401, b"Unauthorized"
        return 200, alertmanager.request(request.command, request.path, body)

    rotate("first")
    token = tmp_path / "token"
    token.write_bytes(b"\xef\xbb\xbffirst\r\n")
    stick(stage, "one")
    url = f"https://127.0.0.1:{cleanup.enter_context(http_server(proxy, tls))}"
    daemon = start(url, "--alertmanager-ca-file", tmp_path / "ca.crt", "--alertmanager-token-file", token)
    eventually(alertmanager.alerts)

    rotate("second")
    stick(stage, "two")
    (complaint,) = eventually(lambda: complaints(daemon))
    assert complaint["errorMessage"] == "HTTP 401: Unauthorized"
    token.write_text("second")
    eventually(lambda: len(alertmanager.alerts()) == 2)


def test_a_server_name_and_a_header(stage, start, alertmanager, tmp_path, cleanup):
    keys, tls, names = Authority(tmp_path).issue("proxy"), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH), set()
    tls.load_cert_chain(keys.certificate, keys.key)
    tls.sni_callback = lambda _socket, name, _context: names.add(name)

    def proxy(request, body):
        if request.headers["X-Scope-OrgID"] != "platform":
            return 401, b"no org id"
        return 200, alertmanager.request(request.command, request.path, body)

    stick(stage, "copy")
    url = f"https://127.0.0.1:{cleanup.enter_context(http_server(proxy, tls))}"
    flags = "--alertmanager-ca-file", tmp_path / "ca.crt", "--alertmanager-header", "X-Scope-OrgID=platform"
    wrong = start(url, *flags, "--alertmanager-server-name", "other.example")
    assert "other.example" in eventually(lambda: complaints(wrong))[0]["errorMessage"]
    start(url, *flags, "--alertmanager-server-name", "localhost")
    eventually(alertmanager.alerts)
    assert names == {"other.example", "localhost"}


def test_the_command_has_the_flags_and_the_profile_that_give_the_finding(stage, start, alertmanager, tmp_path):
    gadgets.install(stage)
    stage.put(gadgets.gadget("first"))
    start(alertmanager.url, *gadgets.flags(tmp_path), "--remind-every", "5m", env={"EVENTWATCH_MAX_AGE": "26h"})
    annotations = eventually(alertmanager.alerts)[0]["annotations"]
    flags = f"--patience 1s --max-age 26h --profile {tmp_path}/gadget.yaml"
    assert annotations["command"] == f"eventwatch explain -n shop gadget/first {flags}"
    answer = eventwatch(*shlex.split(annotations["command"])[1:], "--kubeconfig", stage.plane.kubeconfig)
    assert "Jammed" in answer.stdout, answer.stderr
    assert "needs the profile gadget" in eventually(lambda: alertmanager.slack)[0]["text"]


@pytest.mark.parametrize("withheld", ["pods", "jobs"])
def test_a_restart_without_a_right_ends_no_alert_and_one_with_it_ends_the_blindness(
    withheld, stage, start, alertmanager
):
    def stuck():
        return next(alert for alert in alertmanager.alerts() if alert["labels"]["alertname"] == STUCK)

    stick(stage, "copy")
    first = start(alertmanager.url)
    eventually(alertmanager.alerts)
    assert first.stop() == 0
    before = stuck()
    rules = [each | {"resources": [name for name in each["resources"] if name != withheld]} for each in READER]
    blind = start(alertmanager.url, kubeconfig=Account(stage, rules).kubeconfig)
    eventually(lambda: alertmanager.owners() == [("", BLIND), ("copy", STUCK)] and stuck()["endsAt"] > before["endsAt"])
    assert blind.stop() == 0
    start(alertmanager.url)
    eventually(lambda: alertmanager.owners() == [("copy", STUCK)])
    assert stuck()["startsAt"] == before["startsAt"]
    assert ("resolved", "copy") not in told(alertmanager)


def test_a_password_in_the_url_is_sent_and_never_shown(start, cleanup):
    seen = []

    def refuse(request, _):
        seen.append((request.path.partition("?")[0], request.headers["Authorization"]))
        return 302, b""

    port = cleanup.enter_context(http_server(refuse))
    daemon = start(f"http://me:hunter%2F2@127.0.0.1:{port}/prefix/")
    assert "HTTP 302" in eventually(lambda: complaints(daemon))[0]["errorMessage"]
    assert set(seen) == {("/prefix/api/v2/alerts", f"Basic {base64.b64encode(b'me:hunter/2').decode()}")}
    assert "hunter" not in daemon.stderr() + daemon.get("/metrics")[1]


def test_alerts_are_sent_where_they_cannot_be_read_back(stage, start, alertmanager, cleanup):
    def post_only(request, body):
        return (200, alertmanager.request("POST", request.path, body)) if request.command == "POST" else (503, b"")

    stick(stage, "copy")
    daemon = start(f"http://127.0.0.1:{cleanup.enter_context(http_server(post_only))}")
    eventually(alertmanager.alerts)
    assert complaints(daemon) == []


def test_a_missing_right_is_an_alert(stage, start, alertmanager):
    stick(stage, "copy")
    account = Account(stage, READER[:1])
    start(alertmanager.url, kubeconfig=account.kubeconfig)
    (alert,) = eventually(alertmanager.alerts)
    assert (alert["labels"]["alertname"], alert["labels"]["reason"]) == (BLIND, "Forbidden")
    assert "jobs.batch" in alert["annotations"]["description"]
    account.grant([rule("list watch", "jobs cronjobs", "batch")])
    eventually(lambda: alertmanager.owners() == [("copy", STUCK)])


def test_an_outage_is_an_alert_though_it_takes_the_lease(plane, stage, start, alertmanager, elect, new_relay):
    stick(stage, "copy")
    relay = new_relay(plane)
    daemon = start(
        alertmanager.url, *elect, kubeconfig=kubeconfig_for(plane, port=relay.port), terms=SHORT, unreachable=8
    )
    eventually(alertmanager.alerts)
    relay.cut()
    eventually(lambda: metric(daemon, "leader") == 0)
    eventually(lambda: alertmanager.owners() == [("", BLIND), ("copy", STUCK)])
    ends = {alert["endsAt"] for alert in alertmanager.alerts()}
    eventually(lambda: ends.isdisjoint(alert["endsAt"] for alert in alertmanager.alerts()), 60)
    assert metric(daemon, "leader") == 0
    relay.resume()
    eventually(lambda: alertmanager.owners() == [("copy", STUCK)])
