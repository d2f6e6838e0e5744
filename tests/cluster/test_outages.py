"""The API server, or the way to it, breaks. Afterwards nothing is lost, repeated or falsely resolved."""

import shutil
import signal
import time

import pytest

from eventwatch.cluster.api.timing import Timing
from tests.cluster.rig import READER, catch_up, crash, eventually, finish, heal, job, metric, pod, stick, story, warn
from tests.support.accounts import Account, kubeconfig_for
from tests.support.audit import Audit

BLIND = {"evidenceType": "blind", "eventReason": "ClusterUnreachable", "objectCluster": "host"}


@pytest.mark.heavy
def test_api_server_is_down_at_the_start_then_killed_and_restarted(new_plane, new_stage, launch):
    plane = new_plane(crds=["ReplicationSource"])
    stage = new_stage(plane)
    stick(stage, "stays")
    account = Account(stage, [*READER, {"apiGroups": ["*"], "resources": ["*"], "verbs": ["list", "watch"]}])
    plane.kill_api_server()

    # A starting server refuses everybody until it has read its roles, which takes longer on a busy machine.
    daemon = launch(kubeconfig=account.kubeconfig, only="", ready=False, forbidden=60)
    assert plane.server in daemon.wait_for(**BLIND)["eventMessage"]
    assert (daemon.get("/readyz")[0], daemon.get("/healthz")[0]) == (503, 200)
    plane.start_api_server()
    daemon.wait_for(ownerName="stays")
    daemon.wait_for(**BLIND, findingState="resolved")

    plane.kill_api_server()
    daemon.wait_for(**BLIND, findingState="open", lines=2)
    assert (daemon.get("/readyz")[0], daemon.get("/healthz")[0]) == (200, 200)
    assert metric(daemon, "watch_up", resource="jobs.batch") == 0
    assert metric(daemon, "open_findings", owner_name="stays") == 1
    plane.start_api_server()
    stick(stage, "later")
    daemon.wait_for(ownerName="later")
    daemon.wait_for(**BLIND, findingState="resolved", lines=2)
    assert metric(daemon, "watch_up", resource="jobs.batch") == 1
    assert story(daemon) == {"ClusterUnreachable": ["open", "recovered"] * 2, "stays": ["open"], "later": ["open"]}


def test_all_that_happens_during_an_outage_is_told_afterwards(plane, stage, new_relay, launch):
    for name in ("stays", "expires", "heals", "goes", "replaced"):
        stick(stage, name)
    stage.act(objects=[job("fails"), pod("fails")])
    relay = new_relay(plane)
    daemon = launch(kubeconfig=kubeconfig_for(plane, port=relay.port), retry=Timing.retry)
    daemon.wait_for(findingState="open", lines=5)

    relay.cut()
    daemon.wait_for(**BLIND)
    heal(stage, "heals")
    stage.act(delete=["Job/shop/goes", "Job/shop/replaced", "Pod/shop/replaced"])
    for name in ("new", "replaced"):
        stick(stage, name)
    crash(stage, "fails")
    finish(stage, "fails", well=False)
    stage.api.delete(next(event for event in stage.events("shop") if event["involvedObject"]["name"] == "expires"))
    time.sleep(4)  # Until the watches' retries are far apart.
    relay.resume()

    daemon.wait_for(ownerName="fails", findingState="failed", pod="shop/fails", eventMessage="~23")
    daemon.wait_for(**BLIND, findingState="resolved")
    catch_up(stage, daemon)
    told = story(daemon)
    assert set(told.pop("fails")) == {"failed"}
    assert sorted(told.pop("replaced")) == ["deleted", "open", "open"]
    assert told == {
        "ClusterUnreachable": ["open", "recovered"],
        "stays": ["open"],
        "expires": ["open"],
        "heals": ["open", "recovered"],
        "goes": ["open", "deleted"],
        "new": ["open"],
    }


