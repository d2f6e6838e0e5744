"""Writes to the API what a kubelet and a storage driver would write.

Every pod is tied to a staged Node that has no kubelet. So the demo pulls no image and runs no container, and runs
the same way on a real cluster as on its own control plane.
"""

from eventwatch.demo.api import Json
from eventwatch.demo.cluster import LABEL, DemoCluster
from eventwatch.demo.manifests import ago, condition, reference

_NODE_LABEL = f"{LABEL}-node"
# What the `restricted` Pod Security level asks for, since a cluster may enforce it everywhere.
_RESTRICTED = {
    "runAsNonRoot": True,
    "allowPrivilegeEscalation": False,
    "capabilities": {"drop": ["ALL"]},
    "seccompProfile": {"type": "RuntimeDefault"},
}


class Simulator:
    def __init__(self, cluster: DemoCluster) -> None:
        self.cluster = cluster
        self.driver = cluster.name("disks.example.com")
        self.disk_class = self.storage_class("standard")
        self._default_node = self.node("worker-1")

    def storage_class(self, plain: str) -> str:
        name = self.cluster.name(plain)
        self.cluster.create("storage.k8s.io/v1", "StorageClass", {"name": name}, provisioner=self.driver)
        return name

    def claim(self, namespace: str, name: str, storage_class: str) -> Json:
        spec = {
            "storageClassName": storage_class,
            "accessModes": ["ReadWriteOnce"],
            "resources": {"requests": {"storage": "10Gi"}},
        }
        return self.cluster.create("v1", "PersistentVolumeClaim", {"namespace": namespace, "name": name}, spec=spec)

    def provision(self, claim: Json, handle: str) -> str:
        """Gives the claim a volume as the driver would, and returns its name once the real controller has bound it."""
        name = self.cluster.name(f"pv-{handle}")
        spec = {
            "storageClassName": claim["spec"]["storageClassName"],
            "accessModes": ["ReadWriteOnce"],
            "capacity": {"storage": "10Gi"},
            "claimRef": reference(claim) | {"uid": claim["metadata"]["uid"]},
            "csi": {"driver": self.driver, "volumeHandle": handle},
        }
        self.cluster.create("v1", "PersistentVolume", {"name": name}, spec=spec)
        self.cluster.wait(f"volume {name} to be bound", lambda: self.cluster.read(claim)["status"]["phase"] == "Bound")
        return name

    def attachment(self, volume: str) -> Json:
        """The VolumeAttachment by which the real controller asks the driver for the volume."""

        def find() -> Json | None:
            every = self.cluster.api.items("storage.k8s.io/v1", "VolumeAttachment")
            return next((one for one in every if one["spec"]["source"].get("persistentVolumeName") == volume), None)

        return self.cluster.wait(f"the controller manager to ask for volume {volume}", find)

    def attach(self, volume: str) -> None:
        self.cluster.api.set_status(self.attachment(volume), {"attached": True, "attachError": None})

    def pod_spec(self, containers: list[str], claim: Json | None = None, node: Json | None = None) -> Json:
        """The real scheduler places the pod, but the selector allows only `node`, or else the default staged Node."""
        claims = [claim["metadata"]["name"]] if claim else []
        return {
            "nodeSelector": {_NODE_LABEL: (node or self._default_node)["metadata"]["name"]},
            "tolerations": [{"operator": "Exists"}],
            "restartPolicy": "Never",
            "containers": [{"name": name, "image": name, "securityContext": _RESTRICTED} for name in containers],
            "volumes": [{"name": name, "persistentVolumeClaim": {"claimName": name}} for name in claims],
        }

    def start(self, pod: Json) -> None:
        """Reports the pod as running, once it is scheduled."""
        self.cluster.wait(
            f"pod {pod['metadata']['name']} to be scheduled", lambda: self.cluster.read(pod)["spec"].get("nodeName")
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
        self.cluster.api.set_status(pod, status)

    def first_pod(self, job: Json) -> Json:
        namespace, name = reference(job).values()
        pods = self.cluster.wait(
            f"the pod of Job {name}",
            lambda: self.cluster.api.items("v1", "Pod", namespace, labelSelector=f"job-name={name}"),
        )
        return pods[0]

    def node(self, plain: str) -> Json:
        name = self.cluster.name(plain)
        annotations = {"volumes.kubernetes.io/controller-managed-attach-detach": "true"}
        room = {"cpu": "8", "memory": "32Gi", "pods": "110"}
        return self.cluster.create(
            "v1",
            "Node",
            {"name": name, "labels": {_NODE_LABEL: name}, "annotations": annotations},
            # Keeps the cluster's own workloads off a Node that would never run them.
            spec={"taints": [{"key": LABEL, "effect": "NoSchedule"}]},
            status={
                "capacity": room,
                "allocatable": room,
                "conditions": [condition("Ready", True, 3600, lastHeartbeatTime=ago(0))],
            },
        )
