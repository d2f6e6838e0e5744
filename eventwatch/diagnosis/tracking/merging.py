"""From evidence to findings: one for each slot and cause, in which the most telling source speaks."""

from collections.abc import Callable, Iterable

from msgspec.structs import replace

from eventwatch.diagnosis.identity import make_finding
from eventwatch.diagnosis.observation import PlacedEvidence
from eventwatch.model.evidence import Evidence, Finding, Place, Rank, vague
from eventwatch.model.text import substance


def grouped(
    found: Iterable[PlacedEvidence], identify: Callable[[Evidence, Place], str]
) -> dict[str, list[PlacedEvidence]]:
    groups: dict[str, list[PlacedEvidence]] = {}
    for item in found:
        groups.setdefault(identify(item.evidence, item.place), []).append(item)
    return groups


def merged(id_: str, group: list[PlacedEvidence]) -> Finding:
    if len(group) == 1:
        return make_finding(id_, group[0].evidence, group[0].place)
    stated = [item for item in group if not item.place.root]
    observed = [item for item in group if item.place.root]
    # A retry's passing trouble must not speak for the attempt that has failed of the same.
    newest = max(observed or stated, key=lambda i: (not i.evidence.wait, i.evidence.observed or 0, i.place.depth))
    if not observed:
        speaker = next((item for item in stated if item.evidence.event), newest)
        tells = min(item.evidence.tells for item in stated)
        return make_finding(id_, replace(speaker.evidence, wait=newest.evidence.wait, tells=tells), speaker.place)
    evidence, place = _twins([item for item in observed if item.place.uid == newest.place.uid])
    place = replace(place, sources=tuple({key: None for item in group for key in item.place.sources}))
    # The operator's account of a failure and the kubelet's complete each other: one has the log, one the exit code.
    account = next(
        (item.evidence for item in stated if item.evidence.type == "status" and not item.evidence.pointer), None
    )
    if not account:
        return make_finding(id_, evidence, place)
    if substance(account.message) in substance(evidence.message):
        return make_finding(id_, evidence, place, evidence.message, account.message)
    message = f"{account.message}\n{evidence.message}"
    both = replace(evidence, message=message, wait=0, tells=min(evidence.tells, Rank.TOOL), hint="")
    return make_finding(id_, both, place, evidence.message, account.message)


def _twins(items: list[PlacedEvidence]) -> tuple[Evidence, Place]:
    """Of an event and a status that say the same, the event speaks; with the status's message if that says more."""
    speaker = next((item for item in items if item.evidence.event), items[0])
    event = speaker.evidence
    status = next((item.evidence for item in items if not item.evidence.event), None)
    if not (event.event and status):
        return event, speaker.place
    event = replace(
        event,
        since=min(filter(None, (event.since, status.since)), default=None),
        wait=status.wait and event.wait,
        attempt=event.attempt or status.attempt,
        tells=min(event.tells, status.tells),
        shared=event.shared or status.shared,
    )
    is_fresher = (status.observed or 0) > (event.observed or 0) and not vague(status.message)
    if (is_fresher and status.message != event.message) or (vague(event.message) and not vague(status.message)):
        others = [
            t for t in (event.message, event.earlier) if substance(t) != substance(status.message) and not vague(t)
        ]
        event = replace(event, message=status.message, earlier=max(others, key=len, default=""))
    return event, speaker.place
