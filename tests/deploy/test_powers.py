"""The daemon does its job with the chart's arguments and its account's token, and is refused nothing."""

import contextlib
import ssl
from collections.abc import Callable
from concurrent.futures import Future

import pytest

from eventwatch.demo.api import Json
from tests.cluster.rig import eventually
from tests.deploy.alertmanager import http_server
from tests.deploy.performances import Performance
from tests.deploy.pod import Pod
from tests.support import matching, scenes
from tests.support.accounts import rule
from tests.support.audit import Audit
from tests.support.stage import Stage

pytestmark = pytest.mark.heavy

Install = Callable[[Json], Pod]

OWN_PROFILE = """
version: 1
name: policies
owners:
  - apiVersion: networking.k8s.io/v1
    kind: NetworkPolicy
    active: true
    phases: [{name: Connecting, waitsOn: [owner]}]
"""


def first_act(scene: str) -> Json:
    return scenes.load(scene)["acts"][0]


def conditions(stage: Stage, key: str) -> dict[str, Json]:
    return {condition["type"]: condition for condition in stage.read(key)["status"]["conditions"]}


@pytest.mark.timeout(900)
@pytest.mark.parametrize("name", scenes.NAMES)
def test_the_default_and_read_logs_suffice_for(name: str, performances: dict[str, Future[Performance]]) -> None:
    performance = performances[name].result()
    assert performance.refused == []
    assert matching.select(performance.lines, {"evidenceType": "blind"}) == []


def test_report_events(stage: Stage, install: Install, audit: Audit) -> None:
    assert install({"reportEvents": True}).play(scenes.load("job-dedup"), stage)

    def types() -> set[str]:
        return {event["type"] for event in stage.events("shop") if event["involvedObject"]["kind"] == "Job"}

    assert types() == {"Warning", "Normal"}
    assert audit.requests(verb="patch", resource="events", code=200)
    assert audit.requests(code=403) == []


def test_report_conditions_on_volsync(stage: Stage, install: Install, audit: Audit) -> None:
    install({"reportConditions": True}).play(scenes.load("volsync-two-default-snapshot-classes"), stage)
    assert conditions(stage, "ReplicationSource/shop/orders")["eventwatch/Misconfigured"]["status"] == "True"
    assert audit.requests(code=403) == []


def test_report_conditions_on_a_cassandra_task(stage: Stage, install: Install, audit: Audit) -> None:
    scene = scenes.load("cassandra-error-only-in-log") | {"args": []}
    install({"reportConditions": True, "readLogs": True}).play(scene, stage)
    assert "Keyspace ALL does not exist" in conditions(stage, "CassandraTask/ledger/tidy")["Failed"]["message"]
    assert audit.requests(code=403) == []


def test_alerts_are_sent_with_the_mounted_ca_and_token(
    stage: Stage, install: Install, cleanup: contextlib.ExitStack
) -> None:
    tls, keys = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH), stage.plane.authority.issue("proxy")
    tls.load_cert_chain(keys.certificate, keys.key)
    seen = []
    port = cleanup.enter_context(http_server(lambda request, _: seen.append(request.headers) or (200, b"[]"), tls))
    named = {"apiVersion": "v1", "metadata": {"namespace": "eventwatch", "name": "proxy"}}
    stage.put(named | {"kind": "ConfigMap", "data": {"service-ca.crt": stage.plane.authority.certificate.read_text()}})
    stage.put(named | {"kind": "Secret", "stringData": {"token": "t0ken"}})
    files = {"caConfigMap": "proxy", "caKey": "service-ca.crt", "tokenSecret": "proxy"}
    with install({"alertmanager": {"urls": [f"https://127.0.0.1:{port}"], **files}}).daemon():
        assert eventually(lambda: seen)[0]["Authorization"] == "Bearer t0ken"


def test_one_of_two_replicas_speaks_and_the_other_takes_over(
    stage: Stage, install: Install, audit: Audit, cleanup: contextlib.ExitStack
) -> None:
    stage.act(first_act("job-dedup"))
    pod = install({"replicas": 2})
    leader = cleanup.enter_context(pod.daemon())
    finding = leader.wait_for(eventReason="FailedMount")
    standby = cleanup.enter_context(pod.daemon())
    standby.expect_silence(3, since=0)

    assert leader.stop() == 0
    standby.wait_for(findingId=finding["findingId"])
    assert audit.requests(code=403) == []


@pytest.mark.parametrize("name", ["volsync-snapshotter-sidecar-missing", "mtc-rsync-transfer-pod"])
def test_a_namespaced_install_still_reaches_causes_outside_the_owners_namespace(
    name: str, stage: Stage, install: Install
) -> None:
    scene = scenes.load(name)
    objects = [each for act in scene["acts"] for each in act.get("objects", ())]
    namespaces = sorted({each["metadata"].get("namespace") for each in objects} - {None})
    stage.act(objects=[{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": each}} for each in namespaces])
    # Long enough for a refusal to become a blind line.
    scene["acts"][-1]["hold"] = 7
    lines = install({"namespaces": namespaces, "readLogs": True}).play(scene, stage)
    assert matching.select(lines, {"evidenceType": "blind"}) == []


@pytest.mark.parametrize("name", ["velero-snapshot-limit", "cassandra-error-only-in-log"])
def test_a_namespaced_install_finds_in_its_namespaces_what_is_looked_for_everywhere(
    name: str, stage: Stage, install: Install
) -> None:
    namespaces = ["cass-operator", "ledger", "shop", "velero"]
    stage.act(objects=[{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": each}} for each in namespaces])
    assert install({"namespaces": namespaces, "readLogs": True}).play(scenes.load(name), stage)


def test_a_tenant_gets_what_can_be_seen_and_is_told_what_cannot(stage: Stage, install: Install) -> None:
    stage.act(first_act("job-dedup"))
    with install({"namespaces": ["shop"], "readClusterScoped": False}).daemon() as daemon:
        daemon.wait_for(eventReason="FailedMount")
        daemon.wait_for(evidenceType="blind", eventMessage="~nodes")


def test_a_users_own_profile_with_the_rule_for_its_kind(stage: Stage, install: Install, audit: Audit) -> None:
    names = {"namespace": "shop", "name": "s3"}
    stage.act(
        objects=[{"apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy", "metadata": names}],
        events=[{"object": "NetworkPolicy/shop/s3", "reason": "NotApplied", "message": "no such port", "last": 0}],
    )
    values = {
        "profiles": {"policies": OWN_PROFILE},
        "extraRules": [rule("list watch", "networkpolicies", "networking.k8s.io")],
        "extraArgs": ["--patience=0"],
    }
    with install(values).daemon() as daemon:
        daemon.wait_for(ownerKind="NetworkPolicy", eventReason="NotApplied")
    assert audit.requests(code=403) == []