@pytest.mark.heavy
def test_etcd_is_restored_from_a_backup(new_plane, new_stage, launch, tmp_path):
    """Resource versions go back, and what was deleted returns with its uid."""
    plane = new_plane(crds=[])
    stage, data = new_stage(plane), plane.folder / "etcd"

    def offline(action) -> None:
        plane.kill_api_server()
        etcd = plane.processes.pop("etcd")
        etcd.terminate()
        etcd.wait(30)
        action()
        plane.start_etcd()
        plane.start_api_server()

    for name in ("stays", "returns"):
        stick(stage, name)
    offline(lambda: shutil.copytree(data, tmp_path / "backup"))
    daemon = launch(kubeconfig=plane.kubeconfig, unreachable=120, forbidden=120)
    stick(stage, "lost")
    for number in range(100):
        warn(stage, "lost", type="Normal", reason="Noise", message=str(number))
    daemon.wait_for(findingState="open", lines=3)
    stage.act(delete=["Job/shop/returns", "Pod/shop/returns"])
    daemon.wait_for(ownerName="returns", findingState="resolved")

    offline(lambda: shutil.rmtree(data) or shutil.move(tmp_path / "backup", data))
    stick(stage, "new")
    expected = {
        "stays": ["open"],
        "returns": ["open", "deleted", "open"],
        "lost": ["open", "deleted"],
        "new": ["open"],
    }
    eventually(lambda: len(daemon.lines()) >= sum(map(len, expected.values())))
    catch_up(stage, daemon)
    assert story(daemon) == expected


def test_a_short_break_is_not_worth_a_line(plane, stage, new_relay, launch):
    stick(stage, "stays")
    relay = new_relay(plane)
    daemon = launch(kubeconfig=kubeconfig_for(plane, port=relay.port), unreachable=Timing.unreachable)
    daemon.wait_for(ownerName="stays")
    relay.cut()
    stick(stage, "new")
    relay.resume()
    daemon.wait_for(ownerName="new")
    assert story(daemon) == {"stays": ["open"], "new": ["open"]}


def test_a_half_open_connection_is_noticed_and_replaced(plane, stage, new_relay, launch):
    stick(stage, "stays")
    relay = new_relay(plane)
    daemon = launch(kubeconfig=kubeconfig_for(plane, port=relay.port), watch=2, margin=2, connect=2, answer=3)
    daemon.wait_for(ownerName="stays")
    relay.freeze()
    stick(stage, "new")
    daemon.wait_for(**BLIND, eventMessage="~does not answer")
    relay.resume(thaw=False)
    daemon.wait_for(ownerName="new")
    daemon.wait_for(**BLIND, findingState="resolved")
    assert story(daemon) == {"stays": ["open"], "ClusterUnreachable": ["open", "recovered"], "new": ["open"]}


def test_a_watch_that_went_silent_lists_again_since_etcd_may_have_been_restored(plane, stage, new_relay, launch):
    relay = new_relay(plane)
    daemon = launch(kubeconfig=kubeconfig_for(plane, port=relay.port), watch=2, margin=1, resume=60, unreachable=120)
    relay.freeze()
    relay.resume(thaw=False)
    eventually(lambda: metric(daemon, "relists_total", resource="jobs.batch"))


@pytest.mark.heavy
def test_a_half_open_connection_is_noticed_within_150_seconds_by_default(plane, stage, new_relay, run_daemon):
    relay = new_relay(plane)
    daemon = run_daemon("--only", "job", kubeconfig=kubeconfig_for(plane, port=relay.port))
    relay.freeze()
    daemon.wait_for(**BLIND, timeout=150)


def test_sigterm_does_not_wait_for_a_server_that_hangs(plane, stage, new_relay, launch):
    stick(stage, "stays")
    relay = new_relay(plane)
    daemon = launch("--leader-elect", "shop/lease", kubeconfig=kubeconfig_for(plane, port=relay.port))
    daemon.wait_for(ownerName="stays")
    relay.freeze()
    assert daemon.stop(timeout=25) == 0  # Kubernetes kills a pod after 30 s.
    assert story(daemon) == {"stays": ["open"]}
    assert {entry["level"] for entry in daemon.diagnostics()} == {"info"}
    stage.api.request("DELETE", "/apis/coordination.k8s.io/v1/namespaces/shop/leases/lease")


