"""The real `eventwatch webhook` on loopback, and the ways to call it: directly, or through kubectl."""

import base64
import contextlib
import http.client
import json
import ssl
import subprocess
import uuid
from pathlib import Path
from typing import Any, Self

from eventwatch.demo.api import Json
from eventwatch.demo.controlplane import ControlPlane
from eventwatch.demo.processes import free_ports, poll
from tests.support import forked
from tests.support.daemon import COMMAND, clean_environment
from tests.support.limits import WAIT_SECONDS

RESTIC = {"repository": "keys", "copyMethod": "Direct"}


def review(obj: object, operation: str = "CREATE", **fields: object) -> bytes:
    request = {"uid": "request-1", "operation": operation, "namespace": "shop", "object": obj, **fields}
    return json.dumps({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request}).encode()


def kubectl(plane: ControlPlane, *arguments: str, manifests: list[Json] | None = None) -> subprocess.CompletedProcess:
    command = [plane.kubectl, "--kubeconfig", plane.kubeconfig, "--cache-dir", plane.folder / "cache", *arguments]
    documents = "\n".join(map(json.dumps, manifests or ()))
    return subprocess.run(command, input=documents, env=clean_environment(), capture_output=True, text=True, timeout=60)


class Hook:
    def __init__(self, plane: ControlPlane, *flags: str, kubeconfig: Path | None = None) -> None:
        self.plane = plane
        self.name = f"hook-{uuid.uuid4().hex[:8]}"
        self.pair = plane.authority.issue(self.name)
        (self.port,) = free_ports(1)
        self.trust = ssl.create_default_context(cafile=plane.authority.certificate)
        self._flags = [*flags, "--kubeconfig", str(kubeconfig or plane.kubeconfig)]
        self._stderr = plane.folder / f"{self.name}.log"

    def __enter__(self) -> Self:
        tls = ["--tls-cert", str(self.pair.certificate), "--tls-key", str(self.pair.key)]
        with contextlib.ExitStack() as stack, self._stderr.open("wb") as stderr:
            self.process = stack.enter_context(forked.Group()).launch(
                [*COMMAND, "webhook", "--listen", f"127.0.0.1:{self.port}", *tls, *self._flags],
                env=clean_environment(),
                stderr=stderr,
            )
            poll(lambda: self.process.poll() is not None or self._ready(), WAIT_SECONDS)
            assert self._ready(), self.stderr()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()
        print(self.stderr())

    def _ready(self) -> bool:
        with contextlib.suppress(OSError):
            return self.send("GET", "/readyz")[0] == 200
        return False

    def stderr(self) -> str:
        return self._stderr.read_text()

    def connection(self) -> contextlib.closing[http.client.HTTPSConnection]:
        return contextlib.closing(http.client.HTTPSConnection("127.0.0.1", self.port, timeout=20, context=self.trust))

    def send(self, method: str, path: str, body: Any = None, **headers: str) -> tuple[int, str]:
        with self.connection() as connection:
            connection.request(method, path, body, {key.replace("_", "-"): value for key, value in headers.items()})
            answer = connection.getresponse()
            return answer.status, answer.read().decode()

    def admit(self, obj: object, operation: str = "CREATE", **fields: object) -> Json:
        status, text = self.send("POST", "/validate", review(obj, operation, **fields))
        assert status == 200, text
        return json.loads(text)["response"]

    def registration(self) -> Json:
        """Wider than the chart's, and failing closed, so that the webhook has to let things through itself."""
        resources = ["replicationsources", "replicationsources/status", "replicationdestinations"]
        bundle = base64.b64encode(self.plane.authority.certificate.read_bytes()).decode()
        webhook = {
            "name": "checks.eventwatch.test",
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "failurePolicy": "Fail",
            "clientConfig": {"url": f"https://127.0.0.1:{self.port}/validate", "caBundle": bundle},
            "rules": [
                {"apiGroups": ["volsync.backube"], "apiVersions": ["*"], "operations": ["*"], "resources": resources}
            ],
        }
        return {
            "apiVersion": "admissionregistration.k8s.io/v1",
            "kind": "ValidatingWebhookConfiguration",
            "metadata": {"name": self.name},
            "webhooks": [webhook],
        }
