"""A Node that stops answering while it runs the Jobs of several teams: one cause that holds up many operations."""

from eventwatch.demo.manifests import condition
from eventwatch.demo.scenarios.scenario import Scenario, Staged
from eventwatch.demo.simulator import Simulator

_JOBS = {"billing": ("db-dump", "ledger-copy"), "photos": ("albums-sync",), "search": ("reindex",)}


def _stage(simulator: Simulator) -> Staged:
    cluster, node = simulator.cluster, simulator.node("worker-2")
    spec = {"template": {"spec": simulator.pod_spec(["copy"], node=node)}}
    jobs = []
    for team, names in _JOBS.items():
        metadata = {"namespace": cluster.namespace(team), "labels": {"eventwatch": "true"}}
        jobs += [cluster.create("batch/v1", "Job", metadata | {"name": name}, spec=spec) for name in names]
    pods = [simulator.first_pod(job) for job in jobs]
    for pod in pods:
        simulator.start(pod)

    # What the node lifecycle controller writes when a kubelet's heartbeats stop.
    why = {"reason": "NodeStatusUnknown", "message": "Kubelet stopped posting node status."}
    cluster.api.set_status(node, {"conditions": [condition("Ready", "Unknown", 0, **why)]})
    for pod in pods:
        conditions = [condition(kind, kind != "Ready", 0) for kind in ("PodScheduled", "ContainersReady", "Ready")]
        cluster.api.set_status(pod, {"conditions": conditions})
    return Staged(jobs)


SCENARIO = Scenario(
    title="A Node is lost under four Jobs in three namespaces",
    description='Their pods still say "Running".',
    stage=_stage,
    expected=({"eventReason": "NodeNotReady"},),
)
