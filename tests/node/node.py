"""A real Node for a control plane: a registry, containerd and a kubelet. It runs in a sandbox, and ends with it."""

import os
import socket
import subprocess
from collections.abc import Callable
from pathlib import Path

from eventwatch.demo import binaries
from eventwatch.demo.controlplane import ControlPlane
from eventwatch.demo.processes import poll
from tests.deploy.tools import run
from tests.node import configuration, images, kernel
from tests.node.inside import ADDRESS, HOST_NAME, PROGRAMS

LOGS = Path("/var/log")
START_SECONDS = 120


def start_kubelet(program: Path, kubeconfig: Path) -> subprocess.Popen:
    kernel.require_shield()
    config = configuration.FOLDER / "kubelet.json"
    return _start(program, f"--config={config}", f"--kubeconfig={kubeconfig}", f"--node-ip={ADDRESS}")


class Node:
    def __init__(self, plane: ControlPlane) -> None:
        kernel.require_shield()
        self.plane = plane
        kubernetes = binaries.install()
        configuration.write()
        registry = _start(PROGRAMS / "usr/bin/docker-registry", "serve", configuration.FOLDER / "registry.json")
        containerd = _start(PROGRAMS / "usr/bin/containerd", "--config", configuration.FOLDER / "containerd.toml")
        # The control plane leaves this controller out, since its other users have no kubelet.
        _start(
            kubernetes / "kube-controller-manager",
            f"--kubeconfig={plane.kubeconfig}",
            "--controllers=node-lifecycle-controller",
            "--leader-elect=false",
            "--secure-port=0",
        )
        _wait_until(_registry_listens, registry)
        images.push_all(PROGRAMS / "bin/busybox")
        _wait_until(configuration.SOCKET.exists, containerd)
        self._kubelet = start_kubelet(kubernetes / "kubelet", plane.kubeconfig)
        _wait_until(self._takes_pods, self._kubelet)

    def is_ready(self) -> bool:
        conditions = self._read().get("status", {}).get("conditions", ())
        return any(each["type"] == "Ready" and each["status"] == "True" for each in conditions)

    def drain(self) -> None:
        self._kubectl("drain", HOST_NAME, "--delete-emptydir-data", "--timeout=120s")

    def uncordon(self) -> None:
        self._kubectl("uncordon", HOST_NAME)
        _wait_until(self._takes_pods, self._kubelet)

    def kill_kubelet(self) -> None:
        self._kubelet.kill()
        self._kubelet.wait()

    def _takes_pods(self) -> bool:
        return self.is_ready() and not self._read()["spec"].get("taints")

    def _read(self) -> dict:
        return self.plane.api.get({"apiVersion": "v1", "kind": "Node", "metadata": {"name": HOST_NAME}}) or {}

    def _kubectl(self, *arguments: str) -> None:
        run(self.plane.kubectl, f"--kubeconfig={self.plane.kubeconfig}", "--cache-dir=/run/kubectl", *arguments)


def _start(program: Path, *arguments: str | Path) -> subprocess.Popen:
    path = f"{PROGRAMS}/usr/bin:{PROGRAMS}/usr/sbin:{os.environ['PATH']}"
    with (LOGS / f"{program.name}.log").open("ab") as log:
        return subprocess.Popen([program, *arguments], env={"PATH": path}, stdout=log, stderr=log)


def _wait_until(is_up: Callable[[], bool], process: subprocess.Popen) -> None:
    poll(lambda: process.poll() is not None or is_up(), START_SECONDS)
    if not is_up():
        name = process.args[0].name
        raise RuntimeError(f"{name} did not come up. Its log ends:\n{(LOGS / f'{name}.log').read_text()[-3000:]}")


def _registry_listens() -> bool:
    host, port = images.REGISTRY.split(":")
    with socket.socket() as probe:
        return probe.connect_ex((host, int(port))) == 0