@pytest.mark.heavy
def test_history_that_the_server_has_dropped_is_routine(new_plane, new_stage, launch):
    """410, first in a watch and then between two pages."""
    flags = ["--etcd-compaction-interval=1s", "--watch-cache=false"]
    plane = new_plane(crds=[], audit=True, api_server_flags=flags)
    stage, audit = new_stage(plane), Audit(plane)
    stick(stage, "stays")
    daemon = launch(kubeconfig=plane.kubeconfig, watch=1, page=1, largest_page=1, unreachable=Timing.unreachable)
    daemon.wait_for(ownerName="stays")

    def write_elsewhere() -> None:
        stage.put({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": "shop", "name": "noise"}})
        stage.act(delete=["ConfigMap/shop/noise"])

    def compacted(version: str) -> bool:
        write_elsewhere()
        return not stage.api.answers(f"/api/v1/events?resourceVersion={version}&resourceVersionMatch=Exact")

    def sleep_through_a_compaction() -> None:
        version = stage.api.request("GET", "/api/v1/events")["metadata"]["resourceVersion"]
        eventually(lambda: compacted(version))

    eventually(lambda: write_elsewhere() or metric(daemon, "relists_total", resource="events"))

    for number in range(150):
        warn(stage, "stays", type="Normal", reason="Noise", message=str(number))
    for _ in range(5):
        seen = len(audit.requests(verb="list", resource="events"))
        eventually(lambda: write_elsewhere() or len(audit.requests(verb="list", resource="events")) > seen + 1)  # noqa: B023
        daemon.signal(signal.SIGSTOP)
        sleep_through_a_compaction()
        daemon.signal(signal.SIGCONT)
        time.sleep(0.5)
        if audit.requests(verb="list", code=410):
            break
    assert audit.requests(verb="list", code=410)

    stage.api.request("DELETE", "/api/v1/namespaces/shop/events")
    stick(stage, "new")
    daemon.wait_for(ownerName="new")
    assert story(daemon) == {"stays": ["open"], "new": ["open"]}


def test_objects_that_change_between_the_pages_of_a_relist(stage, launch):
    names = [f"copy-{number:02}" for number in range(24)]
    for name in names:
        stick(stage, name)
    daemon = launch(page=3, largest_page=3, watch=1, relist=0.1, unreachable=Timing.unreachable)
    daemon.wait_for(findingState="open", lines=len(names))
    expected = {name: ["open"] for name in names}
    for first, last in zip(names[:8], reversed(names), strict=False):
        heal(stage, first)
        stage.act(delete=[f"Job/shop/{last}"])
        stick(stage, new := f"added-{first}")
        expected |= {first: ["open", "recovered"], last: ["open", "deleted"], new: ["open"]}
        time.sleep(0.4)
    eventually(lambda: len(daemon.lines()) >= sum(map(len, expected.values())))
    assert metric(daemon, "relists_total", resource="pods")
    assert story(daemon) == expected


def test_an_overloaded_server_is_given_the_time_that_it_asks_for(plane, stage, audit, launch):
    stick(stage, "stays")
    account = Account(stage, READER)
    flow = {"apiVersion": "flowcontrol.apiserver.k8s.io/v1", "metadata": {"name": account.name}}
    limited = {"nominalConcurrencyShares": 0, "borrowingLimitPercent": 0, "limitResponse": {"type": "Reject"}}
    stage.put(flow | {"kind": "PriorityLevelConfiguration", "spec": {"type": "Limited", "limited": limited}})
    everything = {"verbs": ["*"], "apiGroups": ["*"], "resources": ["*"], "namespaces": ["*"], "clusterScope": True}
    subject = {"kind": "ServiceAccount", "serviceAccount": {"namespace": "default", "name": account.name}}
    rules = [{"subjects": [subject], "resourceRules": [everything]}]
    level = {"name": account.name}
    spec = {"matchingPrecedence": 10, "priorityLevelConfiguration": level, "rules": rules}
    stage.put(flow | {"kind": "FlowSchema", "spec": spec})
    eventually(lambda: stage.read(f"FlowSchema/{account.name}").get("status"))

    spread = [flag for number in range(15) for flag in ("-n", f"empty-{number}")]
    began = time.monotonic()
    daemon = launch("-n", "shop", *spread, kubeconfig=account.kubeconfig, retry=0.01, unreachable=120)
    daemon.wait_for(ownerName="stays")
    refused = [(request.verb, request.path) for request in audit.requests(code=429) if request.resource]
    assert refused
    assert max(map(refused.count, refused)) <= time.monotonic() - began  # Retry-After is at least a second.
    assert story(daemon) == {"stays": ["open"]}
