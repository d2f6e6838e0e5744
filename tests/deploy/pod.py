"""What a kubelet would give a Deployment's container: its arguments, its volumes and its account's token."""

import base64
import json
import tempfile
from pathlib import Path

import yaml

from eventwatch.demo.api import Json
from eventwatch.demo.controlplane import ControlPlane
from tests.deploy.chart import NAMESPACE
from tests.support import scenes
from tests.support.accounts import kubeconfig_for, token_for
from tests.support.daemon import Daemon
from tests.support.stage import Stage


class Pod:
    """Read from the API server, so it is what was installed that runs."""

    def __init__(
        self, plane: ControlPlane, deployment: str = "eventwatch", *, namespace: str = NAMESPACE, container: str = ""
    ) -> None:
        self.plane = plane
        self.namespace = namespace
        stored = plane.api.request("GET", f"/apis/apps/v1/namespaces/{namespace}/deployments/{deployment}")
        spec = stored["spec"]["template"]["spec"]
        (self.container,) = [each for each in spec["containers"] if container in ("", each["name"])]
        self.token = token_for(plane, namespace, spec["serviceAccountName"])
        volumes = {volume["name"]: volume for volume in spec.get("volumes", ())}
        self.mounts = {
            mount["mountPath"]: self._fill(volumes[mount["name"]]) for mount in self.container.get("volumeMounts", ())
        }

    def flags(self) -> list[str]:
        """The arguments after the command, less `--listen`: a test's servers stay on loopback."""
        return [flag for flag in self.container["args"][1:] if not flag.startswith("--listen=")]

    def local_flags(self) -> list[str]:
        """The same for a process outside a container, to which `kubeconfig` is passed separately."""
        return [self._relocated(flag) for flag in self.flags() if not flag.startswith("--kubeconfig=")]

    def kubeconfig(self) -> Path:
        """Stands in for the mounted account, and holds the contexts of the pod's own kubeconfig too."""
        path = kubeconfig_for(self.plane, self.token)
        for flag in self.flags():
            if flag.startswith("--kubeconfig="):
                mounted = Path(self._relocated(flag).removeprefix("--kubeconfig="))
                own, others = json.loads(path.read_text()), yaml.safe_load(mounted.read_text())
                lists = {part: own[part] + others[part] for part in ("clusters", "users", "contexts")}
                path.write_text(json.dumps(own | lists))
        return path

    def daemon(self) -> Daemon:
        assert self.container["args"][0] == "run"
        return Daemon(self.kubeconfig(), *self.local_flags())

    def play(self, scene: Json, stage: Stage) -> list[Json]:
        return scenes.play(scene, stage, *self.local_flags(), kubeconfig=self.kubeconfig())

    def _relocated(self, flag: str) -> str:
        for path, folder in self.mounts.items():
            if f"={path}/" in flag:
                return flag.replace(path, str(folder), 1)
        return flag

    def _fill(self, volume: Json) -> Path:
        folder = Path(tempfile.mkdtemp(prefix="volume-", dir=self.plane.folder))
        folder.chmod(0o777 if "emptyDir" in volume else 0o755)
        core = f"/api/v1/namespaces/{self.namespace}"
        if "configMap" in volume:
            stored = self.plane.api.request("GET", f"{core}/configmaps/{volume['configMap']['name']}")
            for name, text in stored["data"].items():
                (folder / name).write_text(text)
        if "secret" in volume:
            stored = self.plane.api.request("GET", f"{core}/secrets/{volume['secret']['secretName']}")
            for name, encoded in stored["data"].items():
                (folder / name).write_bytes(base64.b64decode(encoded))
        return folder
