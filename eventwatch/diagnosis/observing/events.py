"""Which events are evidence, and which are only notes: by what their object is doing, and by what the profile says."""

import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from eventwatch.diagnosis.observation import AwaitedObject, Counts, PlacedEvidence
from eventwatch.diagnosis.observing.reading import Reading, placed
from eventwatch.diagnosis.settings import WARNING_LIFE
from eventwatch.kinds import csi
from eventwatch.kinds.pod import Pod
from eventwatch.kinds.registry import KNOWN, rules_of
from eventwatch.kinds.rules import Bearing, Events
from eventwatch.model.events import EventSummary
from eventwatch.model.evidence import Evidence, Level, Place, Rank, Wait, vague
from eventwatch.model.view import NotKnown, Unknown
from eventwatch.profiles.compiler import patience
from eventwatch.profiles.schema import ReasonRule

# Kubernetes posts these as Normal, though they say that an object is held up.
_TELLING = {
    "FailedBinding": Wait.PATIENCE,
    "NotTriggerScaleUp": Wait.PATIENCE,
    "ExternalProvisioning": Wait.STALL,
    "CreatingSnapshot": Wait.STALL,
}
_RANKS = {
    Bearing.STOPPED: Rank.STOPPED,
    Bearing.STEP: Rank.STEP,
    Bearing.RETRY: Rank.SUMMARY,
    Bearing.POINTER: Rank.SUMMARY,
    Bearing.UNRECOGNIZED: Rank.UNRECOGNIZED,
}
_NO_RULE = ReasonRule()
_SLACK = 60
"""A Warning may come this much before the status that shows the same trouble."""


def _rule_for(rules: Sequence[ReasonRule], cause: str, message: str) -> ReasonRule:
    matching = (
        rule
        for rule in rules
        if (not rule.reasons or cause in rule.reasons) and (not rule.message or re.search(rule.message, message))
    )
    return next(matching, _NO_RULE)


def by_profile(reading: Reading, rules: Sequence[ReasonRule], evidence: Evidence, place: Place) -> Evidence | None:
    """The evidence with the patience that the profile gives it, or None if the profile says that it does not count."""
    rule = _rule_for(rules, evidence.cause, evidence.message)
    if rule.ignore or (rule.while_ != "" and not reading.variables.test(rule.while_, {"reason": evidence.reason})):
        reading.note(evidence, place, f"the profile says that it does not count{'' if rule.ignore else ' now'}")
        return None
    return replace(evidence, wait=patience(rule.patience)) if rule.patience else evidence


def summaries_of(reading: Reading, place: Place) -> Sequence[EventSummary]:
    summaries = reading.view.events(place.ref, place.uid)
    if isinstance(summaries, Unknown):
        raise NotKnown(summaries, place.ref.cluster)
    return sorted(summaries, key=lambda summary: (summary.newest.reason, summary.newest.warning))


def _abnormal(
    reading: Reading, summaries: Sequence[EventSummary], rules: Sequence[ReasonRule], place: Place
) -> Iterator[tuple[Evidence, EventSummary, ReasonRule]]:
    warned = {summary.newest.reason for summary in summaries if summary.newest.warning}
    for summary in summaries:
        event = summary.newest
        rule = _rule_for(rules, event.reason, event.message)
        if not event.warning and (event.reason in warned or not (rule.normal or event.reason in _TELLING)):
            continue
        message = event.message or event.reason
        earlier = summary.longest_other(message)
        if vague(earlier):
            earlier = ""
        elif earlier and vague(message):
            message, earlier = earlier, ""
        elif earlier and csi.in_progress(message) and csi.keeps_failing(summary):
            message, earlier = earlier, message
        wait = Wait.PATIENCE if event.warning else _TELLING.get(event.reason, Wait.PATIENCE)
        since = min(summary.first, event.observed)
        evidence = Evidence(
            "event", event.reason, message, "", wait, since, event.observed, event=event, earlier=earlier
        )
        if counted := by_profile(reading, rules, evidence, place):
            yield counted, summary, rule


