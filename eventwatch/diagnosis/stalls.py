"""A wait that has lasted too long, when nothing else explains it."""

from collections.abc import Iterable

from msgspec.structs import replace

from eventwatch.diagnosis.inquiry import Inquiry
from eventwatch.diagnosis.merging import identify, make_finding
from eventwatch.diagnosis.phases import entry_of
from eventwatch.diagnosis.settings import SETTLE
from eventwatch.diagnosis.state import AwaitedObject, Phase
from eventwatch.diagnosis.tree import walk
from eventwatch.model.evidence import Evidence, Finding, Level
from eventwatch.model.objects import Custom
from eventwatch.model.text import listing
from eventwatch.model.times import format_duration, parse_duration


def stall(inquiry: Inquiry, phase: Phase, tree: list[AwaitedObject], findings: Iterable[Finding]) -> Finding | None:
    entry = entry_of(inquiry, phase)
    limit = inquiry.settings.stall_after
    if entry.stall_after:
        limit = min(limit, parse_duration(entry.stall_after))
    others = [finding for finding in findings if finding.due and finding.evidence.type != "stall"]
    began = max(phase.since, _last_recovery(inquiry, others))
    blockers = [node for root in tree for node in _blockers(root)]
    if entry.long:
        # Work may take hours, but getting it started may not.
        waits = [(max(began, _waiting_since(inquiry, node)), node) for node in blockers if not node.delegated]
        overdue = [(since, node) for since, node in waits if inquiry.reached(since + limit)]
        if not overdue:
            return None
        since, blockers = min(since for since, _ in overdue), [node for _, node in overdue]
    elif not inquiry.reached((since := began) + limit):
        return None

    if not blockers and not entry.waits_for:
        blockers = [node for node in tree if not node.gone and not node.health.ok]
    awaited = listing([_describe(node) for node in blockers], between="; and on ")
    reasons = [f"It waits on {awaited}."] if blockers else []
    reasons += filter(None, [inquiry.scope.text(entry.waits_for)])
    owner = inquiry.owner
    if not reasons and isinstance(owner, Custom) and not owner.status:
        reasons = [f"No controller has written a status to this {owner.kind}. Check that its operator is running."]
    reasons = reasons or ["No awaited object shows a fault. Check that the operator is running, and read its log."]
    message = f"No progress for {format_duration(inquiry.now - since)} in phase {phase.name}. {' '.join(reasons)}"

    evidence = Evidence("stall", "Stalled", message, since=since, slot=f"phase/{phase.name}")
    named = next((node.place for node in blockers if node.obj), inquiry.place)
    basis = ("phase", "stall", *(key for node in walk(tree) for key in node.place.basis), *_lookups(entry.waits_on))
    finding = make_finding(identify(inquiry, evidence, inquiry.place), evidence, replace(named, basis=basis))
    before = inquiry.memory.findings.get(finding.id)
    # The cause may be among what could not be seen.
    telling = {*_lookups(entry.waits_on), *(("events", node.place.uid) for node in walk(tree))}
    explained = others or inquiry.loading or telling & inquiry.gaps or "phase change" in inquiry.seen
    # Or on its way: the owner's watch can bring an old phase before the other watches bring its objects.
    explained = explained or not inquiry.reached(inquiry.first_seen(("phase", phase.name)) + SETTLE)
    return replace(finding, due=bool(before and before.due) or not explained)


def _last_recovery(inquiry: Inquiry, others: list[Finding]) -> float:
    """The end of a cause is progress: the time that it explained does not count towards a stall."""
    memory = inquiry.memory
    stood = [finding.evidence.type for finding in memory.findings.values() if finding.due]
    if not others and stood and "stall" not in stood:
        inquiry.seen["recovery"] = inquiry.now
    elif "recovery" in memory.seen:
        inquiry.seen["recovery"] = memory.seen["recovery"]
    return inquiry.seen.get("recovery", 0)


def _lookups(names: list[str]) -> list[tuple[str, str]]:
    return [("lookup", name) for name in names]


def _blockers(node: AwaitedObject) -> list[AwaitedObject]:
    """The deepest objects that are not getting on."""
    if node.gone:
        return []
    if node.lookup.to_go:
        return [node]
    below = [blocker for child in node.children for blocker in _blockers(child)]
    busy = any(child.health.level is Level.WORKING and not child.gone for child in walk(node.children))
    return below or ([node] if node.health.level is Level.WAITING and not busy else [])


def _waiting_since(inquiry: Inquiry, node: AwaitedObject) -> float:
    seen = inquiry.first_seen(("waiting", node.place.uid or node.place.slot))
    return node.health.since or seen


def _describe(node: AwaitedObject) -> str:
    if not node.obj:
        return f"{node.place.ref if node.place.ref.name else 'the ' + node.place.what}, which does not exist"
    return f"{node.place.ref} ({node.health.words}){' to go away' if node.lookup.to_go else ''}"
