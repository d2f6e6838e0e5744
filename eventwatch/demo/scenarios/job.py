"""A plain Job whose claim names a StorageClass that does not exist. Its pod and Warnings are the real controllers'."""

from eventwatch.demo.scenarios.scenario import Repair, Scenario, Staged
from eventwatch.demo.simulator import Simulator


def _stage(simulator: Simulator) -> Staged:
    cluster = simulator.cluster
    namespace = cluster.namespace("reports")
    claim = simulator.claim(namespace, "archive", cluster.name("fast-ssd"))
    job = cluster.create(
        "batch/v1",
        "Job",
        {"namespace": namespace, "name": "export", "labels": {"eventwatch": "true"}},
        spec={"template": {"spec": simulator.pod_spec(["export"], claim)}},
    )

    def repair() -> None:
        simulator.storage_class("fast-ssd")
        volume = simulator.provision(claim, "vol-5b1d90c3")
        simulator.attach(volume)
        simulator.start(simulator.first_pod(job))

    return Staged([job], Repair("The StorageClass is created: the claim binds, and the Job's pod starts.", repair))


SCENARIO = Scenario(
    title="A Job never starts",
    description="It is labelled eventwatch=true. The cause is two objects down, on its pod's claim.",
    stage=_stage,
    expected=({"eventReason": "ProvisioningFailed"}, {"evidenceType": "check"}, {"eventReason": "FailedScheduling"}),
)
