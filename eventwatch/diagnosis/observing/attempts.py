"""What one attempt at a piece of work means for another: it may have taken over, or be about to make room."""

from collections.abc import Iterable, Iterator

from eventwatch.diagnosis.observation import AwaitedObject, PlacedEvidence
from eventwatch.diagnosis.observing.reading import placed
from eventwatch.kinds.job import Job
from eventwatch.kinds.pod import Pod
from eventwatch.kinds.pod_evidence import crashes, is_disrupted
from eventwatch.kinds.rules import WorkLimits
from eventwatch.model.evidence import Activity, Evidence, FailedAttempt, Fault, Level, Rank
from eventwatch.model.objects import condition
from eventwatch.model.times import parse_time


def _pods(nodes: Iterable[AwaitedObject]) -> list[tuple[AwaitedObject, Pod]]:
    return [(node, node.obj) for node in nodes if isinstance(node.obj, Pod)]


def mark_replaced(siblings: Iterable[AwaitedObject], *, failed: bool, of_a_job: bool = False) -> None:
    """A pod that was drained, preempted or lost with its Node holds nothing up once another has taken over."""
    pods = _pods(siblings)
    newest: dict[str, float] = {}
    for node, pod in pods:
        # One that has run and failed has taken over too, and speaks for itself.
        starts = [parse_time(crash.run.started_at) or 0 for crash in crashes(pod)]
        ran = node.health.since if node.health.ok and not failed else max(starts, default=0)
        if ran and not (is_disrupted(pod) or pod.metadata.deletion_timestamp):
            newest[node.place.completion_index] = max(newest.get(node.place.completion_index, 0), ran)
    for node, pod in pods:
        disruption = condition(pod.status.conditions, "DisruptionTarget")
        # The kubelet evicts the pods that use the most, which the next one will do too.
        blameless = disruption.true and (pod.metadata.deletion_timestamp or pod.status.reason != "Evicted")
        left = min(filter(None, (disruption.true and disruption.since, pod.metadata.deletion_asked)), default=0)
        if left and newest.get(node.place.completion_index, 0) >= left:
            node.replaced = bool(blameless)
            # On a lost Node it is never removed.
            node.gone |= bool(of_a_job and pod.metadata.deletion_timestamp)


def mark_queued(parent: AwaitedObject, limits: WorkLimits) -> None:
    """A Job's pods are alike, so while they succeed in turn, one that finds no room waits for its turn."""
    if not (isinstance(parent.obj, Job) and parent.obj.status.succeeded):
        return
    pods = _pods(parent.needs)
    if starts := [node.health.since or 0 for node, _ in pods if node.health.level is Level.HEALTHY and not node.gone]:
        turn = Activity("waiting for the room that the Job's other pods take", max(starts) + limits.long)
        for node, pod in pods:
            if not pod.spec.node_name and node.health.level is Level.WAITING:
                node.activity = turn


def excused(parent: AwaitedObject) -> Iterator[tuple[AwaitedObject, str]]:
    """Of an object and its pods, those whose end holds nothing up, and is not why anything failed."""
    job = parent.obj if isinstance(parent.obj, Job) else None
    if parent.replaced:
        yield parent, "another pod has taken over"
    for node, pod in _pods(parent.needs):
        if job and job.ignores(pod):
            yield node, "the Job's failure policy ignores this disruption"
        elif job and _stopped_at_deadline(pod, job):
            yield node, "its Job stopped it at the deadline"


def _stopped_at_deadline(pod: Pod, job: Job) -> bool:
    """A tool that handles the signal logs an error and exits with its own code, within the same second."""
    failure = job.failure
    if failure.reason != "DeadlineExceeded" or not pod.metadata.deletion_timestamp:
        return False
    ends = [0 if crash.container.restart_count else crash.time or 0 for crash in crashes(pod)]
    return bool(failure.since and ends and min(ends) >= failure.since)


def deleted(parent: AwaitedObject) -> list[PlacedEvidence]:
    """A Job counts a deleted pod as a failed one. Its own deletions follow a failure that some pod shows."""
    if not (isinstance(parent.obj, Job) and (failure := parent.obj.failure).reason == "BackoffLimitExceeded"):
        return []
    pods = [(node, pod) for node, pod in _pods(parent.needs) if node.health.level is not Level.DONE]
    if not pods or not all(_was_only_deleted(pod, failure.since or 0) for _, pod in pods):
        return []
    node, pod = min(pods, key=lambda each: each[1].metadata.deletion_asked or 0)
    message = "The pod was deleted before it had ended, which its Job counts as a failure. Find out who deleted it."
    evidence = FailedAttempt("PodDeleted", message, rank=Rank.STOPPED)
    return placed(node.place, ("deleted", pod.metadata.uid), [evidence])


def vanished(parent: AwaitedObject) -> Evidence | None:
    """What to do about a Job that has given up, when none of the pods that knew why is left."""
    job = parent.obj
    if not (isinstance(job, Job) and job.failure.reason == "BackoffLimitExceeded" and job.runs_here):
        return None
    command = f"kubectl get events -n {job.metadata.namespace}"
    message = f"None of its pods is left to say why. For about an hour, `{command}` may still tell"
    return Fault("PodsGone", message) if parent.has_attempts and not parent.needs else None


def _was_only_deleted(pod: Pod, by: float) -> bool:
    asked = pod.metadata.deletion_asked
    troubled = crashes(pod) or is_disrupted(pod) or pod.status.reason or any(c.restart_count for c in pod.containers)
    return bool(asked and asked <= by and not troubled)
