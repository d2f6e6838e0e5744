"""A migration's owner is on the host, and its pods on another real API server."""

import base64
import socket

import pytest

from eventwatch.demo.crds import MTC
from tests.cluster.rig import READER, eventually, heal, metric, series, stick, story, warn
from tests.support.accounts import Account, kubeconfig_for, merged_kubeconfig, rule
from tests.support.audit import Audit
from tests.support.builders.kubernetes import TEMPLATE

HOME = "openshift-migration"
EAST = f"MigCluster/{HOME}/east"
FOUND = {"ownerName": "move", "eventReason": "FailedMount", "objectCluster": "east", "clusterRole": "destination"}
BLIND = {"evidenceType": "blind", "objectCluster": "east"}


@pytest.fixture
def there(east, new_stage):
    stage = new_stage(east)
    transfer_pod(stage, "on the destination")
    return stage


def transfer_pod(stage, message):
    labels = {"owner": "directvolumemigration", "purpose": "rsync"}
    metadata = {"namespace": "target", "name": "transfer", "labels": labels}
    stage.put({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": TEMPLATE | {"nodeName": "node-1"}})
    warn(stage, "transfer", "target", message=message)


def put(stage, kind, name, **body):
    stage.put({"apiVersion": MTC, "kind": kind, "metadata": {"namespace": HOME, "name": name}, **body})


def migrate(stage, name="move", **cluster):
    put(stage, "MigCluster", "host", spec={"isHostCluster": True})
    put(stage, "MigCluster", "east", spec={"isHostCluster": False, **cluster})
    spec = {
        "srcMigClusterRef": {"name": "host"},
        "destMigClusterRef": {"name": "east"},
        "persistentVolumeClaims": [{"name": "data", "namespace": "origin", "targetNamespace": "target"}],
    }
    status = {"phase": "WaitForRsyncTransferPodsRunning", "startTimestamp": "$ago(1400)"}
    put(stage, "DirectVolumeMigration", name, spec=spec, status=status)


def keep_token(stage, token):
    metadata = {"namespace": HOME, "name": "east-token"}
    stage.put({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": {"saToken": token}})


def described(plane, port=None):
    return {
        "url": f"https://127.0.0.1:{port or plane.port}",
        "caBundle": base64.b64encode(plane.authority.certificate.read_bytes()).decode(),
        "serviceAccountSecretRef": {"namespace": HOME, "name": "east-token"},
    }


def test_a_cluster_that_is_not_configured_is_one_line_and_is_not_looked_for_on_the_host(east, stage, audit, launch):
    transfer_pod(stage, "a namesake on the host")
    keep_token(stage, east.token)
    for name in ("move", "another"):
        migrate(stage, name, **described(east))
    daemon = launch(only="mtc")
    daemon.wait_for(**BLIND, eventMessage="~--remote east=CONTEXT.*--discover-clusters")
    daemon.expect_silence(2)
    assert story(daemon) == {"ClusterNotConfigured": ["open"]}
    assert metric(daemon, "watch_up", cluster="east") == 0
    assert not audit.requests(namespace="target") + audit.requests(resource="secrets")
    assert {request.namespace for request in audit.requests(resource="pods")} <= {HOME}  # The operator's own.

    stage.act(delete=[f"DirectVolumeMigration/{HOME}/{name}" for name in ("move", "another")])
    daemon.wait_for(**BLIND, resolution="movedOn")
    assert metric(daemon, "watch_up", cluster="east") is None


def test_a_remote_is_reached_only_while_an_operation_needs_it(plane, east, stage, there, launch):
    transfer_pod(stage, "a namesake on the host")
    audit = Audit(east)
    daemon = launch("--remote", "east=east-context", only="mtc", kubeconfig=merged_kubeconfig(plane, east))
    daemon.expect_silence(1)
    assert not audit.requests()
    for turn in (1, 2):
        migrate(stage)
        daemon.wait_for(**FOUND, findingState="open", eventMessage="on the destination", lines=turn)
        assert metric(daemon, "open_findings", cluster="east", owner_name="move") == 1
        stage.act(delete=[f"DirectVolumeMigration/{HOME}/move"])
        eventually(lambda: not audit.open_watches())
        eventually(lambda: not [labels for _, labels, _ in series(daemon) if labels.get("cluster") == "east"])
    assert story(daemon) == {"move": ["open", "deleted"] * 2}


def test_a_remote_that_hangs_delays_nobody(plane, east, stage, there, new_relay, launch):
    relay = new_relay(east)
    relay.freeze()
    migrate(stage)
    kubeconfig = merged_kubeconfig(plane, kubeconfig_for(east, port=relay.port))
    daemon = launch("--remote", "east=east-context", only="mtc,job", kubeconfig=kubeconfig, connect=200, answer=200)
    eventually(lambda: relay.accepted)
    stick(stage, "local")
    daemon.wait_for(ownerName="local")
    relay.resume()
    daemon.wait_for(**FOUND)
    assert story(daemon) == {"local": ["open"], "move": ["open"]}


def test_a_remote_goes_down_for_longer_than_its_events_live(plane, east, stage, there, new_relay, launch):
    relay = new_relay(east)
    migrate(stage)
    kubeconfig = merged_kubeconfig(plane, kubeconfig_for(east, port=relay.port))
    daemon = launch("--remote", "east=east-context", only="mtc", kubeconfig=kubeconfig)
    daemon.wait_for(**FOUND)
    relay.cut()
    daemon.wait_for(**BLIND, eventReason="ClusterUnreachable")
    assert (metric(daemon, "watch_up", cluster="east"), daemon.get("/healthz")[0]) == (0, 200)
    there.api.request("DELETE", "/api/v1/namespaces/target/events")
    daemon.expect_silence(4)  # Until what is not asked for has been swept.
    relay.resume()
    daemon.wait_for(**BLIND, resolution="recovered")
    daemon.expect_silence(7)  # A resolution that rests on an absence counts after 5 s.
    heal(there, "transfer", "target")
    daemon.wait_for(**FOUND, resolution="recovered")
    assert story(daemon) == {"move": ["open", "recovered"], "ClusterUnreachable": ["open", "recovered"]}


def test_discovery_follows_the_secret_and_the_url(east, stage, there, new_relay, launch):
    relay, account, audit = new_relay(east), Account(there, READER), Audit(east)
    migrate(stage, **described(east, relay.port))
    daemon = launch("--discover-clusters", only="mtc")
    daemon.wait_for(**BLIND, eventReason="Unauthorized", eventMessage=f"~cannot read Secret {HOME}/east-token")
    keep_token(stage, "not-the-right-token")
    eventually(lambda: relay.accepted)
    keep_token(stage, account.token)
    daemon.wait_for(**FOUND)
    daemon.wait_for(**BLIND, resolution="recovered")

    stage.patch(EAST, spec=described(east))
    eventually(lambda: len(audit.requests(verb="watch", resource="events")) == 2)
    relay.cut()
    heal(there, "transfer", "target")
    daemon.wait_for(**FOUND, resolution="recovered")
    assert story(daemon) == {"move": ["open", "recovered"], "Unauthorized": ["open", "recovered"]}
    assert {request.user for request in audit.requests(code=200)} == {account.username}
    assert account.token not in daemon.transcript() + daemon.get("/metrics")[1]


def test_a_token_goes_only_to_a_server_that_proves_who_it_is(plane, east, stage, there, launch):
    audit = Audit(east)
    keep_token(stage, east.token)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        migrate(stage, **described(east) | {"url": f"http://127.0.0.1:{listener.getsockname()[1]}"})
        daemon = launch("--discover-clusters", only="mtc")
        daemon.wait_for(**BLIND, eventMessage="~only over TLS")
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    stage.patch(EAST, spec=described(plane, east.port))
    daemon.wait_for(**BLIND, eventMessage="~certificate verify failed")
    assert not audit.requests()
    stage.patch(EAST, spec={"insecure": True})
    daemon.wait_for(**FOUND)
    assert east.token not in daemon.transcript()


def test_discovery_names_the_right_that_it_lacks(east, stage, launch):
    migrate(stage, **described(east))
    account = Account(stage, [*READER, rule("list watch", "*", "migration.openshift.io")])
    daemon = launch("--discover-clusters", only="mtc", kubeconfig=account.kubeconfig)
    daemon.wait_for(**BLIND, eventMessage=f"~may not get secrets in namespace {HOME}")
