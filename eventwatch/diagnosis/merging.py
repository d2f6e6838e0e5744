"""From leads to findings: one per slot and cause, each with its id, and due once it has lasted."""

import hashlib
from collections.abc import Iterable
from functools import lru_cache

from msgspec.structs import replace

from eventwatch.diagnosis.gather import Lead
from eventwatch.diagnosis.inquiry import Inquiry
from eventwatch.diagnosis.settings import LAG, SETTLE
from eventwatch.kinds.pod import CONTAINER_FAILED
from eventwatch.model.evidence import Evidence, Finding, Place, Wait
from eventwatch.model.objects import Custom
from eventwatch.model.text import clean, substance

_ECHO_LENGTH = 20
_clean = lru_cache(256)(clean)
_substance = lru_cache(256)(substance)


def finding_id(*parts: object) -> str:
    return hashlib.sha256("\0".join(map(str, parts)).encode()).hexdigest()[:16]


def identify(inquiry: Inquiry, evidence: Evidence, place: Place) -> str:
    cluster = place.ref.cluster
    run = int(inquiry.memory.run or 0)
    slot = evidence.slot or place.slot
    return finding_id(inquiry.place.uid, run, "" if cluster.local else cluster.name, slot, evidence.cause)


def merge(inquiry: Inquiry, leads: Iterable[Lead]) -> tuple[dict[str, Finding], list[Finding]]:
    """The findings by id, and all the checks that fail."""
    groups: dict[str, list[Lead]] = {}
    for lead in leads:
        groups.setdefault(identify(inquiry, lead.evidence, lead.place), []).append(lead)
    merged = {id_: _one(id_, group) for id_, group in groups.items()}
    findings, checks = {}, []
    for id_, finding in merged.items():
        lasted = _lasted(inquiry, finding)
        if finding.evidence.type == "check":
            checks.append(replace(finding, due=lasted))
        before = inquiry.memory.findings.get(id_)
        due = bool(before and before.due) or (
            lasted
            and not all(lead.quiet for lead in groups[id_])
            and finding.place.ref.cluster not in inquiry.loading_clusters
            and not _echo(finding, merged.values())
        )
        findings[id_] = replace(finding, due=due)
    return findings, checks


def make_finding(id_: str, evidence: Evidence, place: Place, *parts: str) -> Finding:
    evidence = replace(evidence, message=_clean(evidence.message) or evidence.reason, earlier=_clean(evidence.earlier))
    return Finding(id_, evidence, place, tuple(_substance(_clean(part)) for part in parts or [evidence.message]))


def _one(id_: str, group: list[Lead]) -> Finding:
    if len(group) == 1:
        return make_finding(id_, group[0].evidence, group[0].place)
    stated = [lead for lead in group if not lead.place.root]
    observed = [lead for lead in group if lead.place.root]
    newest = max(observed or stated, key=lambda lead: (lead.evidence.observed or 0, lead.place.depth))
    if not observed:
        speaker = next((lead for lead in stated if lead.evidence.event), newest)
        return make_finding(id_, speaker.evidence, speaker.place)
    evidence, place = _twins([lead for lead in observed if lead.place.uid == newest.place.uid])
    place = replace(place, basis=tuple({key: None for lead in group for key in lead.place.basis}))
    # The operator's account of a failure and the kubelet's complete each other: one has the log, one the exit code.
    account = next((lead.evidence.message for lead in stated if lead.evidence.type == "status"), "")
    if _substance(account) in _substance(evidence.message):
        return make_finding(id_, evidence, place, evidence.message, account or evidence.message)
    both = replace(evidence, message=f"{evidence.message}\n{account}", wait=0)
    return make_finding(id_, both, place, evidence.message, account)


def _twins(leads: list[Lead]) -> tuple[Evidence, Place]:
    """Of an event and a status that say the same, the event speaks; with the status's message if that is fresher."""
    speaker = next((lead for lead in leads if lead.evidence.event), leads[0])
    event = speaker.evidence
    status = next((lead.evidence for lead in leads if not lead.evidence.event), None)
    if not (event.event and status):
        return event, speaker.place
    since = min(filter(None, (event.since, status.since)), default=None)
    event = replace(event, since=since, attempt=event.attempt or status.attempt)
    if (status.observed or 0) > (event.observed or 0) and status.message != event.message:
        others = [text for text in (event.message, event.earlier) if _substance(text) != _substance(status.message)]
        event = replace(event, message=status.message, earlier=max(others, key=len, default=""), wait=status.wait)
    return event, speaker.place


def _lasted(inquiry: Inquiry, finding: Finding) -> bool:
    evidence = finding.evidence
    if inquiry.failed and evidence.type != "stall" and evidence.wait is not Wait.STALL:
        # There is no more time to wait. But what is missing now may only have been cleaned up.
        return not (evidence.type == "check" and evidence.wait)
    seconds = inquiry.settings.seconds(evidence.wait)
    if seconds:
        # What a phase waits on has not been so for longer than the phase.
        at_start_up = inquiry.phase_since if finding.place.root else None
        if not inquiry.reached((evidence.since or inquiry.first_seen(finding.id, at_start_up=at_start_up)) + seconds):
            return False
    # Controllers write the status and then post its twin, which is the one to speak.
    has_twin = evidence.type == "status" and finding.place.root and evidence.twin not in ("", CONTAINER_FAILED)
    if has_twin and inquiry.memory.settled and not inquiry.lasted(("twin", finding.id), LAG):
        return False
    # Its first operation is about to begin, and would end this finding only to open it again under another id.
    owner = inquiry.owner
    unborn = inquiry.spec.recurring and isinstance(owner, Custom) and not owner.status
    return not unborn or inquiry.reached(inquiry.start + SETTLE)


def _echo(finding: Finding, others: Iterable[Finding]) -> bool:
    """Controllers copy an error up the chain. It is reported where it arose."""
    evidence, place = finding.evidence, finding.place
    if evidence.type not in ("event", "status") or not place.root:
        return False
    return any(
        other.place.root == place.root
        and other.place.depth > place.depth
        and ("need", place.uid, other.place.ref.kind) in other.place.basis
        and len(other.parts[0]) >= _ECHO_LENGTH
        and other.parts[0] in finding.parts[0]
        for other in others
    )
