"""The parts that a kubelet and a storage driver would play.

Every pod is tied to a staged Node that has no kubelet. So the demo pulls no image and runs no container, and takes
the same course on a real cluster as on its own control plane.
"""

from datetime import UTC, datetime, timedelta

from eventwatch.demo.api import Json
from eventwatch.demo.site import LABEL, Site

# What the `restricted` Pod Security level asks for, since a cluster may enforce it everywhere.
_RESTRICTED = {
    "runAsNonRoot": True,
    "allowPrivilegeEscalation": False,
    "capabilities": {"drop": ["ALL"]},
    "seccompProfile": {"type": "RuntimeDefault"},
}


def ago(seconds: float) -> str:
    return (datetime.now(UTC) - timedelta(seconds=seconds)).strftime("%Y-%m-%dT%H:%M:%SZ")


def condition(kind: str, status: bool, age: float, **fields: str) -> Json:
    return {"type": kind, "status": str(status), "lastTransitionTime": ago(age), **fields}


def reference(target: Json) -> Json:
    return {"namespace": target["metadata"]["namespace"], "name": target["metadata"]["name"]}


def child_of(owner: Json, name: str, labels: Json | None = None) -> Json:
    """The metadata of an object that `owner` controls."""
    meta = owner["metadata"]
    controller = {"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": meta["name"], "uid": meta["uid"]}
    return {
        "namespace": meta["namespace"],
        "name": name,
        "labels": labels or {},
        "ownerReferences": [controller | {"controller": True}],
    }


class Props:
    def __init__(self, site: Site) -> None:
        self.site = site
        self.driver = site.name("disks.example.com")
        self.disk_class = self.storage_class("standard")
        self.node = self._node()

    def storage_class(self, plain: str) -> str:
        name = self.site.name(plain)
        self.site.create("storage.k8s.io/v1", "StorageClass", {"name": name}, provisioner=self.driver)
        return name

    def claim(self, namespace: str, name: str, storage_class: str) -> Json:
        spec = {
            "storageClassName": storage_class,
            "accessModes": ["ReadWriteOnce"],
            "resources": {"requests": {"storage": "10Gi"}},
        }
        return self.site.create("v1", "PersistentVolumeClaim", {"namespace": namespace, "name": name}, spec=spec)

    def provision(self, claim: Json, handle: str) -> str:
        """Gives the claim a volume as the driver would, and returns its name once the real controller has bound it."""
        name = self.site.name(f"pv-{handle}")
        spec = {
            "storageClassName": claim["spec"]["storageClassName"],
            "accessModes": ["ReadWriteOnce"],
            "capacity": {"storage": "10Gi"},
            "claimRef": reference(claim) | {"uid": claim["metadata"]["uid"]},
            "csi": {"driver": self.driver, "volumeHandle": handle},
        }
        self.site.create("v1", "PersistentVolume", {"name": name}, spec=spec)
        self.site.wait(f"volume {name} to be bound", lambda: self.site.read(claim)["status"]["phase"] == "Bound")
        return name

    def attachment(self, volume: str) -> Json:
        """The VolumeAttachment by which the real controller asks the driver for the volume."""

        def find() -> Json | None:
            every = self.site.api.items("storage.k8s.io/v1", "VolumeAttachment")
            return next((one for one in every if one["spec"]["source"].get("persistentVolumeName") == volume), None)

        return self.site.wait(f"the controller manager to ask for volume {volume}", find)

    def attach(self, volume: str) -> None:
        self.site.api.set_status(self.attachment(volume), {"attached": True, "attachError": None})

    def pod_spec(self, containers: list[str], claim: Json | None = None) -> Json:
        """Left to the real scheduler, whose only choice is the staged Node."""
        claims = [claim["metadata"]["name"]] if claim else []
        return {
            "nodeSelector": {LABEL: self.site.run},
            "tolerations": [{"operator": "Exists"}],
            "restartPolicy": "Never",
            "containers": [{"name": name, "image": name, "securityContext": _RESTRICTED} for name in containers],
            "volumes": [{"name": name, "persistentVolumeClaim": {"claimName": name}} for name in claims],
        }

    def start(self, pod: Json) -> None:
        """Reports the pod as running, once it is scheduled."""
        self.site.wait(
            f"pod {pod['metadata']['name']} to be scheduled", lambda: self.site.read(pod)["spec"].get("nodeName")
        )
        running = {"imageID": "", "ready": True, "restartCount": 0, "state": {"running": {"startedAt": ago(0)}}}
        status = {
            "phase": "Running",
            "conditions": [condition(kind, True, 0) for kind in ("PodScheduled", "ContainersReady", "Ready")],
            "containerStatuses": [
                {"name": container["name"], "image": container["image"], **running}
                for container in pod["spec"]["containers"]
            ],
        }
        self.site.api.set_status(pod, status)

    def _node(self) -> str:
        name = self.site.name("worker-1")
        room = {"cpu": "8", "memory": "32Gi", "pods": "110"}
        self.site.create(
            "v1",
            "Node",
            {"name": name, "annotations": {"volumes.kubernetes.io/controller-managed-attach-detach": "true"}},
            # Keeps the cluster's own workloads off a Node that would never run them.
            spec={"taints": [{"key": LABEL, "effect": "NoSchedule"}]},
            status={
                "capacity": room,
                "allocatable": room,
                "conditions": [condition("Ready", True, 3600, lastHeartbeatTime=ago(0))],
            },
        )
        return name