def of_object(reading: Reading, node: AwaitedObject) -> list[PlacedEvidence]:
    """Also sets the object's activity, which shows in its events."""
    obj, health, place = node.obj, node.health, node.place
    assert obj
    rules = rules_of(obj.type)
    # A Node, volume or class that is in order has events about all its users, and none about this wait.
    if health.level is Level.DONE or (health.ok and (not rules.namespaced or obj.kind == "ServiceAccount")):
        return []
    summaries = summaries_of(reading, place)
    reader, events = reading.lookups.reader(place.ref.cluster), Events(summaries)
    if health.level is Level.WAITING and not node.gone:
        signs = (node.activity, rules.activity(obj, events, reading.settings.limits, reader))
        node.activity = max(filter(None, signs), key=lambda sign: sign.until, default=None)
    source = ("events", place.uid)
    found: list[PlacedEvidence] = []
    for evidence, summary, rule in _abnormal(reading, summaries, node.lookup.evidence, place):
        if rules.stopped(obj, summary.newest, events):
            bearing = Bearing.STOPPED
        elif rules.overtaken(summary.newest, events):
            bearing = Bearing.PASSED
        else:
            bearing = rules.bearing(obj, summary.newest, reader)
        if bearing in (Bearing.STOPPED, Bearing.RETRY):
            attempt = not isinstance(obj, Pod) or obj.runs_to_completion
            evidence = replace(evidence, wait=0, attempt=attempt, tells=_RANKS[bearing])
        elif health.ok and _is_about_the_operation(reading, summary, rule):
            evidence = replace(evidence, tells=Rank.STEP)
        elif why := _over(reading, node, evidence, bearing):
            _dismiss(reading, evidence, place, why)
            continue
        elif _is_doing_its_job(node, rule):
            found += _of_working(reading, node, evidence, summary)
            continue
        else:
            evidence = replace(
                evidence,
                since=max(evidence.since or 0, _unwell_since(node)),
                tells=Rank.SUMMARY if vague(evidence.message) else _RANKS[bearing],
                pointer=bearing is Bearing.POINTER,
            )
        if node.activity:
            reading.view.await_repeat(place.ref, place.uid, evidence.reason)
        found += placed(place, source, [replace(evidence, shared=rules.shared(obj, evidence.message, reader))])
    return found


def _unwell_since(node: AwaitedObject) -> float:
    """When it was last healthy or got on: a trouble is no older than that. 0 if it may never have."""
    obj = node.obj
    if obj and obj.metadata.deletion_timestamp:
        return 0
    return obj.initialized if isinstance(obj, Pod) and obj.status.phase in ("", "Pending") else node.health.since or 0


def _is_about_the_operation(reading: Reading, summary: EventSummary, rule: ReasonRule) -> bool:
    """The profile knows that this Warning is about something other than its object's own health."""
    is_named = bool(rule.reasons) and rule.while_ != ""
    return is_named and summary.newest.warning and summary.newest.observed >= (reading.result.start or 0)


def _is_doing_its_job(node: AwaitedObject, rule: ReasonRule) -> bool:
    if node.health.level is Level.WORKING:
        return rule.while_ == ""
    return node.health.level in (Level.HEALTHY, Level.UNKNOWN)


def _over(reading: Reading, node: AwaitedObject, evidence: Evidence, bearing: Bearing) -> str:
    """Why an event is about something earlier than the state that its object is in. Empty if it is not."""
    assert node.obj
    observed, health = evidence.observed or 0, node.health
    deletion = node.obj.metadata.deletion_asked
    # Nothing says when a claim was bound, or a snapshot became ready, so the reason has to tell what came before.
    undated = health.ok and not health.since and node.place.ref.kind in KNOWN
    if bearing is Bearing.PASSED or (undated and bearing is Bearing.STEP):
        return "that step is behind it"
    if deletion and observed < deletion and not (node.gone or reading.failed):
        return "it is from before the deletion"
    if health.level is Level.FAILED and bearing is Bearing.UNRECOGNIZED:
        return "it is not why the object failed"
    if health.level is Level.WAITING and bearing is Bearing.UNRECOGNIZED and not deletion:
        return "it is from before this wait" if observed < _unwell_since(node) - _SLACK else ""
    return ""


