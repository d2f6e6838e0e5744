"""Job: healthy while it has the pods that it wants. How those fare is for the pods to say."""

from collections.abc import Iterator

from msgspec import field

from eventwatch.kinds.pod import Pod, account_need
from eventwatch.kinds.pod_evidence import is_disrupted
from eventwatch.kinds.rules import CLAIM, JOB, POD, Bearing, Need, Rules, by_reason
from eventwatch.kinds.workloads import Template
from eventwatch.model.events import Occurrence
from eventwatch.model.evidence import Evidence, FailedAttempt, Health, Level, Rank
from eventwatch.model.objects import Condition, Obj, Slim, condition
from eventwatch.model.times import parse_time
from eventwatch.model.view import Reader

TRACKING = "batch.kubernetes.io/job-tracking"


class FailureRule(Slim):
    action: str = ""
    on_pod_conditions: list[Condition] | None = None


class FailurePolicy(Slim):
    rules: list[FailureRule] = []


class JobSpec(Slim):
    pod_failure_policy: FailurePolicy | None = None
    parallelism: int | None = None
    completions: int | None = None
    completion_mode: str = ""
    backoff_limit: int | None = None
    suspend: bool = False
    managed_by: str = ""
    template: Template = field(default_factory=Template)


class JobStatus(Slim):
    start_time: str | None = None
    completion_time: str | None = None
    active: int = 0
    succeeded: int = 0
    failed: int = 0
    completed_indexes: str = ""
    failed_indexes: str | None = None
    conditions: list[Condition] = []


class Job(Obj):
    spec: JobSpec = field(default_factory=JobSpec)
    status: JobStatus = field(default_factory=JobStatus)

    @property
    def fulfilled(self) -> bool:
        return self.status.succeeded >= (self.spec.completions or 1)

    @property
    def wanted(self) -> int:
        """How many pods should be running now."""
        parallelism = 1 if self.spec.parallelism is None else self.spec.parallelism
        left = parallelism if self.spec.completions is None else self.spec.completions - self.status.succeeded
        return 0 if self.fulfilled else min(parallelism, left)

    @property
    def runs_here(self) -> bool:
        """Another controller may run its pods in another cluster, and copy only the status."""
        return self.spec.managed_by in ("", "kubernetes.io/job-controller")

    @property
    def failure(self) -> Condition:
        """Failed is set only once every pod has ended, which on a lost Node is never. FailureTarget comes first."""
        final = condition(self.status.conditions, "Failed")
        return final if final.true else condition(self.status.conditions, "FailureTarget")

    def ignores(self, pod: Pod) -> bool:
        """The pod was disrupted, and the Job's failure policy does not count that as a failure."""
        policy = self.spec.pod_failure_policy
        return is_disrupted(pod) and any(
            rule.action == "Ignore" and condition(rule.on_pod_conditions or (), "DisruptionTarget").type
            for rule in (policy.rules if policy else ())
        )


def health(job: Job) -> Health:
    status = job.status
    if (failure := job.failure).true:
        return Health(Level.FAILED, failure.reason or "Failed", failure.since)
    complete = condition(status.conditions, "Complete")
    if complete.true or (job.fulfilled and not status.active):
        return Health(Level.DONE, "Complete", parse_time(status.completion_time) or complete.since)
    if job.spec.suspend:
        return Health(Level.WAITING, "Suspended")
    # Pods that succeed one after another get the work done, even if a quota allows fewer at a time than it wants.
    if status.active >= job.wanted or (status.active and status.succeeded):
        return Health(Level.HEALTHY, f"{status.active} active", parse_time(status.start_time))
    return Health(Level.WAITING, f"{status.active} of {job.wanted} pods active")


def needs(job: Job, health: Health) -> Iterator[Need]:
    if health.level is not Level.DONE:
        yield Need(POD, job.metadata.namespace, attempts=True)
    if health.level is Level.WAITING:
        yield from account_need(job.metadata.namespace, job.spec.template.spec)
    if job.failure.true and job.failure.reason == "DeadlineExceeded":
        # The deadline deletes its pods, but not the claim that they may have waited for.
        for source in filter(None, (volume.persistent_volume_claim for volume in job.spec.template.spec.volumes)):
            yield Need(CLAIM, job.metadata.namespace, source.claim_name)


def _stopped_its_pods(job: Job, reader: Reader) -> bool:
    """A deadline that passes with no pod made stops nothing. Whatever kept the pods from being made is the cause."""
    had_pods = job.status.failed or job.status.succeeded or job.status.active
    return job.failure.reason == "DeadlineExceeded" and bool(
        had_pods or reader.all(Pod, POD, job.metadata.namespace, job.metadata.uid)
    )


def failed(job: Job, reader: Reader) -> Iterator[Evidence]:
    if (failure := job.failure).true:
        reason = failure.reason or "JobFailed"
        rank = Rank.STOPPED if _stopped_its_pods(job, reader) else Rank.SUMMARY
        yield FailedAttempt(reason, failure.message or f"The Job has failed: {reason}", rank=rank)


def bearing(job: Job, event: Occurrence, reader: Reader) -> Bearing:
    if (failure := job.failure).true and event.reason == failure.reason:
        return Bearing.STOPPED if _stopped_its_pods(job, reader) else Bearing.RETRY
    pods = reader.all(Pod, POD, job.metadata.namespace, job.metadata.uid)
    if event.reason != "FailedCreate":
        # Once it has pods, how they fare is for them to say.
        return Bearing.PASSED if pods else by_reason(event)
    if live := sum(not pod.ended for pod in pods):
        passed = live >= job.wanted
    else:
        passed = any((parse_time(pod.status.start_time) or 0) > event.observed for pod in pods)
    return Bearing.PASSED if passed else Bearing.STEP


RULES = Rules(JOB, Job, health=health, needs=needs, sources=(failed,), bearing=bearing)
