"""What becomes of a finding whose evidence is no longer there. Not seeing it is not the same as its being over."""

from collections.abc import Collection, Iterator, Mapping

from eventwatch.diagnosis.observation import Observation
from eventwatch.diagnosis.tracking.context import TrackContext
from eventwatch.diagnosis.tracking.lifecycle import Holds, Origin, Over, Unsure
from eventwatch.kinds.pod import Pod
from eventwatch.kinds.pod_evidence import crashes
from eventwatch.model.evidence import EndsWhen, Fault, Finding, Level, Resolution
from eventwatch.model.objects import Obj


def endings(context: TrackContext, ids: list[str], holding: Mapping[str, Holds]) -> Iterator[tuple[str, Over | Unsure]]:
    """For findings that no longer hold while the operation goes on. `holding` has those that do."""
    observation, held = context.observation, holding.items() if ids else ()
    troubled = {each.finding.place.uid for id_, each in held if each.due_at <= context.now or context.is_open(id_)}
    # A stall that gives way to another has not recovered, nor has a schedule that is paused.
    superseded = {
        Origin.STALL: any(each.origin in (Origin.STALL, Origin.SCHEDULE) for _, each in held),
        Origin.SCHEDULE: bool(observation.recurrence and observation.recurrence.paused),
    }
    for id_ in ids:
        old = context.history.findings[id_]
        # Only an awaited object's pending trouble is followed: it may pass to a successor, or explain a failure.
        is_followed = old.is_open or (old.origin is Origin.EVIDENCE and old.finding.place.is_awaited)
        end = _ending(context, old.finding, troubled) if is_followed else Over("recovered")
        if old.origin is Origin.OPERATOR and observation.loading:
            end = Unsure()
        elif superseded.get(old.origin) and isinstance(end, Over):
            end = Over("movedOn", rests_on_absence=not context.phase_changed)
        yield id_, end


def _ending(context: TrackContext, finding: Finding, troubled: Collection[str]) -> Over | Unsure:
    """`troubled` has the uids of the objects that have a finding."""
    observation, place, evidence = context.observation, finding.place, finding.evidence
    if observation.unreadable_sources.intersection(place.sources):
        return Unsure()
    if observation.phase and observation.phase.spec.canceling:
        return Over("movedOn")
    if evidence.ends_when is EndsWhen.WORK_MOVES:
        return Over("movedOn") if context.phase_changed else Over("recovered", rests_on_absence=True)
    has_lapsed = isinstance(evidence, Fault) and evidence.expires_at() <= context.now
    if has_lapsed or _operator_is_still_down(observation, finding):
        return Over("movedOn")
    if evidence.ends_when is EndsWhen.RETRY_SUCCEEDS:
        if _retry_has_succeeded(context, finding):
            return Over("recovered")
        if not place.is_awaited or place.lookup in observation.awaited:
            return Unsure()
    if evidence.ends_when is EndsWhen.POD_IS_READY and _is_still_down(context, finding):
        return Unsure()
    if place.is_awaited:
        return _of_awaited(context, finding, troubled)
    # The profile's own rule, or the owner's event, has stopped holding.
    if context.phase_changed:
        return Over("movedOn" if place.uid and evidence.event else "recovered")
    return Over("recovered", rests_on_absence=place.depth > 0)


def at_the_end(observation: Observation, finding: Finding) -> Over:
    """The operation is over, so nothing is waited for any longer."""
    is_stall = finding.evidence.ends_when is EndsWhen.WORK_MOVES
    if is_stall or observation.outcome == "canceled" or _operator_is_still_down(observation, finding):
        return Over("movedOn")
    is_below = finding.place.is_awaited and finding.place.uid != observation.owner.uid
    return Over((_fate(observation, finding) or "movedOn") if is_below else "recovered")


def _retry_has_succeeded(context: TrackContext, finding: Finding) -> bool:
    place, evidence, waits = finding.place, finding.evidence, context.waits
    if waits.successes.overcome(evidence, place):
        return True
    if node := waits.by_uid.get(place.uid):
        pod = node.obj if isinstance(node.obj, Pod) and node.health.ok and not node.gone else None
        restarted = pod and _restart_has_succeeded(pod)
        # Only a disrupted pod's attempt has a wait. An eviction that was announced may also be given up.
        return bool(node.replaced or restarted or (pod and evidence.wait))
    return bool(evidence.wait) and any(
        isinstance(other.obj, Pod) and other.health.ok and (other.health.since or 0) >= (evidence.observed or 0)
        for other in waits.attempts_at(place)
    )


def _restart_has_succeeded(pod: Pod) -> bool:
    """An init container or a sidecar that failed may since have done its part.

    The work itself has to complete. The kubelet sometimes leaves out the last state of a container that runs again.
    """
    workers = {c.name for c in pod.spec.containers if pod.runs_to_completion and not c.looks_like_a_sidecar}
    restarted = [c for c in pod.containers if c.restart_count]
    return bool(restarted) and not crashes(pod) and all(c.completed or c.name not in workers for c in restarted)


def _is_still_down(context: TrackContext, finding: Finding) -> bool:
    """No pod for this work is ready, and one is starting or about to be made."""
    place = finding.place
    nodes = [node for node in context.waits.attempts_at(place) if isinstance(node.obj, Pod)]
    if _fate(context.observation, finding) == "recovered" or any(node.health.ok and not node.gone for node in nodes):
        return False
    pods = [(node.gone or node.obj.metadata.deletion_timestamp, node.obj) for node in nodes if node.obj]
    return any(not is_leaving or _is_made_anew(pod) for is_leaving, pod in pods)


def _is_made_anew(pod: Obj) -> bool:
    return any(owner.kind == "StatefulSet" for owner in pod.metadata.owner_references)


def _of_awaited(context: TrackContext, finding: Finding, troubled: Collection[str]) -> Over | Unsure:
    place = finding.place
    present = [n for n in context.waits.attempts_at(place) if not n.gone and n.place.ref.kind == place.ref.kind]
    itself = next((node for node in present if node.place.uid == place.uid), None)
    if itself and itself.obj:
        deleted = itself.obj.metadata.deletion_timestamp and not itself.health.ok
        return Over("deleted" if deleted else "recovered", rests_on_absence=not itself.health.ok)
    if any(node.health.ok for node in present):
        return Over("recovered")
    # Its successor has yet to get as far as it did, or to fail in a way of its own.
    waiting = {node.place.uid for node in present if node.health.level is Level.WAITING}
    if (waiting and not waiting.intersection(troubled)) or not (fate := _fate(context.observation, finding)):
        return Unsure()
    return Over(fate, rests_on_absence=not (fate == "recovered" or (fate == "movedOn" and context.phase_changed)))


def _operator_is_still_down(observation: Observation, finding: Finding) -> bool:
    return any(item.place.dedup_key == finding.place.dedup_key for item in observation.operator.down)


def _fate(observation: Observation, finding: Finding) -> Resolution | None:
    fate = observation.fates.get(finding.place.uid)
    return "recovered" if fate and finding.evidence.ends_when is EndsWhen.RETRY_SUCCEEDS else fate
