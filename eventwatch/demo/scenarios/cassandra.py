"""A CassandraTask that has failed as cass-operator 1.32 leaves it: the causes in `podStatuses`, a count in `Failed`."""

from eventwatch.demo.crds import KINDS
from eventwatch.demo.manifests import ago, child_of, condition, reference
from eventwatch.demo.scenarios.scenario import Scenario, Staged
from eventwatch.demo.simulator import Simulator

_NO_SPACE = "java.lang.RuntimeException: Not enough space for compaction, expected write size = 91268055040"


def _stage(simulator: Simulator) -> Staged:
    cluster = simulator.cluster
    namespace = cluster.namespace("ledger")
    datacenter = cluster.create(
        KINDS["CassandraDatacenter"].api_version,
        "CassandraDatacenter",
        {"namespace": namespace, "name": "dc1"},
        spec={
            "clusterName": "books",
            "serverType": "cassandra",
            "serverVersion": "4.1.9",
            "size": 2,
            "storageConfig": {},
        },
    )
    labels = {"cassandra.datastax.com/cluster": "books", "cassandra.datastax.com/datacenter": "dc1"}
    full, fine = "books-dc1-default-sts-0", "books-dc1-default-sts-1"
    for name in (full, fine):
        metadata = {"namespace": namespace, "name": name, "labels": labels}
        simulator.start(cluster.create("v1", "Pod", metadata, spec=simulator.pod_spec(["cassandra"])))
    task = cluster.create(
        KINDS["CassandraTask"].api_version,
        "CassandraTask",
        child_of(datacenter, "compact", labels | {"control.k8ssandra.io/status": "completed"}),
        spec={"datacenter": reference(datacenter), "jobs": [{"name": "compact", "command": "compact"}]},
        status={
            "startTime": ago(180),
            "completionTime": ago(20),
            "succeeded": 1,
            "failed": 1,
            "conditions": [
                condition("Running", False, 20, reason="Running", message=""),
                condition("Complete", True, 20, reason="Complete", message=""),
                condition("Failed", True, 20, reason="Failed", message="1 pods failed during processing"),
            ],
            "podStatuses": {
                full: {"status": "ERROR", "startTime": ago(180), "completionTime": ago(120), "error": _NO_SPACE},
                fine: {"status": "COMPLETED", "startTime": ago(120), "completionTime": ago(20)},
            },
        },
    )
    return Staged([task])


SCENARIO = Scenario(
    title="A CassandraTask has failed",
    description='All that its Failed condition says is "1 pods failed during processing".',
    stage=_stage,
    expected=({"findingState": "failed", "objectKind": "Pod"},),
    custom_kinds=("CassandraDatacenter", "CassandraTask"),
    operator_images=("cass-operator", "k8ssandra-operator"),
    conditions=("Failed",),
)
