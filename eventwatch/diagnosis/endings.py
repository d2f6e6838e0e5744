"""What becomes of a finding whose evidence is no longer there. Not seeing it is not the same as its being over."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from eventwatch.diagnosis.gather import overcome, succeeded
from eventwatch.diagnosis.inquiry import Inquiry
from eventwatch.diagnosis.settings import SETTLE
from eventwatch.diagnosis.state import AwaitedObject
from eventwatch.diagnosis.tree import walk
from eventwatch.kinds.registry import health_of
from eventwatch.model.evidence import Finding, Level, Resolution
from eventwatch.model.view import Query


class Outlook(NamedTuple):
    """What the present diagnosis saw."""

    tree: list[AwaitedObject]
    awaited: Collection[str]
    findings: Mapping[str, Finding]
    moved: bool
    """The phase has just changed."""


def ending(inquiry: Inquiry, finding: Finding, outlook: Outlook) -> Resolution | None:
    """How it has ended, or None if it stands."""
    place, evidence = finding.place, finding.evidence
    if inquiry.gaps.intersection(place.basis):
        return None
    if evidence.type == "stall":
        return "movedOn" if outlook.moved else _settled(inquiry, finding, "recovered")
    if not place.root and evidence.attempt:
        return "recovered" if overcome(evidence, evidence.slot or place.slot, succeeded(walk(outlook.tree))) else None
    if not place.root:
        # The profile's own rule, or the owner's event, has stopped holding.
        if place.uid and evidence.type == "event" and outlook.moved:
            return "movedOn"
        return (
            "recovered" if outlook.moved else _settled(inquiry, finding, "recovered", rests_on_absence=place.depth > 0)
        )

    nodes = [node for node in walk(outlook.tree) if node.obj]
    slot = [node for node in nodes if node.place.slot == place.slot]
    if evidence.attempt:
        if overcome(evidence, place.slot, succeeded(slot)):
            return "recovered"
        if place.root in outlook.awaited:
            return None
    itself = next((node for node in slot if node.place.uid == place.uid and not node.gone), None)
    if itself and itself.obj:
        if itself.health.ok:
            return "recovered"
        leaving = itself.obj.metadata.deletion_timestamp
        return _settled(inquiry, finding, "deleted" if leaving else "recovered")
    if successors := [node for node in slot if not node.gone and node.place.ref.kind == place.ref.kind]:
        if any(node.health.ok for node in successors):
            return "recovered"
        # Its successor has yet to get as far as it did, or to fail in a way of its own.
        waiting = {node.place.uid for node in successors if node.health.level is Level.WAITING}
        if waiting and not any(other.due and other.place.uid in waiting for other in outlook.findings.values()):
            return None
    resolution: Resolution | None = None
    with inquiry.source(("ending", finding.id)):
        resolution = last_look(inquiry, finding)
    if resolution == "recovered" or (resolution == "movedOn" and outlook.moved):
        return resolution
    return resolution and _settled(inquiry, finding, resolution)


def last_look(inquiry: Inquiry, finding: Finding) -> Resolution:
    """For an object that is no longer awaited."""
    ref = finding.place.ref
    query = Query(ref.cluster, ref.kind, ref.namespace, ref.name)
    present = inquiry.lookups.reader(ref.cluster).find(query)
    obj = next((obj for obj in (*present, *inquiry.view.gone(query)) if obj.metadata.uid == finding.place.uid), None)
    if finding.evidence.attempt or (obj and health_of(obj).ok):
        return "recovered"
    return "movedOn" if obj in present else "deleted"


def _settled(
    inquiry: Inquiry, finding: Finding, resolution: Resolution, *, rests_on_absence: bool = True
) -> Resolution | None:
    return resolution if not rests_on_absence or inquiry.lasted(("over", finding.id), SETTLE) else None


def at_the_end(inquiry: Inquiry, finding: Finding, *, canceled: bool) -> Resolution:
    """The operation is over, so nothing is waited for any longer."""
    if canceled or finding.evidence.type == "stall":
        return "movedOn"
    if finding.place.root and finding.place.uid != inquiry.place.uid:
        with inquiry.source(("ending", finding.id)):
            return last_look(inquiry, finding)
        return "movedOn"
    return "recovered"
