"""A real etcd and kube-apiserver on loopback, with the controllers and scheduler on request. There is no kubelet.

with ControlPlane(controllers=True) as plane:
    plane.api.create(manifest)
    subprocess.run([plane.kubectl, "--kubeconfig", plane.kubeconfig, "get", "pods"])
"""

import base64
import contextlib
import json
import os
import secrets
import ssl
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from eventwatch.demo import binaries
from eventwatch.demo.api import Api, Json
from eventwatch.demo.errors import DemoError
from eventwatch.demo.keepalive import KeepAliveApi
from eventwatch.demo.processes import ProcessGroup, free_ports, poll

START_SECONDS = 120
# These admission plugins depend on controllers. Without those, pods would be refused and claims never deleted.
_NEEDS_CONTROLLERS = "ServiceAccount,StorageObjectInUseProtection,TaintNodesByCondition,ResourceQuota"
_AUDIT_POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "rules": [{"level": "None", "users": ["system:apiserver"]}, {"level": "Metadata"}],
}


class ControlPlane:
    """A context manager that leaves neither processes nor files behind.

    `api_server_flags` and `etcd_flags` come last, so they override the defaults. With `audit`, the API server records
    every request in the file `audit_log`. `name` is that of the context in its kubeconfigs.
    """

    def __init__(
        self,
        *,
        controllers: bool = False,
        audit: bool = False,
        api_server_flags: Sequence[str] = (),
        etcd_flags: Sequence[str] = (),
        name: str = "local",
    ) -> None:
        self.name = name
        self.token = secrets.token_hex(16)
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        self._controllers = controllers
        self._audit = audit
        self._api_server_flags = api_server_flags
        self._etcd_flags = etcd_flags

    def __enter__(self) -> Self:
        self._programs = binaries.install()
        self.kubectl = self._programs / "kubectl"
        self.port, self.etcd_port, self._peer_port = free_ports(3)
        self.server = f"https://127.0.0.1:{self.port}"
        with contextlib.ExitStack() as stack:
            self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="eventwatch-")))
            self._group = stack.enter_context(ProcessGroup())
            self.audit_log = self.folder / "audit.log"
            self._write_credentials()
            self.start_etcd()
            self.start_api_server()
            if self._controllers:
                self._start_controllers()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def client(self, token: str) -> Api:
        tls = ssl.create_default_context(cafile=self.authority.certificate)
        return KeepAliveApi(self.server, tls, f"Bearer {token}")

    def write_kubeconfig(self, path: Path, *, user: Json | None = None, port: int | None = None) -> Path:
        """`user` is a kubeconfig's user entry, by default the administrator's; `port` is that of a relay."""
        cluster = {
            "server": f"https://127.0.0.1:{port or self.port}",
            "certificate-authority-data": base64.b64encode(self.authority.certificate.read_bytes()).decode(),
        }
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": self.name,
            "contexts": [{"name": self.name, "context": {"cluster": self.name, "user": self.name}}],
            "clusters": [{"name": self.name, "cluster": cluster}],
            "users": [{"name": self.name, "user": {"token": self.token} if user is None else user}],
        }
        path.touch(mode=0o600)
        path.write_text(json.dumps(config, indent=2))
        return path

    def kill_api_server(self) -> None:
        process = self.processes.pop("kube-apiserver")
        process.kill()
        process.wait()

    def start_api_server(self) -> None:
        """Returns once it is ready. After `kill_api_server`, it comes back on the same port with the same objects."""
        flags = [
            f"--etcd-servers=http://127.0.0.1:{self.etcd_port}",
            f"--secure-port={self.port}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            "--tls-cert-file=server.crt",
            "--tls-private-key-file=server.key",
            "--client-ca-file=ca.crt",
            "--token-auth-file=tokens.csv",
            "--authorization-mode=RBAC",
            "--service-account-key-file=accounts.key",
            "--service-account-signing-key-file=accounts.key",
            "--service-account-issuer=https://kubernetes.default.svc",
            "--service-cluster-ip-range=10.96.0.0/16",
            "--kubelet-preferred-address-types=InternalIP",
            "--allow-privileged",
        ]
        if not self._controllers:
            flags.append(f"--disable-admission-plugins={_NEEDS_CONTROLLERS}")
        if self._audit:
            (self.folder / "audit-policy.json").write_text(json.dumps(_AUDIT_POLICY))
            flags += ["--audit-policy-file=audit-policy.json", "--audit-log-path=audit.log", "--audit-log-maxsize=4096"]
        self._start("kube-apiserver", *flags, *self._api_server_flags)
        self._wait_for("/readyz", "kube-apiserver")
        self._wait_for("/api/v1/namespaces/default", "kube-apiserver")

    def _write_credentials(self) -> None:
        # Imported here, so that `binaries.install` reports a missing `demo` extra before this import can fail.
        from eventwatch.demo.certificates import Authority, write_key

        self.authority = Authority(self.folder)
        self.authority.issue("server")
        write_key(self.folder / "accounts.key")
        (self.folder / "tokens.csv").write_text(f"{self.token},admin,admin,system:masters\n")
        self.kubeconfig = self.write_kubeconfig(self.folder / "kubeconfig")
        self.api = self.client(self.token)

    def start_etcd(self) -> None:
        clients, peers = (f"http://127.0.0.1:{port}" for port in (self.etcd_port, self._peer_port))
        self._start(
            "etcd",
            "--data-dir=etcd",
            "--unsafe-no-fsync",
            f"--listen-client-urls={clients}",
            f"--advertise-client-urls={clients}",
            f"--listen-peer-urls={peers}",
            f"--initial-advertise-peer-urls={peers}",
            f"--initial-cluster=default={peers}",
            *self._etcd_flags,
        )

    def _start_controllers(self) -> None:
        common = ("--kubeconfig=kubeconfig", "--leader-elect=false", "--secure-port=0")
        self._start("kube-scheduler", *common)
        self._start(
            "kube-controller-manager",
            *common,
            # No kubelet sends heartbeats, so this one would declare every Node lost.
            "--controllers=*,-node-lifecycle-controller",
            "--service-account-private-key-file=accounts.key",
            "--pvclaimbinder-sync-period=1s",
            # Its default is a system folder, which it would create.
            "--flex-volume-plugin-dir=plugins",
        )
        self._wait_for("/api/v1/namespaces/default/serviceaccounts/default", "kube-controller-manager")

    def _start(self, program: str, *flags: str) -> None:
        # etcd reads ETCD_* as flags, and refuses to start when one repeats a flag.
        environment = {name: value for name, value in os.environ.items() if not name.startswith("ETCD_")}
        with (self.folder / f"{program}.log").open("ab") as log:
            self.processes[program] = self._group.start(
                [self._programs / program, *flags], cwd=self.folder, env=environment, stdout=log, stderr=log
            )

    def _wait_for(self, path: str, program: str) -> None:
        def exited() -> str | None:
            return next((name for name, process in self.processes.items() if process.poll() is not None), None)

        answered = poll(lambda: exited() or self.api.answers(path), START_SECONDS)
        if answered is not True:
            failed = exited() or program
            log_tail = (self.folder / f"{failed}.log").read_text(errors="replace").strip().splitlines()[-5:]
            raise DemoError("\n".join([f"{failed} did not start. Its log ends:", *log_tail]))
