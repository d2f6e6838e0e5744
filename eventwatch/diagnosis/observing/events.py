"""What kind of evidence each event is: by what its object is doing, and by what the profile says."""

import re
from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace

from eventwatch.diagnosis.observation import AwaitedObject, PlacedEvidence
from eventwatch.diagnosis.observing.reading import Reading, placed
from eventwatch.kinds import csi
from eventwatch.kinds.pod import Pod
from eventwatch.kinds.pod_evidence import failure_type
from eventwatch.kinds.registry import KNOWN, rules_of
from eventwatch.kinds.rules import Bearing, Events
from eventwatch.model.events import EventSummary
from eventwatch.model.evidence import Evidence, FailedAttempt, Fault, Level, Place, Rank, RepeatingWarning, Wait, recast
from eventwatch.model.timeouts import WARNING_LEAD
from eventwatch.model.view import NotKnown, Unknown
from eventwatch.profiles.compiler import patience
from eventwatch.profiles.schema import ReasonRule

# Kubernetes posts these as Normal, though they say that an object is held up.
_ABNORMAL = {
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


def _rule_for(rules: Sequence[ReasonRule], reason: str, message: str) -> ReasonRule:
    return next((rule for rule in rules if not rule.idle and _matches(rule, reason, message)), _NO_RULE)


def _matches(rule: ReasonRule, reason: str, message: str) -> bool:
    return (not rule.reasons or reason in rule.reasons) and (not rule.message or bool(re.search(rule.message, message)))


def by_profile(reading: Reading, rules: Sequence[ReasonRule], evidence: Evidence, place: Place) -> Evidence | None:
    """The evidence with the patience that the profile gives it, or None if the profile says that it does not count."""
    rule = _rule_for(rules, evidence.canonical_reason, evidence.message)
    if rule.ignore or (rule.while_ != "" and not reading.variables.test(rule.while_, {"reason": evidence.reason})):
        reading.note(evidence, place, f"it is harmless{'' if rule.ignore else ' at this step'}")
        return None
    if rule.hint:
        evidence = replace(evidence, hint=reading.variables.text(rule.hint))
    return replace(evidence, wait=patience(rule.patience)) if rule.patience else evidence


def summaries_of(reading: Reading, place: Place) -> Sequence[EventSummary]:
    summaries = reading.view.events(place.ref, place.uid)
    if isinstance(summaries, Unknown):
        raise NotKnown(summaries, place.ref.cluster)
    return sorted(summaries, key=lambda summary: (summary.newest.reason, summary.newest.warning))


def _messages(summary: EventSummary, is_vague: Callable[[str], bool]) -> tuple[str, str]:
    """The message that says most, and an earlier one that is worth showing beside it."""
    message = summary.newest.message or summary.newest.reason
    earlier = summary.longest_other(message)
    if not earlier or is_vague(earlier):
        return message, ""
    if is_vague(message):
        return earlier, ""
    return (earlier, message) if csi.in_progress(message) and csi.keeps_failing(summary) else (message, earlier)


def _abnormal(
    reading: Reading, summaries: Sequence[EventSummary], rules: Sequence[ReasonRule], place: Place
) -> Iterator[tuple[Evidence, EventSummary, ReasonRule]]:
    warned = {summary.newest.reason for summary in summaries if summary.newest.warning}
    is_vague = rules_of(place.ref.kind).vague
    for summary in summaries:
        event = summary.newest
        rule = _rule_for(rules, event.reason, event.message)
        if event.warning or (event.reason not in warned and (rule.normal or event.reason in _ABNORMAL)):
            message, earlier = _messages(summary, is_vague)
            wait = Wait.PATIENCE if event.warning else _ABNORMAL.get(event.reason, Wait.PATIENCE)
            times = min(summary.first, event.observed), event.observed
            fault = Fault(
                event.reason, message, wait, *times, "event", vague=is_vague(message), event=event, earlier=earlier
            )
            if evidence := by_profile(reading, rules, fault, place):
                yield evidence, summary, rule


def _dismiss(reading: Reading, evidence: Evidence, place: Place, why: str) -> None:
    """It is about the past. If it comes again, it is not."""
    if evidence.event and evidence.event.warning:
        reading.note(evidence, place, why)
    reading.view.await_repeat(place.ref, place.uid, evidence.reason)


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
    found: list[Evidence] = []
    for evidence, summary, rule in _abnormal(reading, summaries, node.lookup.evidence, place):
        event = summary.newest
        bearing = rules.bearing_among(obj, event, events, reader)
        if bearing in (Bearing.STOPPED, Bearing.RETRY):
            type_ = failure_type(obj) if isinstance(obj, Pod) else FailedAttempt
            evidence = recast(evidence, type_, wait=0, rank=_RANKS[bearing])
        elif health.ok and rule.reasons and rule.while_ != "" and event.warning and event.observed >= reading.start:
            pass  # The profile knows that this Warning is about something other than its object's own health.
        elif why := _superseded(reading, node, event.observed, bearing):
            _dismiss(reading, evidence, place, why)
            continue
        elif health.level in (Level.HEALTHY, Level.UNKNOWN) or (health.level is Level.WORKING and rule.while_ == ""):
            found += _of_working(reading, node, evidence, summary, rule)
            continue
        else:
            rank = Rank.SUMMARY if evidence.vague else _RANKS[bearing]
            since = max(evidence.since or 0, _unhealthy_since(node))
            once = (
                bearing is Bearing.UNRECOGNIZED
                and rule is _NO_RULE
                and event.count == 1
                and summary.first == event.observed
            )
            evidence = recast(
                evidence, Fault, since=since, rank=rank, pointer=bearing is Bearing.POINTER, came_once=once
            )
        if node.activity or bearing is Bearing.UNRECOGNIZED:
            reading.view.await_repeat(place.ref, place.uid, evidence.reason)
        found.append(replace(evidence, shared=rules.shared(obj, evidence.message, reader)))
    return placed(place, ("events", place.uid), found)


def _unhealthy_since(node: AwaitedObject) -> float:
    """When it was last healthy or progressed: a trouble is no older than that. 0 if it may never have."""
    obj = node.obj
    if obj and obj.metadata.deletion_timestamp:
        return 0
    return obj.initialized if isinstance(obj, Pod) and obj.status.phase in ("", "Pending") else node.health.since or 0


def _superseded(reading: Reading, node: AwaitedObject, observed: float, bearing: Bearing) -> str:
    """Why an event is about something earlier than the state that its object is in. Empty if it is not."""
    assert node.obj
    health, deletion = node.health, node.obj.metadata.deletion_asked
    # Nothing says when a claim was bound, or a snapshot became ready, so the reason has to tell what came before.
    undated = health.ok and not health.since and node.place.ref.kind in KNOWN
    if bearing is Bearing.PASSED or (undated and bearing is Bearing.STEP):
        return "that step has since succeeded"
    if deletion and observed < deletion and not (node.gone or reading.failed):
        return "it is from before the deletion"
    if health.level is Level.FAILED and bearing is Bearing.UNRECOGNIZED:
        return "it is not why the object failed"
    if health.level is Level.WAITING and bearing is Bearing.UNRECOGNIZED and not deletion:
        return "it is from before this wait" if observed < _unhealthy_since(node) - WARNING_LEAD else ""
    return ""


def _of_working(
    reading: Reading, node: AwaitedObject, evidence: Evidence, summary: EventSummary, rule: ReasonRule
) -> list[Evidence]:
    """A Warning on an object that is doing its job."""
    place, health, phase, event = node.place, node.health, reading.result.phase, summary.newest
    if not event.warning and event.reason in _ABNORMAL:
        return []
    # Even in a long phase, they count on a kind that does not say how it is doing, and where a profile knows them.
    is_known = place.ref.kind in KNOWN
    is_named = bool(rule.reasons) and not is_known
    repeats_count = bool(phase and not phase.spec.long) or health.level is Level.UNKNOWN or is_named
    repeats = repeats_count and summary.keeps_coming
    if event.observed < reading.start or event.observed <= (health.since or 0):
        _dismiss(reading, evidence, place, "the object has been working since")
        return []
    if repeats_count:
        reading.view.await_repeat(place.ref, place.uid, event.reason)
    if is_known and not (health.since or repeats):
        reading.note(evidence, place, "the object is working")
        return []
    since = summary.streak_since if repeats else evidence.since
    return [
        recast(
            evidence, RepeatingWarning, rank=Rank.ADVICE, since=since, repeats=repeats, may_cause_failure=not is_known
        )
    ]


def of_owner(reading: Reading) -> list[PlacedEvidence]:
    """An owner outlives its steps, so its Warnings count only until the step that they are about is passed."""
    result, start = reading.result, reading.start
    assert result.phase
    place = replace(reading.place, sources=("phase",))
    long, tree = result.phase.spec.long, [node for node in result.tree if not node.gone]
    shows_work = bool(result.progress or result.phase.spec.endless) or any(
        node.health.ok or node.health.level is Level.WORKING for node in tree
    )
    # If all that is awaited has yet to be made, only the operator can say why it is not.
    unfinished = [node for node in tree if not node.health.ok]
    operators_turn = not tree or (bool(unfinished) and not any(node.obj for node in unfinished))
    found: list[Evidence] = []
    for evidence, summary, rule in _abnormal(reading, summaries_of(reading, place), reading.spec.evidence, place):
        is_named = bool(rule.reasons or rule.message)
        # The owner's earlier operations had events of this reason too.
        since, rank = max(evidence.since or 0, start), Rank.OPERATOR if is_named else Rank.UNRECOGNIZED
        evidence = replace(evidence, since=since, rank=rank)
        if summary.newest.observed < start:
            _dismiss(reading, evidence, place, "it is from before this operation")
            continue
        if rule.while_ == "":
            reading.view.await_repeat(place.ref, place.uid, evidence.reason)
            if not long and (is_named or operators_turn):
                evidence = recast(evidence, Fault, per_phase=True)
            else:
                repeats = summary.keeps_coming and (is_named or not (long and shows_work))
                since = max(summary.streak_since, start) if repeats else since
                evidence = recast(
                    evidence, RepeatingWarning, since=since, repeats=repeats, on_owner=True, may_cause_failure=True
                )
        found.append(evidence)
    return placed(place, ("events", place.uid), found)


def of_idle_owner(reading: Reading) -> Iterator[PlacedEvidence]:
    """The Warnings that its profile counts between operations. Events are watched only while such a rule applies."""
    variables, place = reading.variables, reading.place
    for rule in (rule for rule in reading.spec.evidence if rule.idle):
        if rule.while_ != "" and not variables.test(rule.while_, {"reason": ""}):
            continue
        for event in (summary.newest for summary in summaries_of(reading, place)):
            if not (event.warning and _matches(rule, event.reason, event.message)):
                continue
            if event.observed < (variables.time(rule.since) or 0):
                reading.view.await_repeat(place.ref, place.uid, event.reason)
                continue
            wait, times = patience(rule.patience or "default"), (event.observed, event.observed)
            fault = Fault(event.reason, event.message, wait, *times, "event", Rank.ADVICE, event=event)
            yield from placed(place, ("events", place.uid), [replace(fault, hint=variables.text(rule.hint))])


def note_of_idle_owner(reading: Reading) -> None:
    """Its Warnings open nothing, but may say why a run that is overdue has not begun."""
    place = reading.place
    for evidence, _, _ in _abnormal(reading, summaries_of(reading, place), reading.spec.evidence, place):
        _dismiss(reading, evidence, place, "no run is under way")
