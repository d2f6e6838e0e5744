"""Whether evidence has earned a line. This is the one place that decides it."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from msgspec.structs import replace

from eventwatch.diagnosis.observation import Counts, PlacedEvidence
from eventwatch.diagnosis.settings import LAG, SETTLE
from eventwatch.diagnosis.tracking.causes import Causes
from eventwatch.diagnosis.tracking.lifecycle import Holds, TrackedFinding
from eventwatch.diagnosis.tracking.merging import grouped, merged
from eventwatch.diagnosis.tracking.moment import Moment
from eventwatch.kinds.pod_evidence import CONTAINER_FAILED
from eventwatch.kinds.registry import DELETION_HELD
from eventwatch.model.evidence import Evidence, Finding, Note, Rank, Wait, vague
from eventwatch.model.times import parse_time

_BEFORE_FAILURE = 120
"""A Warning that nothing else ties to a failure may be its cause if it came at most this long before."""


class Weighed(NamedTuple):
    """The evidence that counts, as findings, and the rest."""

    holding: dict[str, Holds]
    """`due` says only that it has lasted long enough."""
    quiet: set[str]
    """The ids of those that may not open now."""
    notes: list[Note]


def weigh(moment: Moment) -> Weighed:
    counting, notes = [], list(moment.observation.notes)
    for item in _with_bypassed_vms(moment.observation.evidence):
        if why := _why_not(moment, item):
            notes.append(Note(item.evidence, item.place, why))
        else:
            counting.append(item)
    holding, quiet = {}, set()
    for id_, group in grouped(counting, moment.identify).items():
        before = moment.history.findings.get(id_)
        finding = _most_telling(merged(id_, group), before)
        since = _began(moment, finding, before)
        repeated = all(item.counts is Counts.IF_REPEATED for item in group)
        holding[id_] = Holds(finding, since, repeated or _has_lasted(moment, finding.evidence, since))
        if all(item.counts is Counts.ONLY_IF_OPEN for item in group):
            quiet.add(id_)
    return Weighed(holding, quiet, notes)


def _with_bypassed_vms(found: list[PlacedEvidence]) -> list[PlacedEvidence]:
    """Once the operation goes on without a VM, nothing about that VM holds it up."""
    left_behind = {item.place.vm for item in found if item.evidence.bypassed and item.place.vm}
    return [
        item._replace(evidence=replace(item.evidence, bypassed=True)) if item.place.vm in left_behind else item
        for item in found
    ]


def _why_not(moment: Moment, item: PlacedEvidence) -> str:
    """Why evidence does not count at this time. Empty if it does."""
    evidence, place, phase = item.evidence, item.place, moment.phase
    observed = evidence.observed or 0
    if moment.failed and item.counts is Counts.IN_PHASE:
        end = moment.observation.end or (phase.since if phase else moment.now)
        return "" if observed >= end - _BEFORE_FAILURE else "it is from long before the failure"
    if evidence.expires and moment.timers.reached(evidence.expires):
        return "it has not been repeated" if evidence.event else "it has lapsed"
    if item.counts in (Counts.IN_PHASE, Counts.IF_REPEATED) and phase:
        # Timestamps are whole seconds, and a phase that has none of its own was seen late.
        begun = phase.since - (0 if phase.since.is_integer() else SETTLE)
        if observed < begun:
            return "it is from before this phase"
        if item.counts is Counts.IF_REPEATED:
            if place.root and (evidence.since or 0) < begun:
                return "it began before this phase"
            if observed - max(evidence.since or 0, phase.since) < moment.settings.seconds(evidence.wait):
                return "it has not kept coming for long"
    if evidence.wait and evidence.type != "check" and moment.settings.patience and not moment.failed:
        own_event = not place.root and evidence.type == "event"
        if place.uid in moment.waits.working and place.root:
            return "what it waits for is being worked on"
        if evidence.attempt and place.root and moment.waits.is_taken_up(place):
            return "another pod is being started in its place"
        if (own_event or item.counts is Counts.IF_REPEATED) and moment.waits.gets_on:
            return "what the operation waits for is being worked on"
    return ""


def _most_telling(finding: Finding, before: TrackedFinding | None) -> Finding:
    """A less telling message never replaces the one that has been printed."""
    if not before:
        return finding
    old, new = before.finding.evidence, finding.evidence
    # When the newest failed pod is deleted, an older one must not speak in its place.
    same_work = old.attempt and new.attempt and before.finding.place.task == finding.place.task
    if same_work and new.observed and (old.observed or 0) > new.observed:
        return before.finding
    if vague(new.message) and not vague(old.message) and before.finding.place.uid == finding.place.uid:
        return replace(before.finding, place=finding.place)
    return finding


def _began(moment: Moment, finding: Finding, before: TrackedFinding | None) -> float:
    stated, history = finding.evidence.since, moment.history
    if not history.settled:
        return stated or min(_at_start_up(moment, finding), moment.now)
    if not before:
        # While it was only a note it was not lasting, whatever its own times say.
        is_new = finding.id in history.dismissed or not stated
        # A step that was seen to follow another has just begun, though its profile can only date the one before.
        is_new |= _times_a_step(finding) and any(_times_a_step(other.finding) for other in history.findings.values())
        return max(stated or 0, moment.now if is_new else 0)
    if not stated or before.since == before.seen:
        return before.since
    # Kubernetes' controllers rewrite the time of an error at each retry, though the trouble has not stopped.
    return min(before.since, stated) if finding.place.root else stated


def _times_a_step(finding: Finding) -> bool:
    return finding.evidence.type == "stall" and not finding.place.root


def _at_start_up(moment: Moment, finding: Finding) -> float:
    """What the cluster does not date is no older than its phase, or than the last change of its object."""
    observation, phase = moment.observation, moment.phase
    times = [moment.began]
    if phase and (finding.place.root or finding.evidence.wait is Wait.STALL):
        times.append(phase.since)
    # A recurring owner may be years old, and one sync may last for days.
    retried = finding.evidence.type == "status" and finding.evidence.wait is Wait.PATIENCE and not finding.place.root
    if observation.state == "idle" or (retried and observation.profile.spec.recurring):
        times.append(observation.newest_change or 0)
    if finding.place.root and (node := moment.waits.by_uid.get(finding.place.uid)) and node.obj:
        created = parse_time(node.obj.metadata.creation_timestamp) if observation.creation_counts else None
        times += [node.health.since or 0, created or 0]
    return max(times)


def _has_lasted(moment: Moment, evidence: Evidence, since: float) -> bool:
    seconds = moment.settings.seconds(evidence.wait)
    if moment.failed and evidence.rank is not Rank.WAITING:
        # There is no more time to wait. But a failed operation is cleaned up: things are deleted, and go missing.
        if not (evidence.type == "check" or evidence.reason == DELETION_HELD):
            return True
        return not seconds or since + seconds <= (moment.observation.end or 0)
    return not seconds or moment.timers.reached(since + seconds)


def due(moment: Moment, weighed: Weighed, standing: Mapping[str, Finding]) -> set[str]:
    """The ids that are to be open. `standing` has the open findings whose evidence is not there to be weighed."""
    history, holding = moment.history, weighed.holding
    reported = {id_ for id_, tracked in history.findings.items() if tracked.reported}
    eligible = {id_: holds.finding for id_, holds in holding.items() if id_ in reported or id_ not in weighed.quiet}
    ids = {id_ for id_ in eligible if id_ in reported or (holding[id_].due and _is_ready(moment, eligible[id_]))}
    if not ids and not standing:
        return ids
    if eligible.keys() - ids:
        ids = _with_their_causes(moment, eligible, ids, reported)
        ids |= {id_ for id_ in _more_about(eligible, ids, standing) if _is_ready(moment, eligible[id_])}
    causes = Causes([*standing.values(), *(eligible[id_] for id_ in eligible if id_ in ids)], moment.waits)
    has_better = any(f.evidence.rank is not Rank.ADVICE for f in (*standing.values(), *eligible.values()))
    return {
        id_
        for id_ in ids
        if id_ in reported
        or not (
            causes.is_redundant(eligible[id_], reported)
            or (has_better and eligible[id_].evidence.rank is Rank.ADVICE and moment.settings.patience)
        )
    }


def _with_their_causes(moment: Moment, eligible: Mapping[str, Finding], ids: set[str], reported: set[str]) -> set[str]:
    """The cause of a wait that has lasted need not wait out a patience of its own."""
    causes, result = Causes(eligible.values(), moment.waits), set()
    for id_ in ids:
        chain = causes.chain(eligible[id_]) if eligible[id_].evidence.wait else []
        waiting = [cause for cause in chain if cause.id in eligible and cause.id not in ids and cause.evidence.wait]
        if all(has_settled(moment, cause) for cause in waiting):
            result |= {id_, *(cause.id for cause in waiting)}
        elif id_ in reported:
            result.add(id_)
    return result


def has_settled(moment: Moment, finding: Finding) -> bool:
    """A failed check may rest on an absence, which another watch is about to end."""
    before = moment.history.findings.get(finding.id)
    if finding.evidence.type != "check" or not moment.history.settled:
        return _is_ready(moment, finding)
    return moment.timers.reached((before.seen if before else moment.now) + SETTLE)


def _more_about(eligible: Mapping[str, Finding], ids: set[str], standing: Mapping[str, Finding]) -> Iterator[str]:
    """More about an object that has a finding already is printed at once."""
    found = (*standing.values(), *(eligible[id_] for id_ in ids))
    troubled = {finding.place.uid for finding in found if finding.evidence.rank < Rank.WAITING}
    for id_, finding in eligible.items():
        evidence, place = finding.evidence, finding.place
        if place.root and place.uid in troubled and evidence.wait is Wait.PATIENCE and evidence.type != "check":
            yield from [id_] if evidence.reason != DELETION_HELD else []


def _is_ready(moment: Moment, finding: Finding) -> bool:
    """Whether all that would be printed before it, or with it, has had its moment to arrive."""
    observation = moment.observation
    evidence, place = finding.evidence, finding.place
    # An awaited owner that has yet to be diagnosed may turn out to be at work.
    if place.ref.cluster in observation.loading or (evidence.wait and moment.awaits_peers):
        return False
    if moment.failed:
        return True
    if evidence.pointer and moment.awaits_peers:
        return False
    before = moment.history.findings.get(finding.id)
    seen = before.seen if before else moment.now
    # Controllers write the status and then post its twin, which is the one to speak.
    has_twin = evidence.type == "status" and place.root and evidence.twin not in ("", CONTAINER_FAILED)
    # A container that a signal ended was stopped by something, which is about to be told.
    signalled = evidence.rank is Rank.EXIT_CODE and any(f"code {code}" in evidence.message for code in (137, 143))
    may_be_told = moment.history.settled and (has_twin or signalled or vague(evidence.message))
    log_is_coming = None in observation.loading and evidence.rank is not Rank.STOPPED and evidence.attempt
    if (may_be_told or log_is_coming) and not moment.timers.reached(seen + LAG):
        return False
    # Its first operation is about to begin, and would end this finding only to open it again under another id.
    unborn = observation.profile.spec.recurring and not observation.has_status
    return not unborn or moment.timers.reached(moment.began + SETTLE)
