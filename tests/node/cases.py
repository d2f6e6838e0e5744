"""The Jobs that run on the node. What eventwatch must print for each is in tests/recordings/node/NAME.yaml."""

from collections.abc import Callable
from dataclasses import dataclass, field

from tests.node import images
from tests.node.node import Node

# Long enough for a finding to wait out the default --patience.
PAST_PATIENCE = 75
ENDLESS = "trap 'exit 143' TERM; while true; do sleep 1; done"


@dataclass(frozen=True)
class Case:
    """`shows` is a regular expression. The case has happened once the JSON of the Job, its pods and events matches it,
    and eventwatch then gets `hold` seconds more. `disturb` is done to the Node once the pod runs.
    """

    namespace: str
    job: str
    pod: dict
    shows: str
    hold: int = 10
    spec: dict = field(default_factory=dict)
    disturb: Callable[[Node], None] | None = None

    def manifest(self) -> dict:
        pod = {"restartPolicy": "Never", "terminationGracePeriodSeconds": 2} | self.pod
        return {
            "apiVersion": "batch/v1",
            "kind": "Job",
            "metadata": {"name": self.job, "namespace": self.namespace, "labels": {"eventwatch": "true"}},
            "spec": {"template": {"spec": pod}} | self.spec,
        }


def container(name: str, script: str, **fields: object) -> dict:
    return {"name": name, "image": images.SHELL, "command": ["sh", "-c", script]} | fields


COMPLETE = '"type": "Complete"'
FAILED = '"type": "Failed"'

# Longest first, since only a few run at a time. Those that disturb the Node run alone, and the last one ends it.
CASES = {
    "job-healthy-long-init": Case(
        "search",
        "index-rebuild",
        {"initContainers": [container("download", "sleep 100")], "containers": [container("rebuild", "sleep 3")]},
        shows=COMPLETE,
    ),
    "job-missing-image": Case(
        "shop",
        "orders-backup",
        {"containers": [{"name": "backup", "image": f"{images.REGISTRY}/tools/pg-backup:16.4"}]},
        shows="ErrImagePull",
        hold=PAST_PATIENCE,
    ),
    "job-missing-secret": Case(
        "billing",
        "invoices-upload",
        {
            "containers": [container("upload", "true", volumeMounts=[{"name": "login", "mountPath": "/login"}])],
            "volumes": [{"name": "login", "secret": {"secretName": "bucket-login"}}],
        },
        shows="FailedMount",
        hold=PAST_PATIENCE,
    ),
    "job-crash-loop": Case(
        "crm",
        "contacts-migrate",
        {
            "restartPolicy": "OnFailure",
            "containers": [
                container(
                    "migrate", "echo 'applying 0042_regions'; echo 'ERROR: column region_id does not exist'; exit 1"
                )
            ],
        },
        shows='"restartCount": 1',
        hold=PAST_PATIENCE,
    ),
    "job-failing-probe": Case(
        "media",
        "videos-copy",
        {
            "containers": [
                container(
                    "copy", ENDLESS, livenessProbe={"httpGet": {"path": "/healthz", "port": 8080}, "periodSeconds": 2}
                )
            ]
        },
        spec={"backoffLimit": 1},
        shows=f"{FAILED}.*Liveness probe failed",
    ),
    "job-evicted": Case(
        "reports",
        "sales-export",
        {
            "containers": [
                container(
                    "export",
                    f"head -c 16777216 /dev/zero > /spool/sales.csv; {ENDLESS}",
                    volumeMounts=[{"name": "spool", "mountPath": "/spool"}],
                )
            ],
            "volumes": [{"name": "spool", "emptyDir": {"sizeLimit": "8Mi"}}],
        },
        spec={"backoffLimit": 0},
        shows=f"{FAILED}.*Evicted",
    ),
    "job-oom": Case(
        "metrics",
        "samples-compact",
        {
            "containers": [
                # The pause lets containerd begin to watch for OOM kills.
                container(
                    "compact",
                    "sleep 3; exec dd if=/dev/zero of=/dev/null bs=128M count=1",
                    resources={"limits": {"memory": "32Mi"}},
                )
            ]
        },
        spec={"backoffLimit": 1},
        shows=f"{FAILED}.*OOMKilled",
    ),
    "job-healthy-native-sidecar": Case(
        "accounts",
        "users-dump",
        {
            "initContainers": [container("proxy", ENDLESS, restartPolicy="Always")],
            "containers": [container("dump", "sleep 10")],
        },
        shows=f'{COMPLETE}.*"exitCode": 1(43|37)',
    ),
    "job-healthy-plain": Case(
        "wiki", "pages-backup", {"containers": [container("backup", "sleep 10; echo done")]}, shows=COMPLETE
    ),
    "job-drained": Case(
        "mail",
        "mailboxes-move",
        {"containers": [container("move", ENDLESS)]},
        spec={"backoffLimit": 0},
        disturb=Node.drain,
        shows=FAILED,
    ),
    "job-lost-node": Case(
        "photos",
        "albums-sync",
        {"containers": [container("sync", ENDLESS)]},
        disturb=Node.kill_kubelet,
        shows="NodeNotReady",
        hold=PAST_PATIENCE,
    ),
}
