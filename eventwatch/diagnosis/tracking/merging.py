"""Several sources may say the same thing about the same work. They make one finding, in the most telling words."""

from msgspec.structs import replace

from eventwatch.diagnosis.identity import make_finding
from eventwatch.diagnosis.observation import PlacedEvidence
from eventwatch.model.evidence import Evidence, FailedAttempt, Finding, Rank, recast
from eventwatch.model.text import substance


def merged(id_: str, group: list[PlacedEvidence]) -> Finding:
    if len(group) == 1:
        return make_finding(id_, group[0].evidence, group[0].place)
    stated = [item for item in group if not item.place.is_awaited]
    awaited = [item for item in group if item.place.is_awaited]
    # A retry's passing trouble must not replace the error of the attempt that has failed.
    newest = max(awaited or stated, key=lambda i: (not i.evidence.wait, i.evidence.observed or 0, i.place.depth))
    if not awaited:
        item = next((item for item in stated if item.evidence.event), newest)
        rank = min(item.evidence.rank for item in stated)
        return make_finding(id_, replace(item.evidence, wait=newest.evidence.wait, rank=rank), item.place)
    same_object = sorted((i for i in awaited if i.place.uid == newest.place.uid), key=lambda i: not i.evidence.event)
    evidence = same_object[0].evidence
    if evidence.event and (status := next((i.evidence for i in same_object if not i.evidence.event), None)):
        evidence = _with_status(evidence, status)
    place = replace(same_object[0].place, sources=tuple({key: None for item in group for key in item.place.sources}))
    # The operator's account of a failure and the kubelet's complete each other: one has the log, one the exit code.
    account = next((i.evidence for i in stated if i.evidence.type == "status" and not i.evidence.pointer), None)
    if not account:
        return make_finding(id_, evidence, place)
    messages = evidence.message, account.message
    if substance(account.message) not in substance(evidence.message):
        both, rank = f"{account.message}\n{evidence.message}", min(evidence.rank, Rank.TOOL)
        evidence = replace(evidence, message=both, wait=0, rank=rank, hint="", vague=False)
    return make_finding(id_, evidence, place, *messages)


def _with_status(event: Evidence, status: Evidence) -> Evidence:
    """The event is printed, with the equivalent status's message if that is newer or says more."""
    event = replace(
        recast(event, FailedAttempt) if isinstance(status, FailedAttempt) else event,
        since=min(filter(None, (event.since, status.since)), default=None),
        wait=status.wait and event.wait,
        rank=min(event.rank, status.rank),
        shared=event.shared or status.shared,
    )
    is_newer = (status.observed or 0) > (event.observed or 0) and status.message != event.message
    if status.vague or not (is_newer or event.vague):
        return event
    others = [] if event.vague else [event.message, event.earlier]
    earlier = max((text for text in others if substance(text) != substance(status.message)), key=len, default="")
    return replace(event, message=status.message, earlier=earlier, vague=False)


def most_telling(finding: Finding, before: Finding | None) -> Finding:
    """A less telling message never replaces the one that has been printed."""
    if not before:
        return finding
    old, new = before.evidence, finding.evidence
    # When the newest failed pod is deleted, an older one must not take its place.
    attempts = isinstance(old, FailedAttempt) and isinstance(new, FailedAttempt)
    same_work = attempts and before.place.completion_index == finding.place.completion_index
    if same_work and new.observed and (old.observed or 0) > new.observed:
        return before
    if new.vague and not old.vague and before.place.uid == finding.place.uid:
        return replace(before, place=finding.place)
    return finding
