"""The chart's webhook, called by a real API server that trusts only the chart's certificate."""

import contextlib
import ssl
import subprocess
from collections.abc import Callable

import pytest

from eventwatch.demo.api import Api, Json
from eventwatch.demo.controlplane import ControlPlane
from eventwatch.demo.processes import ProcessGroup, free_ports, poll
from tests.deploy import chart
from tests.deploy.pod import Pod
from tests.support.audit import Audit
from tests.support.daemon import COMMAND, clean_environment

pytestmark = pytest.mark.heavy


def source(spec: Json, namespace: str = "default") -> Json:
    metadata = {"name": "db", "namespace": namespace}
    return {"apiVersion": "volsync.backube/v1alpha1", "kind": "ReplicationSource", "metadata": metadata, "spec": spec}


def complaint(plane: ControlPlane, manifest: Json) -> str:
    try:
        chart.kubectl(plane, "apply", "--dry-run=server", "-f", "-", manifests=[manifest])
    except RuntimeError as error:
        return str(error)
    return ""


@pytest.mark.parametrize("namespaces", [[], ["default"]], ids=["everywhere", "namespaced"])
def test_it_warns_and_denies_under_its_own_account(
    new_plane: Callable[..., ControlPlane], cleanup: contextlib.ExitStack, namespaces: list[str]
) -> None:
    plane = new_plane(audit=True)
    (port,) = free_ports(1)
    manifests = chart.render({"webhook": {"enabled": True, "deny": True}, "namespaces": namespaces})
    # With no kube-proxy, the Service has to lead to loopback. The API server still verifies the Service's own name.
    chart.one(manifests, "Service", "eventwatch-webhook")["spec"] = {
        "type": "ExternalName",
        "externalName": "localhost",
    }
    chart.one(manifests, "ValidatingWebhookConfiguration")["webhooks"][0]["clientConfig"]["service"]["port"] = port
    chart.kubectl(plane, "apply", "-f", "-", manifests=[*chart.read("namespace.yaml"), *manifests])
    no_mover = source({"sourcePVC": "data"})
    assert complaint(plane, no_mover) == "", "a webhook that is down must let everything through"

    audit, pod = Audit(plane), Pod(plane, "eventwatch-webhook")
    flags = [f"--listen=127.0.0.1:{port}", f"--kubeconfig={pod.kubeconfig()}", *pod.local_flags()]
    cleanup.enter_context(ProcessGroup()).start(
        [*COMMAND, pod.container["args"][0], *flags], env=clean_environment(), stdout=subprocess.DEVNULL
    )
    as_kubelet = ssl.create_default_context(cafile=pod.mounts["/etc/eventwatch/tls"] / "ca.crt")
    as_kubelet.check_hostname = False
    probes = Api(f"https://127.0.0.1:{port}", as_kubelet)
    assert poll(lambda: probes.answers(pod.container["readinessProbe"]["httpGet"]["path"]), 30)
    assert probes.answers(pod.container["livenessProbe"]["httpGet"]["path"])

    no_claim = source({"sourcePVC": "absent-claim", "restic": {"repository": "keys", "copyMethod": "Snapshot"}})
    assert poll(lambda: "denied the request" in complaint(plane, no_mover), 10)
    assert poll(lambda: "absent-claim" in complaint(plane, no_claim), 10)
    assert "denied" not in complaint(plane, no_claim)
    assert bool(complaint(plane, source(no_mover["spec"], "kube-public"))) == (not namespaces)
    assert audit.requests(code=403) == []


def test_an_upgrade_keeps_the_certificate_until_its_secret_is_deleted(new_plane: Callable[..., ControlPlane]) -> None:
    plane = new_plane(crds=())
    chart.kubectl(plane, "apply", "-f", "-", manifests=chart.read("namespace.yaml"))

    def upgrade() -> str:
        chart.install(plane, {"webhook": {"enabled": True}})
        secret = plane.api.request("GET", "/api/v1/namespaces/eventwatch/secrets/eventwatch-webhook")
        (registration,) = plane.api.items("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration")
        assert registration["webhooks"][0]["clientConfig"]["caBundle"] == secret["data"]["ca.crt"]
        return secret["data"]["tls.crt"]

    first = upgrade()
    assert upgrade() == first
    chart.kubectl(plane, "--namespace", "eventwatch", "delete", "secret", "eventwatch-webhook")
    assert upgrade() != first
