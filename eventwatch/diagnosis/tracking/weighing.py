"""Which evidence counts at this time, since when it has been so, and when it will have lasted long enough."""

from typing import NamedTuple

from msgspec.structs import replace

from eventwatch.diagnosis.observation import PlacedEvidence
from eventwatch.diagnosis.tracking.context import TrackContext
from eventwatch.diagnosis.tracking.lifecycle import Holds
from eventwatch.diagnosis.tracking.merging import merged, most_telling
from eventwatch.model.evidence import Crashed, FailedAttempt, Finding, Note, RepeatingWarning, Stall, Wait
from eventwatch.model.times import parse_time


class Weighed(NamedTuple):
    holding: dict[str, Holds]
    quiet: set[str]
    """The ids of those that may not open now."""
    notes: list[Note]


def weigh(context: TrackContext) -> Weighed:
    result, found = Weighed({}, set(), list(context.observation.notes)), context.observation.evidence
    # Once the operation goes on without a part, nothing about that part holds it up.
    skipped = {item.place.part for item in found if item.place.skipped and item.place.part}
    open_ = (each.finding for each in context.history.findings.values() if each.is_open)
    crashed = {finding.place.dedup_key for finding in open_ if isinstance(finding.evidence, Crashed)}
    groups: dict[str, list[PlacedEvidence]] = {}
    for item in found:
        if item.place.part in skipped:
            item = item._replace(place=replace(item.place, skipped=True))
        if (
            why := item.evidence.dismissal(context.timing)
            or _being_worked_on(context, item)
            or _follows_a_crash(context, item, crashed)
        ):
            result.notes.append(Note(item.evidence, item.place, why))
        else:
            groups.setdefault(context.identify(item.evidence, item.place), []).append(item)
    for id_, group in groups.items():
        before = context.history.findings.get(id_)
        finding = most_telling(merged(id_, group), before.finding if before else None)
        since = _since(context, finding)
        result.holding[id_] = Holds(finding, since, finding.evidence.due_at(since, context.timing))
        if all(item.quiet for item in group):
            result.quiet.add(id_)
    return result


def _follows_a_crash(context: TrackContext, item: PlacedEvidence, crashed: set[str]) -> str:
    """In a crash loop each new pod fails its probes, which says nothing more. But an open one has not recovered."""
    follows = item.evidence.reason == "Unhealthy" and item.evidence.wait and item.place.dedup_key in crashed
    if follows and not context.is_open(context.identify(item.evidence, item.place)):
        return "its pod has crashed, and is not ready again"
    return ""


def _being_worked_on(context: TrackContext, item: PlacedEvidence) -> str:
    """A wait is judged at its deepest link. While someone works on that, what is said above it is only a note."""
    evidence, place, waits, timing = item.evidence, item.place, context.waits, context.timing
    if not evidence.wait or evidence.type == "check" or not timing.patience or timing.failed_at is not None:
        return ""
    if place.is_awaited and place.uid in waits.working:
        return "what it waits for is being worked on"
    if place.is_awaited and isinstance(evidence, FailedAttempt) and waits.is_taken_up(place):
        return "another pod is being started in its place"
    if (isinstance(evidence, RepeatingWarning) or (evidence.event and not place.is_awaited)) and waits.is_progressing:
        return "what the operation waits for is being worked on"
    return ""


def _since(context: TrackContext, finding: Finding) -> float:
    stated, history = finding.evidence.since, context.history
    if not history.caches_synced:
        return stated or min(_at_start_up(context, finding), context.now)
    if not (before := history.findings.get(finding.id)):
        # While it was only a note it was not lasting, whatever its own times say.
        is_new = finding.id in history.dismissed or not stated
        # A step that was seen to follow another has just begun, though its profile can only date the one before.
        is_new |= _times_a_step(finding) and any(_times_a_step(other.finding) for other in history.findings.values())
        return max(stated or 0, context.now if is_new else 0)
    if not stated or before.since == before.seen:
        return before.since
    # Kubernetes' controllers rewrite the time of an error at each retry, though the trouble has not stopped.
    return min(before.since, stated) if finding.place.is_awaited else stated


def _times_a_step(finding: Finding) -> bool:
    return isinstance(finding.evidence, Stall) and not finding.place.is_awaited


def _at_start_up(context: TrackContext, finding: Finding) -> float:
    """What the cluster does not date is no older than its phase, or than the last change of its object."""
    observation, evidence, place = context.observation, finding.evidence, finding.place
    times = [context.began]
    if place.is_awaited or evidence.wait is Wait.STALL:
        times.append(context.timing.phase_since)
    # A recurring owner may be years old, and one sync may last for days.
    retried = evidence.type == "status" and evidence.wait is Wait.PATIENCE and not place.is_awaited
    if observation.state == "idle" or (retried and observation.profile.spec.recurring):
        times.append(observation.newest_change or 0)
    if place.is_awaited and (node := context.waits.by_uid.get(place.uid)) and node.obj:
        created = parse_time(node.obj.metadata.creation_timestamp) if observation.creation_counts else None
        times += [node.health.since or 0, created or 0]
    return max(times)