def _dismiss(reading: Reading, evidence: Evidence, place: Place, why: str, *, for_good: bool = False) -> None:
    if evidence.event and evidence.event.warning:
        reading.note(evidence, place, why)
    if not for_good:
        reading.view.await_repeat(place.ref, place.uid, evidence.reason)


def _of_working(
    reading: Reading, node: AwaitedObject, evidence: Evidence, summary: EventSummary
) -> list[PlacedEvidence]:
    """A Warning on an object that is doing its job is a note, unless it keeps coming while nothing moves."""
    result, place, health = reading.result, node.place, node.health
    observed, source = summary.newest.observed, ("events", place.uid)
    why = "the object is doing its job"
    if not summary.newest.warning and evidence.reason in _TELLING:
        return []
    if observed < (result.start or 0) or observed <= (health.since or 0):
        _dismiss(reading, evidence, place, f"{why}, and has been since")
        return []
    evidence = replace(evidence, tells=Rank.ADVICE, expires=observed + WARNING_LIFE)
    is_known = place.ref.kind in KNOWN
    if not reading.settings.patience and (health.since or not is_known):
        return placed(place, source, [evidence])
    if reading.failed and not is_known:
        return placed(place, source, [evidence], Counts.IN_PHASE)
    # A kind that does not say how it is doing has only its Warnings to show for it, even in a long phase.
    may_count = bool(result.phase and not result.phase.spec.long) or health.level is Level.UNKNOWN
    if not (may_count and summary.keeps_coming) or reading.failed:
        _dismiss(reading, evidence, place, why, for_good=not may_count)
        return []
    reading.view.await_repeat(place.ref, place.uid, evidence.reason)
    return placed(place, source, [replace(evidence, since=summary.streak_since)], Counts.IF_REPEATED)


def of_owner(reading: Reading) -> list[PlacedEvidence]:
    """An owner outlives its steps, so its Warnings count only until the step that they are about is passed."""
    result, rules = reading.result, reading.spec.evidence
    assert result.phase
    place, start = replace(reading.place, sources=("phase",)), result.start or 0
    long, tree = result.phase.spec.long, [node for node in result.tree if not node.gone]
    shows_work = bool(result.progress or result.phase.spec.endless) or any(
        node.health.ok or node.health.level is Level.WORKING for node in tree
    )
    # If all that is awaited has yet to be made, only the operator can say why it is not.
    unfinished = [node for node in tree if not node.health.ok]
    operators_turn = not tree or (bool(unfinished) and not any(node.obj for node in unfinished))
    found: list[PlacedEvidence] = []
    for evidence, summary, rule in _abnormal(reading, summaries_of(reading, place), rules, place):
        observed = summary.newest.observed
        is_named = bool(rule.reasons or rule.message)
        # The owner's earlier operations had events of this reason too.
        since = max(evidence.since or 0, start)
        evidence = replace(evidence, since=since, tells=Rank.OPERATOR if is_named else Rank.UNRECOGNIZED)
        if observed < start:
            _dismiss(reading, evidence, place, "it is from before this operation")
            continue
        if rule.while_ != "":
            counts = Counts.ALWAYS
        elif reading.failed or not reading.settings.patience or (not long and (is_named or operators_turn)):
            counts = Counts.IN_PHASE
        elif summary.keeps_coming and (is_named or not (long and shows_work)):
            counts, evidence = Counts.IF_REPEATED, replace(evidence, since=max(summary.streak_since, start))
        else:
            _dismiss(reading, evidence, place, "it does not keep coming" if not long else "the work goes on")
            continue
        if counts is not Counts.ALWAYS:
            reading.view.await_repeat(place.ref, place.uid, evidence.reason)
            if not reading.failed and (long or counts is Counts.IF_REPEATED):
                evidence = replace(evidence, expires=observed + WARNING_LIFE)
        found += placed(place, ("events", place.uid), [evidence], counts)
    return found


def note_of_idle_owner(reading: Reading) -> None:
    """Its Warnings open nothing, but may say why a run that is overdue has not begun."""
    place = reading.place
    for evidence, _, _ in _abnormal(reading, summaries_of(reading, place), reading.spec.evidence, place):
        _dismiss(reading, evidence, place, "no run is under way")
