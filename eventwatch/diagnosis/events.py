"""Which events count: by type, by what the profile says, and by what has become of their object since."""

import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from eventwatch.diagnosis.inquiry import Inquiry
from eventwatch.diagnosis.settings import SETTLE, WARNING_LIFE
from eventwatch.diagnosis.state import AwaitedObject, Phase
from eventwatch.kinds.registry import rules_of
from eventwatch.model.events import EventSummary
from eventwatch.model.evidence import Evidence, Level, Place, Wait
from eventwatch.model.view import NotKnown, Unknown
from eventwatch.profiles.compiler import patience
from eventwatch.profiles.schema import ReasonRule

_TELLING = {"FailedBinding": Wait.PATIENCE, "ExternalProvisioning": Wait.STALL, "CreatingSnapshot": Wait.STALL}

# What healthy runs have too, matched against "reason: message".
_PASSING = re.compile(
    r"""
      the\ object\ has\ been\ modified | Operation\ cannot\ be\ fulfilled\ on
    | unbound\ immediate\ PersistentVolumeClaims | waiting\ for\ ephemeral\ volume
    | persistentvolumeclaim\ "[^"]*"\ (?:not\ found|is\ being\ deleted) | serviceaccount\ "default"\ not\ found
    | failed\ to\ sync\ (?:secret|configmap)\ cache
    | snapshot\ \S+\ is\ not\ (?:[Rr]eady|bound) | is\ not\ yet\ bound\ to\ a\ PV
    | ^Unhealthy:\ (?:Readiness|Startup)\ probe
    | ^Snapshot\w+:\ .*(?:DeadlineExceeded|deadline\ exceeded|code\ =\ Aborted)
    | ^(?:SnapshotDeletePending|VolumeFailedDelete|VolumePermissionChangeInProgress):
    """,
    re.VERBOSE,
)
_NO_RULE = ReasonRule()


def rule_for(rules: Sequence[ReasonRule], cause: str, message: str) -> ReasonRule:
    matching = (
        rule
        for rule in rules
        if (not rule.reasons or cause in rule.reasons) and (not rule.message or re.search(rule.message, message))
    )
    return next(matching, _NO_RULE)


def tempered(inquiry: Inquiry, rules: Sequence[ReasonRule], evidence: Evidence) -> Evidence | None:
    """The evidence with the patience that it is due, or None if the profile says that it does not count."""
    rule = rule_for(rules, evidence.cause, evidence.message)
    if rule.ignore:
        return None
    if rule.while_ != "":
        # While it did not count it was not lasting either, so its patience starts when it begins to.
        dismissed, resumed = ("dismissed", evidence.cause), ("resumed", evidence.cause)
        if not inquiry.scope.test(rule.while_, {"reason": evidence.reason}):
            inquiry.first_seen(dismissed)
            return None
        if dismissed in inquiry.memory.seen or resumed in inquiry.memory.seen:
            evidence = replace(evidence, since=inquiry.first_seen(resumed))
    if rule.patience:
        return replace(evidence, wait=patience(rule.patience))
    if not evidence.wait and _PASSING.search(f"{evidence.reason}: {evidence.message[:2000]}"):
        return replace(evidence, wait=Wait.PATIENCE)
    return evidence


def _abnormal(inquiry: Inquiry, place: Place, rules: Sequence[ReasonRule]) -> Iterator[tuple[Evidence, EventSummary]]:
    summaries = inquiry.view.events(place.ref, place.uid)
    if isinstance(summaries, Unknown):
        raise NotKnown(summaries, place.ref.cluster)
    warned = {summary.newest.reason for summary in summaries if summary.newest.warning}
    for summary in summaries:
        event = summary.newest
        wait: Wait | float = 0
        if not event.warning:
            named = rule_for(rules, event.reason, event.message).normal
            if event.reason in warned or not (named or event.reason in _TELLING):
                continue
            wait = _TELLING.get(event.reason, 0)
        evidence = Evidence(
            "event",
            event.reason,
            event.message or event.reason,
            wait=wait,
            since=min(summary.first, event.observed),
            observed=event.observed,
            event=event,
        )
        if counted := tempered(inquiry, rules, evidence):
            yield counted, summary


def _told(evidence: Evidence, summary: EventSummary) -> Evidence:
    return replace(evidence, earlier=summary.longest_other(evidence.message))


def _recent(inquiry: Inquiry, evidence: Evidence, summary: EventSummary) -> bool:
    """For an object that shows no trouble, a Warning counts while it keeps coming."""
    observed = summary.newest.observed
    if observed < (inquiry.stated_start or 0) or inquiry.reached(observed + WARNING_LIFE):
        return False
    # What healthy runs have too must be seen to last; waiting out one blip would only delay the false alarm.
    return observed - summary.first >= inquiry.settings.seconds(evidence.wait)


def of_object(inquiry: Inquiry, node: AwaitedObject) -> Iterator[Evidence]:
    obj, health, place = node.obj, node.health, node.place
    if not obj or health.level is Level.DONE or (health.ok and health.since is None):
        return
    rules = rules_of(obj.type)
    reader = inquiry.lookups.reader(place.ref.cluster)
    deletion = None if node.gone or inquiry.failed else obj.metadata.deletion_asked
    for evidence, summary in _abnormal(inquiry, place, node.lookup.evidence):
        event = summary.newest
        retried = rules.retries(obj, event)
        if rules.passed(obj, event, reader) or (deletion and event.observed < deletion):
            stands = False
        elif retried or not (health.ok or health.level is Level.UNKNOWN):
            stands = True
        else:
            waiting = not event.warning and event.reason in _TELLING
            stands = not waiting and event.observed > (health.since or 0) and _recent(inquiry, evidence, summary)
        if stands:
            yield replace(_told(evidence, summary), attempt=retried)
        else:
            inquiry.view.await_repeat(place.ref, place.uid, event.reason)


def of_owner(inquiry: Inquiry, phase: Phase, *, long: bool) -> Iterator[Evidence]:
    """An owner outlives its steps, so its Warnings count only until the step that they are about is passed."""
    place, rules = inquiry.place, inquiry.spec.evidence
    for evidence, summary in _abnormal(inquiry, place, rules):
        observed = summary.newest.observed
        if observed < (inquiry.stated_start or 0):
            stands = False
        elif rule_for(rules, evidence.cause, evidence.message).while_ != "":
            stands = True
        elif inquiry.failed:
            stands = observed >= phase.since - WARNING_LIFE and not evidence.wait
        else:
            # Timestamps are whole seconds, and a phase that has none of its own was seen late.
            begun = phase.since - (0 if phase.since.is_integer() else SETTLE)
            stands = observed >= begun and (not long or _recent(inquiry, evidence, summary))
        if stands:
            # The owner's earlier operations had events of this reason too.
            yield replace(_told(evidence, summary), since=max(evidence.since or 0, inquiry.stated_start or 0))
        else:
            inquiry.view.await_repeat(place.ref, place.uid, evidence.reason)
