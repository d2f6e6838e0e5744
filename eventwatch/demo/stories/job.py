"""A plain Job whose claim names a StorageClass that does not exist. Its pod and Warnings are the real controllers'."""

from eventwatch.demo.stories.props import Props
from eventwatch.demo.stories.story import Repair, Staged, Story


def _stage(props: Props) -> Staged:
    site = props.site
    namespace = site.namespace("reports")
    claim = props.claim(namespace, "archive", site.name("fast-ssd"))
    job = site.create(
        "batch/v1",
        "Job",
        {"namespace": namespace, "name": "export", "labels": {"eventwatch": "true"}},
        spec={"template": {"spec": props.pod_spec(["export"], claim)}},
    )

    def repair() -> None:
        props.storage_class("fast-ssd")
        volume = props.provision(claim, "vol-5b1d90c3")
        pods = site.wait("the Job's pod", lambda: site.api.items("v1", "Pod", namespace))
        props.attach(volume)
        props.start(pods[0])

    return Staged(job, Repair("The StorageClass is created: the claim binds, and the Job's pod starts.", repair))


STORY = Story(
    title="A Job never starts",
    told="It is labelled eventwatch=true. The cause is two objects down, on its pod's claim.",
    stage=_stage,
    expected=({"eventReason": "ProvisioningFailed"}, {"evidenceType": "check"}, {"eventReason": "FailedScheduling"}),
)
